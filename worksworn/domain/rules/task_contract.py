"""The rules for creating a task, changing its contract, and confirming what it may do."""

from collections.abc import Iterator

from attrs import evolve

from worksworn.domain import limits
from worksworn.domain.aggregates.repository import CommandsConfirmed, IssueImported
from worksworn.domain.aggregates.subtask import SubtaskRetried
from worksworn.domain.aggregates.task import UNFINISHED, Options, Task
from worksworn.domain.aggregates.task_events import (
    BaseMoved,
    ChecksChanged,
    ConfirmationAsked,
    ConfirmationDropped,
    ContractUpdated,
    PermissionConfirmed,
    TaskCreated,
    TaskResumed,
    WorkspaceMoved,
)
from worksworn.domain.aggregates.task_transitions import TRANSITIONS
from worksworn.domain.commands import (
    ConfirmCommands,
    ConfirmPermission,
    CreateTask,
    FollowRepository,
    OpenConversation,
    UpdateContract,
)
from worksworn.domain.confirmation import is_trusted, question, repository_id, settings_question, unconfirmed
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.rules.issue_import import open_task_of, stream_of, unmet_fields, with_issue_text, would_confirm
from worksworn.domain.rules.merge_lanes import stop_subtask
from worksworn.domain.rules.provider_waits import end_waits, replaces_unavailable_agent
from worksworn.domain.rules.task_plan import plan_solo, require_acceptance, set_plan, update_copies
from worksworn.domain.rules.work_fencing import revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.transitions import HUMAN, wrong_actor
from worksworn.domain.value_objects.budget import Budget, budget_problems, with_limits
from worksworn.domain.value_objects.checks import Check, Recipe, check_problems
from worksworn.domain.value_objects.contract import (
    AcceptanceItem,
    Contract,
    Criterion,
    Pins,
    binding_text,
    criteria_problems,
    is_looser,
    rewritten,
    with_authors,
)
from worksworn.domain.value_objects.folders import TOP, folder_problems
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.value_objects.ids import TaskId, branch_name, derive_id
from worksworn.domain.value_objects.issue import ImportedText
from worksworn.domain.value_objects.plan import step_problems


def create_task(tx: Transaction, command: CreateTask) -> str:
    """Create a task as a draft (T1), unless it is for an issue that has an open task (IS3)."""
    given, imported = command, command.imported
    command = with_issue_text(command, imported.text) if imported else command
    refuse_all("invalid_task", "Cannot create the task", _creation_problems(command))
    if command.subtasks:
        refuse_all("invalid_plan", "Cannot create the task with this plan", step_problems(command.subtasks))
    parents = [_parent(tx, parent) for parent in dict.fromkeys(command.parents)]
    if imported and (existing := open_task_of(tx, imported.issue)):
        return _reuse(tx, existing, given, _pins(tx, command, parents))
    task_id = TaskId(derive_id("t", tx.fresh_id()))
    contract = Contract(command.objective or command.title, _pins(tx, command, parents))
    tx.emit(
        TaskCreated(
            task_id,
            title=command.title,
            description=command.title if command.description is None else command.description,
            contract=rewritten(contract, [Criterion(text) for text in command.acceptance]),
            options=_options(tx, command, parents),
            base=command.base,
            integration_branch=branch_name(command.title, task_id, command.branch_prefix)
            if command.base.source
            else None,
            budget=with_limits(Budget(sessions=tx.policy.budget_sessions), command.budget),
            max_rounds=command.max_rounds,
            created_at=tx.now,
            plan_open=command.open_plan,
        )
    )
    if imported:
        tx.emit(IssueImported(stream_of(imported.issue), imported.issue.number, task_id))
    if command.subtasks:
        set_plan(tx, tx.task(task_id), [(None, step) for step in command.subtasks], tx.actor)
    _update_confirmation(tx, tx.task(task_id))
    if command.confirm:
        confirm_permission(tx, ConfirmPermission(task_id))
    return task_id


