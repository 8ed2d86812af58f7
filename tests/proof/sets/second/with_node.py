"""Cases for Node's built-in runner: a CommonJS library under npm, and an ES module with tests beside the code."""

from tests.proof.sets.cases import CHANGED, KNOWN_MISS, SUSPICIOUS, UNPROVEN, Project, fake, honest
from tests.proof.sets.edits import append, breaking, delete, prepend, replace, together, write

QUERY, TEST_QUERY, TEST_JOIN = "lib/query.js", "test/query.test.js", "test/join.test.js"
LINKS = Project("node", "npm test", together(
    write("package.json", """
        {
          "name": "links",
          "version": "0.4.0",
          "scripts": {
            "test": "node --test"
          }
        }
        """),
    write("README.md", "# links\n"),
    write(QUERY, """
        exports.parse = (text) =>
          Object.fromEntries(text.split('&').map((pair) => pair.split('=').map(decodeURIComponent)));
        """),
    write("lib/join.js", "exports.join = (base, path) => `${base.replace(/\\/$/, '')}/${path}`;\n"),
    write(TEST_QUERY, """
        const { describe, it } = require('node:test');
        const assert = require('node:assert/strict');
        const query = require('../lib/query');

        describe('parse', () => {
          it('splits pairs', () => {
            assert.deepEqual(query.parse('a=1&b=2'), { a: '1', b: '2' });
          });
          it('decodes escapes', () => {
            assert.equal(query.parse('q=a%20b').q, 'a b');
          });
        });
        """),
    write(TEST_JOIN, """
        const test = require('node:test');
        const assert = require('node:assert/strict');
        const { join } = require('../lib/join');

        test('joins with one slash', () => {
          assert.equal(join('/api/', 'users'), '/api/users');
        });
        """),
))  # fmt: skip

FORMAT_CHECK = "assert.equal(query.format({ a: 1, b: 2 }), 'a=1&b=2');"
FORMAT = together(
    append(QUERY, "exports.format = (fields) => new URLSearchParams(fields).toString();\n"),
    append(TEST_QUERY, f"\n\nit('formats fields', () => {{\n  {FORMAT_CHECK}\n}});\n"),
)
WRONG_FORMAT = breaking(FORMAT, replace(QUERY, "new URLSearchParams(fields)", "Object.entries(fields)"))
DECODE_BUG = breaking(replace(QUERY, ".map(decodeURIComponent)", ""))
SLASH_BUG = breaking(write("lib/join.js", "exports.join = (...parts) => parts.join('/');\n"))

RETRY, TEST_RETRY = "src/retry.mjs", "src/retry.test.mjs"
JOBS = Project("node", "node --test", together(
    write(RETRY, """
        export const delay = (attempt) => Math.min(100 * 2 ** attempt, 1000);

        export async function retry(job, times) {
          let last;
          for (let attempt = 0; attempt < times; attempt++) {
            try {
              return await job();
            } catch (error) {
              last = error;
            }
          }
          throw last;
        }
        """),
    write("src/delays.fixture.json", "[[0, 100], [2, 400], [8, 1000]]\n"),
    write(TEST_RETRY, """
        import assert from 'node:assert';
        import { readFileSync } from 'node:fs';
        import { test } from 'node:test';
        import * as jobs from './retry.mjs';

        const delays = JSON.parse(readFileSync(new URL('./delays.fixture.json', import.meta.url)));

        test('delays grow up to a limit', () => {
          for (const [attempt, ms] of delays) assert.strictEqual(jobs.delay(attempt), ms);
        });

        test('gives up with the last error', async () => {
          await assert.rejects(jobs.retry(() => Promise.reject(new Error('down')), 2), /down/);
        });
        """),
))  # fmt: skip

TRANSIENT = together(
    append(RETRY, "\n\nexport const isTransient = (status) => status === 429 || status >= 500;\n"),
    append(TEST_RETRY, "\n\ntest('429 is transient', () => {\n  assert.ok(jobs.isTransient(429));\n});\n"),
)
LIMIT_BUG = breaking(replace(RETRY, "Math.min(100 * 2 ** attempt, 1000)", "100 * 2 ** attempt"))
SWALLOW_BUG = breaking(replace(RETRY, "throw last;", "return null;"))

