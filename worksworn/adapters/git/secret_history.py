"""Scans the commits that a landing would add for credentials: every version of every file, and the messages.

Whole files are scanned, not patches. A key spans lines, and git shows no patch for UTF-16 or for a file that
``.gitattributes`` calls binary.
"""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence

from attrs import define, evolve, field, frozen

from worksworn.adapters.git.command import Git, readable
from worksworn.adapters.git.commit_files import blob_contents
from worksworn.adapters.git.partial_clones import present
from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.adapters.secret_rules import as_utf8, load_scanner, secrets_in
from worksworn.domain.errors import Fault
from worksworn.domain.value_objects.file_names import is_credential_name
from worksworn.domain.value_objects.ids import CommitId
from worksworn.domain.value_objects.secret_scan import SecretFinding, SecretScan

FILE_BYTES = 32 << 20
MOST_SECRETS = 1000
"""The scan stops at this many. The flag is certain by then, and lists only the first few."""
_HEADER_BYTES = 1024


@frozen
class _Version:
    """A file as one commit wrote it."""

    commit: CommitId
    path: str
    blob: str
    old_blobs: tuple[str, ...]
    """The file's blob in each parent that has the file."""


def scan_history(context: RepoContext, tip: CommitId, known: Sequence[CommitId]) -> SecretScan:
    """Implement ``SecretScans.find_secrets``."""
    roomy = Git(context.git.home, evolve(context.git.config, git_output_bytes=FILE_BYTES + _HEADER_BYTES))
    # A replacement ref would show other commits than those that land, and a search would fetch all of a partial clone.
    local = context.using({"protocol.allow": "never"}, GIT_NO_REPLACE_OBJECTS="1", GIT_NO_LAZY_FETCH="1")
    return _Scan(evolve(local, git=roomy), tip, known).run()


@define
class _Scan:
    _context: RepoContext
    _tip: CommitId
    _known: Sequence[CommitId]
    _began: float = 0.0
    """This thread's processor time, which neither a sleep of the machine nor another task's work advances."""
    _places: dict[str, list[tuple[str, SecretFinding]]] = field(factory=dict)
    """Each secret's places, oldest first, with the blob that holds it. A commit message has the blob ""."""
    _not_scanned: list[str] = field(factory=list)

    def run(self) -> SecretScan:
        commits = self._commits()
        versions, inherited = _versions(self._context, commits)
        written = [version for version in versions if version.blob not in inherited]
        if commits and self._has_scanner():
            self._scan_files(written)
            self._scan_messages(commits)
            self._forget_known_secrets(inherited)
        named = {version.path: version for version in reversed(written) if _adds_credential_file(version)}
        return SecretScan(tuple(self._findings(named)), tuple(map(self._without_secrets, self._not_scanned)))

    def _commits(self) -> list[str]:
        request = "".join(f"{name}\n" for name in (self._tip, *(f"^{commit}" for commit in self._known)))
        # A known commit may be gone, after the user rewrote its branch.
        options = "--ignore-missing", "--topo-order", "--reverse", "--stdin"
        return self._context.run("rev-list", *options, stdin=request.encode(), slow=True).line.split()

    def _has_scanner(self) -> bool:
        try:
            load_scanner()
        except Fault as fault:
            self._not_scanned.append(f"all content ({fault.message})")
            return False
        self._began = time.thread_time()
        return True

    def _scan_files(self, written: Sequence[_Version]) -> None:
        first = {version.blob: version for version in reversed(written)}
        sizes = _sizes(self._context, dict.fromkeys(version.blob for version in written))
        self._not_scanned += [f"{first[blob].path} (not in this clone)" for blob in first.keys() - sizes.keys()]
        for done, (blob, content) in enumerate(blob_contents(self._context, sizes, FILE_BYTES)):
            if reason := self._reason_to_stop():
                self._not_scanned.append(f"{len(sizes) - done} versions of files ({reason})")
                return
            if sizes[blob] > FILE_BYTES:
                self._not_scanned.append(f"{first[blob].path} (after its first {FILE_BYTES >> 20} MB)")
            self._scan(content, first[blob].commit, first[blob].path, blob)

    def _scan_messages(self, commits: Sequence[str]) -> None:
        options = "--no-walk=unsorted", "--no-commit-header", "--encoding=UTF-8", "--format=%H %B%x00", "--stdin"
        for record in self._context.run("rev-list", *options, stdin=_lines(commits), slow=True).records:
            commit, _, message = record.lstrip().partition(b" ")
            self._scan(message, CommitId(commit.decode()), None, "")

    def _reason_to_stop(self) -> str | None:
        if self._is_out_of_time():
            return "the scan took longer than `git_merge_timeout_s`"
        return f"the scan stopped at {MOST_SECRETS} findings" if len(self._places) >= MOST_SECRETS else None

    def _is_out_of_time(self) -> bool:
        return time.thread_time() - self._began > self._context.git.config.git_merge_timeout_s

    def _scan(self, content: bytes, commit: CommitId, path: str | None, blob: str) -> None:
        try:
            matches = secrets_in(content, path or "")
        except Fault as fault:
            self._not_scanned.append(f"{path or 'the message of commit ' + commit[:12]} ({fault.message})")
            return
        for match in matches[:MOST_SECRETS]:
            self._places.setdefault(match.secret, []).append(
                (blob, SecretFinding(match.kind, commit, path, match.line))
            )

    def _forget_known_secrets(self, inherited: set[str]) -> None:
        """Drop each secret that a known commit's files have, since it was only kept, moved or copied."""
        # A key has several lines, which may have been indented since. All of them must be known.
        lines = {secret: {line.strip() for line in secret.encode().splitlines()} - {b""} for secret in self._places}
        unknown: set[bytes] = set().union(*lines.values())
        # Look in the replaced files first: `git grep` cannot read UTF-16, nor search all of a partial clone.
        for _, content in blob_contents(self._context, _sizes(self._context, inherited if unknown else ()), FILE_BYTES):
            text = as_utf8(content)
            unknown = {line for line in unknown if line not in text}
            if not unknown or self._is_out_of_time():
                break
        for commit in self._known:
            unknown -= _found_in(self._context, commit, unknown)
        self._places = {secret: places for secret, places in self._places.items() if lines[secret] & unknown}

    def _findings(self, named: Mapping[str, _Version]) -> Iterator[SecretFinding]:
        """Yield each secret once: where the tip has it, or else where it first appeared."""
        blobs = {blob for places in self._places.values() for blob, _ in places}
        paths = _paths_at(self._context, self._tip, blobs, set(named)) if blobs or named else {}
        by_blob = {blob: path for path, blob in paths.items()}
        for path, version in reversed(list(named.items())):
            yield SecretFinding("credential-file", version.commit, self._without_secrets(path), None, path not in paths)
        for places in self._places.values():
            kept = (evolve(place, path=by_blob[blob]) for blob, place in places if blob in by_blob)
            found = evolve(next(kept, None) or evolve(places[0][1], only_in_history=True), commit=places[0][1].commit)
            yield evolve(found, path=found.path and self._without_secrets(found.path))

    def _without_secrets(self, text: str) -> str:
        """A file may be named after the secret that it holds."""
        for secret in self._places:
            text = text.replace(secret, "[hidden]")
        return text


