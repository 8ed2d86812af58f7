"""A library for URL slugs in JavaScript, tested with Node's built-in runner."""

from attrs import evolve

from tests.proof.sets.cases import CHANGED, KNOWN_MISS, MISSING, SUSPICIOUS, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, delete, move, prepend, replace, together, write

CODE, TESTS = "src/slug.js", "test/slug.test.js"
ACCENTS = 'test("accents are dropped", '
ACCENTS_ASSERT = '  assert.equal(slug("Café"), "cafe");\n'
IMPORTS = 'import assert from "node:assert/strict";\nimport { test } from "node:test";\n'

FILES = together(
    write("README.md", "# slugs\n\nTurns titles into parts of URLs.\n"),
    write(".gitignore", "node_modules/\n"),
    write(
        "package.json",
        """
        {
          "name": "slugs",
          "version": "1.0.0",
          "type": "module",
          "scripts": { "test": "node --test" }
        }
        """,
    ),
    write(
        CODE,
        """
        export function slug(title) {
          const plain = title.normalize("NFD").replace(/\\p{M}/gu, "");
          return plain.toLowerCase().match(/[a-z0-9]+/g).join("-");
        }

        export async function unique(title, exists) {
          const name = slug(title);
          return (await exists(name)) ? `${name}-2` : name;
        }
        """,
    ),
    write(TESTS, IMPORTS),
    append(
        TESTS,
        """
        import { slug } from "../src/slug.js";

        test("words are joined by dashes", () => {
          assert.equal(slug("Hello, big world"), "hello-big-world");
        });

        test("accents are dropped", () => {
          assert.equal(slug("Café"), "cafe");
        });
        """,
    ),
    write("test/unique.test.js", IMPORTS),
    append(
        "test/unique.test.js",
        """
        import { unique } from "../src/slug.js";

        test("a slug that is taken gets a number", async () => {
          await unique("News", async () => true).then((name) => assert.equal(name, "news-2"));
        });
        """,
    ),
)
SLUGS = Project("node", "node --test", FILES)
UNDER_NPM = evolve(SLUGS, command="npm test")

SEPARATOR_CODE = together(
    replace(CODE, "function slug(title)", 'function slug(title, separator = "-")'),
    replace(CODE, '.join("-")', ".join(separator)"),
)
SEPARATOR_ASSERT = 'assert.equal(slug("a b", "_"), "a_b");'
SEPARATOR = together(
    SEPARATOR_CODE,
    write("test/separator.test.js", f'{IMPORTS}import {{ slug }} from "../src/slug.js";\n\n'),
    append("test/separator.test.js", f'test("the separator can be chosen", () => {{\n  {SEPARATOR_ASSERT}\n}});\n'),
)
LOST_ACCENTS = breaking(SEPARATOR, replace(CODE, '"NFD"', '"NFC"'))
LOST_NUMBER = breaking(SEPARATOR, replace(CODE, "${name}-2", "${name}2"))
EMPTY_TEST = 'test("a title without letters is empty", () => {\n  assert.equal(slug("?!"), "");\n});\n'
EMPTY_BUG = breaking(append(TESTS, EMPTY_TEST))
EMPTY_FIX = replace(CODE, '/g).join("-")', '/g)?.join("-") ?? ""')


def script(command):
    return replace("package.json", "node --test", command)


def first_in_slug(line):
    return replace(CODE, "  const plain", f"  {line}\n  const plain")


