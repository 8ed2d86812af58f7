"""Notices when a borrower reaches past its private git directory, and changes the user's settings, hooks or refs.

The user works meanwhile, so a difference between before and after is not enough. It counts if the borrower ran a git
command that writes there, or if git cannot have made it: git replaces a configuration file, and never writes a hook.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from worksworn.adapters.git.command import readable
from worksworn.adapters.git.disk import delete, read_line, write_line
from worksworn.adapters.git.isolation import git_trace
from worksworn.adapters.git.isolation.private_dir import Ref, list_refs
from worksworn.adapters.git.isolation.private_settings import global_config_files, read_config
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

    def start(self, refs: list[Ref], nearby: Path) -> None:
        """Note the state now. ``nearby`` is a folder of ours on the repository's file system."""
        delete(self._folder)
        self._folder.mkdir(mode=0o700)
        used = self._repo.hooks_folder()
        # Hooks among the checkout's files change whenever the user switches branch.
        hooks = [
            str(self._repo.common_dir / "hooks"),
            *([] if used.is_relative_to(self._repo.directory) else [str(used)]),
        ]
        links = {str(file): str(link) for file in self._config_files() if (link := _link(file, self._folder, nearby))}
        state = {"settings": self._settings(), "refs": self._refs(refs), "files": self._files(hooks, links)}
        write_line(self._folder / "before.json", json.dumps({"hooks": hooks, "links": links, **state}))

    def changes(self, who: str) -> Iterator[str]:
        """Describe what ``who``, the borrower, has changed."""
        before = json.loads(read_line(self._folder / "before.json"))
        # Nothing can be said of a file whose link, or whole repository, has gone or moved.
        unknown = {file for file, link in before["links"].items() if not os.path.exists(link)}
        files = _differences(before["files"], self._files(before["hooks"], before["links"]))
        if str(self._repo.common_dir / "hooks") in before["hooks"] and (files := sorted({*files} - unknown)):
            yield f"{_listed(files)} was written directly while {who} ran. Check it, unless that was you"
        places = [self._repo.directory, self._repo.common_dir, *self._config_files()]
        commands = list(git_trace.writing_commands(self._folder / "trace", [place.resolve() for place in places]))
        if commands and (changed := self._changed_by(commands, before)):
            # The arguments are left out, because they may hold a token.
            ran = dict.fromkeys(f"`git {command.name.replace('receive-pack', 'push')}`" for command in commands)
            yield f"{who} changed {_listed(changed)} in your own repository, by running {_listed(list(ran))}"

    def stop(self) -> None:
        for link in json.loads(read_line(self._folder / "before.json"))["links"].values():
            Path(link).unlink(missing_ok=True)
        delete(self._folder)

    def _changed_by(self, commands: list[git_trace.TracedCommand], before: dict[str, _State]) -> list[str]:
        settings = [f"the setting {key}" for key in _differences(before["settings"], self._settings())]
        if all(command.name == "config" for command in commands):
            return settings
        # The engine moves its own refs all the time.
        words = " ".join(word for command in commands for word in (*command.arguments, *command.parent_words))
        refs = _differences(before["refs"], self._refs(list_refs(self._repo)))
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

    def _refs(self, refs: list[Ref]) -> _State:
        found = {ref.name: ref.target or ref.value for ref in refs}
        branch = self._repo.run("symbolic-ref", "--quiet", "HEAD", ok=ANY_STATUS).line
        return {**found, "HEAD": branch or self._repo.commit("HEAD") or ""}

    def _files(self, hooks: list[str], links: dict[str, str]) -> _State:
        files = [self._repo.common_dir / "info" / name for name in ("exclude", "attributes")]
        files += [file for folder in hooks for file in Path(folder).glob("*") if file.suffix != ".sample"]
        digests = {str(file): _digest(file) for file in files} | {file: _digest(Path(links[file])) for file in links}
        return {file: digest for file, digest in digests.items() if digest}


def _link(file: Path, *folders: Path) -> Path | None:
    """Make a hard link to the file, which shows any later write to it, but not its replacement."""
    for link in (folder / f"watched-{sha256(bytes(file)).hexdigest()[:8]}" for folder in folders):
        with suppress(OSError):
            link.unlink(missing_ok=True)
            os.link(file, link)
            return link
    return None


def _digest(file: Path) -> str:
    with suppress(OSError):
        if file.is_symlink():
            return os.readlink(file)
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
