"""Fills submodules from the user's own copies where it can, which needs no network."""

import os
from pathlib import Path

from attrs import evolve

from worksworn.adapters.git.command import failure
from worksworn.adapters.git.repo_context import RepoContext, site_at

# A commit that a remote-tracking ref holds does not count as work when the worktree is removed.
_GIVEN = "refs/remotes/worksworn/given"


def fill_submodules(site: RepoContext, user: RepoContext | None) -> None:
    """Put each submodule, and each of theirs, at exactly the commit that the index names."""
    if not (site.directory / ".gitmodules").is_file():
        return
    names = _names(site)
    for link in site.run("ls-files", "--stage", "-z", keep=lambda entry: entry.startswith(b"160000"), slow=True).paths:
        details, _, path = link.partition("\t")
        if path in names:
            _fill(site, user, names[path], path, details.split()[1])


def _names(site: RepoContext) -> dict[str, str]:
    listed = site.run("config", "--file=.gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$", ok=(0, 1))
    pairs = (entry.partition("\n") for entry in listed.paths)
    return {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in pairs}


def _fill(site: RepoContext, user: RepoContext | None, name: str, path: str, commit: str) -> None:
    copy = _users_copy(user, name, path, commit) if user else None
    update = ("submodule", "update", "--force", "--checkout")
    only = ("--", f":(literal){path}")
    if copy:
        # Given for this call alone: `--init` would write to the configuration that the user shares.
        local = {f"submodule.{name}.url": str(copy.git_dir), f"submodule.{name}.active": "true"}
        site.using({**local, "protocol.file.allow": "always"}).run(*update, *only, slow=True)
    elif site.run(*update, "--init", *only, ok=(0, 1, 128), slow=True).code:
        # One that was first filled from the user's copy still has that for its origin.
        site.run("submodule", "sync", *only)
        site.run(*update, "--init", *only, slow=True)
    found = site_at(site.git, site.directory / path)
    if found is None:
        raise failure(f"The submodule {path} was not filled; run `git submodule update --init` in your checkout")
    inner = evolve(found, settings=site.settings)
    inner.run("update-ref", _GIVEN, commit)
    inner.run("clean", "-ffdq", slow=True)
    fill_submodules(inner, copy)


def _users_copy(user: RepoContext, name: str, path: str, commit: str) -> RepoContext | None:
    if os.pardir in Path(name).parts or os.path.isabs(name):
        return None
    stores = (git_dir / "modules" / name for git_dir in (user.git_dir, user.common))
    copies = [site_at(user.git, user.directory / path)]
    copies += [RepoContext(user.git, store, store, store) for store in stores if (store / "HEAD").is_file()]
    return next((copy for copy in copies if copy and copy.commit(commit)), None)
