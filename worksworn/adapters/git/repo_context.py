"""Binds git calls to an explicit repository and working tree, so that git never searches for a repository.

Otherwise a checkout that has lost its ``.git`` would resolve to whichever repository encloses it.
"""

import os
from collections.abc import Callable, Container, Mapping
from pathlib import Path

from attrs import evolve, field, frozen

from worksworn.adapters.git.command import Git, Output
from worksworn.adapters.git.disk import home_subdir, read_line, translate_os_errors, write_line
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.git_facts import Repo
from worksworn.domain.value_objects.ids import CommitId, RepoId, derive_id

ANY_STATUS = range(256)
# An empty GIT_ASKPASS also turns off the programs that core.askPass and SSH_ASKPASS name.
_FETCH_WITHOUT_PROMPTS = {
    "GIT_NO_LAZY_FETCH": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


@frozen
class RepoContext:
    """A working tree and its repository, with the environment variables and settings for git calls in it."""

    git: Git
    directory: Path
    git_dir: Path
    """The git directory of this working tree, which holds its HEAD and its index."""
    common_dir: Path
    """The git directory that all of the repository's worktrees share, which holds the objects and branches."""
    env: Mapping[str, str] = field(factory=dict)
    settings: Mapping[str, str] = field(factory=dict)

    @property
    def repo_id(self) -> RepoId:
        return RepoId(derive_id("r", self.common_dir))

    @property
    def is_partial(self) -> bool:
        """Whether the repository is a partial clone, which may lack some of its commits' files."""
        return any((self.common_dir / "objects/pack").glob("*.promisor"))

    def fetching(self) -> "RepoContext":
        """Return a copy in which a partial clone fetches what it lacks. Use this only for the user's repository."""
        return self.using(None, **_FETCH_WITHOUT_PROMPTS) if self.is_partial else self

    def offline(self) -> "RepoContext":
        """Return a copy in which a partial clone fetches nothing."""
        return self.using(GIT_NO_LAZY_FETCH="1")

    def using(self, settings: Mapping[str, str] | None = None, **env: str) -> "RepoContext":
        """Return a copy with additional git settings and environment variables."""
        return evolve(self, env={**self.env, **env}, settings={**self.settings, **(settings or {})})

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        slow: bool = False,
        truncate: bool = False,
        keep: Callable[[bytes], object] | None = None,
    ) -> Output:
        """Run git in this working tree. ``Git.run`` describes the options."""
        env = {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(self.directory), **self.env}
        return self.git.run(
            self.directory,
            *args,
            stdin=stdin,
            ok=ok,
            slow=slow,
            truncate=truncate,
            keep=keep,
            env=env,
            settings=self.settings,
        )

    def commit(self, name: str) -> CommitId | None:
        """Resolve a revision to a commit id, or return None if there is no such commit."""
        options = ("--quiet", "--verify", "--end-of-options")
        found = self.offline().run("rev-parse", *options, f"{name}^{{commit}}", ok=(0, 1))
        return None if found.code else CommitId(found.line)

    def tree(self, commit: str) -> str:
        return self.run("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}").line

    def contains(self, commit: str, ancestor: str) -> bool:
        """Return whether ``ancestor`` is in the history of ``commit``. Return False if ``ancestor`` does not exist."""
        output = self.offline().run("merge-base", "--is-ancestor", "--end-of-options", ancestor, commit, ok=(0, 1, 128))
        if output.code == 128 and self.commit(ancestor):
            raise output.failure()
        return output.code == 0


def context_at(git: Git, directory: Path) -> RepoContext | None:
    """Return the context of the checkout whose top folder is ``directory``, or None if it is not one.

    This reads the files that gitrepository-layout(5) describes, and does not run git.
    """
    git_dir = directory / ".git"
    if link := read_line(git_dir).removeprefix("gitdir: "):
        git_dir = directory / link
    if not os.path.isfile(git_dir / "HEAD"):
        return None
    return RepoContext(git, directory, git_dir.resolve(), (git_dir / read_line(git_dir / "commondir")).resolve())


def remember_common_dir(context: RepoContext) -> None:
    """Record where a linked worktree's repository is, so that ``locate`` finds it if the user deletes the worktree."""
    if context.git_dir != context.common_dir:
        write_line(home_subdir(context.git, "repositories") / context.repo_id, str(context.common_dir))


@translate_os_errors()
def locate(git: Git, repo: Repo) -> RepoContext:
    """Return the context of the user's checkout or, if that was a linked worktree and is gone, of its repository.

    Faults with ``repo_unreachable`` if neither exists.
    """
    context = context_at(git, Path(repo.path))
    if context and context.repo_id == repo.id:
        return context.fetching()
    common_dir = Path(read_line(git.home / "repositories" / repo.id))
    if common_dir.is_absolute() and (common_dir / "HEAD").is_file():
        directory = common_dir.parent if common_dir.name == ".git" else common_dir
        return RepoContext(git, directory, common_dir, common_dir).fetching()
    raise Fault(
        "repo_unreachable",
        f"Cannot find the repository at {repo.path}: it was moved or deleted. Put it back or, if it is another"
        " machine's repository, add a clone of it under `clones` in the configuration.",
    )
