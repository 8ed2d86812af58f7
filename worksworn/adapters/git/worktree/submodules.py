"""Checks out the submodules that the user has, from their local copies where possible, so that no network is needed.

Nothing here writes to the repository's configuration, which the user's checkout shares.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, frozen

from worksworn.adapters.git.command import failure
from worksworn.adapters.git.disk import delete
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, context_at
from worksworn.domain.value_objects.ids import OUR_PREFIXES

# Marks the recorded commit as pushed, so that it does not count as unsaved work when the worktree is removed.
_PINNED_REF = "refs/remotes/worksworn/given"


@frozen
class _Submodule:
    name: str
    path: str
    commit: str


def update_submodules(context: RepoContext, user_repo: RepoContext | None, every: bool) -> None:
    """Check out submodules, recursively, at exactly the commits that the index records.

    ``user_repo`` is the user's checkout of the same repository, if they have one. A submodule that they have not
    checked out stays empty, unless they have it on another branch, the work added it or ``every`` is set.
    """
    submodules = list(_submodules(context))
    theirs = {found.name: found.path for found in _submodules(user_repo)} if user_repo and submodules else {}
    for submodule in submodules:
        folder = user_repo.directory / theirs.get(submodule.name, submodule.path) if user_repo else None
        checkout = context_at(context.git, folder) if folder else None
        if every or checkout or (submodule.name not in theirs and _is_wanted_new(context, user_repo, submodule)):
            copy = _find_user_copy(user_repo, checkout, submodule) if user_repo else None
            update_submodules(_update_submodule(context, submodule, copy), checkout or copy, every)


def submodule_states(context: RepoContext) -> Iterator[tuple[str, bool]]:
    """Yield the path of each submodule, at any depth, and whether it is checked out."""
    for submodule in _submodules(context):
        inner = context_at(context.git, context.directory / submodule.path)
        yield submodule.path, inner is not None
        if inner:
            yield from ((f"{submodule.path}/{path}", filled) for path, filled in submodule_states(inner))


def submodule_names(context: RepoContext) -> dict[str, str]:
    """Map each path in ``.gitmodules`` to the submodule's name."""
    return {path: name for name, path in _settings(context, "path").items()}


def user_has(user_repo: RepoContext, name: str, path: str, commit: str) -> bool:
    """Return whether the user's copy of a submodule has this commit."""
    checkout = context_at(user_repo.git, user_repo.directory / path)
    return _find_user_copy(user_repo, checkout, _Submodule(name, path, commit)) is not None


def _submodules(context: RepoContext) -> Iterator[_Submodule]:
    """Yield the submodules that have a folder. Those outside a sparse checkout's patterns have none."""
    if not ((context.directory / ".gitmodules").is_file() or (context.git_dir / "modules").is_dir()):
        return
    names = submodule_names(context)
    links = context.run("ls-files", "--stage", "-z", keep=lambda entry: entry.startswith(b"160000"), slow=True)
    for link in links.paths:
        details, _, path = link.partition("\t")
        if path in names and (context.directory / path).is_dir():
            yield _Submodule(names[path], path, details.split()[1])


def _settings(context: RepoContext, key: str) -> dict[str, str]:
    """Map each submodule's name to its value of ``key`` in ``.gitmodules``."""
    source = "--file=.gitmodules" if (context.directory / ".gitmodules").is_file() else "--blob=:.gitmodules"
    listed = context.offline().run("config", source, "-z", "--get-regexp", rf"^submodule\..*\.{key}$", ok=ANY_STATUS)
    pairs = (entry.partition("\n") for entry in listed.paths)
    named = {full.removeprefix("submodule.").removesuffix(f".{key}"): value for full, _, value in pairs}
    # Git ignores such a name too, because it would lead out of the folder that stores the submodules.
    return {name: value for name, value in named.items() if not (os.pardir in Path(name).parts or os.path.isabs(name))}


def _is_wanted_new(context: RepoContext, user_repo: RepoContext | None, submodule: _Submodule) -> bool:
    """Return whether to check out a submodule that the user's checkout does not list.

    That is one that they initialised on another branch or that the work added, unless it has ``update = none``.
    """
    if _settings(context, "update").get(submodule.name) == "none":
        return False
    if user_repo is None or user_repo.run("config", f"submodule.{submodule.name}.url", ok=(0, 1)).line:
        return True
    users = (*(f"--exclude={prefix}*" for prefix in OUR_PREFIXES), "--branches", "--remotes", "--tags")
    since = filter(None, [user_repo.commit("HEAD")] if user_repo.common_dir == context.common_dir else [])
    only = ("--diff-filter=A", "--no-renames", "--", f":(literal){submodule.path}")
    return bool(context.run("log", "-1", "--format=%H", "HEAD", "--not", *users, *since, *only, slow=True).out)


def _update_submodule(context: RepoContext, submodule: _Submodule, copy: RepoContext | None) -> RepoContext:
    # Set these for this call only: `--init` would write them to the configuration.
    settings = {f"submodule.{submodule.name}.active": "true"}
    if copy:
        settings |= {f"submodule.{submodule.name}.url": str(copy.git_dir), "protocol.file.allow": "always"}
    folder = context.directory / submodule.path
    update = ("submodule", "update", "--force", "--checkout", "--", f":(literal){submodule.path}")
    store = context.git_dir / "modules" / submodule.name
    if context.using(settings).run(*update, ok=ANY_STATUS if store.exists() else (0,), slow=True).code:
        # An earlier clone still fetches from where it came from, which may lack this commit or be gone.
        delete(folder)
        delete(store)
        context.using(settings).run(*update, slow=True)
    found = context_at(context.git, folder)
    if found is None:
        raise failure(
            f"Cannot check out the submodule {submodule.path}. Run `git submodule update --init` in your checkout."
        )
    inner = evolve(found, settings=context.settings)
    inner.run("update-ref", _PINNED_REF, submodule.commit)
    inner.run("clean", "-ffdq", slow=True)
    return inner


def _find_user_copy(user_repo: RepoContext, checkout: RepoContext | None, submodule: _Submodule) -> RepoContext | None:
    """Return the user's copy of the submodule, if there is one that contains its commit."""
    stores = (git_dir / "modules" / submodule.name for git_dir in (user_repo.git_dir, user_repo.common_dir))
    stored = (RepoContext(user_repo.git, store, store, store) for store in stores if (store / "HEAD").is_file())
    return next((copy for copy in (checkout, *stored) if copy and copy.commit(submodule.commit)), None)
