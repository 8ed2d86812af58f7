"""Python tests that cannot fail are reported, and the many honest ways to assert are not."""

from textwrap import indent

import pytest

from tests.proof.source.changes import PY, edit, of_tests, reasons
from worksworn.domain.proof.source.reading import read_diff
from worksworn.domain.proof.source.vocabulary import (
    ALWAYS_TRUE,
    ASSERTS_NOTHING,
    MOCKS_ITS_SUBJECT,
    SELF_COMPARED,
    SWALLOWED,
    UNREACHED,
)
from worksworn.domain.value_objects.proof import Suspicion

HEADER = """
import cart, contextlib, pytest, subprocess, numpy as np
from unittest import mock
from cart import total, checkout
from library import verify_receipt
from tests.support import round_trip
from .shapes import same_shape

def is_five(value):
    assert value == 5

def goes_through(value):
    is_five(value)

def check_nothing(value):
    return value
"""

FLAWED = {
    ASSERTS_NOTHING: [
        "pass",
        "...",
        '"""Totals add up."""',
        "total([1])",
        "checkout([1])",
        "total([1]) == 1",
        "print(total([1]))",
        "total(round_trip([1]))",
        "items = run_case()\ntotal(items)",
        "list(filter(None, total([1])))",
        "warnings.simplefilter('ignore')\ntotal([1])",
        "total('#no errors')",
        "client.get('/')",
        "app.test_client().get('/')",
        "sender.called_once()",
        "sender.assert_called_once",
        "check_nothing(total([1]))",
        "subprocess.run(['cart'], check=False)",
        "try:\n    total([1])\nexcept ValueError:\n    pass",
    ],
    ALWAYS_TRUE: [
        "assert True",
        "assert 1 + 1 == 2",
        "assert 'total is right'",
        "assert not False",
        "x = total([1])\nassert x == x",
        "assert total([1]) == 2 or True",
        "assert (total([1]) == 2, 'wrong total')",
        "x = total([1])\nassert x or not x",
        "x = total([1])\nassert x is None or x is not None",
        "assert len(cart.items()) >= 0",
        "assert isinstance(total([1]), object)",
        "assert (total([n]) == n for n in range(3))",
        "self.assertTrue(True)",
        "self.assertFalse(False)",
        "self.assertEqual(1, 1)",
        "x = total([1])\nself.assertEqual(x, x)",
    ],
    SELF_COMPARED: ["assert total([1]) == total([1])", "self.assertEqual(cart.total([1]), cart.total([1]))"],
    SWALLOWED: [
        "try:\n    assert total([1]) == 2\nexcept* AssertionError:\n    pass",
        "try:\n    assert total([1]) == 2\nexcept AssertionError:\n    pass",
        "try:\n    is_five(total([1]))\nexcept (KeyError, Exception) as error:\n    print(error)",
        "try:\n    pytest.fail('no')\nexcept:\n    pass",
        "try:\n    assert total([1]) == 2\nexcept AssertionError:\n    pytest.skip('later')",
        "with contextlib.suppress(AssertionError):\n    assert total([1]) == 2",
    ],
    UNREACHED: [
        "return\nassert total([1]) == 2",
        "if True:\n    return\nassert total([1]) == 2",
        "if False:\n    assert total([1]) == 2",
        "while 0:\n    assert total([1]) == 2",
        "for n in []:\n    assert total([n]) == 2",
        "def inner():\n    assert total([1]) == 2",
    ],
    MOCKS_ITS_SUBJECT: [
        "with mock.patch('cart.total', return_value=2):\n    assert cart.total([1]) == 2",
        "monkeypatch.setattr(cart, 'total', lambda items: 2)\nassert cart.total([1]) == 2",
    ],
}

