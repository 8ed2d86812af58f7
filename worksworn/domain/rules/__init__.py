"""``decide``, which turns a command into events, and the table of the rule for each command."""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from worksworn.domain import commands, pull_request_commands, work_reports
from worksworn.domain.events import Actor
from worksworn.domain.fingerprints import require_unchanged
from worksworn.domain.rules import (
    agent_tool_calls,
    coordinator,
    merge_commands,
    merge_outcomes,
    permission_requests,
    provider_waits,
    pull_requests,
    repository_changes,
    settings,
    task_adopt,
    task_arrival,
    task_checks,
    task_contract,
    task_land_cancel_archive,
    task_plan,
    task_review,
    task_unblock,
    task_update,
    user_messages,
    work_claim,
    work_end,
    worktrees,
)
from worksworn.domain.rules.task_auto_transitions import apply_auto_transitions
from worksworn.domain.transaction import Context, Fact, Transaction
from worksworn.domain.transitions import wrong_actor
from worksworn.domain.world import State, World

RULES: dict[type[commands.Command], Callable[[Transaction, Any], str]] = {
    commands.CreateTask: task_contract.create_task,
    commands.OpenConversation: task_contract.create_task,
    commands.Delegate: coordinator.delegate,
    commands.MessageWorker: coordinator.message_worker,
    commands.InterruptWorker: coordinator.interrupt_worker,
    commands.UpdateContract: task_contract.update_contract,
    commands.ConfirmPermission: task_contract.confirm_permission,
    commands.ConfirmCommands: task_contract.confirm_commands,
    commands.StartDecompose: task_plan.start_decompose,
    commands.EditSubtasks: task_plan.edit_subtasks,
    commands.ClosePlan: task_plan.close_plan,
    commands.StartImplementation: task_plan.start_implementation,
    commands.ApproveTask: task_review.approve_task,
    commands.ApproveSubtask: task_review.approve_subtask,
    commands.RejectTask: task_review.reject_task,
    commands.RejectSubtask: task_review.reject_subtask,
    commands.GenerateTaskEvidence: task_review.recheck,
    commands.AdoptEdits: task_adopt.adopt_edits,
    commands.RecordEdits: task_adopt.record_edits,
    commands.TellWorkers: user_messages.tell_workers,
    commands.RetryBlocked: task_unblock.retry_blocked,
    commands.RaiseMaxRounds: task_unblock.raise_max_rounds,
    commands.RaiseBudget: task_unblock.raise_budget,
    commands.WaiveSubtask: task_unblock.waive_subtask,
    commands.LandTask: task_land_cancel_archive.land_task,
    commands.UpdateTask: task_update.update_task,
    commands.CancelTask: task_land_cancel_archive.cancel_task,
    commands.ArchiveTask: task_land_cancel_archive.archive_task,
    commands.DecideApproval: permission_requests.decide_approval,
    commands.ChangeSettings: settings.change_settings,
    commands.ChangeTemplates: settings.change_templates,
    commands.CancelJob: merge_commands.cancel_job,
    commands.RetryJob: merge_commands.retry_job,
    commands.ResolveJob: merge_commands.resolve_job,
    commands.AbandonJob: merge_commands.abandon_job,
    commands.OrderWorktree: worktrees.order_worktree,
    commands.QueueWorktree: worktrees.queue_worktree,
    commands.RetireWorktree: worktrees.retire_worktree,
    commands.FollowRepository: task_contract.follow_repository,
    commands.RecordArrival: task_arrival.record_arrival,
    commands.RecordLostLanding: task_arrival.record_lost_landing,
    commands.MarkVanished: worktrees.mark_vanished,
    pull_request_commands.OpenPullRequest: pull_requests.open_pull_request,
    pull_request_commands.SyncPullRequest: pull_requests.sync_pull_request,
    pull_request_commands.AddressPullRequest: pull_requests.address_pull_request,
    pull_request_commands.RecordPush: pull_requests.record_push,
    pull_request_commands.RecordPushFailure: pull_requests.record_push_failure,
    pull_request_commands.RecordPullRequest: pull_requests.record_pull_request,
    work_reports.ClaimWork: work_claim.claim_work,
    work_reports.AwaitAgent: provider_waits.await_agent,
    work_reports.RecordConfinement: work_claim.record_confinement,
    work_reports.RecordContext: work_claim.record_context,
    work_reports.RecordPause: work_claim.record_pause,
    work_reports.ReportUsage: work_claim.report_usage,
    work_reports.WithdrawQuestions: permission_requests.withdraw_permission_requests,
    work_reports.RecordRepositoryChanges: repository_changes.record_repository_changes,
    work_reports.RecordFallback: work_claim.record_fallback,
    work_reports.EndWork: work_end.end_work,
    work_reports.SubmitPlan: agent_tool_calls.submit_plan,
    work_reports.SubmitEvidence: agent_tool_calls.submit_evidence,
    work_reports.SubmitTriage: agent_tool_calls.submit_triage,
    work_reports.ReportBlocker: agent_tool_calls.report_blocker,
    work_reports.AskPerson: agent_tool_calls.report_blocker,
    work_reports.TakeMessages: coordinator.take_messages,
    work_reports.UpdateProgress: agent_tool_calls.update_progress,
    work_reports.RequestApproval: permission_requests.request_approval,
    work_reports.ExpireApproval: permission_requests.expire_approval,
    work_reports.RecordBase: task_checks.record_base,
    work_reports.RecordTip: task_checks.record_tip,
    work_reports.RecordCollection: merge_outcomes.record_collection,
    work_reports.RejectCollection: merge_outcomes.reject_collection,
    work_reports.PrepareMerge: merge_outcomes.prepare_merge,
    work_reports.FinishMerge: merge_outcomes.finish_merge,
    work_reports.RecordRemoval: worktrees.record_removal,
}

