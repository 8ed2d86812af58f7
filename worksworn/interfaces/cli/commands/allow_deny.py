"""The ``allow`` and ``deny`` commands, which answer an agent's permission request."""

from click import argument, command

import worksworn as ww
from worksworn.interfaces.cli.context import open_home, print_json, send
from worksworn.interfaces.cli.options import json_flag
from worksworn.interfaces.cli.render.console import echo


@command
@argument("approval", metavar="ID")
@json_flag
def allow(approval: str, as_json: bool) -> None:
    """Allow an agent's permission request.

    ID is the request's id, which `worksworn inbox` shows. Only this one call is allowed.
    """
    _decide(approval, True, as_json)


@command
@argument("approval", metavar="ID")
@json_flag
def deny(approval: str, as_json: bool) -> None:
    """Deny an agent's permission request.

    ID is the request's id, which `worksworn inbox` shows. The agent is told that the call was denied, and its session
    continues.
    """
    _decide(approval, False, as_json)


def _decide(prefix: str, allow: bool, as_json: bool) -> None:
    with open_home() as engine:
        approval_id = send(engine, ww.DecideApproval(engine.find("approval", prefix), allow))
    status = "allowed" if allow else "denied"
    if as_json:
        print_json({"id": approval_id, "status": status})
    else:
        echo(f"Permission request {approval_id} was {status}.")
