"""The flags that a proof raises."""

from collections.abc import Callable, Iterator, Sequence

from worksworn.domain.failure_search import failure_or_end
from worksworn.domain.limits import truncated
from worksworn.domain.proof.wording import listed, number
from worksworn.domain.value_objects.contract import Capability
from worksworn.domain.value_objects.file_names import last_match
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Change
from worksworn.domain.value_objects.proof import CheckProof, Proof, names_of

CI_FILES = (
    *(f".{host}/{folder}" for host in ("github", "gitea", "forgejo") for folder in ("workflows", "actions")),
    *(".gitlab-ci.yml", ".gitlab/ci", ".circleci", ".buildkite", ".ci", ".travis.yml", ".drone.yml", ".woodpecker*"),
    *("Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml"),
)


def proof_flags(proof: Proof, capability: Capability | None) -> Iterator[Flag]:
    """Yield at most one flag of each code."""
    if changed := _for_each_check(proof, _changed_expectations):
        yield Flag("expectations_changed", "; ".join(changed))
    if missing := _for_each_check(proof, _missing_tests):
        yield Flag("tests_missing", "; ".join(missing))
    if is_unproven(proof, capability):
        yield Flag("unproven", "the code changed, and no test fails without that change")
    if suspicious := [*_for_each_check(proof, _ignored_failures), *_suspicions(proof)]:
        yield Flag("suspicious_test", "; ".join(suspicious))


def is_unproven(proof: Proof, capability: Capability | None) -> bool:
    """A check that could not be measured may be the one that notices, so it prevents the flag (PF3, PF8)."""
    expected = capability not in ("cleanup", "research")
    return expected and {check.new_tests.outcome for check in proof.checks} == {"unnoticed"}


def protected_flags(changes: Sequence[Change], protected: Sequence[str] | None) -> Iterator[Flag]:
    """Flag a change to a protected file (PF5). Patterns add to the CI files, and an empty list protects nothing."""
    patterns = () if protected is not None and not protected else (*CI_FILES, *(protected or ()))
    paths = (path for change in changes for path in (change.old_path, change.path) if path)
    if (touched := names_of(path for path in paths if last_match(path, patterns))).total:
        yield Flag("protected_path", f"{number(touched.total, 'protected file')} changed: {listed(touched, 20)}")


def _for_each_check(proof: Proof, describe: Callable[[CheckProof], str]) -> list[str]:
    several = len(proof.checks) > 1
    return [f"{text} (check {check.check})" if several else text for check in proof.checks if (text := describe(check))]


def _changed_expectations(check: CheckProof) -> str:
    if check.old_tests.outcome != "failed":
        return ""
    if failing := check.old_tests.failing.total:
        verb = "fails" if failing == 1 else "fail"
        return f"{failing} of the base's tests {verb} on the new code: {listed(check.old_tests.failing)}"
    quote = " ".join(" ".join(failure_or_end(check.old_tests.output, 3)).split())
    return f"the base's tests fail on the new code: {truncated(quote, 400)}".removesuffix(": ")


def _missing_tests(check: CheckProof) -> str:
    if not check.lacks_tests:
        return ""
    before, after = check.before, check.after
    passed = f"{number(after.passed, 'test')} passed" if after and not check.no_report else "no test is known to pass"
    parts = [f"{passed}, against {before.passed} on the base"] if before and after else []
    parts += [f"now skipped: {listed(check.now_skipped)}"] * bool(check.now_skipped.total)
    parts += [f"removed: {listed(check.removed)}"] * bool(check.removed.total)
    return "; ".join(parts)


def _ignored_failures(check: CheckProof) -> str:
    return f"the check passes although these tests fail: {listed(check.ignored)}" if check.ignored.total else ""


def _suspicions(proof: Proof) -> list[str]:
    found = [f"{each.path}:{each.line}: {each.reason}" for each in proof.suspicious]
    return [*found[:5], *["and more"] * (len(found) > 5)]
