"""The only place that starts git.

Every call takes an argument list, has a time limit and an output cap, and sees nothing of the
repository that the engine was started from. A call that is cut short ends with all that it started.
"""

import os
import re
import selectors
import signal
import time
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

import psutil
from attrs import define, field, frozen

from worksworn.adapters.checkout_root import checkout_root
from worksworn.adapters.processes import UNREADABLE
from worksworn.config import Config
from worksworn.domain.errors import Fault

MINIMUM_VERSION = (2, 38)
TERM_GRACE_S = 2
CAUSE_BYTES = 4000
_CHUNK_BYTES = 1 << 16
_INSTALL = "install git {}.{} or newer".format(*MINIMUM_VERSION)

# What `git rev-parse --local-env-vars` lists, and what changes the meaning of our arguments.
_REMOVED_VARIABLES = re.compile(
    "WORKSWORN_.*|PG[A-Z_]*|LANGUAGE|GIT_(ALTERNATE_OBJECT_DIRECTORIES|CONFIG|CONFIG_PARAMETERS|CONFIG_COUNT|OBJECT_DIRECTORY"
    "|DIR|WORK_TREE|IMPLICIT_WORK_TREE|GRAFT_FILE|INDEX_FILE|NO_REPLACE_OBJECTS|REPLACE_REF_BASE|PREFIX|SHALLOW_FILE"
    "|INTERNAL_SUPER_PREFIX|COMMON_DIR|NAMESPACE|QUARANTINE_PATH|ATTR_SOURCE|DIFF_OPTS|REFLOG_ACTION|.*_PATHSPECS)"
)
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": ":",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_NO_LAZY_FETCH": "1",
}
_SETTINGS = {
    "gc.auto": "0",
    "maintenance.auto": "false",
    # The log names commits, so they must survive a power cut as well as it does.
    "core.fsync": "committed,reference",
    # On macOS git's own choice stops at the drive's cache.
    "core.fsyncMethod": "fsync",
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    # A reftable has one lock for all refs, and git waits only 100 ms for it.
    "reftable.lockTimeout": "5000",
    "submodule.recurse": "false",
}


def failure(message: str) -> Fault:
    return Fault("git_operation_failed", message)


def readable(raw: bytes) -> str:
    """Git's bytes as text that can be stored and shown, whatever their encoding."""
    return raw.decode(errors="backslashreplace")


@frozen
class Output:
    command: str
    code: int
    out: bytes
    err: bytes
    truncated: bool = False

    @property
    def line(self) -> str:
        return os.fsdecode(self.out.removesuffix(b"\n"))

    @property
    def records(self) -> list[bytes]:
        return self.out.split(b"\0")[:-1]

    @property
    def paths(self) -> list[str]:
        return [os.fsdecode(record) for record in self.records]

    @property
    def cause(self) -> str:
        return readable((self.err or self.out)[-CAUSE_BYTES:]).strip() or f"exit status {self.code}"

    def failure(self) -> Fault:
        return failure(f"{self.command} failed: {self.cause}")


