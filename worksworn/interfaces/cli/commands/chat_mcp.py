"""The ``chat`` and ``mcp`` commands. Each runs a coordinator conversation and a runner in one process.

Both close the task's plan when the conversation ends, even if an error or a signal ended it.
"""

import asyncio
import os
from collections.abc import Coroutine
from typing import Any

import click
from click import command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.domain.review import NOTHING_RUNS
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.agent_prompt import chosen_for_chat
from worksworn.interfaces.cli.chat_terminal import EXIT_COMMAND, ChatTerminal
from worksworn.interfaces.cli.commands.serve import stop_on_signals
from worksworn.interfaces.cli.context import current_actor, has_terminal, open_home, print_json, require_user
from worksworn.interfaces.cli.options import flag, folders
from worksworn.interfaces.cli.render.task import show_task
from worksworn.interfaces.cli.terminal_relay import echo_stderr

SHUTDOWN_WAIT_S = 10

repo_option = option(
    "--repo",
    metavar="DIR",
    shell_complete=folders,
    type=click.Path(exists=True, file_okay=False),
    help="The repository to work on. Default: the current folder.",
)
yes_flag = flag(
    "--yes",
    "-y",
    help="Confirm in advance that workers may write files, and that the commands now in worksworn.toml may run, "
    "along with the repository's MCP servers, hooks and skills. "
    "Default: the first delegation waits for your confirmation.",
)


@command
@repo_option
@yes_flag
@flag("--json", "as_json", help="Print a refusal as JSON. The MCP messages are not affected.")
def mcp(repo: str | None, yes: bool, as_json: bool) -> None:
    """Run an MCP server that lets your agent delegate work and use worktrees.

    The server uses standard input and output, and is meant to be started by an MCP client such as Claude Code. It also
    acts as a runner. The delegated work becomes one task, which you review as usual.

    \b
    Example:
      claude mcp add worksworn -- worksworn mcp
    """
    require_user("start a conversation")
    with open_home() as engine:
        asyncio.run(_serve(engine, _conversation(engine, repo, yes)))


@command
@repo_option
@yes_flag
@flag("--json", "as_json", help="At the end, print the task as JSON. The conversation goes to standard error.")
def chat(repo: str | None, yes: bool, as_json: bool) -> None:
    """Chat with a coordinator agent that delegates the work to other agents.

    Type one message per line. The coordinator reads the repository, and leaves all changes to its workers. The
    delegated work becomes one task, which you review as usual.

    Type /exit or press Ctrl-D to let the workers finish and see the review. Press Ctrl-C to stop them. Exits with 3 if
    the task is left blocked or unconfirmed.
    """
    require_user("start a conversation")
    with open_home(default_agent=chosen_for_chat()) as engine:
        # Naming the folder opens its whole repository to the tools. That is safe here, where the user chose the
        # folder; for `mcp`, the client chose it.
        conversation = _conversation(engine, repo or ".", yes)
        if not asyncio.run(_chat(engine, conversation, as_json)):
            raise KeyboardInterrupt
        task = engine.task(conversation.task_id) if conversation.task_id else None
        if as_json:
            print_json(task)
        elif task:
            show_task(task, engine.inbox(task_id=task.id), engine=engine)
    if task and (task.confirmation or task.status == "blocked"):
        raise Exit(NEEDS_USER)


def _conversation(engine: ww.Engine, repo: str | None, yes: bool) -> ww.Conversation:
    conversation = engine.conversation(repo, confirmed_by=current_actor() if yes else None)
    for warning in conversation.start_warnings():
        echo_stderr(f"warning: {warning.detail}\n")
    if repo:
        # Agents may use any repository under the working directory, and an MCP client can start us anywhere.
        os.chdir(repo)
    return conversation


async def _serve(engine: ww.Engine, conversation: ww.Conversation) -> None:
    from worksworn.interfaces.mcp_server import serve_stdio

    stop = stop_on_signals()
    async with engine.runner():
        try:
            await _run_until_stopped(stop, serve_stdio(conversation))
        finally:
            await asyncio.to_thread(conversation.close)
        # MCP clients allow little time for shutdown. The next runner picks up whatever is unfinished.
        if conversation.task_id and all(s.delivery for s in engine.task(conversation.task_id).subtasks):
            await _run_until_stopped(stop, _wait_until_user_is_needed(engine, conversation.task_id), SHUTDOWN_WAIT_S)


async def _chat(engine: ww.Engine, conversation: ww.Conversation, as_json: bool) -> bool:
    """Run the conversation, then wait for its task. Return False if a signal interrupted either."""
    stop, terminal = stop_on_signals(), ChatTerminal(engine, conversation, as_json=as_json)
    if has_terminal():
        echo_stderr(
            f"Type {EXIT_COMMAND} or press Ctrl-D to let the workers finish and review their work. "
            "Press Ctrl-C to stop them.\n"
        )
    reading = asyncio.ensure_future(terminal.read())
    async with engine.runner(relay=terminal):
        try:
            await _run_until_stopped(stop, conversation.chat(terminal.listen, terminal.say))
        finally:
            await asyncio.to_thread(conversation.close)
        if conversation.task_id:
            await _run_until_stopped(stop, _wait_until_user_is_needed(engine, conversation.task_id))
    reading.cancel()
    return not stop.is_set()


async def _wait_until_user_is_needed(engine: ww.Engine, task_id: str) -> None:
    if engine.task(task_id).confirmation is None:
        await engine.wait_for(task_id, *NOTHING_RUNS)


async def _run_until_stopped(
    stop: asyncio.Event, job: Coroutine[Any, Any, None], timeout_s: float | None = None
) -> None:
    """Await ``job``, and cancel it if ``stop`` is set or the timeout expires first."""
    work, stopped = asyncio.ensure_future(job), asyncio.ensure_future(stop.wait())
    try:
        await asyncio.wait([work, stopped], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
        work.cancel()
        await asyncio.wait([work])
    if not work.cancelled():
        work.result()
