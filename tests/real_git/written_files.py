"""Follows each file that a worker wrote, and notices when nothing holds it any more."""

import re
from pathlib import Path

from attrs import evolve, frozen

from tests.real_git.reading import blob_id, content_of, files_in, git, reachable


@frozen
class Written:
    task: str
    checkout: Path
    path: str
    mark: bytes
    content: bytes

    def is_in_place(self):
        return content_of(self.checkout / self.path) == self.content


class WrittenFiles:
    def __init__(self, project: Path):
        self._project = project
        self._files = []

    def add(self, session, mark, before, after, edited):
        """Follow the files that a move marked. They, and those that it ``edited``, replace the versions it found."""
        task, checkout = session.brief.task.id, session.directory
        marked = [path for path in after if mark.encode() in after[path][0]]
        found = {path: before[path][0] for path in (*marked, *edited) if path in before}
        replaced = [file for file in self._files if file.task == task and file.mark in found.get(file.path, b"")]
        versions = [(path, mark.encode()) for path in marked]
        versions += [(file.path, file.mark) for file in replaced if file.mark in after.get(file.path, [b""])[0]]
        self._files = [file for file in self._files if file not in replaced]
        self._files += [Written(task, checkout, path, line, after[path][0]) for path, line in versions]

    def forget_discarded(self, checkout):
        """Stop following what a worker has just thrown away, even if the engine still happens to hold a copy."""
        gone = [file for file in self._files if file.checkout == checkout and not file.is_in_place()]
        gone = _not_in([file for file in gone if _with_markers(file) == file], [checkout] if gone else [])
        self._files = [file for file in self._files if file not in gone]

    def hand_over(self, task):
        """Stop following what the task has landed. Once it is cleaned up, those files are the user's to keep."""
        theirs = git(self._project, "rev-list", "--objects", "--exclude=worksworn/*", "--branches")
        self._files = [file for file in self._files if file.task != task or blob_id(file.content) not in theirs]

    def lost(self, in_refs, shown, *, checkouts_count=True) -> list[Written]:
        """Return the files that nothing holds, and stop following them. The cheapest places are searched first.

        ``in_refs`` has the objects that the repository's refs reach, and ``shown`` returns what the user was told.
        """
        self._files = [file if blob_id(file.content) in in_refs else _with_markers(file) for file in self._files]
        missing = [file for file in self._files if blob_id(file.content) not in in_refs]
        if checkouts_count:
            missing = [file for file in missing if not file.is_in_place()]
            missing = _not_in(missing, {file.checkout for file in missing})
        if missing:
            missing = _not_in(missing, self._named_folders(shown()))
        self._files = [file for file in self._files if file not in missing]
        return missing

    def _named_folders(self, shown):
        """Return the folders that the text names, directly or in the commit message of a ref that it names."""
        refs = re.findall(r"refs/worksworn/[\w/-]+", shown)
        shown += "".join(git(self._project, "log", "--format=%B", ref, "--") or "" for ref in set(refs))
        home = re.escape(str(self._project.with_name("home")))
        return {Path(path.rstrip(".")) for path in re.findall(rf"{home}/[\w./-]+", shown)}


def _with_markers(file):
    """If a merge has put conflict markers around the file's content, return that version."""
    now = content_of(file.checkout / file.path) or b""
    return evolve(file, content=now) if b"<<<<<<<" in now and file.mark in now else file


def _not_in(files, folders):
    """Return the files that are neither in one of the folders, nor in a repository there."""
    for folder in folders:
        on_disk = {content for content, _ in files_in(folder).values()} | {content_of(folder)}
        files = [file for file in files if file.content not in on_disk]
        for repository in folder.glob("**/.git") if files else ():
            held = reachable(repository.parent, "--exclude=refs/worksworn/*") or ()
            files = [file for file in files if blob_id(file.content) not in held]
    return files
