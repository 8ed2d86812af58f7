"""Reads everything that is the user's: their refs, settings, hooks, stashes, indexes and files."""

from pathlib import Path

from tests.real_git.reading import content_of, files_in, git, refs_in

OUR_REFS = ("refs/heads/worksworn/", "refs/worksworn/")
_STATE = ("HEAD", "config", "config.worktree", "info/exclude", "info/attributes", "logs/refs/stash", "MERGE_HEAD")


class Belongings:
    def __init__(self, project: Path):
        self._project = project
        self._indexes = {}

    def checkouts(self) -> dict[Path, Path]:
        """Return the git folder of each of the user's checkouts."""
        main, second = self._project, self._project.with_name("second")
        return {main: main / ".git"} | ({second: main / ".git/worktrees/second"} if second.exists() else {})

    def read(self) -> dict[tuple[str, str, str], object]:
        """Return the value of each thing, under its kind, the checkout that it belongs to, and its name."""
        places = self.checkouts() | {self._project / "library": self._project / ".git/modules/library"}
        found = {("setting", "home", name): file for name, file in files_in(self._project.with_name("user")).items()}
        for checkout, git_dir in places.items():
            kinds = {
                "ref": {name: tip for name, tip in refs_in(git_dir).items() if not name.startswith(OUR_REFS)},
                "setting": {name: content_of(git_dir / name) for name in _STATE}
                | files_in(git_dir / "hooks", "hooks/"),
                "staged": self._index(checkout, git_dir),
                "file": files_in(checkout) if checkout.parent == self._project.parent else {},
            }
            for kind, things in kinds.items():
                found |= {(kind, checkout.name, name): value for name, value in things.items() if value is not None}
        return found

    def _index(self, checkout, git_dir):
        raw = content_of(git_dir / "index")
        if raw and raw not in self._indexes:
            entries = git(self._project, f"--git-dir={git_dir}", f"--work-tree={checkout}", "ls-files", "-svz") or ""
            self._indexes[raw] = dict(entry.split("\t")[::-1] for entry in entries.split("\0")[:-1])
        return self._indexes.get(raw, {})
