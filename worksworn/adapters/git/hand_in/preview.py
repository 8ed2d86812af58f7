"""Looks at a worktree while its worker is still there, to warn it of what its commit will lack or give away."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.hand_in.left_out_files import flagged
from worksworn.adapters.git.hand_in.screening import Screening
from worksworn.adapters.git.isolation.loan import Loan
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.entries import listed
from worksworn.adapters.git.worktree.staging import temporary_index
from worksworn.adapters.git.worktree.user_filters import for_reading
from worksworn.adapters.secret_rules import secrets_in
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.left_out import HandInPreview

# The worker is waiting for the answer. The scan before the review has no such limits.
_MOST_SCANNED_FILES = 200
_MOST_SCANNED_BYTES = 1 << 20
_MOST_CREDENTIALS = 10


def preview(context: RepoContext, user_repo: RepoContext, head: str, exclude: Sequence[str]) -> HandInPreview:
    with temporary_index(for_reading(context, user_repo), head) as temporary:
        screening = Screening(temporary, user_repo, head, exclude).judge(staged_by_borrower(context))
    return HandInPreview(flagged(screening.omitted), tuple(islice(_credentials(screening), _MOST_CREDENTIALS)))


def staged_by_borrower(context: RepoContext) -> list[str]:
    """Return the paths in the session's private index, which has the ignored files that it added with ``--force``."""
    if (loan := Loan(context)).is_open():
        with suppress(Fault):
            return listed(context.using(GIT_INDEX_FILE=str(loan.private / "index")), "ls-files", "-z")
    return []


def _credentials(screening: Screening) -> Iterator[str]:
    context, base = screening.around.context, screening.around.base
    for path in sorted(screening.work)[:_MOST_SCANNED_FILES]:
        file = context.directory / path
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _MOST_SCANNED_BYTES:
            continue
        # The scan before the review reports a failure of the scanner.
        with suppress(Fault):
            found = secrets_in(file.read_bytes(), path)
            old = context.run("cat-file", "blob", base[path].id, truncate=True).out if found and path in base else b""
            name = readable(os.fsencode(path))
            yield from (f"{name}:{match.line} ({match.kind})" for match in found if match.secret.encode() not in old)
