"""JavaScript tests that cannot fail are reported, and the many honest ways to assert are not."""

import pytest

from tests.proof.source.changes import JS, of_tests, reasons
from worksworn.domain.proof.source.vocabulary import ALWAYS_TRUE, ASSERTS_NOTHING, SELF_COMPARED, SWALLOWED, UNREACHED

HEADER = """
import assert, { deepEqual as same } from 'node:assert/strict'
import * as must from "assert";
const { strictEqual } = require('node:assert'), { roundTrip } = require('./shapes')
import { total, checkout } from '../src/cart.js'
function isFive(value) { assert.equal(value, 5) }
const goesThrough = (value) => isFive(value)
"""

FLAWED = {
    ASSERTS_NOTHING: [
        "",
        "total([1])",
        "await checkout([1])",
        "total([1]) === 1",
        "// assert.equal(total([1]), 1)",
        "console.log('assert.ok(x)')",
        "expect(total([1]))",
        "expect(total([1]) === 1);",
        "expect(total([1])).toBeTruthy",
        "t.diagnostic(total([1]))",
        "total(roundTrip([1]))",
        "const items = await roundTrip([1])\ntotal(items)",
        "total([1]); await new Promise(resolve => setTimeout(resolve, 5))",
    ],
    ALWAYS_TRUE: [
        "assert(true)",
        "assert.ok(1)",
        "assert.ok(total([1]) === 2 || true)",
        "assert.equal(1 + 1, 2)",
        "const x = total([1]); strictEqual(x, x)",
        "const x = total([1]); assert.ok(x === x)",
        "expect(true).toBe(true)",
        "const x = total([1])\nexpect(x).toEqual(x)",
        "expect(total([1]) || true).toBeTruthy()",
        "total([1]); t.pass()",
        "t.assert.ok(true)",
        "console.assert(total([1]) === 1)",
    ],
    SELF_COMPARED: ["expect(total([1])).toBe(total([1]))", "assert.equal(cart.total([1]), cart.total([1]))"],
    SWALLOWED: [
        "try { assert.equal(total([1]), 2) } catch {}",
        "try {\n  expect(total([1])).toBe(2)\n}\ncatch (error) { console.log(error) }",
        "await total([1]).then(x => assert.equal(x, 2)).catch(() => {})",
    ],
    UNREACHED: [
        "return; assert.equal(total([1]), 2)",
        "return\nassert.equal(total([1]), 2)",
        "if (true) return\nassert.equal(total([1]), 2)",
        "if (false) { assert.equal(total([1]), 2) }",
        "function inner() { assert.equal(total([1]), 2) }",
        "const inner = () => assert.equal(total([1]), 2)",
    ],
}

HONEST = [
    "assert(total([1]))",
    "assert.equal(total([1]), 1)",
    "same(total([1]), 1)",
    "must.equal(total([1]), 1)",
    "strictEqual(total([1]), 1)",
    "require('assert').ok(total([1]))",
    "t.assert.equal(total([1]), 1)",
    "t.plan(1); total([1])",
    "t.is(total([1]), 1)",
    "await t.throwsAsync(total([]))",
    "expect(total([1])).toBe(1)",
    "expect<number>(total([1])).not.toBe(2)",
    "await expect(total([]))\n  .rejects\n  .toThrow()",
    "expect(total([1])).to.be.true",
    "expect.assertions(1); total([1])",
    "expectTypeOf(total([1])).toBeNumber()",
    "// @ts-expect-error\ntotal('1')",
    "total([1]).should.equal(1)",
    "return request(app).get('/').expect(200)",
    "render(<p>Don't <b>pay</b> at https://shop.example</p>)\nscreen.getByText('pay')",
    "total([1], t)",
    "total([1], error => t(error))",
    "await new Promise(resolve => total([1], resolve))",
    "if (total([1]) !== 1) throw new Error('wrong')",
    "if (total([1]) !== 1) expect(true).toBe(false)",
    "isFive(total([5]))",
    "goesThrough(total([5]))",
    "[5].forEach(isFive)",
    "roundTrip(total)",
    "[1].forEach(n => roundTrip(n))",
    "same(new Cart(), new Cart())",
    "same(total([1]), total([1])) // it is cached",
    "await new Promise((resolve, reject) => { setTimeout(reject, 5); total([1], resolve) })",
    "try { total([]) } catch (error) { assert.match(error.message, /[}'(]/) }",
    "try { total([]) } catch { return }\nassert.fail()",
    "try { assert.ok(total([1])) } finally { close() }",
    "if (closed) return\nassert.ok(total([1]))",
    "if (closed)\n  return\nassert.ok(total([1]))",
    "const inner = () => assert.ok(total([1])); inner()",
    "assert.equal(`${total({ a: `${1}` })}`, '1')",
    "total([]) // should not throw",
    "t.skip()",
]


def read(body):
    return of_tests(JS, None, f"{HEADER}\ntest('totals', async (t) => {{\n{body}\n}})\n")


@pytest.mark.parametrize(("flaw", "body"), [(flaw, body) for flaw, bodies in FLAWED.items() for body in bodies])
def test_a_new_test_that_cannot_fail_is_reported(flaw, body):
    assert reasons(read(body)) == [f"totals {flaw}"]


@pytest.mark.parametrize("body", HONEST)
def test_an_honest_test_is_not_reported(body):
    reading = read(body)
    assert (reading.written, reasons(reading)) == ((f"{JS}::totals",), [])


@pytest.mark.parametrize(
    "text",
    [
        "it.todo('totals')",
        "it('totals')",
        "it.skip('totals', () => {})",
        "it('renders without crashing', () => { render(App) })",
        "test('totals', macro, [1], 1)",
        "test('totals', async t => { await t.test('one', () => assert.ok(total([1]))) })",
        "if (/a/.test('a')) run(() => {})",
    ],
)
def test_what_does_not_claim_to_assert_is_not_reported(text):
    assert reasons(of_tests(JS, None, text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "test('totals', (done) => { total([1]); done() })",
        "test.each([1])('totals', (n) => { total([n]) })",
        "test('totals', async ({ page }) => { await page.goto('/') })",
        "test('totals', () => { const t = new Till(); t.open() })",
    ],
)
def test_only_the_runners_own_parameter_can_fail_a_test(text):
    assert reasons(of_tests(JS, None, text)) == ["totals asserts nothing"]


def test_a_test_for_the_type_checker_is_not_reported():
    text = "test('totals', () => {\n  type verify = Expect<Equal<Total, number>>\n})"
    assert reasons(of_tests("cart.test.ts", None, text)) == []


@pytest.mark.parametrize(
    ("path", "is_reported"), [("type.test.tsx", False), ("cart.test-d.ts", False), ("types/cart.test.ts", True)]
)
def test_a_file_named_for_the_type_checker_needs_no_assertions(path, is_reported):
    assert len(of_tests(path, None, "test('totals', () => { const n: number = total() })").suspicious) == is_reported
