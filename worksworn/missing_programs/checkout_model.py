"""What a new checkout would have: the committed files, the copied ones, and what the steps so far would install."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from posixpath import basename, dirname, join

from attrs import define, evolve, field

from worksworn.adapters.git.disk import read_line
from worksworn.adapters.python.environments import is_environment
from worksworn.domain.value_objects.file_names import folders_of, matches
from worksworn.gate.syntax import UNKNOWN
from worksworn.missing_programs.shell_state import CHECKOUT, Gap, ShellState, inside_checkout
from worksworn.project_guess import Project

NODE_COMMANDS = "node_modules/.bin"
# The packages whose command has another name.
_PACKAGE_OF = {"tsc": "typescript", "ng": "angular/cli", "run-s": "npm-run-all", "run-p": "npm-run-all"}


@define
class CheckoutModel:
    project: Project
    top: Path
    """The user's own checkout."""
    copy: tuple[str, ...]
    installed: dict[str, str] = field(factory=dict)
    """For each folder of commands that an installer fills, the names of the packages and their commands."""
    unknown_step: str | None = None
    """The first command so far that may create or install anything at all."""
    any_step: str | None = None
    """The first command so far that may create files."""
    absent: frozenset[str] = frozenset()
    """The programs that an earlier step did not find."""
    is_set_up: bool = False

    def for_a_check(self) -> "CheckoutModel":
        """Return a copy, because what one check installs or builds is removed before the next."""
        return evolve(self, installed=dict(self.installed), is_set_up=True)

    def project_at(self, folder: str) -> Project | None:
        inside = inside_checkout(folder)
        return None if inside is None or UNKNOWN in inside else self.project.at(inside)

    def original(self, path: str) -> Path:
        """Return where the user has this file."""
        inside = inside_checkout(path)
        return Path(path) if inside is None else self.top / inside

    def has(self, path: str) -> bool:
        """Return whether this file or folder is there before any command runs."""
        inside = inside_checkout(path)
        if inside is None:
            return os.path.exists(path)
        paths, start = self.project.all_paths, f"{inside}/"
        if inside == "." or inside in paths or any(each.startswith(start) for each in paths):
            return True
        # The listing of a commit has neither the content of a submodule nor what is behind a symlink.
        is_linked = any(
            folder in paths or os.path.isfile(self.top / folder / ".git") for folder in folders_of(start)
        ) and not inside.startswith(".git")
        is_copied = any(matches(inside, pattern) or pattern.startswith(start) for pattern in self.copy)
        return (is_linked or is_copied) and os.path.exists(self.top / inside)

    def declares(self, commands: str, name: str) -> bool:
        """Return whether what is installed into this folder of commands includes a package of this name."""
        spellings = "[-_.]".join(map(re.escape, re.split(r"[-_.]", _PACKAGE_OF.get(name, name))))
        return bool(re.search(rf"(?<![\w.-]){spellings}(?![\w-])", self.installed.get(commands, ""), re.IGNORECASE))

    def file_gap(self, path: str, written: str) -> Gap | None:
        """Return why the file or folder at ``path``, which the command calls ``written``, would not be there."""
        if UNKNOWN in path or self.has(path) or self._is_installed(path) or self._matches_a_file(path):
            return None
        inside = inside_checkout(path)
        is_in_package = any(f"{path}/".startswith(f"{dirname(commands)}/") for commands in self.installed)
        if inside and is_in_package and dirname(path) not in self.installed:
            return None
        if self.any_step:
            return Gap(f"{written} is there only if `{self.any_step}` creates it", False)
        if inside is None:
            return Gap(f"{written} does not exist")
        if os.path.lexists(self.original(path)):
            fix = "commit it, or add it to `copy`"
            if folder := re.match(r"(.*/)?(node_modules|\.?venv)(?=/)", inside):
                fix = f'install it in `setup`, or add `copy = ["{folder[0]}"]`'
            return Gap(f"{written} is not committed, so a new checkout lacks it; {fix}")
        return Gap(f"{written} does not exist" + (f" (looked for {inside})" if not written.endswith(inside) else ""))

    def find_program(self, name: str, shell: ShellState) -> str | Gap:
        """Return the path of the program that the shell would start, or why it would find none."""
        if "/" in name:
            path = shell.absolute(name)
            return self.file_gap(path, name) or self._start_gap(path, name) or path
        folders = shell.search_path()
        for path in (join(folder, name) for folder in folders):
            is_there = self.has(path) and self._is_executable(path) and not self._is_dead_shim(path, shell)
            if is_there or self._is_installed(path):
                return self._start_gap(path, name) or path
        gap = self._not_found(name, shell, folders)
        self.absent |= {name}
        return gap

    def unless_installed(self, detail: str, fix: str = "") -> Gap:
        """Return a gap, which is certain only if no earlier step could have filled it."""
        if self.unknown_step:
            return Gap(f"{detail}, unless `{self.unknown_step}` installs it", False)
        return Gap(f"{detail}; {fix}" if fix else detail)

    def _not_found(self, name: str, shell: ShellState, folders: list[str]) -> Gap:
        detail = f"the program `{name}` was not found"
        if any(UNKNOWN in folder for folder in folders):
            return Gap(f"{detail} in the known part of PATH", False)
        for commands, runner in (NODE_COMMANDS, "npx"), (".venv/bin", ""):
            for path in (join(folder, commands, name) for folder in (shell.folder, CHECKOUT)):
                # A lock file may list uv, but an absent uv does not install itself.
                if not ((self._is_installed(path) and name not in self.absent) or self._is_executable(path)):
                    continue
                if dirname(path) in folders:
                    return self.file_gap(path, f"{commands}/{name}") or Gap(detail)
                call = f"{runner} {name}" if runner else f"{commands}/{name}"
                return self.unless_installed(f"{detail}, because {commands} is not on PATH", f"write `{call}`")
        if any(folder in self.installed for folder in folders):
            return Gap(f"{detail}, and no package of that name is among those that are installed first", False)
        added = set(folders).difference(map(os.path.normpath, os.get_exec_path()))
        if self.any_step and any(
            not (each.endswith(NODE_COMMANDS) or is_environment(Path(each).parent)) for each in added
        ):
            return Gap(f"{detail}, unless `{self.any_step}` puts it on PATH", False)
        is_script = any(folder.endswith(NODE_COMMANDS) and inside_checkout(folder) for folder in folders)
        fix = "install the project's packages in `setup`" if is_script else "install it, or correct the command"
        return self.unless_installed(f"{detail} on PATH", fix)

    def _is_installed(self, path: str) -> bool:
        """Return whether an earlier step installs this command. The user's own installation shows what it would."""
        commands, name = dirname(path), basename(path)
        if commands not in self.installed:
            return False
        is_new_environment = commands.endswith("/bin") and inside_checkout(commands) is not None
        is_standard = is_new_environment and re.fullmatch(r"(python|pip)[\d.]*|activate", name)
        return bool(is_standard) or self.declares(commands, name) or self._is_executable(path)

    def _is_dead_shim(self, path: str, shell: ShellState) -> bool:
        """Return whether this is pyenv's stand-in for a program that only another version of Python has."""
        root = Path(path).parent.parent
        if basename(dirname(path)) != "shims" or not os.path.isfile(root / "shims/python3"):
            return False
        project = self.project_at(shell.folder) or self.project
        files = (folder.text(".python-version") for folder in (project, *project.above()))
        chosen = shell.variables.get("PYENV_VERSION") or next(filter(None, files), "") or read_line(root / "version")
        # A version may be given by its start, as 3.12 is.
        patterns = (f"versions/{name}*/bin" for name in re.findall(r"[\w.-]+", chosen))
        folders = [folder for pattern in patterns for folder in root.glob(pattern)]
        return bool(folders) and not any(os.path.exists(folder / basename(path)) for folder in folders)

    def _matches_a_file(self, path: str) -> bool:
        inside = inside_checkout(path)
        is_glob = re.search(r"[*?\[]", path) is not None
        return is_glob and (inside is None or any(fnmatchcase(each, f"{inside}*") for each in self.project.all_paths))

    def _is_executable(self, path: str) -> bool:
        return os.path.isfile(file := self.original(path)) and os.access(file, os.X_OK)

    def _start_gap(self, path: str, written: str) -> Gap | None:
        """Return why a program that exists would not start."""
        file = self.original(path)
        if not self.has(path) or not os.path.exists(file):
            return None
        if not self._is_executable(path):
            return Gap(f"{written} is not an executable file; run `chmod +x` on it, and commit that", not self.any_step)
        if not os.access(file, os.R_OK):
            return None
        with file.open("rb") as content:
            first_line = os.fsdecode(content.readline(256))
        if first_line.startswith("#!") and first_line.endswith("\r\n"):
            return Gap(f"{written} has Windows line endings, so its interpreter is not found; save it with LF")
        interpreter = re.match(r"#!\s*(/[^\s\0]+)", first_line)
        if interpreter and not os.path.exists(interpreter[1]):
            return Gap(f"{written} is a script for {interpreter[1]}, which does not exist")
        return None
