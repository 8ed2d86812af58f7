"""Actions: the commands of the Python API, less every field that holds a command line or that the engine observes."""

import re
from collections.abc import Container, Mapping
from typing import Any

import attrs
from attrs import frozen

import worksworn as ww
from worksworn import validation
from worksworn.interfaces.web.allowed_roots import Roots
from worksworn.interfaces.web.json_io import fields_of

PERSON = ww.Actor("human", "board")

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
    ww.LandTask,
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
class Done:
    """``id`` is of what the action made or moved: a task, a subtask, an approval or a job."""

    revision: int
    id: str
    task_id: str | None
    job_id: str | None


@frozen
class Action:
    """``body`` is the type of its JSON, without the key ``type``."""

    command: type[ww.Command]
    body: type


def with_fields(name: str, command: type[ww.Command], names: Container[str], **more: Any) -> type:
    """A type that has only these fields of the command, so that parsing refuses all others."""
    kept = (field for field in attrs.fields(command) if field.name in names)
    fields = {field.name: attrs.field(default=field.default, type=field.type) for field in kept}
    return attrs.make_class(name, {**fields, **more}, frozen=True, kw_only=True)


def _action(command: type[ww.Command]) -> Action:
    names = {field.name for field in attrs.fields(command) if not field.metadata.get("observed")} - {"checks"}
    request_id = attrs.field(default=None, type=str | None)  # type: ignore[arg-type]
    return Action(command, with_fields(command.__name__, command, names, request_id=request_id))


ACTIONS = {re.sub("(?<=.)([A-Z])", r"_\1", command.__name__).lower(): _action(command) for command in _COMMANDS}


def perform(engine: ww.Engine, roots: Roots, document: object) -> Done:
    name = document.get("type") if isinstance(document, Mapping) else None
    if not (isinstance(document, Mapping) and isinstance(name, str) and name in ACTIONS):
        raise ww.Refused("invalid_action", f"an action is an object whose `type` is one of {', '.join(ACTIONS)}")
    given = {key: value for key, value in document.items() if key != "type"}
    fields = fields_of(validation.parse(ACTIONS[name].body, given, "invalid_action", name))
    request_id = fields.pop("request_id")
    command = placed(engine, roots, ACTIONS[name].command(**fields))
    receipt = engine.send(command, actor=PERSON, request_id=request_id)
    job_id = receipt.id if isinstance(command, ww.LandTask) else fields.get("job_id")
    return Done(receipt.position, receipt.id, _task_of(engine, fields, receipt), job_id)


def placed(engine: ww.Engine, roots: Roots, command: ww.Command) -> ww.Command:
    """The command with its workspace inside the roots. A follow-up that names none stays where its parent is."""
    match command:
        case ww.CreateTask(workspace=None, parents=()):
            return attrs.evolve(command, workspace=str(roots.workspace))
        case ww.CreateTask(workspace=str(path)) | ww.UpdateContract(workspace=str(path)):
            folder = roots.admit(path)
            # A task works on the whole checkout, which may reach further up than the folder that was named.
            if (top := engine.workspace_of(folder)) not in (str(folder), engine.workspace_of(roots.workspace)):
                roots.admit(top)
            return attrs.evolve(command, workspace=str(folder))
    return command


def _task_of(engine: ww.Engine, fields: Mapping[str, Any], receipt: ww.Receipt) -> str | None:
    match fields:
        case {"subtask_id": part_id} | {"approval_id": part_id}:
            return engine.task_of(part_id)
        case {"job_id": job_id}:
            return engine.queue.job(job_id).task_id
    return str(fields.get("task_id", receipt.id))
