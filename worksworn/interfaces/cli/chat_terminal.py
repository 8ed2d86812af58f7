"""The terminal of ``chat``. A line typed while a question is up answers it, and never reaches the coordinator."""

import asyncio
import sys
import termios

import worksworn as ww
from worksworn.interfaces.cli.context import has_terminal
from worksworn.interfaces.cli.render.task import confirmation_text
from worksworn.interfaces.cli.terminal_relay import is_attended, tell
from worksworn.interfaces.sanitize import plain
from worksworn.interfaces.stdin_lines import lines_from

PROMPT, LEAVE = "you> ", "/exit"


class ChatTerminal:
    """The person's side of a conversation, and the relay for its inbox items."""

    def __init__(self, engine: ww.Engine, conversation: ww.Conversation, *, as_json: bool) -> None:
        self._engine, self._conversation = engine, conversation
        self._out = sys.stderr if as_json else sys.stdout
        self._messages: asyncio.Queue[str | None] = asyncio.Queue()
        self._answer: asyncio.Future[str | None] | None = None
        self._turn = asyncio.Lock()
        self._held: list[str] = []
        self._prompting = self._in_line = False

    async def read(self) -> None:
        """For as long as there can be input: questions are still asked after the person has said their last."""
        while True:
            async for line in lines_from(sys.stdin.fileno()):
                self._typed(line.strip())
            self._typed(None)
            if not has_terminal():
                return

    def _typed(self, line: str | None) -> None:
        if self._answer and not self._answer.done() and line != LEAVE:
            self._answer.set_result(line)
        elif line != "":
            self._messages.put_nowait(None if line == LEAVE else line)
        else:
            self._prompt()

    async def listen(self) -> str | None:
        self._prompting = True
        self._prompt()
        try:
            message = await self._messages.get()
            self._in_line &= message is None
            return message
        finally:
            self._prompting = False
            self._write("\n" * self._in_line)

    async def say(self, text: str) -> None:
        self._write(text)

    def _prompt(self) -> None:
        if has_terminal() and self._prompting and not self._turn.locked():
            self._write("\n" * self._in_line + PROMPT)

    def _write(self, text: str) -> None:
        """Held back while a question is up, so that nothing a model says can pass for a part of it."""
        if self._turn.locked():
            self._held.append(text)
        elif text:
            print(plain(text), end="", file=self._out, flush=True)
            self._in_line = not text.endswith("\n")

    async def deliver(self, item: ww.InboxItem) -> ww.Command | None:
        ours = await asyncio.to_thread(lambda: self._conversation.task_id)
        if item.task_id is None or (item.task_id != ours and item.kind != "approval"):
            return None
        task = await asyncio.to_thread(self._engine.task, item.task_id)
        if item.kind == "review" or (item.kind == "confirmation" and not task.confirmation):
            return None
        try:
            async with self._turn:
                answer = await self._ask(item, task)
                tell("" if answer else f"  {item.next}\n")
                return answer
        finally:
            held, self._held, self._in_line = self._held, [], False
            self._write("".join(held))
            self._prompt()

    async def withdraw(self, item_id: str) -> None:
        """A question that is still on the screen is cancelled, and says so itself."""

    async def _ask(self, item: ww.InboxItem, task: ww.TaskView) -> ww.Command | None:
        if item.kind == "approval":
            tell(f"\n{item.summary}\n")
            allow = await self._yes_or_no("Allow this one call?")
            return None if allow is None else ww.DecideApproval(item.id, allow)
        if item.kind == "confirmation" and task.confirmation:
            tell(f"\n{confirmation_text(task)}\n")
            return ww.ConfirmPermission(task.id, task.confirmation.id) if await self._yes_or_no("Go ahead?") else None
        asker = next((s for s in task.subtasks if s.blocked_code == "question" and item.id.startswith(s.id)), None)
        tell(f"\n{f'Worker {asker.title} asks you' if asker else 'Stopped'}:\n")
        tell("".join(f"  | {line}\n" for line in ((asker and asker.blocked_reason) or item.summary).split("\n")))
        if asker and (note := await self._line("Your answer (empty for later): ")):
            return ww.RetryBlocked(task.id, note=note, subtask_ids=(asker.id,))
        return None

    async def _yes_or_no(self, question: str) -> bool | None:
        while (typed := await self._line(f"{question} [y/n] ")) is not None:
            if typed.lower() in ("y", "yes", "n", "no"):
                return typed.lower().startswith("y")
        return None

    async def _line(self, question: str) -> str | None:
        if not is_attended():
            return None
        # Whatever was typed before the question was on the screen is no answer to it.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self._answer = asyncio.get_running_loop().create_future()
        tell(question)
        try:
            return await self._answer
        except asyncio.CancelledError:
            tell("(no longer asked)\n")
            raise