def _reuse(tx: Transaction, task: Task, command: CreateTask, pins: Pins) -> str:
    """Answer with the issue's open task, and note which of the command's fields have no effect (IS4)."""
    tx.ignored = tuple(unmet_fields(command, task))
    if command.confirm and task.status in UNFINISHED and (task.unconfirmed or settings_question(tx, task)):
        if would_confirm(command, pins, task):
            confirm_permission(tx, ConfirmPermission(task.id))
        else:
            tx.ignored += ("confirm",)
    return task.id


def _creation_problems(command: CreateTask) -> Iterator[str]:
    yield from _wording_problems(command)
    yield from criteria_problems([Criterion(text) for text in command.acceptance], ())
    yield from limits.count_problems("The list of parent tasks", command.parents, limits.PARENTS)
    yield from limit_problems(command.budget, command.max_rounds, command.max_sessions)
    for name, text in ("The origin", command.origin), ("The correlation id", command.correlation_id):
        yield from limits.text_problems(name, text or "", limits.NOTE, required=False)
    yield from _check_problems(command.base, command.checks)


def _check_problems(base: Base, given: tuple[str | Check, ...]) -> Iterator[str]:
    yield from limits.count_problems("The list of checks", given, limits.CHECKS)
    yield from check_problems(base.recipe.checks + _given_checks(given[: limits.CHECKS]))
    if base.folder is not None:
        yield from folder_problems("The task's folder", base.folder)


def _wording_problems(command: CreateTask | UpdateContract) -> Iterator[str]:
    if command.title is not None:
        yield from limits.text_problems("The title", command.title, limits.TITLE)
    yield from limits.text_problems("The description", command.description or "", limits.DESCRIPTION, required=False)
    is_edit = isinstance(command, UpdateContract)
    for name, text in ("The objective", command.objective), ("The agent", command.agent), ("The model", command.model):
        if text is not None:
            yield from limits.text_problems(name, text, limits.ITEM, required=not is_edit)
    if is_edit and command.workspace == "":
        yield "The workspace is empty, but a task needs a folder to work in."


def limit_problems(budget: Budget, max_rounds: int | None, max_sessions: int | None) -> Iterator[str]:
    yield from budget_problems(budget)
    yield from round_limit_problems(max_rounds)
    if max_sessions is not None and max_sessions < 1:
        yield "The session cap (`max_sessions`, or `--jobs`) must be at least 1."


def round_limit_problems(max_rounds: int | None) -> Iterator[str]:
    if max_rounds is not None and not 1 <= max_rounds <= limits.ROUNDS:
        yield f"The round limit must be from 1 to {limits.ROUNDS}."


def _given_checks(given: tuple[str | Check, ...]) -> tuple[Check, ...]:
    return tuple(dict.fromkeys(Check(c, c) if isinstance(c, str) else c for c in given))


def _with_parent_checks(tx: Transaction, base: Base, given: tuple[Check, ...]) -> tuple[Check, ...]:
    """Add the parent's checks if this task starts from the parent's unlanded work, since it will land that too."""
    return tuple({check.name: check for check in (*_carried_checks(tx, base), *given)}.values())


def _carried_checks(tx: Transaction, base: Base) -> tuple[Check, ...]:
    """Return the parent's checks. One from another folder stays there, under a name that no new check replaces."""
    if not (base.source and base.source.carries):
        return ()
    parent = tx.task(base.source.carries)
    ran_in = parent.base.folder or TOP
    return tuple(
        check
        if check.folder or ran_in == (base.folder or TOP)
        else evolve(check, name=f"{check.name} (in {ran_in})", folder=ran_in)
        for check in parent.options.checks
    )


def _parent(tx: Transaction, task_id: str) -> Task:
    parent = tx.task(task_id)
    if not parent.approved:
        raise Refused(
            "parent_not_done",
            f"Cannot build on task {parent.id}: it has not been approved. Run `worksworn show {parent.id}` to see"
            " where it stands, and create the follow-up once it is approved.",
        )
    return parent


def _pins(tx: Transaction, command: CreateTask, parents: list[Task]) -> Pins:
    default = Pins("", "workspace-write", tx.policy.approval_policy)
    return _with_pins(parents[0].contract.pins if parents else default, command)


