"""``work``: a runner in the foreground, which says what happens as it happens."""

import asyncio
import signal
from contextlib import nullcontext

from click import IntRange, argument, command, option

import worksworn as ww
from worksworn.interfaces.cli.context import current_actor, open_home, print_json
from worksworn.interfaces.cli.options import flag, json_flag
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.progress import Progress
from worksworn.interfaces.cli.render.tables import show_inbox
from worksworn.interfaces.cli.render.task import show_task
from worksworn.interfaces.cli.terminal_relay import TerminalRelay


@command
@argument("task", required=False)
@flag("--until-idle", help="Exit when all that is left needs you.")
@option("--temporal", metavar="ADDRESS", help="Take work from Temporal, at HOST:PORT.")
@option("--slots", metavar="N", type=IntRange(min=1), help="The most sessions in this runner.")
@json_flag
def work(task: str | None, until_idle: bool, temporal: str | None, slots: int | None, as_json: bool) -> None:
    """Run due work, of all tasks or of one."""
    if current_actor().kind != "human":
        raise ww.Refused("forbidden", "a session cannot start a runner of its own")
    with open_home(temporal_address=temporal, worker_sessions=slots) as engine:
        task_id = engine.find("task", task) if task else None
        if not (until_idle or as_json):
            echo("Working. Ctrl-C stops the sessions, and loses nothing.")
        run_in_foreground(engine, task_id, until_idle=until_idle, quiet=as_json)
        inbox = engine.inbox(task_id=task_id)
        if as_json:
            print_json(engine.task(task_id) if task_id else {"items": inbox})
        elif task_id:
            echo()
            show_task(engine.task(task_id), inbox)
        else:
            show_inbox(inbox)


def run_in_foreground(engine: ww.Engine, task_id: str | None, *, until_idle: bool, quiet: bool) -> None:
    progress = Progress(engine, task_id, quiet)
    try:
        with nullcontext() if quiet else progress.live:
            asyncio.run(
                _work(engine, task_id, until_idle, progress, TerminalRelay(progress, brief=quiet or until_idle))
            )
            progress.catch_up()
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


async def _work(
    engine: ww.Engine, task_id: str | None, until_idle: bool, progress: Progress, relay: TerminalRelay
) -> None:
    main = asyncio.current_task()
    assert main is not None
    # Ours for SIGINT too: a second Ctrl-C must not cut short the ending of the sessions.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, main.cancel)
    async with engine.runner(task_id=task_id, relay=relay) as runner:
        end = asyncio.ensure_future(runner.until_idle() if until_idle else asyncio.Event().wait())
        while not end.done():
            try:
                await asyncio.to_thread(progress.catch_up)
            except ww.StorageFault as fault:
                # The runner says so, and waits for the log.
                if not fault.may_pass:
                    raise
            await asyncio.wait([end], timeout=progress.poll_interval_s)
        end.result()
