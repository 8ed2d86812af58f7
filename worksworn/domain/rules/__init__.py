"""``decide``: the one way from a command to events."""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from worksworn.domain import commands, reports
from worksworn.domain.errors import Refused
from worksworn.domain.events import Actor
from worksworn.domain.rules import (
    applying,
    approvals,
    checking,
    claiming,
    configuring,
    contracting,
    delegating,
    ending,
    finishing,
    jobs,
    planning,
    provider_waits,
    reviewing,
    tools,
    unblocking,
    worktrees,
)
from worksworn.domain.rules.settling import settle
from worksworn.domain.transaction import Context, Fact, Transaction
from worksworn.domain.world import State

RULES: dict[type[commands.Command], Callable[[Transaction, Any], str]] = {
    commands.CreateTask: contracting.create_task,
    commands.OpenConversation: contracting.create_task,
    commands.Delegate: delegating.delegate,
    commands.MessageWorker: delegating.message_worker,
    commands.InterruptWorker: delegating.interrupt_worker,
    commands.UpdateContract: contracting.update_contract,
    commands.ConfirmPermission: contracting.confirm_permission,
    commands.ConfirmCommands: contracting.confirm_commands,
    commands.StartDecompose: planning.start_decompose,
    commands.EditSubtasks: planning.edit_subtasks,
    commands.ClosePlan: planning.close_plan,
    commands.StartImplementation: planning.start_implementation,
    commands.ApproveTask: reviewing.approve_task,
    commands.ApproveSubtask: reviewing.approve_subtask,
    commands.RejectTask: reviewing.reject_task,
    commands.RejectSubtask: reviewing.reject_subtask,
    commands.GenerateTaskEvidence: reviewing.recheck,
    commands.RetryBlocked: unblocking.retry_blocked,
    commands.RaiseMaxRounds: unblocking.raise_max_rounds,
    commands.RaiseBudget: unblocking.raise_budget,
    commands.WaiveSubtask: unblocking.waive_subtask,
    commands.LandTask: finishing.land_task,
    commands.CancelTask: finishing.cancel_task,
    commands.ArchiveTask: finishing.archive_task,
    commands.DecideApproval: approvals.decide_approval,
    commands.ChangeSettings: configuring.change_settings,
    commands.ChangeTemplates: configuring.change_templates,
    commands.CancelJob: jobs.cancel_job,
    commands.RetryJob: jobs.retry_job,
    commands.ResolveJob: jobs.resolve_job,
    commands.AbandonJob: jobs.abandon_job,
    commands.OrderWorktree: worktrees.order_worktree,
    commands.QueueWorktree: worktrees.queue_worktree,
    commands.RetireWorktree: worktrees.retire_worktree,
    commands.MarkVanished: worktrees.mark_vanished,
    reports.ClaimWork: claiming.claim_work,
    reports.AwaitAgent: provider_waits.await_agent,
    reports.RecordConfinement: claiming.record_confinement,
    reports.ReportUsage: claiming.report_usage,
    reports.WithdrawQuestions: approvals.withdraw_questions,
    reports.RecordFallback: claiming.record_fallback,
    reports.EndWork: ending.end_work,
    reports.SubmitPlan: tools.submit_plan,
    reports.SubmitEvidence: tools.submit_evidence,
    reports.SubmitTriage: tools.submit_triage,
    reports.ReportBlocker: tools.report_blocker,
    reports.AskPerson: tools.report_blocker,
    reports.TakeMessages: delegating.take_messages,
    reports.UpdateProgress: tools.update_progress,
    reports.RequestApproval: approvals.request_approval,
    reports.ExpireApproval: approvals.expire_approval,
    reports.RecordBase: checking.record_base,
    reports.RecordTip: checking.record_tip,
    reports.RecordCollection: applying.record_collection,
    reports.RejectCollection: applying.reject_collection,
    reports.PrepareMerge: applying.prepare_merge,
    reports.FinishMerge: applying.finish_merge,
    reports.RecordRemoval: worktrees.record_removal,
}


@frozen
class Decision:
    facts: list[Fact]
    states: dict[str, State]
    """The new state of each stream that the facts touch."""
    answer: str


def require_sender(command: commands.Command, actor: Actor) -> None:
    if actor.kind not in command.BY:
        raise Refused("forbidden", f"only the {' or '.join(command.BY)} may send {type(command).__name__}")


def decide(read: Callable[[str], State | None], command: commands.Command, context: Context) -> Decision:
    """The facts that a command brings about, with all that follows from them. Raises ``Refused``."""
    require_sender(command, context.actor)
    tx = Transaction(read, context)
    answer = RULES[type(command)](tx, command)
    for task in dict.fromkeys(fact.task_id for fact in tx.facts if fact.task_id):
        settle(tx, task)
    return Decision(tx.facts, tx.changed, answer)
