"""Judges a landing: it adds exactly the diff that was reviewed, and its tree passes the checks.

A tree is read as a set of (path, line) pairs, and a diff as the pairs that it adds and removes. No file of a run
depends on the order of its lines, so this needs no merge, and holds whichever way the product merges.
"""

import re
from pathlib import Path

from attrs import frozen

from tests.real_git.reading import Broken, contains, git

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@frozen
class Review:
    """What the user was shown when they approved."""

    diff: str
    base: str
    """The commit that the diff starts from."""
    branch: str
    commit: str
    style: str = "merge"
    subject: str | None = None
    """The user names these two when they ask for the landing."""


def lines_of(diff: str) -> tuple[set, set]:
    """Return what a diff adds and what it removes. A file's mode counts as a line, unless it is the usual one."""
    added, removed = set(), set()
    for part in re.split(r"(?m)^diff --git ", diff)[1:]:
        head, _, body = part.partition("\n@@")
        old, new = re.match(r"a/(.*) b/(.*)", head).groups()
        for change, mode in re.findall(r"(?m)^(new|old|deleted)(?: file)? mode (?!100644)(\d+)", head):
            (added if change == "new" else removed).add((new if change == "new" else old, f"mode {mode}"))
        added |= {(new, line[1:]) for line in body.split("\n") if line.startswith("+")}
        removed |= {(old, line[1:]) for line in body.split("\n") if line.startswith("-")}
    return added, removed


def lines_in(project, commit):
    return lines_of(git(project, "diff-tree", "--patch", _EMPTY_TREE, commit))[0]


def judge_landing(project: Path, reviews: list[Review], old: str, new: str, touched: set[str]) -> set[str]:
    """Judge the move of a branch from ``old`` to ``new``, and return the paths that it changed."""
    expected = before = lines_in(project, old)
    after = lines_in(project, new)
    for review in reviews:
        added, removed = lines_of(review.diff)
        renamed = dict(re.findall(r"(?m)^rename from (.*)\nrename to (.*)", review.diff))
        expected = {(renamed.get(path, path), line) for path, line in expected - removed} | added
    if unexpected := after ^ expected:
        raise Broken("only_the_reviewed_diff_lands", f"{review.branch} differs from the review in {sorted(unexpected)}")
    for review in reviews:
        _judge_history(project, review, old, new)
    _judge_commits(project, reviews, old, new)
    changed = {path for path, _ in before ^ after}
    if untouched := changed - touched:
        raise Broken("untouched_files_stay_out", f"{sorted(untouched)} landed changed, though nobody touched them")
    if not _passes(after) and after != before:
        raise Broken("what_lands_passes_the_checks", f"{review.branch} moved to a tree that fails: {sorted(after)}")
    for path, line in after - before:
        commit = line.removeprefix("Subproject commit ")
        if commit != line and (path != "library" or git(project / path, "cat-file", "-e", commit) is None):
            raise Broken("no_dangling_pointer_lands", f"{path} points at {commit}, which the user does not have")
    return changed


def _judge_history(project, review, old, new):
    if not contains(project, new, old):
        raise Broken("only_the_reviewed_diff_lands", f"the landing dropped commits of {review.branch}")
    brought = set(git(project, "rev-list", new, f"^{old}").split())
    if hidden := brought & set((git(project, "rev-list", review.base) or "").split()):
        raise Broken("only_the_reviewed_diff_lands", f"{sorted(hidden)} came along, and the diff started after them")


def _judge_commits(project, reviews, old, new):
    """The reviews were found by the trailers of these commits, so each commit must have exactly one."""
    commits = git(project, "rev-list", "--first-parent", "--reverse", f"{old}..{new}").split()
    if len(commits) != len(reviews):
        raise Broken("one_commit_lands_as_asked", f"{len(reviews)} tasks landed as {commits}")
    for commit, review in zip(commits, reviews, strict=True):
        parents, subject = git(project, "show", "--no-patch", "--format=%P%n%s", commit).splitlines()
        if len(parents.split()) != (1 if review.style == "squash" else 2):
            raise Broken("one_commit_lands_as_asked", f"the {review.style} {commit} has the parents {parents}")
        if review.subject not in (None, subject):
            raise Broken("one_commit_lands_as_asked", f"the subject is {subject!r}, and not {review.subject!r}")
        if review.style == "squash" and not git(project, "diff-tree", f"{commit}~", commit):
            raise Broken("one_commit_lands_as_asked", f"the squash {commit} is empty")


def has_change(project: Path, review: Review, commit: str) -> bool:
    """Return whether the commit's files have the whole of the reviewed change."""
    lines, (added, removed) = lines_in(project, commit), lines_of(review.diff)
    return added <= lines and not (removed - added) & lines


def judge_preview(preview, job):
    """``job`` is a landing that was tried on the tip of ``preview``. It is applying if it will move the branch."""
    code = job.error.code if job.state == "failed" else None
    conflicts = code in ("conflict", "base_rewritten")
    if conflicts != (preview.state == "conflicts") or (job.state == "applying" and preview.state == "present"):
        raise Broken("the_preview_is_right", f"it said {preview.state}, and the landing is {job.state}: {job.error}")


def _passes(tree):
    """Decide what the checks of ``project.py`` would say."""
    paths = {path for path, _ in tree}
    code = [line for path, line in tree if path == "src/app.py"]
    has_util = "uses-util" not in paths or "web/lib/util.js" in paths
    return "WORKS = True" in code and has_util and not {"left", "right"} <= paths
