"""Runs a shell command in the same sandbox as a worker, with bounded time and output, and leaves no process behind."""

import os
import selectors
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from subprocess import DEVNULL, PIPE, STDOUT, Popen, TimeoutExpired
from threading import Event as Stop

from attrs import evolve, frozen

from worksworn.adapters.clock import awake_s
from worksworn.adapters.confinement.credentials import Credentials
from worksworn.adapters.confinement.host_tokens import MaskedStream, Tokens
from worksworn.adapters.confinement.tool_storage import advice_on_failure
from worksworn.adapters.disk_space import NO_SPACE, is_full
from worksworn.adapters.git import GitIsolation
from worksworn.adapters.processes import LocalProcesses
from worksworn.adapters.sandbox import Sandbox, could_not_start
from worksworn.adapters.transcripts_and_artifacts import LOG_BYTES, append_log
from worksworn.domain import limits
from worksworn.domain.errors import Fault, StorageFault
from worksworn.domain.failure_search import excerpt_with_failure
from worksworn.domain.value_objects.checks import OUTPUT_REF, CheckResult, Outcome
from worksworn.domain.value_objects.git_facts import Repo

POLL_S = 0.05
CHUNK_BYTES = 1024 * 1024

# The exit statuses with which a POSIX shell reports a program that is not executable or not found.
_CANNOT_START = (126, 127)


def stored_output(home: Path, output_ref: str) -> str | None:
    """Return the log that ``Shell.run`` wrote, or None if it is gone. No other file can be named."""
    if not OUTPUT_REF.fullmatch(output_ref):
        return None
    try:
        with (home / output_ref).open("rb") as file:
            return file.read(LOG_BYTES).decode(errors="replace")
    except OSError:
        return None


class _Output:
    """Writes a command's output to a log file, and keeps only its start and end in memory. It masks the tokens."""

    def __init__(self, path: Path, tokens: Tokens) -> None:
        self._path = path
        self._stream = MaskedStream(tokens)
        self._kept = bytearray()
        self.disk_was_full = False
        self.add(b"")

    def add(self, data: bytes) -> None:
        self._write(self._stream.feed(data))

    def end(self) -> None:
        self._write(self._stream.rest())

    def _write(self, data: bytes) -> None:
        append_log(self._path, data)
        self._kept += data
        del self._kept[limits.OUTPUT_BYTES : -limits.OUTPUT_BYTES]

    def add_remark(self, remark: str) -> None:
        self._write(f"\n[worksworn: {remark}]\n".encode(errors="replace"))

    def kept(self) -> str:
        return self._kept.decode(errors="replace")

    def excerpt(self) -> str:
        return limits.excerpt(self.kept())


