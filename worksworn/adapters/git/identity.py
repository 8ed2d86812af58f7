"""Recognises a repository after its folder has moved, and tells it from a copy and from a new clone at its old path.

A repository's id is derived from the path at which it was first seen, and then never changes. The home has a record of
where each id is now. The repository has a marker file with a random token, which a clone lacks. A copy has the token,
but its marker has another inode and change time, which only a rename preserves.
"""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path

import cattrs
from attrs import evolve, frozen

from worksworn.adapters.git.command import Git
from worksworn.adapters.git.disk import home_subdir, read_line, write_line
from worksworn.adapters.git.moved_links import former_location, repair_links
from worksworn.domain.value_objects.ids import RepoId, derive_id

MARKER = "worksworn-id"


@frozen
class Record:
    """What the home knows of one repository. The field names are the keys of its file."""

    id: RepoId
    common_dir: str
    token: str = ""
    device: int = 0
    stamps: tuple[str, ...] = ()
    """The marker's first stamp and its latest. They differ after ``chmod -R``, or after a backup was restored."""
    former: tuple[str, ...] = ()
    """The earlier values of ``common_dir``."""
    move_reported: bool = True

    def is_at(self, common_dir: Path) -> bool:
        return str(common_dir) == self.common_dir and self.token in ("", _token(common_dir))


def record_of(git: Git, repo_id: RepoId) -> Record | None:
    """Return the home's record of the repository, if it has a readable one."""
    return _parsed(read_line(git.home / "repositories" / f"{repo_id}.json"))


def _parsed(line: str) -> Record | None:
    with suppress(ValueError, cattrs.BaseValidationError):
        return cattrs.structure(json.loads(line), Record)
    return None


def save(git: Git, record: Record) -> Record:
    write_line(home_subdir(git, "repositories") / f"{record.id}.json", json.dumps(cattrs.unstructure(record)))
    return record


def identify(git: Git, common_dir: Path) -> RepoId:
    """Return the id of the repository with this git directory. Record it if it is new, or if it has moved here."""
    if record := recognise(git, common_dir):
        return record.id
    repo_id = RepoId(derive_id("r", common_dir))
    _mark(common_dir)
    while (taken := record_of(git, repo_id)) and not taken.is_at(common_dir):
        # Another repository had this path before.
        repo_id = RepoId(derive_id("r", repo_id, _token(common_dir)))
    return save(git, _seen_at(Record(repo_id, ""), common_dir)).id


def recognise(git: Git, common_dir: Path) -> Record | None:
    """Return the record of a repository that the home knows, after updating it if the repository has moved here."""
    records = _candidates(git, common_dir)
    here = [record for record in records if record.is_at(common_dir)]
    moved = [record for record in records if _was_renamed(record, common_dir)]
    if not (here or moved):
        moved = [record for record in records if _changed_disk(record, common_dir)] or _unrecorded(git, common_dir)
    if moved:
        return move(git, moved[0], common_dir)
    # A repository has two records if it got a new id before its move was noticed. The older id has the lanes.
    record = max(here, key=lambda record: len(record.former), default=None)
    return save(git, seen) if record and (seen := _seen_at(record, common_dir)) != record else record


def recorded_ids(git: Git, common_dir: Path) -> list[RepoId]:
    """Return the ids that the home has for the repository at this place. Unlike ``recognise``, this writes nothing."""
    return [record.id for record in _candidates(git, common_dir) if record.is_at(common_dir)]


def _candidates(git: Git, common_dir: Path) -> list[Record]:
    """Return the records with this repository's path or token. Every command asks, so the others are not parsed."""
    signs = [json.dumps(sign) for sign in (str(common_dir), _token(common_dir)) if sign]
    lines = map(read_line, sorted((git.home / "repositories").glob("*.json")))
    return [record for line in lines if any(sign in line for sign in signs) and (record := _parsed(line))]


def move(git: Git, record: Record, common_dir: Path) -> Record:
    """Record that the repository is now at ``common_dir``, and reconnect our checkouts to it."""
    # Repair first: if that is interrupted, the move is noticed again.
    repair_links(git, Path(record.common_dir), common_dir)
    _mark(common_dir)
    former = (record.common_dir, *record.former)
    return save(git, _seen_at(evolve(record, stamps=(), former=former, move_reported=False), common_dir))


def has_token_of(record: Record, common_dir: Path) -> bool:
    """Return whether this is the recorded repository or a copy of it."""
    return bool(record.token) and record.token == _token(common_dir)


def _seen_at(record: Record, common_dir: Path) -> Record:
    stamps = tuple(dict.fromkeys((*record.stamps[:1], _stamp(common_dir))))
    device = common_dir.stat().st_dev
    return evolve(record, common_dir=str(common_dir), token=_token(common_dir), device=device, stamps=stamps)


def _was_renamed(record: Record, common_dir: Path) -> bool:
    old = Path(record.common_dir)
    if old == common_dir or not has_token_of(record, common_dir) or (stamp := _stamp(common_dir)) not in record.stamps:
        return False
    # A symlink may have been left at the old path. Otherwise the same stamp there means that it is mounted twice.
    return _stamp(old) != stamp or old.resolve() == common_dir


def _changed_disk(record: Record, common_dir: Path) -> bool:
    """Return whether the repository has left a disk that is still mounted, and this is a copy of it on another."""
    old = Path(record.common_dir)
    if not has_token_of(record, common_dir) or has_token_of(record, old):
        return False
    disk = next(filter(os.path.exists, old.parents)).stat().st_dev
    return disk == record.device != common_dir.stat().st_dev


def _unrecorded(git: Git, common_dir: Path) -> list[Record]:
    """Return a record for a repository that moved before it had one, if a checkout of ours says where it was."""
    old = None if _token(common_dir) else former_location(git, common_dir)
    if old is None or record_of(git, repo_id := RepoId(derive_id("r", old))):
        return []
    return [Record(repo_id, str(old))]


def _mark(common_dir: Path) -> None:
    # A read-only repository can be known only by its path.
    with suppress(OSError), (common_dir / MARKER).open("a") as marker:
        # Wait for another process that is writing the token. A full disk may also have left the file empty.
        fcntl.flock(marker, fcntl.LOCK_EX)
        if os.fstat(marker.fileno()).st_size == 0:
            marker.write(f"{os.urandom(16).hex()}\n")


def _token(common_dir: Path) -> str:
    with suppress(PermissionError):
        return read_line(common_dir / MARKER)
    return ""


def _stamp(common_dir: Path) -> str:
    with suppress(OSError):
        found = (common_dir / MARKER).stat()
        return f"{found.st_ino} {found.st_ctime_ns}"
    return ""
