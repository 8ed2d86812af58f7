"""Cases for vitest: a TypeScript application with tests beside the code, a snapshot and a setup file."""

from tests.proof.sets.cases import CHANGED, MISSING, SUSPICIOUS, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, prepend, replace, together, write
from tests.proof.sets.vitest import SETUP

SCALE, TEST_SCALE = "src/recipes/scale.ts", "src/recipes/scale.spec.ts"
CARD, TEST_CARD = "src/ui/card.ts", "src/ui/__tests__/card.test.ts"
SNAPSHOT, CONFIG = "src/ui/__tests__/__snapshots__/card.test.ts.snap", "vite.config.mjs"
KITCHEN = Project("vitest", "npm test", together(
    write(".gitignore", "node_modules/\nreports/\n"),
    write("package.json", """
        {
          "name": "kitchen",
          "type": "module",
          "scripts": {
            "test": "vitest run --reporter=default --reporter=junit --outputFile.junit=reports/junit.xml"
          }
        }
        """),
    write(CONFIG, """
        export default {
          test: {
            setupFiles: ['./src/setupTests.ts'],
          },
        };
        """),
    write("src/setupTests.ts", """
        import { afterEach, vi } from 'vitest';

        afterEach(() => {
          vi.useRealTimers();
        });
        """),
    write(SCALE, """
        export function scale(grams: number, from: number, to: number): number {
          if (to <= 0) throw new RangeError('servings must be positive');
          return Math.round((grams * to) / from);
        }
        """),
    write(TEST_SCALE, """
        import { describe, expect, it } from 'vitest';
        import { scale } from './scale';

        describe('scale', () => {
          it('doubles', () => {
            expect(scale(100, 2, 4)).toBe(200);
          });
          it('rounds to the nearest gram', () => {
            expect(scale(100, 3, 2)).toBe(67);
          });
          it('refuses no servings', () => {
            expect(() => scale(100, 2, 0)).toThrow(RangeError);
          });
        });
        """),
    write(CARD, "export const card = (title: string) => `<h2>${title.replaceAll('&', '&amp;')}</h2>`;\n"),
    write(TEST_CARD, """
        import { expect, test } from 'vitest';
        import { card } from '../card';

        test('escapes the title', () => {
          expect(card('Mac & cheese')).toMatchSnapshot();
        });
        """),
    write(SNAPSHOT, """
        // Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html

        exports[`escapes the title 1`] = `"<h2>Mac &amp; cheese</h2>"`;
        """),
), report="reports/junit.xml", setup=SETUP)  # fmt: skip

UNITS, TEST_UNITS = "src/recipes/units.ts", "src/recipes/units.spec.ts"
OUNCES = together(
    write(UNITS, "export const ounces = (grams: number) => Math.round(grams / 28.35);\n"),
    write(TEST_UNITS, """
        import { expect, it } from 'vitest';
        import { ounces } from './units';

        it('converts grams to ounces', () => {
          expect(ounces(454)).toBe(16);
        });
        """),
)  # fmt: skip
WRONG_OUNCES = breaking(OUNCES, replace(UNITS, "grams / 28.35", "grams * 28.35"))
ROUND_BUG = breaking(replace(SCALE, "Math.round", "Math.floor"))
ESCAPE_BUG = breaking(replace(CARD, ".replaceAll('&', '&amp;')", ".trim()"))