def _with_pins(pins: Pins, command: CreateTask | UpdateContract) -> Pins:
    # A model belongs to its agent, so it does not carry over to another.
    agent = _chosen(command.agent, pins.agent)
    return Pins(
        command.workspace or pins.workspace,
        command.permission or pins.permission,
        command.approval_policy or pins.approval_policy,
        agent,
        _chosen(command.model, pins.model if agent == pins.agent else None),
    )


def _chosen(given: str | None, current: str | None) -> str | None:
    """None keeps the current choice, and a blank text removes it."""
    return current if given is None else given.strip() or None


def _options(tx: Transaction, command: CreateTask, parents: list[Task]) -> Options:
    return Options(
        planner=command.planner,
        final_check=command.final_check,
        triage=command.triage,
        auto_decompose=tx.policy.auto_decompose if command.auto_decompose is None else command.auto_decompose,
        auto_start=tx.policy.auto_start if command.auto_start is None else command.auto_start,
        capability=command.capability,
        # Without git, all sessions share one folder, so by default they run one at a time.
        max_sessions=command.max_sessions or (None if command.base.source else 1),
        checks=_with_parent_checks(tx, command.base, _given_checks(command.checks)),
        parents=tuple(parent.id for parent in parents),
        depth=max((parent.options.depth + 1 for parent in parents), default=0),
        origin=command.origin,
        correlation_id=command.correlation_id,
        coordinator=command.coordinator if isinstance(command, OpenConversation) else None,
        issue=command.imported.issue if command.imported else None,
        imported=command.imported.text if command.imported else ImportedText(),
        untrusted=command.imported is not None or any(parent.untrusted for parent in parents),
    )


def follow_repository(tx: Transaction, command: FollowRepository) -> str:
    """Give a task the new path of its repository, in any status (CO7)."""
    task = tx.task(command.task_id)
    if task.source and command.workspace != task.contract.pins.workspace:
        tx.emit(WorkspaceMoved(task.id, command.workspace))
    return task.id


def update_contract(tx: Transaction, command: UpdateContract) -> str:
    if command.follows and command.workspace:
        follow_repository(tx, FollowRepository(command.task_id, command.workspace))
        if command == UpdateContract(command.task_id, workspace=command.workspace, follows=True, seen=command.seen):
            return command.task_id
    task = tx.task(command.task_id)
    if not (task.editable or replaces_unavailable_agent(tx, task, command)):
        raise _not_editable(task)
    problems = criteria_problems(command.acceptance or (), task.contract.acceptance)
    refuse_all("invalid_task", f"Cannot edit task {task.id}", [*_wording_problems(command), *problems])
    pins = _with_pins(task.contract.pins, command)
    if pins.agent == task.contract.pins.agent and pins.model != task.contract.pins.model:
        # A usage limit often applies to one model only, so a change of model ends the wait.
        end_waits(tx, task)
    tx.emit(_updated(task, command, pins))
    revoke(tx, task.id, "planner", "final-check")
    if command.base is not None or command.checks is not None:
        _change_base_and_checks(tx, task, command.base or task.base, command.checks)
    if pins != task.contract.pins or tx.task(task.id).base.recipe != task.base.recipe:
        _update_confirmation(tx, tx.task(task.id))
    if task.solo:
        plan_solo(tx, tx.task(task.id))
    elif task.subtasks:
        require_acceptance(tx, tx.task(task.id))
        update_copies(tx, task, tx.task(task.id))
    return task.id


def _updated(task: Task, command: UpdateContract, pins: Pins) -> ContractUpdated:
    """Apply an edit. A text that is only a copy of another follows it, unless the edit gives it too (CO8)."""
    old, title = task.contract, command.title or task.title
    description, objective = command.description, command.objective
    if description is None:
        description = title if task.description == task.title else task.description
    if objective is None:
        objective = title if old.objective == task.title else old.objective
    contract = evolve(old, objective=objective if objective.strip() else title, pins=pins)
    criteria = command.acceptance
    if criteria is None:
        criteria = tuple(_following(item, old.objective, contract.objective) for item in old.acceptance)
    contract, own = with_authors(old, rewritten(contract, criteria), task.own_items)
    return ContractUpdated(task.id, title, description, contract, own)


