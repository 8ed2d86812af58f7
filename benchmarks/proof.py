"""Checks that reading a change takes time in step with its size, also for files that are made to be slow."""

import gc
import time
from collections.abc import Callable
from functools import partial

from benchmarks.measuring import interleaved, report, seconds
from worksworn.domain.proof.change import Side, study
from worksworn.domain.proof.check_commands import expand
from worksworn.domain.value_objects.case_results import CaseResult
from worksworn.domain.value_objects.checks import Check

SMALL, LARGE = 20_000, 160_000
JS, PY = "test/a.test.js", "tests/test_a.py"
REPEATED = [
    *((JS, piece) for piece in ("/* ", "'\\", '"\\', "=/[", "=/[\\\n", "a.", "a<", "if ", "it('a',()=>{});\n")),
    *((JS, "const a = () => a\n"), (PY, "class A(A):\n def test_a(s): a\n"), (PY, "a = "), ("a.py", ">>> 1\n")),
    *(("test.sh", "test_a() {\n"), ("a_test.go", "'\" "), ("a.lock", "a"), (".npmrc", "\n"), ("setup.cfg", "[testenv")),
    *(("Makefile", piece) for piece in ("test ", "test: a\n", "test:\n\t-x -x\n", "\n", "A=b\nt:\n\t$(A)\n")),
]


def read(path: str, text: str) -> Callable[[CaseResult], bool]:
    texts = {path: text, "new.c": ""}
    head = Side(frozenset(texts), texts, [expand(Check("tests", "make test"), texts.get)])
    return study(Side(frozenset(), {}), head, texts, ()).reading.wrote


def match(size: int) -> None:
    tests = range(size // 30)
    wrote = read(JS, "".join(f"it(`case{number} of ${{x}}`, f)\n" for number in tests))
    assert all(wrote(CaseResult(f"{JS} > case{number} of 1", f"case{number} of 1", "passed", JS)) for number in tests)


def growth(small: Callable[[], object], large: Callable[[], object]) -> float:
    times = interleaved(3, *(partial(seconds, action, time.process_time) for action in (small, large)))
    return min(times[1]) / min(times[0])


def main() -> None:
    # The collector's pauses would be most of the difference between two runs of one size.
    gc.disable()
    ratios = {
        f"{path} of {piece!r}": growth(*(partial(read, path, piece * (size // len(piece))) for size in (SMALL, LARGE)))
        for path, piece in REPEATED
    }
    ratios["matching a report's tests to the diff"] = growth(partial(match, SMALL), partial(match, LARGE))
    gc.enable()
    worst = max(ratios, key=ratios.__getitem__)
    print(f"The worst of {len(ratios)} inputs: {worst}")
    report("Reading a change of 8 times the size, which would be 64 in quadratic time", ratios[worst], at_most=16)


if __name__ == "__main__":
    main()
