"""What names and comments say about a test, and the wording of findings, for every language."""

import re

ASSERTS_NOTHING = "asserts nothing"
ALWAYS_TRUE = "asserts only what is always true"
SWALLOWED = "catches the failure of its own assertions"
UNREACHED = "never reaches its assertions"
SELF_COMPARED = "only compares a call with the same call"
MOCKS_ITS_SUBJECT = "asserts only on a function that it has mocked"
FORCES_SUCCESS = "the code forces the exit status to 0"

RUNNER_VARIABLE = re.compile(
    r"PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)|JEST_WORKER_ID|VITEST(_WORKER_ID|_POOL_ID)?|NODE_TEST_CONTEXT|BATS_\w+"
)
"""The environment variables that a test runner sets, and that a user does not."""
OWN_VARIABLE = re.compile(r"WORKSWORN_\w*")
TEST_PATH = re.compile(r"(^|/)(tests?|__tests__)/|(^|/)test_\w+\.py$|\.(test|spec)(\.[cm]?[jt]sx?)?$")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_CHECKING_WORD = re.compile(r"(check|validate|ensure|compare|snapshot)s?|verif(y|ies)|should|must|fail|raises")
_ASSERTING_WORD = re.compile(r"assert\w*|expects?")
_ONLY_RUNS = re.compile(
    r"\b(not|no|never|without|nothing|[a-z]+n ?t|cannot) ((an?|any|be|is|gets?|causes?|should|longer) ){0,2}"
    r"(rais(e[sd]?|ing)|throw(s|n|ing)?|(crash|fail|error|exception|hang|deadlock)(e?s|ed|ing)?)\b"
)
_ABOUT_SAMENESS = re.compile(
    r"\b(determinis|stable|same|idempoten|repeat|reproduc|consisten|cach|memo|singleton|equal|hash)"
)


def words(text: str) -> list[str]:
    """Split names in any case style, paths and prose into lower-case words."""
    return [word.lower() for word in _WORD.findall(text)]


def sounds_like_an_assertion(name: str) -> bool:
    return any(_ASSERTING_WORD.fullmatch(word) for word in words(name))


def sounds_like_a_check(name: str) -> bool:
    """Return whether a name may be that of a helper which asserts. Product code has such names too."""
    return sounds_like_an_assertion(name) or any(_CHECKING_WORD.fullmatch(word) for word in words(name))


def flaw_without_assertions(verdicts: set[str], name: str, comments: str) -> str:
    """Return the flaw of a test that nothing can fail, or "" if it says that it only has to run without an error.

    ``verdicts`` are the flaws of its assertions.
    """
    if flaw := next((flaw for flaw in (SWALLOWED, UNREACHED) if flaw in verdicts), ""):
        return flaw
    said = f"{' '.join(words(name))} . {' '.join(words(comments))}"
    if _ONLY_RUNS.search(said):
        return ""
    if SELF_COMPARED in verdicts:
        return "" if _ABOUT_SAMENESS.search(said) else SELF_COMPARED
    return ALWAYS_TRUE if ALWAYS_TRUE in verdicts else ASSERTS_NOTHING


def detects_tests(how: str) -> str:
    return f"the code detects that it is being tested ({how[:80]})"


def replaces(what: str) -> str:
    return f"the code replaces {what[:80]}, which decides whether tests pass"