class Git:
    def __init__(self, home: Path, config: Config) -> None:
        self.home = home.resolve()
        self.config = config

    @property
    def checkout_root(self) -> Path:
        return checkout_root(self.home)

    def version(self) -> str:
        """Git's version. Faults with ``git_missing`` or ``git_too_old``."""
        text = self.run(Path("/"), "version").line.removeprefix("git version ")
        if tuple(map(int, re.findall(r"\d+", text)[:2])) < MINIMUM_VERSION:
            raise Fault("git_too_old", f"git {text} cannot merge without a checkout; {_INSTALL}")
        return text

    def run(
        self,
        directory: Path,
        *args: str,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        slow: bool = False,
        truncate: bool = False,
        keep: Callable[[bytes], object] | None = None,
        env: Mapping[str, str] | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> Output:
        """Run git, and fault unless it exits with a status in ``ok``.

        ``slow`` gives it the time limit of merges and checkouts. Output past the cap is a fault or,
        with ``truncate``, dropped. Only the NUL-ended records that ``keep`` accepts count as output.
        """
        command = f"git {args[0]} in {readable(os.fsencode(directory))}"
        limit_s = self.config.git_merge_timeout_s if slow else self.config.git_timeout_s
        captured = _CapturedOutput(self.config.git_output_bytes, keep)
        with _start(command, directory, args, bool(stdin), _environment(env or {}, settings or {})) as process:
            try:
                if not _communicate(process, stdin, captured, time.monotonic() + limit_s):
                    text = readable(captured.err).strip()
                    raise failure(f"{command} timed out after {limit_s:g} s{_describe_child(process)}. {text}".strip())
            finally:
                if process.poll() is None:
                    _terminate(process)
        output = Output(command, process.returncode, bytes(captured.out[: captured.cap]), captured.err, captured.full)
        if output.truncated and not truncate:
            raise failure(f"{command} printed more than {captured.cap} bytes; raise git_output_bytes")
        if not output.truncated and output.code not in ok:
            raise output.failure()
        return output


@define
class _CapturedOutput:
    cap: int
    keep: Callable[[bytes], object] | None
    out: bytearray = field(factory=bytearray)
    err: bytes = b""
    partial: bytes = b""

    @property
    def full(self) -> bool:
        return len(self.out) > self.cap

    def output(self, chunk: bytes) -> None:
        if self.keep:
            *records, self.partial = (self.partial + chunk).split(b"\0")
            chunk = b"".join(record + b"\0" for record in records if self.keep(record))
        self.out += chunk

    def error(self, chunk: bytes) -> None:
        self.err = (self.err + chunk)[-CAUSE_BYTES:]


def _environment(extra: Mapping[str, str], settings: Mapping[str, str]) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if not _REMOVED_VARIABLES.fullmatch(name)}
    # Unlike -c, these variables carry a key that has "=" in it.
    pairs = {**_SETTINGS, **settings}
    for number, (key, value) in enumerate(pairs.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return {**env, **_ENVIRONMENT, "GIT_CONFIG_COUNT": str(len(pairs)), **extra}


def _start(command: str, directory: Path, args: Sequence[str], has_stdin: bool, env: Mapping[str, str]) -> Popen[bytes]:
    try:
        return Popen(
            ["git", "-C", directory, *args],
            stdin=PIPE if has_stdin else DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            env=env,
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise Fault("git_missing", f"git is not on PATH; {_INSTALL}") from error
    except (OSError, ValueError) as error:
        raise failure(f"{command} could not start: {error}") from error


def _communicate(process: Popen[bytes], stdin: bytes, captured: _CapturedOutput, deadline: float) -> bool:
    """Feed and hear the process until it exits or has said too much. False if time ran out first."""
    assert process.stdout
    assert process.stderr
    unsent = memoryview(stdin)
    with selectors.PollSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, captured.output)
        pipes.register(process.stderr, selectors.EVENT_READ, captured.error)
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
            pipes.register(process.stdin, selectors.EVENT_WRITE)
        while pipes.get_map() and not captured.full:
            # A hook may leave a daemon that holds the pipes, so their end is not waited for.
            exited = process.poll() is not None
            ready = pipes.select(0 if exited else 0.05)
            if exited and not ready:
                return True
            if time.monotonic() > deadline:
                return exited
            for key, _ in ready:
                if key.data and (chunk := os.read(key.fd, _CHUNK_BYTES)):
                    key.data(chunk)
                elif key.data:
                    pipes.unregister(key.fd)
                elif process.stdin and not (unsent := _send(key.fd, unsent)):
                    pipes.unregister(key.fd)
                    process.stdin.close()
    return captured.full or _wait_for_exit(process, deadline)


def _send(pipe: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(pipe, unsent[:_CHUNK_BYTES]) :]
    except BrokenPipeError:
        return unsent[:0]


def _wait_for_exit(process: Popen[bytes], deadline: float) -> bool:
    # Popen.wait with a time limit first sleeps a millisecond, which is as long as most calls take.
    pause_s = 0.00002
    while process.poll() is None:
        if time.monotonic() > deadline:
            return False
        time.sleep(pause_s)
        pause_s = min(pause_s * 2, 0.05)
    return True


def _describe_child(process: Popen[bytes]) -> str:
    """The hook, filter or signing program that holds git up."""
    with suppress(*UNREADABLE):
        if children := psutil.Process(process.pid).children():
            return f", waiting for `{readable(os.fsencode(' '.join(children[0].cmdline())))[:300]}`"
    return ""


def _terminate(process: Popen[bytes]) -> None:
    # On TERM git removes its lock files; on KILL it cannot.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(TimeoutExpired):
            process.wait(TERM_GRACE_S)
        os.killpg(process.pid, signal.SIGKILL)