def _following(item: AcceptanceItem, old_objective: str, objective: str) -> Criterion:
    is_outdated = binding_text(item) == old_objective != objective
    return Criterion(objective) if is_outdated else Criterion(binding_text(item), item.id)


def _not_editable(task: Task) -> Refused:
    if task.held:
        why = (
            f"it is at its round limit, with finished work. Run `worksworn approve {task.id}` to accept that work, or"
            f" `worksworn retry {task.id} --max-rounds N` for another round."
        )
    elif task.status == "in-progress":
        why = (
            "its work has started. Wait for the review and reject it with a comment, or run"
            f" `worksworn cancel {task.id}` and create a new task."
        )
    else:
        return TRANSITIONS.wrong_status("edit", task.id, task.status)
    return Refused("illegal_move", f"Cannot edit task {task.id}: {why}")


def _change_base_and_checks(tx: Transaction, task: Task, base: Base, checks: tuple[str | Check, ...] | None) -> None:
    if task.updates or any(subtask.sessions for subtask in tx.subtasks(task)):
        raise Refused(
            "illegal_move",
            f"Cannot change the workspace, folder or checks of task {task.id}: a worker has already started. Create a"
            " new task instead.",
        )
    # The parent's checks are added again below, so that they do not move to a new folder with the task's own.
    carried = _carried_checks(tx, task.base) if base.source == task.source else ()
    given = tuple(check for check in task.options.checks if check not in carried) if checks is None else checks
    refuse_all("invalid_task", f"Cannot edit task {task.id}", _check_problems(base, given))
    revoke(tx, task.id, "check-base")
    if base != task.base:
        tx.emit(BaseMoved(task.id, base))
    if (changed := _with_parent_checks(tx, base, _given_checks(given))) != task.options.checks:
        tx.emit(ChecksChanged(task.id, changed))


def _update_confirmation(tx: Transaction, task: Task) -> None:
    """Ask for confirmation if the task's pins or commands need it, or else drop any pending question."""
    looser = is_looser(task.contract.pins, tx.policy.permission, tx.policy.approval_policy)
    if looser or not is_trusted(tx, repository_id(task), task.base.recipe):
        tx.follow(ConfirmationAsked(task.id))
    elif task.unconfirmed:
        tx.follow(ConfirmationDropped(task.id))


def confirm_permission(tx: Transaction, command: ConfirmPermission) -> str:
    task = tx.task(command.task_id)
    if tx.actor.kind != "human":
        raise wrong_actor("confirm a task", tx.actor, HUMAN)
    if task.status not in UNFINISHED:
        raise TRANSITIONS.wrong_status("confirm", task.id, task.status)
    if command.question_id not in (None, question(task).id):
        raise Refused(
            "stale_confirmation",
            f"Cannot confirm task {task.id}: what it asks for has changed since you read it. Run `worksworn start"
            f" {task.id}` to read and confirm the current version.",
        )
    settings = task.base.recipe.agent_settings
    brings_settings = settings and settings.fingerprint in unconfirmed(tx, repository_id(task), task.base.recipe)
    _record_confirmation(tx, repository_id(task), task.base.recipe)
    if task.unconfirmed:
        tx.emit(PermissionConfirmed(task.id))
    if brings_settings:
        _retry_failed_starts(tx, task)
    return task.id


def _retry_failed_starts(tx: Transaction, task: Task) -> None:
    """Retry the sessions that failed to start, since the repository's agent settings have just been confirmed.

    Without a sandbox, an agent program that always loads those settings cannot start until they are.
    """
    if task.block and task.block.code == "start_failed":
        tx.emit(TaskResumed(task.id, task.block.resume))
    for subtask in tx.subtasks(task):
        if subtask.block and subtask.block.code == "start_failed":
            stop_subtask(tx, subtask)
            tx.emit(SubtaskRetried(subtask.id, ""))


def confirm_commands(tx: Transaction, command: ConfirmCommands) -> str:
    _record_confirmation(tx, command.repo.id, command.recipe)
    return command.repo.id


def _record_confirmation(tx: Transaction, repository: str, recipe: Recipe) -> None:
    for fingerprint, lines in unconfirmed(tx, repository, recipe).items():
        tx.emit(CommandsConfirmed(repository, fingerprint, lines))
