"""``chat`` and ``mcp``: a conversation and a runner in one process. However either ends, the plan is closed."""

import asyncio
import os
from collections.abc import Coroutine
from typing import Any

import click
from click import command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.chat_terminal import EXIT_COMMAND, ChatTerminal
from worksworn.interfaces.cli.commands.serve import stop_on_signals
from worksworn.interfaces.cli.context import current_actor, has_terminal, open_home, print_json
from worksworn.interfaces.cli.options import json_flag, yes_flag
from worksworn.interfaces.cli.render.task import show_task
from worksworn.interfaces.cli.terminal_relay import echo_stderr

SHUTDOWN_WAIT_S = 10

repo_option = option(
    "--repo", metavar="DIR", type=click.Path(exists=True, file_okay=False), help="Default: the current folder."
)


@command
@repo_option
@yes_flag
@json_flag
def mcp(repo: str | None, yes: bool, as_json: bool) -> None:
    """Serve delegation and worktrees to an MCP host on stdio, and run due work."""
    with _open_as_user() as engine:
        asyncio.run(_serve(engine, _conversation(engine, repo, yes)))


@command
@repo_option
@yes_flag
@json_flag
def chat(repo: str | None, yes: bool, as_json: bool) -> None:
    """Talk to a coordinator, which reads and delegates. Leaving brings its work to review."""
    with _open_as_user() as engine:
        # A person chose this folder, where for `mcp` a host did.
        conversation = _conversation(engine, repo or ".", yes)
        if not asyncio.run(_chat(engine, conversation, as_json)):
            raise KeyboardInterrupt
        task = engine.task(conversation.task_id) if conversation.task_id else None
        if as_json:
            print_json(task)
        elif task:
            show_task(task, engine.inbox(task_id=task.id))
    if task and (task.confirmation or task.status == "blocked"):
        raise Exit(NEEDS_USER)


def _open_as_user() -> ww.Engine:
    if current_actor().kind != "human":
        raise ww.Refused("forbidden", "a session cannot delegate, or start a runner of its own")
    return open_home()


def _conversation(engine: ww.Engine, repo: str | None, yes: bool) -> ww.Conversation:
    conversation = engine.conversation(repo, confirmed_by=current_actor() if yes else None)
    if repo:
        # The repository gate lets an agent into the working directory, and a host may have started this in any.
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
        # Hosts do not wait long. What is not finished by then is left to the next runner.
        if conversation.task_id and all(s.delivery for s in engine.task(conversation.task_id).subtasks):
            await _run_until_stopped(stop, _wait_until_user_is_needed(engine, conversation.task_id), SHUTDOWN_WAIT_S)


async def _chat(engine: ww.Engine, conversation: ww.Conversation, as_json: bool) -> bool:
    """False if a signal cut it short."""
    stop, terminal = stop_on_signals(), ChatTerminal(engine, conversation, as_json=as_json)
    if has_terminal():
        echo_stderr(
            f"{EXIT_COMMAND} or Ctrl-D lets the workers finish, and brings their work to review. Ctrl-C stops them.\n"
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
        await engine.wait_for(task_id, "review", "blocked", "done", "cancelled", "archived")


async def _run_until_stopped(
    stop: asyncio.Event, job: Coroutine[Any, Any, None], timeout_s: float | None = None
) -> None:
    work, stopped = asyncio.ensure_future(job), asyncio.ensure_future(stop.wait())
    try:
        await asyncio.wait([work, stopped], timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
    finally:
        stopped.cancel()
        work.cancel()
        await asyncio.wait([work])
    if not work.cancelled():
        work.result()
