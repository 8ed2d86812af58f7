"""Makes a private git directory look as git's own does during a commit, and reads what a hook left in it.

A confined hook may have written anything there, so once it has run, we never run git on that directory.
"""

import os
import re
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from shlex import quote

from attrs import frozen

from worksworn.adapters.git.disk import delete, write_line
from worksworn.adapters.git.isolation.loan import Loan
from worksworn.adapters.git.isolation.private_settings import config_text
from worksworn.adapters.git.merge.commits import message_bytes
from worksworn.adapters.git.refs import HEADS
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.ports.hooks import Draft

_MOST_BYTES = 16 * 1024 * 1024
_IDENTITY = re.compile(r"(.*) <(.*)> (.*)")


@frozen
class PendingCommit:
    """``checkout`` has the files of the draft, and a private git directory."""

    checkout: RepoContext
    draft: Draft

    @property
    def git_dir(self) -> Path:
        return Loan(self.checkout).private

    @property
    def message_file(self) -> Path:
        return self.git_dir / "COMMIT_EDITMSG"

    def begin(self, branch: str, hooks_folder: Path, message: str | None) -> None:
        """Put HEAD at the draft's parent. The index has the draft's files, so its whole change is then staged."""
        (ref := self.git_dir / HEADS / branch).parent.mkdir(parents=True, exist_ok=True)
        write_line(ref, self.draft.parent)
        write_line(self.git_dir / "HEAD", f"ref: {HEADS}{branch}")
        if self.draft.merged:
            write_line(self.git_dir / "MERGE_HEAD", self.draft.merged)
        if message is not None:
            self.message_file.write_bytes(message_bytes(message))
        self._copy_hooks(hooks_folder)

    def _copy_hooks(self, used: Path) -> None:
        # A hook in core.hooksPath often passes on to the repository's own, and must not find itself or a setup's there.
        own, copy = self.checkout.common_dir / "hooks", self.git_dir / "hooks"
        delete(copy)
        if own.is_dir():
            shutil.copytree(own, copy, ignore=lambda folder, names: _not_hooks(Path(folder), names))
        if used != own:
            with (self.git_dir / "config").open("ab") as config:
                config.write(config_text([("core.hookspath", str(used))]))

    def variables(self, user_repo: RepoContext) -> Mapping[str, str]:
        """Return the variables that git gives a commit hook."""
        variables = {"GIT_INDEX_FILE": str(self.git_dir / "index"), "GIT_EDITOR": ":", "GIT_PREFIX": ""}
        if author := _IDENTITY.fullmatch(user_repo.run("var", "GIT_AUTHOR_IDENT", ok=ANY_STATUS).line):
            variables |= {"GIT_AUTHOR_NAME": author[1], "GIT_AUTHOR_EMAIL": author[2]}
            variables["GIT_AUTHOR_DATE"] = f"@{author[3]}"
        return variables

    def script(self, command: str) -> str:
        """Return a shell script that runs the hook's command, and then notes what it staged and stashed."""
        staged, stash = (quote(str(self.git_dir / name)) for name in ("staged-by-hook", "stashed-by-hook"))
        return (
            f'(export GIT_EXEC_PATH="$(git --exec-path)"; PATH=$GIT_EXEC_PATH:$PATH; {command}); status=$?\n'
            f"git diff-index --cached --name-only -z {self.draft.commit} -- >{staged}\n"
            f"git rev-parse --quiet --verify refs/stash >{stash}\n"
            "exit $status"
        )

    def staged(self) -> set[str]:
        return set(os.fsdecode(_read(self.git_dir / "staged-by-hook")).split("\0")[:-1])

    def left_a_stash(self) -> bool:
        return bool(_read(self.git_dir / "stashed-by-hook"))

    def message(self) -> str:
        return self.checkout.run("stripspace", stdin=_read(self.message_file)).out.decode(errors="replace").rstrip()


def _not_hooks(folder: Path, names: list[str]) -> list[str]:
    return [name for name in names if name.endswith(".sample") or not (folder / name).exists()]


def _read(file: Path) -> bytes:
    """Read a regular file. A symlink could lead to one that the sandbox hid from the hook."""
    with suppress(FileNotFoundError):
        if stat.S_ISREG(file.lstat().st_mode):
            with file.open("rb") as content:
                return content.read(_MOST_BYTES)
    return b""
