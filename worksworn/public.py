"""The public names, which the package ``worksworn`` re-exports. The fields of what they return are public too."""

from worksworn.adapters.callback_relay import CallbackRelay
from worksworn.adapters.log.public_codec import LogCodec
from worksworn.config import AgentConfig, Clone, Config, Forge, Schedule, load_config
from worksworn.config_file import ConfigFile
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.aggregates.templates import Template
from worksworn.domain.aggregates.work_claim import Ticket
from worksworn.domain.brief import Brief
from worksworn.domain.commands import (
    AbandonJob,
    AdoptEdits,
    ApproveSubtask,
    ApproveTask,
    ArchiveTask,
    CancelJob,
    CancelTask,
    ChangeSettings,
    ChangeTemplates,
    ClosePlan,
    Command,
    ConfirmPermission,
    CreateTask,
    DecideApproval,
    EditSubtasks,
    GenerateTaskEvidence,
    LandTask,
    RaiseBudget,
    RaiseMaxRounds,
    RejectSubtask,
    RejectTask,
    ResolveJob,
    RetryBlocked,
    RetryJob,
    StartDecompose,
    StartImplementation,
    StepEdit,
    TellWorkers,
    UpdateContract,
    UpdateTask,
    WaiveSubtask,
)
from worksworn.domain.config import AgentChoice, RoleConfig
from worksworn.domain.errors import Fault, Refused, StorageFault, WorkswornError
from worksworn.domain.events import Actor
from worksworn.domain.pull_request_commands import AddressPullRequest, OpenPullRequest, SyncPullRequest
from worksworn.domain.value_objects.budget import Budget, Usage
from worksworn.domain.value_objects.checks import Check
from worksworn.domain.value_objects.contract import Criterion, TaskStatus
from worksworn.domain.value_objects.evidence import Artifact, Evidence, Verdict, Verification
from worksworn.domain.value_objects.plan import Plan, Step
from worksworn.domain.work_reports import (
    EndWork,
    ReportBlocker,
    SubmitEvidence,
    SubmitPlan,
    SubmitTriage,
    UpdateProgress,
)
from worksworn.engine.api import Engine
from worksworn.engine.coordinator.conversation import Conversation
from worksworn.engine.maintenance.verify import Audit
from worksworn.engine.runner import Runner
from worksworn.engine.work.host_claims import Lease
from worksworn.engine.worktrees.manual import WorktreeReport
from worksworn.ports import AgentExit, AgentSession, CaseResult
from worksworn.projections.activity import Activity
from worksworn.projections.board import Board
from worksworn.projections.changes import ArtifactPreview, Changes, WorkInProgress
from worksworn.projections.edits import PendingEdits, TryCheckout
from worksworn.projections.flow import Flow
from worksworn.projections.inbox_item import Inbox, InboxItem
from worksworn.projections.kept_work import KeptWork
from worksworn.projections.landing import LandingPreview
from worksworn.projections.lineage import Lineage, LineageMarks
from worksworn.projections.pull_requests import PullRequestView
from worksworn.projections.push_preview import PushPreview
from worksworn.projections.queue import JobView, Queue, QueuePage, WorktreeView
from worksworn.projections.settings import AgentOption, SettingsView
from worksworn.projections.stats import Stats
from worksworn.projections.task_history import SessionStart
from worksworn.projections.tasks import CheckView, SessionView, SubtaskView, TaskView
from worksworn.projections.timeline import EventView
from worksworn.prove_alone.api import ProveResult, prove
from worksworn.storage_ports import Receipt
from worksworn.wiring import open_engine

__all__ = [
    "AbandonJob",
    "Activity",
    "Actor",
    "AddressPullRequest",
    "AdoptEdits",
    "AgentChoice",
    "AgentConfig",
    "AgentExit",
    "AgentOption",
    "AgentSession",
    "ApproveSubtask",
    "ApproveTask",
    "ArchiveTask",
    "Artifact",
    "ArtifactPreview",
    "Audit",
    "Board",
    "Brief",
    "Budget",
    "CallbackRelay",
    "CancelJob",
    "CancelTask",
    "CaseResult",
    "ChangeSettings",
    "ChangeTemplates",
    "Changes",
    "Check",
    "CheckView",
    "Clone",
    "ClosePlan",
    "Command",
    "Config",
    "ConfigFile",
    "ConfirmPermission",
    "Conversation",
    "CreateTask",
    "Criterion",
    "DecideApproval",
    "EditSubtasks",
    "EndWork",
    "Engine",
    "EventView",
    "Evidence",
    "Fault",
    "Flow",
    "Forge",
    "GenerateTaskEvidence",
    "Inbox",
    "InboxItem",
    "JobView",
    "KeptWork",
    "LandTask",
    "LandingPreview",
    "Lease",
    "Lineage",
    "LineageMarks",
    "LogCodec",
    "OpenPullRequest",
    "PendingEdits",
    "PermissionRequest",
    "Plan",
    "ProveResult",
    "PullRequestView",
    "PushPreview",
    "Queue",
    "QueuePage",
    "RaiseBudget",
    "RaiseMaxRounds",
    "Receipt",
    "Refused",
    "RejectSubtask",
    "RejectTask",
    "ReportBlocker",
    "ResolveJob",
    "RetryBlocked",
    "RetryJob",
    "RoleConfig",
    "Runner",
    "Schedule",
    "SessionStart",
    "SessionView",
    "SettingsView",
    "StartDecompose",
    "StartImplementation",
    "Stats",
    "Step",
    "StepEdit",
    "StorageFault",
    "SubmitEvidence",
    "SubmitPlan",
    "SubmitTriage",
    "SubtaskView",
    "SyncPullRequest",
    "TaskStatus",
    "TaskView",
    "TellWorkers",
    "Template",
    "Ticket",
    "TryCheckout",
    "UpdateContract",
    "UpdateProgress",
    "UpdateTask",
    "Usage",
    "Verdict",
    "Verification",
    "WaiveSubtask",
    "WorkInProgress",
    "WorkswornError",
    "WorktreeReport",
    "WorktreeView",
    "load_config",
    "open_engine",
    "prove",
]
