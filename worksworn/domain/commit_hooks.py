"""Which commit hooks run, and whether one that failed has judged the work or could not do its job."""

import re
from collections import Counter
from collections.abc import Collection
from shlex import quote

from worksworn.domain import limits
from worksworn.domain.aggregates.merge_job import MergeJob
from worksworn.domain.aggregates.task import Task
from worksworn.domain.aggregates.worktree import Worktree
from worksworn.domain.value_objects.checks import CheckResult
from worksworn.domain.world import World

PRE_COMMIT = "pre-commit"
MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")
COMMIT_HOOKS = (PRE_COMMIT, *MESSAGE_HOOKS)

NEEDS_SANDBOX = "the agent worked in a sandbox, and the hook could not be run in one"
WORK_REFUSED = "The repository's pre-commit hook refused the work."
OLD_FAULT = "it fails in the same way without the work"

# A hook has one exit status for every failure, so only its output shows that no edit of the work would help. Each
# pattern is a whole message, at the start of a line, so that a quoted line of source or of a diff is not taken for it.
_SHELL = r"[\w./~][^:]*: (line )?\d+: "
_OBSTACLES = {
    rf"{_SHELL}(cannot \w+ )?/dev/tty: No such device": "it needs a terminal",
    r"\[worksworn: this ran in the sandbox": "it needs to write outside the sandbox",
    r" *(fatal: |curl: |npm (error|ERR!) |WARNING: Retrying ).*(Could not resolve host|EAI_AGAIN|in name resolution)": (
        "it needs the network"
    ),
    rf"({_SHELL}(exec: )?|(ba)?sh: )\S+: (command )?not found$|(xargs|(/usr/bin/)?env): \S+: No such file or directory$"
    r"|(Executable )?`\S+` not found($|\.  Did you)|/\S+: No module named pre_commit$"
    r"|npm (error|ERR!) npx canceled due to missing packages": "a program that it needs is missing",
    r"No \S+ file was found$": "its configuration is not committed",
    r"An unexpected error has occurred: ": "it crashed",
    rf"{_SHELL}(cannot create )?\S*\.git/\S+: (Not a directory|Directory nonexistent)": "it needs .git to be a folder",
}
# These differ between two runs that find the same faults: numbers, lines that were cut, and pre-commit's good news.
_INCIDENTAL = re.compile(r".*\n\[\.\.\. cut \.\.\.\]\n.*|^.*\.\.\..*(Passed|Skipped)$|\d+", re.MULTILINE)


def needs_sandbox(world: World, task: Task) -> bool:
    """Return whether a sandboxed session wrote any of the task's work. A hook may run what it wrote (QU5)."""
    if any(session.confined and session.spec.writes for session in map(world.session, task.sessions)):
        return True
    return bool(task.source and task.source.carries and needs_sandbox(world, world.task(task.source.carries)))


def refusals(world: World, worktree: Worktree) -> int:
    """Return how many attempts an agent has been given in this worktree to answer the pre-commit hook."""
    spec = worktree.spec
    if spec.scene_of:
        return world.job(spec.scene_of).repairs - 1
    assert spec.subtask is not None
    return sum(item.text.startswith(WORK_REFUSED) for item in world.subtask(spec.subtask).feedback)


def accepts_old_faults(world: World, task: Task, worktree: Worktree) -> bool:
    """Return whether work may go on past a failure that its base has too, because the user retried after one (QU5).

    The engine cannot tell such a failure from a demand that the worker has ignored, such as for a changelog entry.
    """
    if any(each.hook_skipped.startswith(OLD_FAULT) for each in world.worktrees(task)):
        return True
    # A retry keeps the feedback, and counts the failures from 0 again.
    spec = worktree.spec
    return refusals(world, worktree) > (world.subtask(spec.subtask).failures if spec.subtask else 0)


def obstacle(result: CheckResult) -> str | None:
    """Return what kept a hook from doing all of its job, or None if nothing did."""
    if result.passed:
        return None
    if result.outcome == "timed_out":
        return "it did not finish within `git_merge_timeout_s`"
    lines = result.output.splitlines()
    found = (why for pattern, why in _OBSTACLES.items() if any(re.match(pattern, line) for line in lines))
    return next(found, "it could not start" if result.outcome == "cannot_start" else None)


def cites_the_work(result: CheckResult, paths: Collection[str]) -> bool:
    """Return whether a hook that met an obstacle also named a changed file, or quoted an added line."""
    if result.outcome == "timed_out":
        return False
    lines = [line for line in result.output.splitlines() if not any(re.match(each, line) for each in _OBSTACLES)]
    words = {word.removeprefix("./").rstrip(".") for line in lines for word in re.findall(r"[^\s:,'\"`()]+", line)}
    has_path = any(path in words or (" " in path and path in result.output) for path in paths)
    # A shell's trace also starts with a plus.
    return has_path or any(re.match(r"(\d+:)?\+(?!\+* \S)", line) for line in lines)


def adds_nothing_to(base: CheckResult, result: CheckResult) -> bool:
    """Return whether a hook also fails without the work, and has no further complaint with it."""
    return base.outcome == result.outcome and _complaints(result) <= _complaints(base)


def _complaints(result: CheckResult) -> Counter[str]:
    return Counter(filter(None, map(str.strip, _INCIDENTAL.sub("", result.output).splitlines())))


def land_again(task: Task, job: MergeJob) -> str:
    """Return the arguments of ``worksworn`` that repeat a landing, on the same branch."""
    is_usual = task.source and task.source.target_branch == job.order.branch
    return f"land {task.id}" if is_usual else f"land {task.id} --into {quote(job.order.branch)}"


def with_output(sentence: str, result: CheckResult, limit: int = limits.OUTPUT_BYTES) -> str:
    output = limits.excerpt(result.output.strip(), limit)
    log = f" (see {result.output_ref} in worksworn's home)" if result.output_ref and limits.GAP in output else ""
    return f"{sentence} Its output{log}:\n{output}" if output else f"{sentence} It printed nothing."
