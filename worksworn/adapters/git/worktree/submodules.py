"""Checks out submodules, from the user's local copies where possible, so that no network is needed."""

import os
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git.command import failure
from worksworn.adapters.git.repo_context import RepoContext, context_at

# Marks the recorded commit as pushed, so that it does not count as unsaved work when the worktree is removed.
_PINNED_REF = "refs/remotes/worksworn/given"


def update_submodules(context: RepoContext, user_repo: RepoContext | None) -> None:
    """Check out every submodule, recursively, at exactly the commit that the index records."""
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
    """Map each submodule's path to its name."""
    listed = context.run("config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$", ok=(0, 1))
    pairs = (entry.partition("\n") for entry in listed.paths)
    return {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}


def _update_submodule(context: RepoContext, user_repo: RepoContext | None, name: str, path: str, commit: str) -> None:
    copy = _find_user_copy(user_repo, name, path, commit) if user_repo else None
    update = ("submodule", "update", "--force", "--checkout")
    only = ("--", f":(literal){path}")
    if copy:
        # Set these for this call only: `--init` would write them to the configuration that the user's checkout shares.
        local = {f"submodule.{name}.url": str(copy.git_dir), f"submodule.{name}.active": "true"}
        context.using({**local, "protocol.file.allow": "always"}).run(*update, *only, slow=True)
    elif context.run(*update, "--init", *only, ok=(0, 1, 128), slow=True).code:
        # A submodule that was first cloned from the user's copy still has that copy as its origin.
        context.run("submodule", "sync", *only)
        context.run(*update, "--init", *only, slow=True)
    found = context_at(context.git, context.directory / path)
    if found is None:
        raise failure(f"Cannot check out the submodule {path}. Run `git submodule update --init` in your checkout.")
    inner = evolve(found, settings=context.settings)
    inner.run("update-ref", _PINNED_REF, commit)
    inner.run("clean", "-ffdq", slow=True)
    update_submodules(inner, copy)


def _find_user_copy(user_repo: RepoContext, name: str, path: str, commit: str) -> RepoContext | None:
    """Return the user's copy of the submodule, if there is one that contains ``commit``."""
    if os.pardir in Path(name).parts or os.path.isabs(name):
        return None
    stores = (git_dir / "modules" / name for git_dir in (user_repo.git_dir, user_repo.common_dir))
    copies = [context_at(user_repo.git, user_repo.directory / path)]
    copies += [RepoContext(user_repo.git, store, store, store) for store in stores if (store / "HEAD").is_file()]
    return next((copy for copy in copies if copy and copy.commit(commit)), None)
