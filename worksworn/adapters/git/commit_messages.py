"""Reads commit messages, and finds out how a repository wants them written."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.domain import limits
from worksworn.domain.value_objects.git_facts import CommitStyle
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.message_text import TASK_TRAILER

_COMMITS_READ = 300
# Unlike `git log`, this takes no option from the user's configuration.
_LIST = ("rev-list", "--no-commit-header", "--encoding=UTF-8")
_TEMPORARY = ("fixup! ", "squash! ", "amend! ")
_RULE_FILE = re.compile(
    r"\.commitlintrc(\.\w+)?|commitlint\.config\.\w+|\.gitlint|\.gitmessage(\.txt)?|\.?cz\.(toml|json|yaml)"
    r"|\.?committed\.toml|\.husky/commit-msg"
)


def message_of(context: RepoContext, commit: CommitId) -> str:
    return readable(context.run(*_LIST, "--max-count=1", "--format=%B", commit, "--").out)


def commit_style(context: RepoContext, commit: CommitId) -> CommitStyle:
    listed = context.run("ls-tree", "-z", "--name-only", "--full-tree", commit, ".", ".husky/", truncate=True).paths
    hooks = context.hooks_folder()
    # Husky installs a stub for every hook, which does nothing unless the folder above has a script of that name.
    is_stub = hooks.name == "_" and not (hooks.parent / "commit-msg").exists()
    has_hook = os.access(hooks / "commit-msg", os.X_OK) and not is_stub
    subjects = tuple(islice(_subjects(context, commit), limits.SUBJECTS))
    return CommitStyle(subjects, tuple(filter(_RULE_FILE.fullmatch, listed)), has_hook)


def _subjects(context: RepoContext, commit: CommitId) -> Iterator[str]:
    """Yield the subjects of ordinary commits, newest first, except those that came with a task's merge."""
    form = f"--format=%H %P%n%(trailers:key={TASK_TRAILER},keyonly,separator=%x20)%n%s%x00"
    wanted: set[str] = {commit}
    for record in context.run(*_LIST, f"--max-count={_COMMITS_READ}", form, commit, "--", truncate=True).records:
        ids, of_task, subject = readable(record).lstrip().split("\n", 2)
        this, *parents = ids.split()
        if this in wanted:
            wanted.update(parents[:1] if of_task else parents)
            if len(parents) < 2 and subject and not subject.startswith(_TEMPORARY):
                yield subject[: limits.TITLE]
