"""Runs git. No other module starts a git process.

Every call uses an argument list (no shell), a timeout and an output limit. Variables that would point git at the
repository in which the engine was started are removed from its environment. If a call is aborted, its whole process
group is terminated.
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
from worksworn.adapters.clock import awake_s
from worksworn.adapters.confinement.credentials import Credentials
from worksworn.adapters.disk_space import NO_SPACE, is_full
from worksworn.adapters.processes import UNREADABLE
from worksworn.config import Config, ConfigSource, source_of
from worksworn.domain.errors import Fault, tells_of_full_disk

MINIMUM_VERSION = (2, 38)
TERM_GRACE_S = 2
CAUSE_BYTES = 4000
_CHUNK_BYTES = 1 << 16
_INSTALL = "To fix this, install git {}.{} or newer.".format(*MINIMUM_VERSION)
_FETCH_ADVICE = (
    "This partial clone lacks a file that is needed. Try again when `git fetch` works without asking for a password."
)

WAITING_FOR = ", waiting for"
"""In a timeout's message, the text that comes before the command line of git's child process."""

# Our own and libpq's variables, those that `git rev-parse --local-env-vars` lists, and those that change the meaning of
# our arguments. GIT_CURL_VERBOSE prints headers, and no value turns it off.
_REMOVED_VARIABLES = re.compile(
    "WORKSWORN_.*|PG[A-Z_]*|LANGUAGE|GIT_(ALTERNATE_OBJECT_DIRECTORIES|CONFIG|CONFIG_PARAMETERS|CONFIG_COUNT|OBJECT_DIRECTORY"
    "|DIR|WORK_TREE|IMPLICIT_WORK_TREE|GRAFT_FILE|INDEX_FILE|NO_REPLACE_OBJECTS|REPLACE_REF_BASE|PREFIX|SHALLOW_FILE"
    "|INTERNAL_SUPER_PREFIX|COMMON_DIR|NAMESPACE|QUARANTINE_PATH|ATTR_SOURCE|DIFF_OPTS|REFLOG_ACTION|.*_PATHSPECS"
    "|CURL_VERBOSE)"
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
    # The log refers to commits, so they must be as durable as the log after a power failure.
    "core.fsync": "committed,reference",
    # On macOS, git's default method does not flush the drive's cache.
    "core.fsyncMethod": "fsync",
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    # A reftable has one lock for all refs, and by default git waits only 100 ms for it.
    "reftable.lockTimeout": "5000",
    "submodule.recurse": "false",
}
# Newer git also runs the hooks that its settings define, on which `core.hooksPath` has no effect.
_HOOK_EVENTS = (
    "pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit post-checkout post-merge post-rewrite"
    " post-index-change reference-transaction"
)
_NO_CONFIGURED_HOOKS = {f"hook.{event}.enabled": "false" for event in _HOOK_EVENTS.split()}


class TimedOut(Fault):
    """A git command was stopped at its time limit."""


def failure(message: str) -> Fault:
    """Return a ``git_operation_failed`` fault with this message."""
    return Fault("git_operation_failed", message)


def readable(raw: bytes) -> str:
    """Decode git's output into text that can be stored and displayed, escaping any byte that is not UTF-8."""
    return raw.decode(errors="backslashreplace")


@frozen
class Output:
    """The result of one git call."""

    command: str
    """A description of the call for error messages: its subcommand and directory."""
    code: int
    out: bytes
    err: bytes
    """The last ``CAUSE_BYTES`` of standard error."""
    truncated: bool = False

    @property
    def line(self) -> str:
        """Return standard output as text, without its final newline."""
        return os.fsdecode(self.out.removesuffix(b"\n"))

    @property
    def records(self) -> list[bytes]:
        """Return the NUL-terminated records that git prints with ``-z``."""
        return self.out.split(b"\0")[:-1]

    @property
    def paths(self) -> list[str]:
        return [os.fsdecode(record) for record in self.records]

    @property
    def cause(self) -> str:
        """Return the end of git's error output, or else of its standard output, or else the exit status."""
        return readable((self.err or self.out)[-CAUSE_BYTES:]).strip() or f"exit status {self.code}"

    def failure(self) -> Fault:
        advice = f"\n{_FETCH_ADVICE}" if b"from promisor remote" in self.err else ""
        return failure(f"The command {self.command} failed: {self.cause}{advice}")


