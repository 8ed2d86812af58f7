"""Notices when a borrower reaches past its private git directory, and changes the user's settings, hooks or refs.

The user works meanwhile, so a difference between before and after is not enough. It counts if the borrower ran a git
command that writes there, or if git cannot have made it: git replaces a configuration file, and never writes a hook.
"""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.disk import read_line, write_line
from worksworn.adapters.git.isolation import git_trace
from worksworn.adapters.git.isolation.private_dir import list_refs
from worksworn.adapters.git.isolation.private_settings import global_config_files, hooks_folder, read_config
from worksworn.adapters.git.isolation.ref_files import files_under
from worksworn.adapters.git.refs import OUR_REFS
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext

_MOST_LISTED = 8
_State = dict[str, str]
"""Maps the name of each setting, ref or file to a value that changes with it."""


class Watch:
    """Watches ``user_repo`` from ``start`` to ``changes``. Its files are in ``folder``, so it survives a crash."""

    def __init__(self, user_repo: RepoContext, folder: Path) -> None:
        self._repo = user_repo
        self._folder = folder
        self.variables = git_trace.trace_variables(folder / "trace")

    def start(self) -> None:
        hooks = sorted({str(hooks_folder(self._repo)), str(self._repo.common_dir / "hooks")})
        for number, file in enumerate(self._config_files()):
            # The link keeps the file as it is now, and shows any later write that does not replace it.
            with suppress(OSError):
                os.link(file, self._folder / f"config-{number}")
        before = {"hooks": hooks, "settings": self._settings(), "refs": self._refs(), "files": self._files(hooks)}
        write_line(self._folder / "before.json", json.dumps(before))

    def changes(self, who: str) -> Iterator[str]:
        """Describe what ``who``, the borrower, has changed."""
        before = json.loads(read_line(self._folder / "before.json"))
        if files := _differences(before["files"], self._files(before["hooks"])):
            yield f"{_listed(files)} was written directly while {who} ran. Check it, unless that was you"
        places = [self._repo.directory, self._repo.common_dir, *self._config_files()]
        commands = list(git_trace.writing_commands(self._folder / "trace", [place.resolve() for place in places]))
        if commands and (changed := self._changed_by(commands, before)):
            ran = dict.fromkeys(f"`git {shlex.join([c.name, *c.arguments])[:100]}`" for c in commands)
            yield f"{who} ran {_listed(list(ran))} on your own repository, where this changed: {_listed(changed)}"

    def _changed_by(self, commands: list[git_trace.TracedCommand], before: dict[str, _State]) -> list[str]:
        settings = [f"the setting {key}" for key in _differences(before["settings"], self._settings())]
        if all(command.name == "config" for command in commands):
            return settings
        # The engine moves its own refs all the time.
        words = " ".join(word for command in commands for word in command.arguments)
        refs = _differences(before["refs"], self._refs())
        return settings + [ref for ref in refs if not ref.startswith(OUR_REFS) or ref.split("/", 2)[2] in words]

    def _config_files(self) -> list[Path]:
        own = (self._repo.common_dir / "config", self._repo.git_dir / "config.worktree")
        return [Path(os.path.realpath(os.path.expanduser(file))) for file in (*map(str, own), *global_config_files())]

    def _settings(self) -> _State:
        # Only digests are stored, because a setting may hold a token.
        found: _State = {}
        for _, (key, value) in read_config(self._repo):
            found[key] = sha256(os.fsencode(f"{found.get(key)} {value}")).hexdigest()
        return found

    def _refs(self) -> _State:
        found = {os.fsdecode(name): os.fsdecode(target or value) for name, value, target in list_refs(self._repo)}
        branch = self._repo.run("symbolic-ref", "--quiet", "HEAD", ok=ANY_STATUS).line
        return {**found, "HEAD": branch or self._repo.commit("HEAD") or ""}

    def _files(self, hooks: list[str]) -> _State:
        info = (self._repo.common_dir / "info" / name for name in ("exclude", "attributes"))
        found = {str(file): _digest(file) for file in (*info, *(f for h in hooks for f in files_under(Path(h))))}
        links = {str(file): _digest(self._folder / f"config-{n}") for n, file in enumerate(self._config_files())}
        return {file: digest for file, digest in (found | links).items() if digest}


def _digest(file: Path) -> str:
    with suppress(OSError):
        content = file.read_bytes() if file.is_file() else b""
        # Git LFS installs its hooks by itself, whenever the user's git runs it.
        if content and not (b"\ngit lfs " in content and content.count(b"\n") <= 3):
            return f"{os.access(file, os.X_OK)} {sha256(content).hexdigest()}"
    return ""


def _differences(before: _State, after: _State) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return readable(os.fsencode(", ".join(names[:_MOST_LISTED]))) + more
