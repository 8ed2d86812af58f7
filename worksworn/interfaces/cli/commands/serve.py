"""The ``serve`` command: the board, the HTTP API, the triggers and a runner, in one process.

The web libraries are imported only when the server starts, so that other commands can import this module.
"""

import asyncio
import os
import secrets
import signal
import sys
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from click import command, option

import worksworn as ww
from worksworn.interfaces.cli.context import open_home, print_json, require_user
from worksworn.interfaces.cli.options import PORT, flag
from worksworn.interfaces.pull_request_polling import polling
from worksworn.projections.sanitize import plain

DEFAULT_PORT, HOST = 8377, "127.0.0.1"


@command
@option(
    "--port",
    metavar="N",
    type=PORT,
    default=DEFAULT_PORT,
    help=f"The port to listen on; 0 picks a free one. Default: {DEFAULT_PORT}.",
)
@option("--host", metavar="ADDRESS", default=HOST, help=f"The address to listen on. There is no TLS. Default: {HOST}.")
@flag("--json", "as_json", help="Print the link and the access token as JSON.")
def serve(port: int, host: str, as_json: bool) -> None:
    """Serve the web board and the HTTP API, and run tasks.

    This prints a link that includes an access token; open it in your browser. The token is random unless you set
    $WORKSWORN_TOKEN. The server also acts as a runner, fires the schedules in config.toml and syncs pull requests,
    until you press Ctrl-C. New tasks default to the current folder.
    """
    require_user("serve the board")
    with open_home() as engine:
        serve_engine(engine, Path.cwd(), port, host=host, as_json=as_json)


def serve_engine(engine: ww.Engine, workspace: Path, port: int, *, host: str = HOST, as_json: bool = False) -> None:
    """Print the link, then serve and run work until a signal arrives. New tasks default to ``workspace``."""
    require_user("serve the board")
    with polling(engine, _warn) as sync_problems:
        asyncio.run(_serve(engine, workspace, host or HOST, port, as_json, sync_problems))


async def _serve(
    engine: ww.Engine,
    workspace: Path,
    host: str,
    port: int,
    as_json: bool,
    sync_problems: Callable[[], Collection[str]],
) -> None:
    from worksworn.interfaces.web import pages
    from worksworn.interfaces.web.app import create_app
    from worksworn.interfaces.web.schedules import Scheduler
    from worksworn.interfaces.web.server import listening

    token = os.environ.get("WORKSWORN_TOKEN") or secrets.token_urlsafe(32)
    webhook_token = os.environ.get("WORKSWORN_WEBHOOK_TOKEN") or engine.config.webhook_token or None
    routes = pages.routes(engine, workspace, sync_problems=sync_problems)
    app = create_app(engine, workspace, token=token, webhook_token=webhook_token, host=host, pages=routes)
    stop = stop_on_signals()
    async with listening(app, host, port) as url, engine.runner():
        scheduler = Scheduler(engine, workspace, _warn)
        if host not in (HOST, "::1", "localhost"):
            _warn(f"Listening on {host} without TLS. Anyone who can read the traffic can steal the access token.")
        _announce(url, token, list(scheduler.next_minute), webhook_token is not None, as_json)
        firing = asyncio.ensure_future(scheduler.run())
        firing.add_done_callback(lambda _: stop.set())
        await stop.wait()
        if not firing.cancel():
            firing.result()


def stop_on_signals() -> asyncio.Event:
    """Return an event that is set on SIGINT, SIGTERM or SIGHUP. A signal that is being ignored stays ignored."""
    stop = asyncio.Event()
    # Handle SIGINT too, so that a second Ctrl-C cannot interrupt the shutdown of the sessions.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) != signal.SIG_IGN:
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def _announce(url: str, token: str, schedules: list[str], webhook: bool, as_json: bool) -> None:
    link = f"{url}/?{urlencode({'token': token})}"
    if as_json:
        return print_json({"url": url, "link": link, "token": token, "webhook": webhook, "schedules": schedules})
    lines = [f"The board is at {link}"]
    lines += [f"The webhook is at {url}/api/hook"] * webhook
    lines += [f"Schedules: {plain(', '.join(schedules))}"] * bool(schedules)
    return print(*lines, "Running tasks. Press Ctrl-C to stop; no work is lost.", sep="\n", flush=True)


def _warn(text: str) -> None:
    # Standard error may be a file on a full disk, which must not end the server.
    with suppress(OSError):
        print(f"warning: {plain(text)}", file=sys.stderr, flush=True)