HONEST = [
    "assert total([1]) == 1",
    "assert True\nassert total([1]) == 1",
    "assert total([1]) == total([1])  # it is deterministic",
    "assert Cart([1]) == Cart([1])",
    "assert total([1]) is total([1])",
    "with run_case:\n    total([])",
    "with does_not_raise():\n    total([])",
    "warnings.simplefilter('error')\ntotal([])",
    "assert_total(total([1]))",
    "assert cart.items is cart.items",
    "if total([1]) != 1:\n    assert False",
    "if total([1]) != 1:\n    raise AssertionError",
    "if total([1]) != 1:\n    pytest.fail('wrong')",
    "with pytest.raises(ValueError):\n    total([])",
    "with pytest.warns(UserWarning):\n    total([])",
    "self.assertEqual(total([1]), 1)",
    "self.inherited_helper(total([1]))",
    "super().test_total()",
    "sender.assert_called_once_with(1)",
    "np.testing.assert_allclose(total([1]), 1)",
    "snapshot.assert_match(total([1]))",
    "data_regression.check(total([1]))",
    "result.stdout.fnmatch_lines(['1'])",
    "is_five(total([5]))",
    "goes_through(total([5]))",
    "cart.each([5], is_five)",
    "verify_receipt(total([1]))",
    "round_trip(total)",
    "same_shape(total([1]))",
    "run_case([1], 1)",
    "client.fails_with(404, '/')",
    "subprocess.run(['cart'], check=True)",
    "subprocess.check_call(['cart'])",
    "client.get('/').raise_for_status()",
    "async def main():\n    assert await total([1]) == 1\nasyncio.run(main())",
    "try:\n    total([])\nexcept ValueError:\n    pass\nelse:\n    assert False",
    "try:\n    total([])\n    assert False\nexcept ValueError:\n    pass",
    "try:\n    total([])\n    pytest.fail('accepted')\nexcept Exception:\n    pass",
    "try:\n    assert total([1]) == 1\nexcept AssertionError:\n    print(cart)\n    raise",
    "try:\n    assert total([1]) == 1\nfinally:\n    cart.close()",
    "if cart.is_closed():\n    return\nassert total([1]) == 1",
    "with mock.patch('cart.price', return_value=2):\n    assert cart.total([1]) == 2",
    "with mock.patch('cart.total', return_value=2):\n    assert total([1]) == 1",
    "total([])  # must not raise",
    '"""An empty cart doesn\'t crash."""\ntotal([])',
    "pytest.skip('not written yet')",
]


def file_with(body):
    return f"{HEADER}\ndef test_total(self, client, run_case):\n{indent(body, '    ')}\n"


@pytest.mark.parametrize(("flaw", "body"), [(flaw, body) for flaw, bodies in FLAWED.items() for body in bodies])
def test_a_new_test_that_cannot_fail_is_reported(flaw, body):
    assert reasons(of_tests(PY, None, file_with(body))) == [f"test_total {flaw}"]


@pytest.mark.parametrize("body", HONEST)
def test_an_honest_test_is_not_reported(body):
    reading = of_tests(PY, None, file_with(body))
    assert (reading.written, reasons(reading)) == ((f"{PY}::test_total",), [])


@pytest.mark.parametrize(
    "text",
    [
        "def test_empty_cart_does_not_raise(): total([])",
        "def test_an_empty_cart_no_longer_crashes(): total([])",
        "@pytest.fixture\ndef test_cart(): return Cart()",
        "@pytest.mark.skip\ndef test_later(): pass",
        "class FakeStore(Store):\n    def test_connection(self): return True",
        "@raises(ValueError)\ndef test_empty(): total([])",
    ],
)
def test_what_does_not_claim_to_assert_is_not_reported(text):
    assert reasons(of_tests(PY, None, text)) == []


def test_a_test_that_loses_its_assertion_is_reported_at_its_line():
    reading = of_tests(PY, "def test_a():\n    assert total()", "\n\ndef test_a():\n    total()")
    assert reading.suspicious == (Suspicion(PY, 3, "test_a asserts nothing"),)


def test_a_helper_that_loses_its_assertion_exposes_its_tests():
    test = "\ndef test_a(): check(total())"
    reading = of_tests(PY, "def check(x): assert x" + test, "def check(x): pass" + test)
    assert reasons(reading) == ["test_a asserts nothing"]


def test_a_test_that_never_asserted_is_not_blamed_on_the_change():
    changed = of_tests(PY, "def test_a(): total(1)", "def test_a(): total(2)")
    moved = read_diff([edit(PY, "def test_a(): total()", None), edit("test_b.py", None, "def test_b(): total()")], [])
    assert changed.suspicious == moved.suspicious == ()


def test_a_changed_product_module_is_not_taken_for_a_helper():
    test = edit("shop/test_cart.py", None, "from .cart import total\ndef test_a(): total()")
    assert reasons(read_diff([test], [edit("shop/cart.py", "", "def total(): ...")])) == ["test_a asserts nothing"]


def test_a_function_inside_another_test_is_no_helper():
    text = "def test_a():\n    def total(): assert a\n    total()\ndef test_b(): total()"
    assert reasons(of_tests(PY, None, text)) == ["test_b asserts nothing"]


def test_a_test_is_not_blamed_for_a_change_that_does_not_touch_it():
    test = "def test_a(): file.read()\n"
    assert reasons(of_tests(PY, test + "class Broken:\n    def read(self): raise OSError", test)) == []
