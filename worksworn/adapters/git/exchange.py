"""Repositories that several machines serve, each from its own clone.

This is the one place that pushes or fetches. It does so only with the exchange repository that the
person named, and only under ``refs/worksworn/``. A commit is pushed before the log can name it, and
fetched when it is first needed.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from attrs import frozen

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import translate_os_errors
from worksworn.adapters.git.locks import repository_lock
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext, locate, site_at
from worksworn.config import Clone
from worksworn.domain.errors import Fault, Refused, StorageFault
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId, RepoId, derive_id

COMMITS = "refs/worksworn/commits/"


@frozen
class _Clone:
    name: str
    path: Path
    exchange: str
    primary: bool


def shared_id(name: str) -> RepoId:
    """It comes from the name, so it is the same on every machine."""
    return RepoId(derive_id("r", "shared", name))


def _clone(git: Git, name: str, entry: Clone) -> _Clone:
    """Refused at once, since a worker with no clone would take the others' sessions and fail them all."""
    path = git.home / os.path.expanduser(entry.path)
    if "\0" in entry.path or site_at(git, path) is None:
        raise Refused("invalid_config", f"clones.{name}.path is not the top of a clone: {path}")
    return _Clone(name, path.resolve(), os.path.expanduser(entry.exchange), entry.home)


class Exchange:
    """This worker's place among several. Faults with ``exchange_failed``."""

    def __init__(self, git: Git, name: str, clones: Mapping[str, Clone]) -> None:
        self.name = name
        self._git = git
        self._clones = {shared_id(key): _clone(git, key, entry) for key, entry in clones.items()}
        self.shared = tuple(self._clones)
        self.homes = tuple(key for key, clone in self._clones.items() if clone.primary)
        self._in_clone: set[tuple[RepoId, str]] = set()
        self._in_exchange: set[tuple[RepoId, str]] = set()

    def role(self, repo: Repo) -> Literal["home", "helper"] | None:
        if clone := self._clones.get(repo.id):
            return "home" if clone.primary else "helper"
        try:
            locate(self._git, repo)
        except Fault:
            return None
        return "home"

    def named(self, found: Repo) -> Repo:
        """A repository of this machine, under the id that the other machines know it by."""
        same = (
            key
            for key, clone in self._clones.items()
            if (s := site_at(self._git, clone.path)) and s.repo_id == found.id
        )
        return Repo(next(same, found.id), found.path)

    def local(self, repo: Repo) -> Repo:
        if repo.id not in self._clones:
            return repo
        context = self._context(repo)
        return Repo(context.repo_id, str(context.directory))

    def _context(self, repo: Repo) -> RepoContext:
        clone = self._clones[repo.id]
        context = site_at(self._git, clone.path)
        if context is None:
            raise Fault("repo_unreachable", f"clones.{clone.name}.path is not the top of a clone: {clone.path}")
        # On the machine where the work was asked for, that may have been in another checkout of the clone.
        given = site_at(self._git, Path(repo.path))
        return given if given and given.repo_id == context.repo_id else context

    def obtain(self, repo: Repo, commit: str) -> None:
        if repo.id not in self._clones or (repo.id, commit) in self._in_clone:
            return
        context = self._context(repo)
        # Both commands read the HEAD of every worktree, and fail on one that is being added.
        with translate_os_errors(), repository_lock(context):
            # Not only the commit: a fetch that was killed can leave it there without its history.
            if context.run("rev-list", "--quiet", "--objects", commit, "--not", "--all", ok=(0, 128), slow=True).code:
                options = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
                self._transfer(repo, "fetch", options, f"{COMMITS}{commit}:{COMMITS}{commit}")
                self._in_exchange.add((repo.id, commit))
        self._in_clone.add((repo.id, commit))

    def offer(self, repo: Repo, commit: CommitId) -> None:
        if repo.id in self._clones and (repo.id, commit) not in self._in_exchange:
            self._push(repo, f"{commit}:{COMMITS}{commit}")
            self._in_clone.add((repo.id, commit))
            self._in_exchange.add((repo.id, commit))

    def offer_rescue(self, repo: Repo, ref: str) -> None:
        """Under its commit's id, since two machines can each save a copy of one worktree."""
        if repo.id in self._clones and (commit := self._context(repo).commit(ref)):
            self._push(repo, f"{commit}:{ref}-{commit[:12]}")

    def probe(self, name: str) -> None:
        """Fault unless commits can travel. Nothing is sent."""
        repo = Repo(shared_id(name), str(self._clones[shared_id(name)].path))
        context = self._context(repo)
        if context.run("rev-parse", "--is-shallow-repository").line == "true":
            raise Fault("exchange_failed", f"{repo.path} is shallow, so it cannot push; run `git fetch --unshallow`")
        commit = context.commit("HEAD")
        self._push(repo, f"{commit or ''}:{COMMITS}{commit}", "--dry-run")

    def _push(self, repo: Repo, refspec: str, *more: str) -> None:
        options = ("--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", *more)
        try:
            self._transfer(repo, "push", options, refspec)
        except Fault:
            # Two machines may offer one commit at once. The loser finds it there the second time.
            self._transfer(repo, "push", options, refspec)

    def _transfer(self, repo: Repo, verb: str, options: tuple[str, ...], refspec: str) -> None:
        clone = self._clones[repo.id]
        context, failed = self._context(repo), f"git could not {verb} with the exchange of {clone.name}"
        try:
            done = context.run(verb, "--quiet", *options, "--", clone.exchange, refspec, ok=ANY_STATUS, slow=True)
        except Fault as fault:
            # The rest is the command line that git waited for, whose address may hold a password.
            raise StorageFault("exchange_failed", f"{failed}: {fault.message.partition(', waiting for')[0]}") from None
        if done.code:
            raise StorageFault("exchange_failed", f"{failed}: {done.cause}")