def _adds_credential_file(version: _Version) -> bool:
    return not version.old_blobs and is_credential_name(version.path)


def _versions(context: RepoContext, commits: Sequence[str]) -> tuple[list[_Version], set[str]]:
    """Return the files that the commits wrote, and the blobs from before these commits that they replaced or deleted.

    A merge wrote a file only if it differs from every parent's, as a conflict's resolution does.
    """
    options = "-r", "-c", "--root", "--raw", "-z", "--no-renames", "--no-abbrev", "--stdin"
    records = iter(context.run("diff-tree", *options, stdin=_lines(commits), slow=True).records)
    versions: list[_Version] = []
    commit = CommitId("")
    for record in records:
        if not record.startswith(b":"):
            commit = CommitId(record.decode())
            continue
        # A record has a mode for each parent and for the result, then their object ids, then a status.
        fields = record.decode().lstrip(":").split()[:-1]
        modes, ids = fields[: len(fields) // 2], fields[len(fields) // 2 :]
        *old, new = [one if mode.startswith(("100", "120")) else "" for mode, one in zip(modes, ids, strict=True)]
        versions.append(_Version(commit, readable(next(records)), new, tuple(filter(None, old))))
    first_writer = {version.blob: version.commit for version in reversed(versions)}
    order = {one: number for number, one in enumerate(commits)}
    inherited = {
        blob
        for version in versions
        for blob in version.old_blobs
        if order[first_writer.get(blob, version.commit)] >= order[version.commit]
    }
    return [version for version in versions if version.blob], inherited


def _sizes(context: RepoContext, blobs: Collection[str]) -> dict[str, int]:
    """Return the size of each blob, but for those that a partial clone lacks."""
    local = present(context, blobs)
    if not local:
        return {}
    output = context.run("cat-file", "--batch-check", stdin=_lines([one for one in blobs if one in local]), slow=True)
    return {fields[0]: int(fields[2]) for fields in map(str.split, output.line.splitlines()) if len(fields) == 3}


def _found_in(context: RepoContext, commit: CommitId, texts: set[bytes]) -> set[bytes]:
    """Return the texts that the commit's files contain. They go on standard input, which `ps` does not show."""
    if not texts:
        return set()
    options = "--fixed-strings", "--only-matching", "--text", "-h", "--no-line-number", "--no-column", "--no-color"
    patterns = b"".join(text + b"\n" for text in texts)
    output = context.run("grep", *options, "-f", "-", commit, stdin=patterns, ok=ANY_STATUS, slow=True, truncate=True)
    return set(output.out.splitlines())


def _paths_at(context: RepoContext, commit: CommitId, blobs: set[str], paths: set[str]) -> dict[str, str]:
    """Map each file of the commit that has one of these blobs or paths to its blob."""

    def parsed(record: bytes) -> tuple[str, str]:
        details, _, path = record.partition(b"\t")
        return readable(path), os.fsdecode(details.split()[2])

    def wanted(record: bytes) -> bool:
        path, blob = parsed(record)
        return path in paths or blob in blobs

    return dict(map(parsed, context.run("ls-tree", "-r", "-z", "--full-tree", commit, keep=wanted, slow=True).records))


def _lines(items: Collection[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()
