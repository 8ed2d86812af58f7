"""Lists the files of a worktree that a deletion must spare, without changing its index or taking its lock."""

import os
from collections.abc import Collection, Mapping, Sequence
from posixpath import basename

from attrs import evolve

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.commit_files import list_files, read_files
from worksworn.adapters.git.disk import scratch_dir, translate_os_errors
from worksworn.adapters.git.hand_in.work_record import read_record
from worksworn.adapters.git.repo_context import RepoContext
from worksworn.adapters.git.worktree.checkout_dirs import CheckoutDir, worktree_path
from worksworn.adapters.git.worktree.entries import listed
from worksworn.domain.value_objects.confinement import WorkFiles
from worksworn.domain.value_objects.file_names import DEPENDENCY_FOLDERS, is_cache, is_generated, matches
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId

_MOST_RULE_BYTES = 1 << 20


@translate_os_errors()
def work_files(git: Git, repo: Repo, name: str, base: CommitId) -> WorkFiles | None:
    context = CheckoutDir.of(git, repo, worktree_path(git, name)).intact()
    if context is None:
        return None
    patterns, rules = read_record(git, name).rules.work, _ignore_files(context, base)
    visible = set(listed(context, "ls-files", "-z", "--others", "--exclude-standard"))
    # Ignored dependencies are never work unless worksworn.toml names them, so they need not be walked.
    skipped = (f"--exclude={folder}/" for folder in DEPENDENCY_FOLDERS if folder not in "\0".join(patterns))
    hidden = set(listed(context, "ls-files", "-z", "--others", *skipped)) - visible
    named = {path for path in visible | hidden if _is_listed(path, patterns)}
    unsure = {path for path in hidden if not is_cache(path)}
    ignored = (unsure - _ignored_by(context, rules, unsure)) | (named & hidden)
    # The rule `node_modules/` does not match a link of that name.
    new = {path for path in visible if not (is_cache(path) or basename(path) in DEPENDENCY_FOLDERS)}
    paths = {".git", *listed(context, "ls-files", "-z", "--cached"), *new, *named, *ignored}
    return WorkFiles(_plain(paths), _plain(ignored), lambda path: bool(_ignored_by(context, rules, [path])))


def _plain(paths: Collection[str]) -> frozenset[str]:
    """Remove the slash with which git lists a nested repository."""
    return frozenset(path.removesuffix("/") for path in paths)


def _is_listed(path: str, patterns: Sequence[str]) -> bool:
    return any(matches(path, each) and (is_generated(f"{each}/") or not is_generated(path)) for each in patterns)


def _ignore_files(context: RepoContext, commit: CommitId) -> dict[str, bytes]:
    found = list_files(context, commit, lambda path: basename(path) == ".gitignore")
    # Git does not follow a .gitignore that is a link.
    return read_files(context, commit, [path for path, link in found.items() if link is None], _MOST_RULE_BYTES)


@translate_os_errors()
def _ignored_by(context: RepoContext, rules: Mapping[str, bytes], paths: Collection[str]) -> set[str]:
    """Return the paths that git would ignore with these .gitignore files, and the user's own rules outside the tree."""
    if not paths:
        return set()
    with scratch_dir(context.git) as folder:
        for path, content in rules.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        found: list[bytes] = []
        # The prefix keeps a name that starts with a colon from being read as a pathspec's magic.
        asked = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)
        evolve(context, directory=folder).run(
            "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, ok=(0, 1), keep=found.append, slow=True
        )
    return {os.fsdecode(path).removeprefix("./") for path in found}