class Git:
    """Runs git commands with the timeouts and the output limit in ``config``. All git adapters of a home share it."""

    def __init__(self, home: Path, config: Config | ConfigSource) -> None:
        self.home = home.resolve()
        self._config = source_of(config)

    @property
    def config(self) -> Config:
        return self._config()

    @property
    def checkout_root(self) -> Path:
        return checkout_root(self.home)

    def version(self) -> str:
        """Return the installed git's version. Faults with ``git_missing`` or ``git_too_old``."""
        text = self.run(Path("/"), "version").line.removeprefix("git version ")
        if tuple(map(int, re.findall(r"\d+", text)[:2])) < MINIMUM_VERSION:
            raise Fault("git_too_old", f"Cannot use git {text}: it cannot merge without a checkout. {_INSTALL}")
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
        entries: Sequence[tuple[str, str]] = (),
    ) -> Output:
        """Run git in ``directory``. Faults with ``git_operation_failed`` unless the exit status is in ``ok``.

        ``slow`` selects ``git_merge_timeout_s`` instead of ``git_timeout_s``. Output beyond ``git_output_bytes`` is a
        fault, unless ``truncate`` is set, in which case git is stopped and the rest is dropped. ``keep`` filters
        NUL-terminated records as they arrive, and only those that it accepts count towards the limit. ``settings``
        overrides git configuration keys for this call. ``entries`` follow them, and can give a key several values.
        """
        command = f"`git {args[0]}` in {readable(os.fsencode(directory))}"
        limit_s = self.config.git_merge_timeout_s if slow else self.config.git_timeout_s
        captured = _CapturedOutput(self.config.git_output_bytes, keep)
        # A filter, a merge driver or a hook may run a script that an agent wrote.
        withheld = () if _only_transfers(args) else Credentials(self.config).configured().holders(os.environ)
        variables = _environment(env or {}, settings or {}, entries, withheld)
        with _start(command, directory, args, bool(stdin), variables) as process:
            try:
                if not _communicate(process, stdin, captured, awake_s() + limit_s):
                    timeout = f"The command {command} timed out after {limit_s:g} s{_describe_child(process)}."
                    advice = f"If it needs more time, increase `{'git_merge_timeout_s' if slow else 'git_timeout_s'}`."
                    said = readable(captured.err).strip()
                    raise TimedOut("git_operation_failed", f"{timeout} {advice} {said}".strip())
            finally:
                if process.poll() is None:
                    _terminate(process)
        captured.error(
            _unsaid_cause(process.returncode, captured.err, directory, (env or {}).get("GIT_DIR", directory))
        )
        output = Output(command, process.returncode, bytes(captured.out[: captured.cap]), captured.err, captured.full)
        if output.truncated and not truncate:
            raise failure(f"The command {command} printed more than {captured.cap} bytes. Increase `git_output_bytes`.")
        if not output.truncated and output.code not in ok:
            raise output.failure()
        return output


@define
class _CapturedOutput:
    """Collects standard output until it exceeds ``cap`` bytes, and keeps only the end of standard error."""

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


def _unsaid_cause(code: int, err: bytes, *folders: Path | str) -> bytes:
    """Git often reports a failed write without its cause, and the engine must tell a full disk from a real failure."""
    if code == -signal.SIGXFSZ:
        return b"File size limit exceeded"
    is_unsaid = code and err and not tells_of_full_disk(readable(err))
    return NO_SPACE.encode() if is_unsaid and is_full(*folders) else b""


def _only_transfers(args: Sequence[str]) -> bool:
    """Return whether the call runs nothing on a commit's files. Its credential helper may need the user's token."""
    return args[0] in ("fetch", "ls-remote") or (args[0] == "push" and "--no-verify" in args)


def _environment(
    extra: Mapping[str, str], settings: Mapping[str, str], entries: Sequence[tuple[str, str]], withheld: Container[str]
) -> dict[str, str]:
    inherited = ((name, value) for name, value in os.environ.items() if name not in withheld)
    env = {name: value for name, value in inherited if not _REMOVED_VARIABLES.fullmatch(name)}
    no_hooks = _NO_CONFIGURED_HOOKS if settings.get("core.hooksPath") == os.devnull else {}
    # Unlike the -c option, these variables can pass a key that contains "=".
    pairs = [*{**_SETTINGS, **no_hooks, **settings}.items(), *entries]
    for number, (key, value) in enumerate(pairs):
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
        raise Fault("git_missing", f"Cannot run git: it is not on PATH. {_INSTALL}") from error
    except (OSError, ValueError) as error:
        raise failure(f"The command {command} could not start: {error}") from error


def _communicate(process: Popen[bytes], stdin: bytes, captured: _CapturedOutput, deadline: float) -> bool:
    """Write ``stdin`` and read output until the process exits or reaches the output limit. Return False on timeout."""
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
            # Do not wait for the pipes to close: a hook may have started a daemon that keeps them open.
            exited = process.poll() is not None
            ready = pipes.select(0 if exited else 0.05)
            if exited and not ready:
                return True
            if awake_s() > deadline:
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
    # Popen.wait with a timeout starts by sleeping for a millisecond, which is as long as most git calls take.
    pause_s = 0.00002
    while process.poll() is None:
        if awake_s() > deadline:
            return False
        time.sleep(pause_s)
        pause_s = min(pause_s * 2, 0.05)
    return True


def _describe_child(process: Popen[bytes]) -> str:
    """Return a clause that names the hook, filter or signing program that git is waiting for, if there is one."""
    with suppress(*UNREADABLE):
        if children := psutil.Process(process.pid).children():
            return f"{WAITING_FOR} `{readable(os.fsencode(' '.join(children[0].cmdline())))[:300]}`"
    return ""


def _terminate(process: Popen[bytes]) -> None:
    # Send SIGTERM first, because that lets git remove its lock files.
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
        with suppress(TimeoutExpired):
            process.wait(TERM_GRACE_S)
        os.killpg(process.pid, signal.SIGKILL)
