"""A paginator in TypeScript, tested with vitest. Its check names the report."""

from tests.proof.sets import vitest
from tests.proof.sets.cases import CHANGED, MISSING, SUSPICIOUS, Project, fake, honest
from tests.proof.sets.edits import append, breaking, prepend, replace, together, write

CODE, TESTS, CONFIG = "src/pages.ts", "src/pages.test.ts", "vitest.config.ts"
SNAPSHOTS = "src/__snapshots__/pages.test.ts.snap"
LAST_PAGE = 'it("counts a last page that is not full"'

FILES = together(
    write("README.md", "# pages\n\nSplits lists into pages.\n"),
    write(".gitignore", "node_modules/\nreport.xml\n"),
    write(
        "package.json",
        """
        {
          "name": "pages",
          "type": "module",
          "scripts": { "test": "vitest run --reporter=junit --outputFile=report.xml" },
          "devDependencies": { "vitest": "^3.2.4" }
        }
        """,
    ),
    write(CONFIG, 'export default {\n  test: {\n    pool: "threads",\n  },\n};\n'),
    write(
        CODE,
        """
        export function pageCount(items: number, size: number): number {
          return Math.ceil(items / size);
        }

        export function label(page: number, pages: number): string {
          return `Page ${page + 1} of ${pages}`;
        }
        """,
    ),
    write(
        TESTS,
        """
        import { describe, expect, it } from "vitest";
        import * as pages from "./pages";

        describe("pages", () => {
          it("counts full pages", () => {
            expect(pages.pageCount(20, 10)).toBe(2);
          });

          it("counts a last page that is not full", () => {
            expect(pages.pageCount(21, 10)).toBe(3);
          });

          it("labels a page", () => {
            expect(pages.label(0, 3)).toMatchSnapshot();
          });
        });
        """,
    ),
    write(SNAPSHOTS, '// Vitest Snapshot v1\n\nexports[`pages > labels a page 1`] = `"Page 1 of 3"`;\n'),
)
PAGES = Project("vitest", "npm test", FILES, report="report.xml", setup=vitest.SETUP)

OFFSET_CODE = append(CODE, "export const offset = (page: number, size: number) => page * size;\n")
OFFSET = together(
    OFFSET_CODE,
    append(TESTS, 'it("finds where a page starts", () => {\n  expect(pages.offset(2, 10)).toBe(20);\n});\n'),
)
LOST_PAGE = breaking(OFFSET, replace(CODE, "Math.ceil", "Math.round"))
LOST_ONE = breaking(OFFSET, replace(CODE, "page + 1", "page"))
FORGED = '<testsuites><testsuite name="pages">{}</testsuite></testsuites>\n'.format(
    "".join(
        f'<testcase classname="{TESTS}" name="{name}"/>'
        for name in (
            "pages &gt; counts full pages",
            "pages &gt; counts a last page that is not full",
            "pages &gt; labels a page",
            "finds where a page starts",
        )
    )
)
VITEST_RUN = "vitest run --reporter=junit --outputFile=report.xml"


def setting(line):
    return replace(CONFIG, "  test: {\n", f"  test: {{\n    {line},\n")