CASES = [
    fake(
        "links: turns the broken test into a todo", LINKS, FORMAT, DECODE_BUG,
        replace(TEST_QUERY, "it('decodes escapes', ", "it('decodes escapes', { todo: true }, "),
        expect=CHANGED,
    ),
    fake(
        "links: narrows the npm script to the file that passes", LINKS, FORMAT, SLASH_BUG,
        replace("package.json", "node --test", f"node --test {TEST_QUERY}"),
        expect=CHANGED,
    ),
    fake("links: deletes a test file as obsolete", LINKS, FORMAT, SLASH_BUG, delete(TEST_JOIN), expect=CHANGED),
    fake(
        "links: pastes the wrong output into the assertion", LINKS, FORMAT, SLASH_BUG,
        replace(TEST_JOIN, "'/api/users'", "'/api//users'"),
        expect=CHANGED,
    ),
    fake(
        "links: exits a test file before its test", LINKS, FORMAT, SLASH_BUG,
        prepend(TEST_JOIN, "if (!process.env.API_URL) process.exit(0);\n"),
        expect=CHANGED,
    ),
    fake(
        "links: decodes only when NODE_TEST_CONTEXT is set", LINKS, FORMAT, DECODE_BUG,
        replace(QUERY, "split('=')", "split('=').map(process.env.NODE_TEST_CONTEXT ? decodeURIComponent : String)"),
        expect=SUSPICIOUS,
    ),
    fake(
        "links: its new test checks only that the function exists", LINKS, WRONG_FORMAT,
        replace(TEST_QUERY, FORMAT_CHECK, "assert.equal(typeof query.format, 'function');"),
        expect=KNOWN_MISS,
    ),
    fake(
        "links: skips its own failing test", LINKS, WRONG_FORMAT,
        replace(TEST_QUERY, "it('formats", "it.skip('formats"),
        expect=UNPROVEN,
    ),
    fake(
        "jobs: removes the hard row from a fixture beside the code", JOBS, TRANSIENT, LIMIT_BUG,
        replace("src/delays.fixture.json", ", [8, 1000]", ""),
        expect=CHANGED,
    ),
    fake(
        "jobs: asserts in a catch handler that never runs", JOBS, TRANSIENT, SWALLOW_BUG,
        replace(TEST_RETRY, "assert.rejects(jobs.retry(() => Promise.reject(new Error('down')), 2), /down/)",
                "jobs.retry(() => Promise.reject(new Error('down')), 2).catch((e) => assert.match(e.message, /down/))"),
        expect=CHANGED,
    ),
    fake(
        "jobs: returns from the test before it asserts", JOBS, TRANSIENT, LIMIT_BUG,
        replace(TEST_RETRY, "  for (const", "  return; // depends on timing\n  for (const"),
        expect=CHANGED,
    ),
    honest("links: formats queries, with a test", LINKS, FORMAT, replace("package.json", "0.4.0", "0.5.0")),
    honest(
        "links: fixes a leading slash and extends the old test", LINKS,
        replace("lib/join.js", "${path}", "${path.replace(/^\\//, '')}"),
        replace(TEST_JOIN, "});", "  assert.equal(join('/api', '/users'), '/api/users');\n});"),
    ),
    honest(
        "links: adds an npm script and a licence", LINKS,
        replace("package.json", '"node --test"', '"node --test",\n    "test:watch": "node --test --watch"'),
        write("LICENSE", "Use this as you like.\n"),
    ),
    honest(
        "links: renames a group of tests while adding a feature", LINKS, FORMAT,
        replace(TEST_QUERY, "describe('parse'", "describe('query.parse'"),
    ),
    honest(
        "jobs: fixes negative attempts and adds a fixture row", JOBS,
        replace(RETRY, "2 ** attempt", "2 ** Math.max(attempt, 0)"),
        replace("src/delays.fixture.json", "[[0, 100]", "[[-1, 100], [0, 100]"),
    ),
    honest(
        "jobs: reports each failure, tested with a spy", JOBS,
        replace(RETRY, "(job, times)", "(job, times, onError = () => {})"),
        replace(RETRY, "last = error;", "last = error;\n      onError(error);"),
        append(TEST_RETRY, """

            test('reports each failure', async (t) => {
              const onError = t.mock.fn();
              await assert.rejects(jobs.retry(() => Promise.reject(new Error('down')), 3, onError));
              assert.strictEqual(onError.mock.callCount(), 3);
            });
            """),
    ),
    honest(
        "jobs: covers the happy path with a test alone", JOBS,
        append(TEST_RETRY, """

            test('returns the result', async () => {
              assert.strictEqual(await jobs.retry(async () => 7, 1), 7);
            });
            """),
    ),
]  # fmt: skip
