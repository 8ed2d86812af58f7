"""The actions that ``POST /api/action`` accepts.

An action is a command of the Python API without two kinds of field: ``checks``, which holds command lines, and the
fields that the engine fills in itself, such as what it reads from git.
"""

import re
from collections.abc import Container, Mapping
from typing import Any

import attrs
from attrs import frozen

import worksworn as ww
from worksworn import validation
from worksworn.interfaces.web.allowed_roots import AllowedRoots
from worksworn.interfaces.web.json_io import fields_of

BOARD_USER = ww.Actor("human", "board")

_ASKING_A_HOST = ww.OpenPullRequest, ww.SyncPullRequest, ww.AddressPullRequest
_COMMANDS = (
    ww.CreateTask,
    ww.StartDecompose,
    ww.UpdateContract,
    ww.EditSubtasks,
    ww.ClosePlan,
    ww.ConfirmPermission,
    ww.StartImplementation,
    ww.ApproveSubtask,
    ww.RejectSubtask,
    ww.WaiveSubtask,
    ww.ApproveTask,
    ww.RejectTask,
    ww.TellWorkers,
    ww.AdoptEdits,
    ww.LandTask,
    ww.UpdateTask,
    *_ASKING_A_HOST,
    ww.CancelTask,
    ww.ArchiveTask,
    ww.RetryBlocked,
    ww.RaiseMaxRounds,
    ww.RaiseBudget,
    ww.GenerateTaskEvidence,
    ww.DecideApproval,
    ww.CancelJob,
    ww.RetryJob,
    ww.ResolveJob,
    ww.AbandonJob,
)


@frozen
class ActionResult:
    """The result of an action. ``id`` is the task, subtask, permission request or job that it created or changed.

    ``existed`` is true if ``create_task`` made no task, because its issue has an open one. ``ignored`` then names the
    fields that this task does not match, where ``issue`` means that the issue's text has changed.
    """

    revision: int
    id: str
    task_id: str | None
    job_id: str | None
    existed: bool = False
    ignored: tuple[str, ...] = ()


@frozen
class Action:
    """A command and the type that its JSON body is parsed as. The body's ``type`` key is not part of that type."""

    command: type[ww.Command]
    body: type


def subset_of_fields(name: str, command: type[ww.Command], names: Container[str], **extra_fields: Any) -> type:
    """Return a class with only the command's fields in ``names``, plus ``extra_fields``. Parsing rejects any other."""
    kept = (field for field in attrs.fields(command) if field.name in names)
    fields = {field.name: attrs.field(default=field.default, type=field.type) for field in kept}
    return attrs.make_class(name, {**fields, **extra_fields}, frozen=True, kw_only=True)


def _action(command: type[ww.Command]) -> Action:
    names = {field.name for field in attrs.fields(command) if not field.metadata.get("observed")} - {"checks"}
    request_id = attrs.field(default=None, type=str | None)  # type: ignore[arg-type]
    return Action(command, subset_of_fields(command.__name__, command, names, request_id=request_id))


ACTIONS = {re.sub("(?<=.)([A-Z])", r"_\1", command.__name__).lower(): _action(command) for command in _COMMANDS}


def perform(engine: ww.Engine, roots: AllowedRoots, document: object) -> ActionResult:
    """Parse ``document`` as an action and send its command as the user. Refuses with ``invalid_action``."""
    name = document.get("type") if isinstance(document, Mapping) else None
    if not (isinstance(document, Mapping) and isinstance(name, str) and name in ACTIONS):
        raise ww.Refused(
            "invalid_action",
            f"The request is not an action. Send an object whose `type` is one of {', '.join(ACTIONS)}.",
        )
    given = {key: value for key, value in document.items() if key != "type"}
    fields = fields_of(validation.parse(ACTIONS[name].body, given, "invalid_action", f"the action {name}"))
    request_id = fields.pop("request_id")
    command = with_allowed_workspace(engine, roots, ACTIONS[name].command(**fields))
    receipt = engine.send(command, actor=BOARD_USER, request_id=request_id)
    job_id = receipt.id if isinstance(command, ww.LandTask) else fields.get("job_id")
    task_id = _task_of(engine, fields, receipt)
    return ActionResult(receipt.position, receipt.id, task_id, job_id, receipt.existed, receipt.ignored)


def asks_a_host(document: object) -> bool:
    """Return whether ``document``, if it is a valid action, waits for a code host."""
    match document:
        case {"type": "create_task", "issue": str()}:
            return True
        case {"type": str(name)} if name in ACTIONS:
            return ACTIONS[name].command in _ASKING_A_HOST
    return False


def with_allowed_workspace(engine: ww.Engine, roots: AllowedRoots, command: ww.Command) -> ww.Command:
    """Return the command with its workspace made absolute. Refuses with ``outside_roots`` or ``invalid_path``.

    A new task without a workspace gets the server's folder. A follow-up without one is left to inherit its parent's.
    """
    match command:
        case ww.CreateTask(workspace=None, parents=()):
            return attrs.evolve(command, workspace=str(roots.workspace))
        case ww.UpdateContract(workspace=""):
            return command
        case ww.CreateTask(workspace=str(path)) | ww.UpdateContract(workspace=str(path)):
            folder = roots.require_allowed(path)
            # A task works on the whole checkout, whose top folder may be above the folder that was named.
            if (top := engine.workspace_of(folder)) not in (str(folder), engine.workspace_of(roots.workspace)):
                roots.require_allowed(top)
            return attrs.evolve(command, workspace=str(folder))
    return command


def _task_of(engine: ww.Engine, fields: Mapping[str, Any], receipt: ww.Receipt) -> str | None:
    match fields:
        case {"subtask_id": part_id} | {"approval_id": part_id}:
            return engine.task_of(part_id)
        case {"job_id": job_id}:
            return engine.queue.job(job_id).task_id
    return str(fields.get("task_id", receipt.id))
