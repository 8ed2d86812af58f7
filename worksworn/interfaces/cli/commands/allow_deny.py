"""The ``allow`` and ``deny`` commands, which answer an agent's permission request."""

from click import command, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import NEEDS_USER
from worksworn.interfaces.cli.context import confirmed, open_home, print_json, send
from worksworn.interfaces.cli.id_argument import id_argument, should_confirm
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.render.console import echo, indented


@command
@id_argument("allow", "approval", kind="approval", metavar="ID")
@option("--for-task", is_flag=True, help="Also allow the same command for the rest of the task.")
@json_flag
def allow(approval: str, for_task: bool, as_json: bool) -> None:
    """Allow an agent's permission request.

    ID is the request's id, which `worksworn inbox` shows. Only this one call is allowed, unless you pass --for-task.
    Then any worker of the task may run exactly this command again, in the same folder of its own worktree.

    If you leave out ID at a terminal, you are shown the request and asked. Exits with 3 if you decline.
    """
    if should_confirm("approval"):
        _confirm(approval)
    _decide(approval, True, as_json, for_task=for_task)


@command
@id_argument("deny", "approval", kind="approval", metavar="ID")
@json_flag
def deny(approval: str, as_json: bool) -> None:
    """Deny an agent's permission request.

    ID is the request's id, which `worksworn inbox` shows. The agent is told that the call was denied, and its session
    continues.
    """
    _decide(approval, False, as_json)


def _confirm(approval_id: str) -> None:
    """The request that the user has read may have expired since, and an agent may have sent another."""
    with open_home() as engine:
        for item in (item for item in engine.inbox() if item.id == approval_id):
            indented(item.summary)
    if not confirmed("Allow it?", yes=False):
        echo(f"The request is still open. To deny it, run: worksworn deny {approval_id}")
        raise Exit(NEEDS_USER)


def _decide(prefix: str, allow: bool, as_json: bool, *, for_task: bool = False) -> None:
    with open_home() as engine:
        approval_id = send(engine, ww.DecideApproval(engine.find("approval", prefix), allow, for_task))
    status = "allowed" if allow else "denied"
    if as_json:
        print_json({"id": approval_id, "status": status, **({"for_task": True} if for_task else {})})
    else:
        echo(
            f"Permission request {approval_id} was {status}.",
            " So is the same command, for the rest of the task." * for_task,
        )