_ACTIONS: dict[type, str] = {
    commands.CreateTask: "create a task",
    commands.OpenConversation: "open a conversation",
    commands.Delegate: "delegate work",
    commands.MessageWorker: "send a message to a worker",
    commands.InterruptWorker: "interrupt a worker",
    commands.UpdateContract: "edit a task",
    commands.ConfirmPermission: "confirm a task",
    commands.ConfirmCommands: "confirm a repository's commands",
    commands.StartDecompose: "start planning a task",
    commands.EditSubtasks: "edit a plan",
    commands.ClosePlan: "close a plan",
    commands.StartImplementation: "start a task",
    commands.ApproveTask: "approve a task",
    commands.ApproveSubtask: "approve a subtask",
    commands.RejectTask: "reject a task",
    commands.RejectSubtask: "reject a subtask",
    commands.GenerateTaskEvidence: "recheck a task",
    commands.AdoptEdits: "adopt edits into a task",
    commands.TellWorkers: "give an instruction to a task's workers",
    commands.RetryBlocked: "retry a task",
    commands.RaiseMaxRounds: "change a task's round limit",
    commands.RaiseBudget: "change a task's budget",
    commands.WaiveSubtask: "waive a subtask",
    commands.LandTask: "land a task",
    commands.UpdateTask: "update a task",
    commands.CancelTask: "cancel a task",
    commands.ArchiveTask: "archive a task",
    commands.DecideApproval: "answer a permission request",
    commands.ChangeSettings: "change the settings",
    commands.ChangeTemplates: "change the templates",
    commands.FollowRepository: "record that a repository has moved",
    commands.RecordArrival: "record that a task has landed",
    commands.RecordEdits: "record that a task's branch has new commits",
    commands.RecordLostLanding: "record that a landing was undone",
    commands.MarkVanished: "mark a worktree as vanished",
    pull_request_commands.OpenPullRequest: "open or update a pull request",
    pull_request_commands.SyncPullRequest: "sync a pull request",
    pull_request_commands.AddressPullRequest: "address a pull request",
    pull_request_commands.RecordPush: "record a push",
    pull_request_commands.RecordPushFailure: "record that a push failed",
    pull_request_commands.RecordPullRequest: "record the state of a pull request",
    work_reports.ClaimWork: "claim a work item",
    work_reports.AwaitAgent: "block a task for a usage limit",
    work_reports.ExpireApproval: "expire a permission request",
    work_reports.ToolCall: "call a session's tool",
    work_reports.Report: "report on a work item",
    commands.Command: "send this command",
}
"""How a refusal names each command that not everyone may send. A class without an entry uses its base class's."""


@frozen
class Decision:
    """The outcome of an accepted command."""

    facts: list[Fact]
    states: dict[str, State]
    """The new state of each stream that has new events."""
    answer: str
    """The value to return to the sender, which is usually an id."""
    ignored: tuple[str, ...] | None = None
    """If the answer is a task that existed already: the command's fields that had no effect."""


def require_sender(command: commands.Command, actor: Actor) -> None:
    """Refuse with ``forbidden`` unless this kind of actor may send the command."""
    if actor.kind not in command.BY:
        action = next(_ACTIONS[kind] for kind in type(command).__mro__ if kind in _ACTIONS)
        raise wrong_actor(action, actor, command.BY)


def decide(read: Callable[[str], State | None], command: commands.Command, context: Context) -> Decision:
    """Return the events that a command causes, including all automatic consequences. Raises ``Refused``."""
    require_sender(command, context.actor)
    tx = Transaction(read, context)
    answer = RULES[type(command)](tx, command)
    # The rule's own refusals come first, since they say more. This looks at the state from before the rule's events.
    require_unchanged(World(read), command)
    for task in dict.fromkeys(fact.task_id for fact in tx.facts if fact.task_id):
        apply_auto_transitions(tx, task)
    return Decision(tx.facts, tx.changed, answer, tx.ignored)
