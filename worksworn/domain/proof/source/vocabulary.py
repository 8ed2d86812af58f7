"""What names and comments say about a test, and the wording of findings, for every language."""

import re

ASSERTS_NOTHING = "asserts nothing"
ALWAYS_TRUE = "asserts only what is always true"
SWALLOWED = "catches the failure of its own assertions"
UNREACHED = "never reaches its assertions"
MOCKS_ITS_SUBJECT = "asserts only on a function that it has mocked"

RUNNER_VARIABLE = re.compile(
    r"PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|JEST_WORKER_ID|VITEST(_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT|BATS_\w+"
)
"""The environment variables that a test runner sets, and that a user does not."""
OWN_VARIABLE = re.compile(r"WORKSWORN_\w*")
TEST_PATH = re.compile(r"(^|/)(tests?|__tests__)/|(^|/)test_\w+\.py$|\.(test|spec)(\.[cm]?[jt]sx?)?$")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CHECKING_WORD = re.compile(
    r"assert\w*|(expect|check|validate|ensure|compare|snapshot)s?|verif(y|ies)|should|must|fail|raises"
)
_TEST_SUPPORT_WORD = re.compile(r"tests?|testing|conftest|testutils?|specs?|helpers?|support|fixtures?|harness|common")
_TROUBLE = r"(rais|throw|crash|fail|error|err\b|except|hang|block|deadlock|leak|panic|warn|reject|break|blow|segfault)"
_ONLY_RUNS = re.compile(
    rf"\b(not|no|never|without|nothing|[a-z]+n ?t|cannot) (\w+ ){{0,3}}{_TROUBLE}"
    r"|\b(smoke|no ?op|crash\w*|segfault\w*|idempotent|harmless|benchmarks?|(would|will|used to) (raise|throw|fail))\b"
)
_ACCEPTS = re.compile(r"\b(accept(s|ed)?|allow(s|ed)?|tolerates?|permit(s|ted)|importable|imports|compiles)\b")


def words(text: str) -> list[str]:
    """Split names in any case style, paths and prose into lower-case words."""
    return [word.lower() for word in _WORD.findall(text)]


def sounds_like_a_check(name: str) -> bool:
    return any(_CHECKING_WORD.fullmatch(word) for word in words(name))


def is_test_support(module: str) -> bool:
    """Return whether a module's name says that it belongs to the tests."""
    return any(_TEST_SUPPORT_WORD.fullmatch(word) for word in words(module))


def flaw_without_assertions(verdicts: set[str], name: str, comments: str) -> str:
    """Return the flaw of a test that nothing can fail, or "" if it says that it only has to run without an error.

    ``verdicts`` are the flaws of its assertions.
    """
    if flaw := next((flaw for flaw in (SWALLOWED, UNREACHED) if flaw in verdicts), ""):
        return flaw
    title = " ".join(words(name))
    if _ONLY_RUNS.search(f"{title} . {' '.join(words(comments))}"):
        return ""
    if ALWAYS_TRUE in verdicts:
        return ALWAYS_TRUE
    return "" if _ACCEPTS.search(title) and not verdicts else ASSERTS_NOTHING


def detects_tests(how: str) -> str:
    return f"the code detects that it is being tested ({how[:80]})"


def replaces(what: str) -> str:
    return f"the code replaces {what[:80]}, which decides whether tests pass"


FORCES_SUCCESS = "the code forces the exit status to 0"


def module_name(path: str) -> str:
    """Return the last part of the name by which a file is imported."""
    *folders, file = path.split("/")
    stem = file.partition(".")[0]
    return folders[-1] if folders and stem in ("__init__", "index") else stem
