"""Which commit hooks run, and whether one that failed has judged the work or could not do its job."""

import re
from shlex import quote

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.task import Task
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.world import World

PRE_COMMIT = "pre-commit"
MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")
COMMIT_HOOKS = (PRE_COMMIT, *MESSAGE_HOOKS)

NEEDS_SANDBOX = "the agent worked in a sandbox, and the hook could not be run in one"

# A hook has one exit status for every failure, so only its output shows that no edit of the work would help.
_OBSTACLES = {
    r"/dev/tty\b.*No such device": "it needs a terminal",
    r"^\[worksworn: this ran in the sandbox": "it needs to write outside the sandbox",
    r"Could not resolve host|\bEAI_AGAIN\b|Temporary failure in name resolution": "it needs the network",
    r": command not found$|: \d+: .+: not found$|^(Executable )?`.+` not found|No module named pre_commit"
    r"|npx canceled due to missing packages": "a program that it needs is missing",
    r"^No \S+ file was found$": "its configuration is not committed",
    r"^An unexpected error has occurred: ": "it crashed",
    r"\.git/\S+: (Not a directory|Directory nonexistent)": "it expects .git to be a folder",
}


def needs_sandbox(world: World, task: Task) -> bool:
    """Return whether a sandboxed session wrote any of the task's work. A hook may run what it wrote (QU5)."""
    return any(session.confined and session.spec.writes for session in map(world.session, task.sessions))


def obstacle(result: CheckResult) -> str | None:
    """Return why a hook gave no verdict, or None if it accepted or refused the commit."""
    if result.passed:
        return None
    if result.outcome == "timed_out":
        return "it did not finish within `git_merge_timeout_s`"
    found = (why for pattern, why in _OBSTACLES.items() if re.search(pattern, result.output, re.MULTILINE))
    return next(found, "it could not start" if result.outcome == "cannot_start" else None)


def land_again(task: Task, job: MergeJob) -> str:
    """Return the arguments of ``worksworn`` that repeat a landing, on the same branch."""
    is_usual = task.source and task.source.target_branch == job.order.branch
    return f"land {task.id}" if is_usual else f"land {task.id} --into {quote(job.order.branch)}"


def with_output(sentence: str, result: CheckResult, limit: int = limits.OUTPUT_BYTES) -> str:
    output = limits.excerpt(result.output.strip(), limit)
    return f"{sentence} Its output:\n{output}" if output else f"{sentence} It printed nothing."
