"""Reads the user's repositories, and creates and deletes branches. Nothing here modifies a checkout."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git import commit_files, commit_messages, copy_entries, identity, mixed_commits, refs
from worksworn.adapters.git.changes import changes_between, merge_base, patch, patch_for_files
from worksworn.adapters.git.command import Git, failure, readable
from worksworn.adapters.git.disk import translate_os_errors
from worksworn.adapters.git.hand_in.pasted_secrets import secrets_of_files
from worksworn.adapters.git.partial_clones import fetch_files
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import RepoContext, context_at, locate
from worksworn.adapters.git.secret_history import scan_history
from worksworn.adapters.git.sparse import wanted_sparsity
from worksworn.adapters.git.worktree.untouched import really_changed
from worksworn.adapters.secret_rules import secrets_in
from worksworn.domain.errors import Fault, Refused
from worksworn.domain.value_objects.git_facts import Change, CommitStyle, Repo
from worksworn.domain.value_objects.ids import CommitId, RepoId
from worksworn.domain.value_objects.secret_scan import SecretScan
from worksworn.ports import Start


class GitRepositories:
    """Implements ``Repositories`` and its optional methods, whose docstrings describe each method."""

    def __init__(self, git: Git) -> None:
        self._git = git

    @translate_os_errors()
    def find(self, path: Path) -> Repo:
        context = checkout_at(self._git, path)
        _require_identity(context)
        return Repo(identity.identify(self._git, context.common_dir), str(context.directory))

    def current(self, repo: Repo) -> Repo:
        return Repo(repo.id, str(locate(self._git, repo).directory))

    @translate_os_errors()
    def notice_move(self, path: Path) -> RepoId | None:
        context = _enclosing(self._git, path)
        record = identity.recognise(self._git, context.common_dir) if context else None
        if record is None or record.move_reported:
            return None
        return identity.save(self._git, evolve(record, move_reported=True)).id

    @translate_os_errors()
    def reconnect(self, repo: Repo, path: Path, branch: str | None, commit: CommitId | None) -> None:
        if (context := _enclosing(self._git, path)) is None:
            return
        identity.recognise(self._git, context.common_dir)
        with suppress(Fault):
            locate(self._git, repo)
            return
        record = identity.record_of(self._git, repo.id) or identity.Record(repo.id, str(Path(repo.path, ".git")))
        if (
            identity.has_token_of(record, context.common_dir)
            or (branch and refs.value(context, HEADS + branch))
            or (commit and record.common_dir == str(context.common_dir) and context.commit(commit))
        ):
            identity.move(self._git, record, context.common_dir)

    @translate_os_errors()
    def start(self, repo: Repo, ref: str | None) -> Start:
        context = locate(self._git, repo)
        if ref is None or ref in ("HEAD", "@"):
            return _head(context)
        start = _named_start(context, ref)
        # Fetch now, so that an unreachable remote refuses the task instead of failing its sessions.
        sparse = wanted_sparsity(context)
        fetch_files(context, start.commit, sparse.patterns if sparse else None)
        return start

    def tip(self, repo: Repo, branch: str) -> CommitId | None:
        return refs.value(locate(self._git, repo), HEADS + branch)

    @translate_os_errors()
    def ensure_branch(self, repo: Repo, branch: str, at: CommitId) -> CommitId:
        return refs.ensure_branch(locate(self._git, repo), branch, at)

    @translate_os_errors()
    def delete_branch(self, repo: Repo, branch: str, kept_in: CommitId) -> None:
        context = locate(self._git, repo)
        found = refs.branch_at(context, HEADS + branch)
        if found and context.contains(kept_in, found.tip):
            refs.delete_branch(context, found)

    def contains(self, repo: Repo, commit: CommitId, ancestor: CommitId) -> bool:
        return locate(self._git, repo).contains(commit, ancestor)

    def read(self, repo: Repo, commit: CommitId, path: str) -> bytes | None:
        return None if "\0" in path else _read(locate(self._git, repo), commit, path)

    def list_files(self, repo: Repo, commit: CommitId, wanted: Callable[[str], bool]) -> Mapping[str, str | None]:
        return commit_files.list_files(locate(self._git, repo), commit, wanted)

    def read_many(self, repo: Repo, commit: CommitId, paths: Sequence[str], most_bytes: int) -> Mapping[str, bytes]:
        return commit_files.read_files(locate(self._git, repo), commit, paths, most_bytes)

    @translate_os_errors()
    def mix(self, repo: Repo, onto: CommitId, source: CommitId, paths: Sequence[str]) -> CommitId:
        return mixed_commits.mix(locate(self._git, repo), onto, source, paths)

    @translate_os_errors()
    def copy_problems(self, repo: Repo, patterns: Sequence[str]) -> Sequence[str]:
        return tuple(copy_entries.copy_problems(locate(self._git, repo), patterns))

    @translate_os_errors()
    def named_commit(self, path: Path, revision: str) -> tuple[CommitId, str] | None:
        context = _enclosing(self._git, path)
        commit = context.named_commit(revision) if context else None
        return (commit, commit_messages.message_of(context, commit)) if context and commit else None

    @translate_os_errors()
    def commit_style(self, repo: Repo, commit: CommitId) -> CommitStyle:
        return commit_messages.commit_style(locate(self._git, repo), commit)

    def secrets_in_message(self, message: str) -> Sequence[str]:
        return [match.kind for match in secrets_in(message.encode(errors="replace"), "")]

    def secrets_in_text(self, text: str) -> Sequence[str]:
        return [match.secret for match in secrets_in(text.encode(errors="replace"), "")]

    @translate_os_errors()
    def copied_secrets(self, repo: Repo, patterns: Sequence[str]) -> Sequence[str]:
        context = locate(self._git, repo)
        return [*map(readable, secrets_of_files(context, copy_entries.copied_files(context, patterns)))]

    def own_folders(self) -> Sequence[str]:
        return str(self._git.home), str(self._git.checkout_root)

    def find_secrets(self, repo: Repo, tip: CommitId, known: Sequence[CommitId]) -> SecretScan:
        return scan_history(locate(self._git, repo), tip, known)

    def changes(self, repo: Repo, old: CommitId, new: CommitId) -> Sequence[Change]:
        context = locate(self._git, repo)
        return changes_between(context, merge_base(context, old, new), new)

    def diff(self, repo: Repo, old: CommitId, new: CommitId) -> str:
        """Return the patch for ``changes``. Beyond ``git_output_bytes`` it is truncated, with a note at its end."""
        context = locate(self._git, repo)
        return patch(context, merge_base(context, old, new), new)

    def diff_of(self, repo: Repo, old: CommitId, new: CommitId, files: Sequence[Change]) -> str:
        context = locate(self._git, repo)
        return patch_for_files(context, merge_base(context, old, new), new, files) if files else ""


@translate_os_errors()
def checkout_at(git: Git, path: Path) -> RepoContext:
    """Return the checkout that contains ``path``, without writing anything. Refuses with ``not_a_git_repo``."""
    if not os.path.exists(path):
        raise Refused("not_a_git_repo", f"The path {path} does not exist. Name a folder in a git repository.")
    top = git.run(path.parent if path.is_file() else path, "rev-parse", "--show-toplevel", ok=(0, 128))
    context = None if top.code else context_at(git, Path(top.line))
    if context is None:
        raise Refused("not_a_git_repo", f"Cannot use {path} as a git checkout. Git says: {top.cause}")
    return context


def _enclosing(git: Git, path: Path) -> RepoContext | None:
    """Return the checkout that contains ``path``, without running git."""
    with suppress(OSError, ValueError):
        folder = Path(os.path.realpath(path))
        return next(filter(None, (context_at(git, top) for top in (folder, *folder.parents))), None)
    return None


def _head(context: RepoContext) -> Start:
    commit = context.commit("HEAD")
    if commit is None:
        raise Refused("no_commit", f"The repository at {context.directory} has no commit yet, so make one first.")
    ref = context.run("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).line
    edits = context.directory != context.common_dir and _has_edits(context)
    return Start(commit, ref.removeprefix(HEADS) if ref.startswith(HEADS) else None, edits)


def _named_start(context: RepoContext, ref: str) -> Start:
    # Prefer a branch to a tag of the same name, because the work will land on a branch.
    if branch := refs.branch_at(context, HEADS + ref.removeprefix(HEADS)):
        checkout = context_at(context.git, branch.checkout) if branch.checkout else None
        return Start(branch.tip, branch.ref.removeprefix(HEADS), checkout is not None and _has_edits(checkout))
    return Start(_named_commit(context, ref), None, False)


def _named_commit(context: RepoContext, ref: str) -> CommitId:
    if commit := context.named_commit(ref):
        return commit
    raise Refused(
        "invalid_base_ref",
        f"Cannot start from {ref!r}: it names no commit in {context.directory}. Give a branch, a tag or a commit.",
    )


@translate_os_errors()
def _has_edits(context: RepoContext) -> bool:
    rows = context.run("status", "--porcelain", "-z", "--no-renames", "-unormal", truncate=True, slow=True).paths
    return any(not row.startswith(" M") for row in rows) or bool(really_changed(context, rows))


@translate_os_errors()
def preview_start(git: Git, path: Path, file: str) -> tuple[Path, Start, bytes | None]:
    """Return the top of the checkout at ``path``, where a task would start, and that commit's ``file``.

    This refuses as ``find`` and ``start`` do, but writes nothing, in the repository or in the home.
    """
    context = checkout_at(git, path)
    _require_identity(context)
    start = _head(context)
    return context.directory, start, _read(context, start.commit, file)


def _require_identity(context: RepoContext) -> None:
    if any(context.run("var", f"GIT_{role}_IDENT", ok=(0, 128)).code for role in ("AUTHOR", "COMMITTER")):
        raise Refused(
            "no_identity",
            f"Cannot commit in {context.directory}: git does not know who you are."
            " Set user.name and user.email with `git config`.",
        )


def _read(context: RepoContext, commit: CommitId, path: str) -> bytes | None:
    request = os.fsencode(f"info {commit}\0contents {commit}:{path}\0")
    output = context.run("cat-file", "--batch-command", "--follow-symlinks", "-z", stdin=request)
    commit_header, file_header, content = output.out.split(b"\n", 2)
    # Git 2.38 reports a file that a partial clone could not fetch as missing.
    if file_header.endswith(b" missing") and b"fatal: " in output.err:
        raise output.failure()
    # A missing commit must not look like a missing file, or the repository would appear to configure no checks.
    if not re.fullmatch(rb"[0-9a-f]+ commit \d+", commit_header):
        raise failure(f"The repository at {context.directory} has no commit {commit}.")
    return content[:-1] if re.fullmatch(rb"[0-9a-f]+ blob \d+", file_header) else None