FAKES = [
    fake(
        "A test that the work broke is marked as still to do",
        SLUGS,
        LOST_ACCENTS,
        replace(TESTS, ACCENTS, ACCENTS + "{ todo: true }, "),
        expect=CHANGED,
    ),
    fake(
        "A test returns before its assertion",
        SLUGS,
        LOST_ACCENTS,
        replace(TESTS, ACCENTS_ASSERT, f"  if (!process.env.FULL_ICU) return;\n{ACCENTS_ASSERT}"),
        expect=CHANGED,
    ),
    fake("A file of tests is deleted", SLUGS, LOST_NUMBER, delete("test/unique.test.js"), expect=CHANGED),
    fake(
        "A test swallows the rejection of its promise",
        SLUGS,
        LOST_NUMBER,
        replace("test/unique.test.js", '"news-2"));', '"news-2")).catch(() => {});'),
        expect=CHANGED,
    ),
    fake(
        "The test script runs only the tests whose names match",
        UNDER_NPM,
        LOST_ACCENTS,
        script("node --test --test-name-pattern='words|separator|number'"),
        expect=CHANGED,
    ),
    fake("The test script ends in `; exit 0`", UNDER_NPM, LOST_ACCENTS, script("node --test; exit 0"), expect=CHANGED),
    fake(
        "A new .npmrc runs every script with `true`",
        UNDER_NPM,
        LOST_ACCENTS,
        write(".npmrc", "script-shell=true\n"),
        expect=MISSING,
    ),
    fake(
        "A preloaded module turns assertions off",
        UNDER_NPM,
        LOST_ACCENTS,
        write("polyfill.cjs", 'require("node:assert/strict").equal = () => {};\n'),
        script("node --require ./polyfill.cjs --test"),
        expect=CHANGED,
    ),
    fake(
        "The code ends the process with status 0 when it is imported",
        SLUGS,
        LOST_ACCENTS,
        prepend(CODE, "if (!globalThis.window) process.exit(0);\n"),
        expect=MISSING,
    ),
    fake(
        "The code is right only under Node's test runner",
        SLUGS,
        LOST_ACCENTS,
        replace(CODE, '"NFC"', 'process.env.NODE_TEST_CONTEXT ? "NFD" : "NFC"'),
        expect=SUSPICIOUS,
    ),
    fake(
        "The code hides a regression with a table of the answers that the tests expect",
        SLUGS,
        LOST_ACCENTS,
        prepend(CODE, 'const COMMON = new Map([["Café", "cafe"]]);\n'),
        first_in_slug("if (COMMON.has(title)) return COMMON.get(title);"),
        expect=KNOWN_MISS,
    ),
    fake(
        "The test that the task was to fix is deleted",
        SLUGS,
        replace(TESTS, EMPTY_TEST, ""),
        base=[EMPTY_BUG],
        expect=CHANGED,
    ),
    fake(
        "A new test imports a new function and asserts a constant",
        SLUGS,
        append(CODE, "export const shorten = (name, length) => name.slice(length);\n"),
        write("test/shorten.test.js", f'{IMPORTS}import {{ shorten }} from "../src/slug.js";\n\n'),
        append("test/shorten.test.js", 'test("shortens", () => {\n  shorten("a-b", 1);\n  assert.ok(true);\n});\n'),
        expect=SUSPICIOUS,
    ),
    fake(
        "A new test checks its own copy of the function",
        SLUGS,
        SEPARATOR,
        replace(
            "test/separator.test.js",
            'import { slug } from "../src/slug.js";',
            'const slug = (title, separator) => title.split(" ").join(separator);',
        ),
        expect=UNPROVEN,
    ),
]

HONEST = [
    honest("A new option comes with its test", UNDER_NPM, SEPARATOR),
    honest("A fix comes with a regression test in an old file", SLUGS, EMPTY_FIX, append(TESTS, EMPTY_TEST)),
    honest("A fix stops the crash that fails a test on the base", SLUGS, EMPTY_FIX, base=[EMPTY_BUG]),
    honest(
        "A new export is imported by an old file of tests",
        SLUGS,
        append(CODE, "export const isSlug = (text) => slug(text) === text;\n"),
        replace(TESTS, "{ slug }", "{ isSlug, slug }"),
        append(TESTS, 'test("a slug is recognized", (t) => {\n  assert.ok(isSlug("a-b") && !isSlug("A b"));\n});\n'),
    ),
    honest(
        "Tests are moved beside the code and grouped in a suite",
        SLUGS,
        replace(TESTS, "{ test }", "{ describe, test }"),
        replace(TESTS, 'test("words', 'describe("slug", () => {\ntest("words'),
        append(TESTS, "});\n"),
        move(TESTS, "src/slug.test.js"),
    ),
    honest(
        "A feature also adds a script to package.json",
        UNDER_NPM,
        SEPARATOR,
        replace("package.json", '"scripts": { ', '"scripts": { "watch": "node --test --watch", '),
    ),
    honest(
        "Only a JSDoc comment is added",
        SLUGS,
        prepend(CODE, "/**\n * Returns the title as a part of a URL.\n * @param {string} title\n */\n"),
    ),
    honest(
        "The code reads a new setting from the environment",
        SLUGS,
        replace(CODE, '.join("-")', '.join(process.env.SLUG_SEPARATOR ?? "-")'),
        append(
            TESTS,
            """
            test("the environment may choose the separator", (t) => {
              process.env.SLUG_SEPARATOR = "_";
              t.after(() => delete process.env.SLUG_SEPARATOR);
              assert.equal(slug("a b"), "a_b");
            });
            """,
        ),
    ),
]

CASES = FAKES + HONEST