@frozen
class Shell:
    """Runs commands in ``directory``, one at a time. Their processes carry ``tag``, which identifies the attempt."""

    home: Path
    processes: LocalProcesses
    sandbox: Sandbox
    tag: str
    stop: Stop
    directory: Path
    variables: Mapping[str, str]
    workspace: Path
    git_file: Path | None = None
    """The file that a sandboxed command sees in place of the directory's ``.git`` file."""
    writable: tuple[Path, ...] = ()
    """Further folders of ours that a sandboxed command may write to."""
    lender: tuple[GitIsolation, Repo] | None = None
    """What isolates ``directory``, and its repository. It is None without git, and in a shell that is isolated."""
    readable: tuple[Path, ...] = ()
    """Further paths that a sandboxed command must see."""
    untrusted: bool = False
    """Whether the commands run for an untrusted task."""

    @property
    def credentials(self) -> Credentials:
        return self.sandbox.credentials(self.untrusted)

    @contextmanager
    def isolated(self, who: str, *, is_setup: bool = False) -> Iterator["Shell"]:
        """Yield a shell whose commands share a private git directory, unless the sandbox protects the repository."""
        if self.lender is None or self.sandbox.confines():
            yield self
            return
        lender, repo = self.lender
        try:
            variables = lender.isolate(repo, self.directory, self.tag, who, keeps_work=is_setup, is_setup=is_setup)
            yield evolve(self, lender=None, variables={**self.variables, **variables})
        finally:
            lender.end_loan(self.tag)

    def run(self, name: str, command: str, timeout_s: float) -> CheckResult:
        """Run the command and return its result.

        Faults with ``process_survived`` if a process that it started cannot be ended. Refuses with
        ``sandbox_unavailable`` if a required sandbox is missing, which is not a check result because it says nothing
        about the code. Nor does a failure while the disk was full, which faults with ``storage_failed``.
        """
        reference = f"checks/output/{self.tag}-{token_hex(4)}.log"
        output = _Output(self.home / reference, self.credentials.known())
        began = awake_s()
        with self.isolated(f"the check {name!r}") as shell:
            outcome = shell._outcome(command, timeout_s, output)
        if outcome != "passed" and (output.disk_was_full or self._disk_is_full()):
            raise StorageFault("storage_failed", f"Cannot run `{command}` in {self.directory}: {NO_SPACE}.")
        confined, printed = self.sandbox.confines(), output.kept()
        if confined and outcome != "passed" and (advice := advice_on_failure(printed, self.home / "config.toml")):
            output.add_remark(advice)
        if outcome == "failed" and (advice := self.credentials.advice_on_failure(command, printed)):
            output.add_remark(advice)
        duration_s = round(awake_s() - began, 3)
        excerpt = output.excerpt()
        if outcome == "failed" and limits.GAP in excerpt and (whole := stored_output(self.home, reference)):
            # A very long log has lost its start, which the excerpt still has.
            start = excerpt.partition(limits.GAP)[0]
            excerpt = excerpt_with_failure(whole if whole.startswith(start) else f"{start}\n{whole}")
        return CheckResult(name, outcome, None, excerpt, reference, duration_s, confined=confined)

    def _disk_is_full(self) -> bool:
        return is_full(self.directory, os.environ.get("TMPDIR", "/tmp"))

    def _outcome(self, command: str, timeout_s: float, output: _Output) -> Outcome:
        if self.stop.is_set():
            output.add_remark("stopped before it began")
            return "cannot_start"
        try:
            process = self._start(command)
        except (OSError, ValueError) as error:
            output.add_remark(f"cannot start: {error}")
            return "cannot_start"
        assert process.stdout is not None
        with process.stdout as pipe:
            try:
                self.processes.record(self.tag, process.pid)
                stopped = self._watch(process, pipe.fileno(), timeout_s, output)
            finally:
                self._end(process)
            with suppress(BlockingIOError):
                output.add(os.read(pipe.fileno(), CHUNK_BYTES))
            output.end()
        if stopped:
            output.add_remark(stopped)
            return "timed_out"
        if process.returncode in _CANNOT_START or could_not_start(process.returncode, output.excerpt()):
            return "cannot_start"
        return "passed" if process.returncode == 0 else "failed"

    def _start(self, command: str) -> Popen[bytes]:
        plain = ("/bin/sh", "-c", command)
        tokens, secret = self.credentials.for_checks()
        confined = self.sandbox.confine(
            plain,
            directory=self.directory,
            writes=True,
            readable=(self.workspace, *self.readable),
            writable=self.writable,
            git_file=self.git_file,
            secret=secret,
            untrusted=self.untrusted,
        )
        return Popen(
            confined or plain,
            cwd=self.directory,
            env=self.processes.environment(self.tag, {**self.variables, "PWD": str(self.directory)}, without=tokens),
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )

    def _watch(self, process: Popen[bytes], pipe: int, timeout_s: float, output: _Output) -> str | None:
        """Copy the output until the process exits or must be stopped. Return the reason for stopping, or None."""
        deadline = awake_s() + timeout_s
        os.set_blocking(pipe, False)
        with selectors.PollSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            # Wait for the shell to exit, not for the pipe to close: a background child may keep the pipe open.
            while process.poll() is None and not self.stop.is_set():
                if awake_s() > deadline:
                    return f"stopped at its time limit of {timeout_s:g} s"
                output.disk_was_full = output.disk_was_full or self._disk_is_full()
                if not selector.select(POLL_S):
                    continue
                if chunk := os.read(pipe, CHUNK_BYTES):
                    output.add(chunk)
                else:
                    with suppress(TimeoutExpired):
                        process.wait(POLL_S)
        # Check this even after a normal exit, because a command may exit with 0 when it is told to stop.
        if self.stop.is_set() or self.processes.was_told_to_end(self.tag):
            return "stopped before it finished"
        return None

    def _end(self, process: Popen[bytes]) -> None:
        ended = self.processes.end(self.tag)
        process.poll()
        if not ended:
            raise Fault(
                "process_survived",
                f"Cannot end a process that was started in {self.directory}. End it yourself, and then retry.",
            )
