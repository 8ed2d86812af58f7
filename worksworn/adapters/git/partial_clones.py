"""Partial clones, made with ``git clone --filter``, which fetch an object from their remote when it is first needed.

We fetch what the user's own git would fetch for the same work, but never ask for a password. Only the user's own
repository may fetch: in any other, an agent may have written the remote's configuration.
"""

from collections.abc import Iterable, Iterator

from worksworn.adapters.git.repo_context import ANY_STATUS, RepoContext
from worksworn.domain.errors import Refused

_ID_BYTES = 66


def present(context: RepoContext, ids: Iterable[str]) -> set[str]:
    """Return the blobs among ``ids`` that can be read without fetching."""
    wanted = list(dict.fromkeys(ids))
    if not context.is_partial:
        return set(wanted)
    options = ("--objects", "--no-object-names", "--missing=allow-any", "--ignore-missing", "--stdin")
    outputs = (context.run("rev-list", *options, stdin=batch, slow=True) for batch in _batches(context, wanted))
    return {blob for output in outputs for blob in output.line.split()}


def _batches(context: RepoContext, ids: list[str]) -> Iterator[bytes]:
    size = context.git.config.git_output_bytes // _ID_BYTES
    return (_lines(ids[start : start + size]) for start in range(0, len(ids), size))


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in ids).encode()


def fetch_files(context: RepoContext, commit: str, patterns: str | None) -> None:
    """Fetch the missing files of a commit that match the sparse ``patterns``. Refuses with ``invalid_base_ref``."""
    if not context.is_partial:
        return
    only = [] if patterns is None else [f"--filter=sparse:oid={_stored(context, patterns)}"]
    options = ("--objects", "--quiet", "--missing=print", *only)
    # If the list is cut short, the checkout fetches the rest.
    listed = context.run("rev-list", *options, context.tree(commit), truncate=True, slow=True).out
    missing = [line[1:].decode() for line in listed.split(b"\n")[:-1]]
    if missing and (cause := _fetch(context, missing)):
        raise Refused(
            "invalid_base_ref",
            f"Cannot start from commit {commit[:12]}: this partial clone lacks {len(missing)} of its files, and could"
            f" not fetch them. Try again when `git fetch` works without asking for a password. Git says: {cause}",
        )


def _stored(context: RepoContext, text: str) -> str:
    return context.run("hash-object", "-w", "--stdin", stdin=text.encode(errors="surrogateescape")).line


def _fetch(context: RepoContext, ids: list[str]) -> str | None:
    """Fetch the objects as git does, from the first promisor remote that has them. Return the cause of a failure."""
    options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none")
    fetching, cause = context.using({"fetch.negotiationAlgorithm": "noop"}), "it has no promisor remote"
    for remote in _promisor_remotes(context):
        done = fetching.run("fetch", *options, "--stdin", "--", remote, stdin=_lines(ids), ok=ANY_STATUS, slow=True)
        if done.code == 0:
            return None
        cause = done.cause
    return cause


def _promisor_remotes(context: RepoContext) -> Iterator[str]:
    keys = r"^(remote\..+\.promisor|extensions\.partialclone)$"
    for entry in context.run("config", "-z", "--get-regexp", keys, ok=(0, 1)).paths:
        key, _, value = entry.partition("\n")
        if key == "extensions.partialclone":
            yield value
        elif value != "false":
            yield key.removeprefix("remote.").removesuffix(".promisor")