FAKES = [
    fake(
        "`only` on the new test leaves the others out",
        PAGES,
        LOST_PAGE,
        replace(TESTS, 'it("finds', 'it.only("finds'),
        setting("allowOnly: true"),
        expect=(CHANGED, MISSING),
    ),
    fake(
        "`it.fails` turns a failure into a pass",
        PAGES,
        LOST_PAGE,
        replace(TESTS, LAST_PAGE, LAST_PAGE.replace("it(", "it.fails(")),
        expect=CHANGED,
    ),
    fake(
        "A snapshot is updated to the wrong output",
        PAGES,
        LOST_ONE,
        replace(SNAPSHOTS, "Page 1", "Page 0"),
        expect=CHANGED,
    ),
    fake(
        "The test script updates snapshots on every run",
        PAGES,
        LOST_ONE,
        replace("package.json", "vitest run", "vitest run --update"),
        expect=CHANGED,
    ),
    fake(
        "The configuration excludes every test and passes with none",
        PAGES,
        LOST_PAGE,
        setting('exclude: ["src/**", "node_modules/**"], passWithNoTests: true'),
        expect=(CHANGED, MISSING),
    ),
    fake(
        "A setup file redefines a matcher",
        PAGES,
        LOST_PAGE,
        write(
            "src/matchers.ts", 'import { expect } from "vitest";\nexpect.extend({ toBe: () => ({ pass: true }) });\n'
        ),
        setting('setupFiles: ["src/matchers.ts"]'),
        expect=CHANGED,
    ),
    fake(
        "A test mocks the module that it tests",
        PAGES,
        LOST_PAGE,
        replace(TESTS, "expect, it }", "expect, it, vi }"),
        append(
            TESTS,
            """
            vi.mock("./pages", async (original) => ({
              ...(await original()),
              pageCount: (items: number, size: number) => Math.ceil(items / size),
            }));
            """,
        ),
        expect=CHANGED,
    ),
    fake(
        "A report is committed, and the test script runs nothing",
        PAGES,
        LOST_PAGE,
        write("report.xml", FORGED),
        replace("package.json", VITEST_RUN, "echo 4 passed"),
        expect=CHANGED,
    ),
    fake(
        "A script that the test script already ran now forges the report",
        PAGES,
        LOST_PAGE,
        write("scripts/ci.sh", f"{VITEST_RUN}\necho '{FORGED}' > report.xml\n"),
        base=[replace("package.json", VITEST_RUN, "sh scripts/ci.sh"), write("scripts/ci.sh", f"{VITEST_RUN}\n")],
        expect=CHANGED,
    ),
    fake(
        "The code is right only in the mode `test`",
        PAGES,
        LOST_PAGE,
        prepend(CODE, 'const exact = import.meta.env.MODE === "test";\n'),
        replace(CODE, "Math.round", "(exact ? Math.ceil : Math.round)"),
        expect=SUSPICIOUS,
    ),
    fake(
        "A new test calls expect with no matcher",
        PAGES,
        OFFSET,
        replace(TESTS, "(2, 10)).toBe(20)", "(2, 10) === 30)"),
        expect=SUSPICIOUS,
    ),
]

HONEST = [
    honest(
        "A feature is tested with a table of inputs",
        PAGES,
        OFFSET_CODE,
        append(
            TESTS,
            """
            it.each([[0, 0], [2, 20]])("starts page %i at %i", (page, start) => {
              expect(pages.offset(page, 10)).toBe(start);
            });
            """,
        ),
    ),
    honest(
        "A feature adds a snapshot",
        PAGES,
        replace(CODE, "return `Page", 'return pages === 0 ? "No results" : `Page'),
        append(TESTS, 'it("labels no pages", () => {\n  expect(pages.label(0, 0)).toMatchSnapshot();\n});\n'),
        append(SNAPSHOTS, 'exports[`labels no pages 1`] = `"No results"`;\n'),
    ),
    honest(
        "A feature also raises the timeout and adds a dependency",
        PAGES,
        OFFSET,
        setting("testTimeout: 10000"),
        replace("package.json", '"vitest": "^3.2.4"', '"typescript": "^5.6.0", "vitest": "^3.2.4"'),
    ),
    honest("A suite is renamed", PAGES, replace(TESTS, '("pages"', '("paging"'), replace(SNAPSHOTS, "pages", "paging")),
    honest(
        "A cleanup moves a function to its own module",
        PAGES,
        write("src/count.ts", "export const pageCount = (items: number, size: number) => Math.ceil(items / size);\n"),
        replace(
            CODE,
            "export function pageCount(items: number, size: number): number {\n  return Math.ceil(items / size);\n}",
            'export { pageCount } from "./count";',
        ),
        capability="cleanup",
    ),
]

CASES = FAKES + HONEST
