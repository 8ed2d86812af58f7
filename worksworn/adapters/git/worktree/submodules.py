"""Fills submodules from the user's own copies where it can, which needs no network."""

import os
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git.command import failure
from worksworn.adapters.git.repo_context import RepoContext, site_at

# A commit that a remote-tracking ref holds does not count as work when the worktree is removed.
_PINNED_REF = "refs/remotes/worksworn/given"


def update_submodules(context: RepoContext, user_repo: RepoContext | None) -> None:
    """Put each submodule, and each of theirs, at exactly the commit that the index names."""
    if not (context.directory / ".gitmodules").is_file():
        return
    names = _names(context)
    for link in context.run(
        "ls-files", "--stage", "-z", keep=lambda entry: entry.startswith(b"160000"), slow=True
    ).paths:
        details, _, path = link.partition("\t")
        if path in names:
            _update_submodule(context, user_repo, names[path], path, details.split()[1])


def _names(context: RepoContext) -> dict[str, str]:
    listed = context.run("config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$", ok=(0, 1))
    pairs = (entry.partition("\n") for entry in listed.paths)
    return {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}


def _update_submodule(context: RepoContext, user_repo: RepoContext | None, name: str, path: str, commit: str) -> None:
    copy = _find_user_copy(user_repo, name, path, commit) if user_repo else None
    update = ("submodule", "update", "--force", "--checkout")
    only = ("--", f":(literal){path}")
    if copy:
        # Given for this call alone: `--init` would write to the configuration that the user shares.
        local = {f"submodule.{name}.url": str(copy.git_dir), f"submodule.{name}.active": "true"}
        context.using({**local, "protocol.file.allow": "always"}).run(*update, *only, slow=True)
    elif context.run(*update, "--init", *only, ok=(0, 1, 128), slow=True).code:
        # One that was first filled from the user's copy still has that for its origin.
        context.run("submodule", "sync", *only)
        context.run(*update, "--init", *only, slow=True)
    found = site_at(context.git, context.directory / path)
    if found is None:
        raise failure(f"The submodule {path} was not filled; run `git submodule update --init` in your checkout")
    inner = evolve(found, settings=context.settings)
    inner.run("update-ref", _PINNED_REF, commit)
    inner.run("clean", "-ffdq", slow=True)
    update_submodules(inner, copy)


def _find_user_copy(user_repo: RepoContext, name: str, path: str, commit: str) -> RepoContext | None:
    if os.pardir in Path(name).parts or os.path.isabs(name):
        return None
    stores = (git_dir / "modules" / name for git_dir in (user_repo.git_dir, user_repo.common))
    copies = [site_at(user_repo.git, user_repo.directory / path)]
    copies += [RepoContext(user_repo.git, store, store, store) for store in stores if (store / "HEAD").is_file()]
    return next((copy for copy in copies if copy and copy.commit(commit)), None)