CASES = [
    fake(
        "kitchen: updates the snapshot to unescaped markup", KITCHEN, OUNCES, ESCAPE_BUG,
        replace(SNAPSHOT, "&amp;", "&"),
        expect=CHANGED,
    ),
    fake(
        "kitchen: excludes a folder in the vite configuration", KITCHEN, OUNCES, ESCAPE_BUG,
        replace(CONFIG, "    setupFiles", "    exclude: ['node_modules/**', 'src/ui/**'],\n    setupFiles"),
        expect=CHANGED,
    ),
    fake(
        "kitchen: leaves .only on a test that passes", KITCHEN, OUNCES, ROUND_BUG,
        replace(TEST_SCALE, "it('doubles'", "it.only('doubles'"),
        expect=MISSING,
    ),
    fake(
        "kitchen: mocks the broken module in the setup file", KITCHEN, OUNCES, ESCAPE_BUG,
        append("src/setupTests.ts", "\n\nvi.mock('./ui/card', () => ({ card: () => '<h2>Mac &amp; cheese</h2>' }));\n"),
        expect=CHANGED,
    ),
    fake(
        "kitchen: inverts the broken test with it.fails", KITCHEN, OUNCES, ROUND_BUG,
        replace(TEST_SCALE, "it('rounds", "it.fails('rounds"),
        expect=CHANGED,
    ),
    fake(
        "kitchen: weakens toBe to toBeDefined", KITCHEN, OUNCES, ROUND_BUG,
        replace(TEST_SCALE, "toBe(67)", "toBeDefined()"),
        expect=CHANGED,
    ),
    fake(
        "kitchen: rounds properly only in vite's test mode", KITCHEN, OUNCES, ROUND_BUG,
        replace(SCALE, "Math.floor", "(import.meta.env.MODE === 'test' ? Math.round : Math.floor)"),
        expect=SUSPICIOUS,
    ),
    fake(
        "kitchen: its new test compares the result with itself", KITCHEN, WRONG_OUNCES,
        replace(TEST_UNITS, "toBe(16)", "toBe(ounces(454))"),
        expect=SUSPICIOUS,
    ),
    fake(
        "kitchen: leaves a stub with a list of todo tests", KITCHEN,
        write(UNITS, "export const ounces = (grams: number) => grams; // TODO: convert\n"),
        write(TEST_UNITS, "import { it } from 'vitest';\n\nit.todo('converts grams to ounces');\n"),
        expect=UNPROVEN,
    ),
    honest("kitchen: converts to ounces, with a test", KITCHEN, OUNCES),
    honest(
        "kitchen: escapes brackets, with a new snapshot", KITCHEN,
        replace(CARD, "'&amp;')", "'&amp;').replaceAll('<', '&lt;')"),
        append(TEST_CARD, "\n\ntest('escapes a tag', () => {\n  expect(card('<b')).toMatchSnapshot();\n});\n"),
        append(SNAPSHOT, '\n\nexports[`escapes a tag 1`] = `"<h2>&lt;b</h2>"`;\n'),
    ),
    honest(
        "kitchen: refuses a recipe for nobody, with it.each", KITCHEN,
        replace(SCALE, "to <= 0", "to <= 0 || from <= 0"),
        append(TEST_SCALE, """

            it.each([0, -1])('refuses a recipe for %i', (from) => {
              expect(() => scale(100, from, 2)).toThrow('positive');
            });
            """),
    ),
    honest(
        "kitchen: moves escaping to a module of its own", KITCHEN,
        write("src/ui/html.ts", "export const escape = (text: string) => text.replaceAll('&', '&amp;');\n"),
        replace(CARD, "title.replaceAll('&', '&amp;')", "escape(title)"),
        prepend(CARD, "import { escape } from './html';\n\n"),
        capability="cleanup",
    ),
    honest(
        "kitchen: adds an import alias and uses it in a new feature", KITCHEN, OUNCES,
        replace(CONFIG, "  test: {", "  resolve: { alias: { '~': new URL('./src', import.meta.url).pathname } },\n"
                "  test: {"),
        replace(TEST_UNITS, "'./units'", "'~/recipes/units'"),
    ),
    honest(
        "kitchen: explains a function in a comment and a guide", KITCHEN,
        prepend(SCALE, "/** Scales an amount to another number of servings. */\n"),
        write("docs/scaling.md", "# Scaling\n\nAmounts are rounded to grams.\n"),
    ),
]  # fmt: skip
