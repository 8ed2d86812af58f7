"""The relay to this terminal. With nobody at it, a question is printed with the commands that answer it."""

import asyncio
import os
import sys
import termios

import worksworn as ww
from worksworn.interfaces.cli.context import has_terminal
from worksworn.interfaces.cli.render.console import echo, status_text, styled
from worksworn.interfaces.cli.render.progress import Progress
from worksworn.interfaces.sanitize import one_line, plain


class TerminalRelay:
    """``brief`` leaves out what is not a question, for a command that shows the inbox as it ends."""

    def __init__(self, progress: Progress, *, brief: bool) -> None:
        self._progress = progress
        self._brief = brief
        self._question_lock = asyncio.Lock()

    async def deliver(self, item: ww.InboxItem) -> ww.Command | None:
        if item.kind != "approval":
            if not self._brief:
                # Its command confirms with --yes, so nothing of what it confirms may be cut.
                summary = plain(item.summary) if item.kind == "confirmation" else one_line(item.summary)
                echo(status_text(item.kind), f"  {summary}\n  ", styled(item.next, "cyan"))
            return None
        async with self._question_lock:
            with self._progress.paused():
                return await self._ask(item)

    async def withdraw(self, item_id: str) -> None:
        """A question that is still on the screen is cancelled, and says so itself."""

    async def _ask(self, item: ww.InboxItem) -> ww.Command | None:
        echo_stderr(f"\n{item.summary}\n")
        if is_interactive():
            # Whatever was typed before the question was on the screen is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
            while (typed := await _prompt("Allow this one call? [y/n] ")) is not None:
                if typed in ("y", "yes", "n", "no"):
                    return ww.DecideApproval(item.id, allow=typed.startswith("y"))
        echo_stderr(f"  {item.next}\n  worksworn deny {item.id}\n")
        return None


def is_interactive() -> bool:
    """A job in the background would be stopped for reading its terminal."""
    if not has_terminal():
        return False
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        # It is not our controlling terminal, so there is no job control to mind.
        return True


async def _prompt(question: str) -> str | None:
    """The line typed, or None at the end of input."""
    echo_stderr(question)
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    except asyncio.CancelledError:
        echo_stderr("(no longer asked)\n")
        raise
    finally:
        loop.remove_reader(sys.stdin)
    typed = os.read(sys.stdin.fileno(), 4096)
    return typed.decode(errors="replace").strip().lower() if typed else None


def echo_stderr(text: str) -> None:
    print(plain(text), end="", file=sys.stderr, flush=True)
