"""The ports: the interfaces through which the engine uses git, storage, processes, agents and the user.

To replace an adapter, implement its port and pass it to ``open_engine``. Each docstring of a port is a guarantee that
crash recovery relies on, and ``worksworn.testing.contracts`` has a test suite for each port.

Every method is thread-safe, and synchronous unless it is declared ``async``. A method raises ``Refused`` if the
caller's input is wrong and ``Fault`` if something external fails. It never lets another library's exception escape.
Every wait has a timeout.
"""

from worksworn.domain.aggregates.work_claim import Owner
from worksworn.domain.events import Record
from worksworn.domain.value_objects.case_results import CaseResult, Counts, JUnitReport
from worksworn.domain.value_objects.checks import CheckResult, Recipe
from worksworn.domain.value_objects.code_host import (
    CiResult,
    Comment,
    HostedIssue,
    HostedPullRequest,
    HostedRepo,
    Route,
)
from worksworn.domain.value_objects.git_facts import Change, CommitStyle, Repo
from worksworn.domain.value_objects.ids import CommitId, SessionId
from worksworn.domain.value_objects.left_out import HandInPreview, LeftOut, WorkRules
from worksworn.domain.value_objects.message_text import MergeSubjects
from worksworn.domain.value_objects.secret_scan import SecretFinding, SecretScan
from worksworn.ports.agents import (
    AgentCatalog,
    AgentExit,
    Agents,
    AgentSession,
    CodeAgents,
    Context,
    ModelCatalog,
    Project,
    Resumption,
    Tool,
)
from worksworn.ports.checks import CaseResults, CheckRun, Checks
from worksworn.ports.code_hosts import CodeHosts
from worksworn.ports.git import (
    Arrival,
    CommitFiles,
    CommitMessages,
    Conflicted,
    HandIns,
    Integrator,
    Landings,
    MixedCommits,
    Repositories,
    SecretScans,
    Start,
    TrialMerge,
    Worktrees,
    WorktreeStatus,
)
from worksworn.ports.storage import Files, Leases
from worksworn.ports.system import Clock, Processes, Scheduler
from worksworn.ports.user import Notifier, Relay
from worksworn.projections.rows import Query, Row, ViewUpdate
from worksworn.storage_ports import EventLog, IndexedViews, Json, LogRow, MovableLog, Request, Snapshot, Views

__all__ = [
    "AgentCatalog",
    "AgentExit",
    "AgentSession",
    "Agents",
    "Arrival",
    "CaseResult",
    "CaseResults",
    "Change",
    "CheckResult",
    "CheckRun",
    "Checks",
    "CiResult",
    "Clock",
    "CodeAgents",
    "CodeHosts",
    "Comment",
    "CommitFiles",
    "CommitId",
    "CommitMessages",
    "CommitStyle",
    "Conflicted",
    "Context",
    "Counts",
    "EventLog",
    "Files",
    "HandInPreview",
    "HandIns",
    "HostedIssue",
    "HostedPullRequest",
    "HostedRepo",
    "IndexedViews",
    "Integrator",
    "JUnitReport",
    "Json",
    "Landings",
    "Leases",
    "LeftOut",
    "LogRow",
    "MergeSubjects",
    "MixedCommits",
    "ModelCatalog",
    "MovableLog",
    "Notifier",
    "Owner",
    "Processes",
    "Project",
    "Query",
    "Recipe",
    "Record",
    "Relay",
    "Repo",
    "Repositories",
    "Request",
    "Resumption",
    "Route",
    "Row",
    "Scheduler",
    "SecretFinding",
    "SecretScan",
    "SecretScans",
    "SessionId",
    "Snapshot",
    "Start",
    "Tool",
    "TrialMerge",
    "ViewUpdate",
    "Views",
    "WorkRules",
    "WorktreeStatus",
    "Worktrees",
]
