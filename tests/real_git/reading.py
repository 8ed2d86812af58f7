"""How the judge reads git and the disk. It shares no code with the product."""

import hashlib
import os
import subprocess
from pathlib import Path


class Broken(AssertionError):
    """A promise was broken. The message starts with its name."""

    def __init__(self, promise, detail):
        super().__init__(f"{promise}: {detail}")


def git(folder, *arguments):
    """Return git's output, or None if it fails."""
    done = subprocess.run(["git", "-c", "core.quotePath=false", *arguments], cwd=folder, capture_output=True)
    return None if done.returncode else os.fsdecode(done.stdout)


def contains(folder, commit, ancestor) -> bool:
    return git(folder, "merge-base", "--is-ancestor", ancestor, commit) is not None


def blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content)).hexdigest()


def content_of(path) -> bytes | None:
    """Return a file's bytes or a link's target, or None if there is neither."""
    try:
        if os.path.islink(path):
            return os.fsencode(os.readlink(path))
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def files_in(folder, prefix="") -> dict[str, tuple[bytes, bool]]:
    """Return each file's content, and whether it is executable. Git's own folders are left out."""
    found = {}
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        if entry.name == ".git":
            continue
        if entry.is_dir(follow_symlinks=False):
            found |= files_in(entry.path, f"{prefix}{entry.name}/")
        else:
            found[prefix + entry.name] = content_of(entry.path), bool(entry.stat(follow_symlinks=False).st_mode & 0o100)
    return found


def differing(before, after) -> set[str]:
    return {name for name, _ in before.items() ^ after.items()}


def refs_in(git_dir: Path) -> dict[str, str]:
    packed = (line.split() for line in (content_of(git_dir / "packed-refs") or b"").decode().splitlines())
    loose = {name: content.decode().strip() for name, (content, _) in files_in(git_dir / "refs", "refs/").items()}
    return {words[1]: words[0] for words in packed if len(words) == 2} | loose


def reachable(folder, *exclusions) -> set[str] | None:
    """Return every object that a ref, a HEAD or a stash reaches, or None if one of them is missing."""
    listed = git(folder, "rev-list", "--objects", "--no-object-names", *exclusions, "--all")
    if listed is None:
        return None
    stashes = (git(folder, "rev-list", "--walk-reflogs", "refs/stash", "--") or "").split()[1:]
    older = git(folder, "rev-list", "--objects", "--no-object-names", *stashes) if stashes else ""
    return None if older is None else {*listed.split(), *older.split()}
