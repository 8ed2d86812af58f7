"""The tools that a session offers its agent, such as ``submit_evidence``. Each acts only on that session's work."""

import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from worksworn import validation
from worksworn.domain import limits
from worksworn.domain.aggregates.session import Session
from worksworn.domain.aggregates.work_claim import Role
from worksworn.domain.errors import Refused, refuse_all
from worksworn.domain.prompts import messages_text
from worksworn.domain.rules.work_fencing import open_session
from worksworn.domain.value_objects.evidence import Evidence
from worksworn.domain.value_objects.plan import Plan
from worksworn.domain.work_reports import (
    CLOSING_TOOLS,
    AskPerson,
    ReportBlocker,
    SubmitEvidence,
    SubmitPlan,
    SubmitTriage,
    TakeMessages,
    ToolCall,
    UpdateProgress,
)
from worksworn.engine.dependencies import Dependencies
from worksworn.engine.read.diffs_and_artifacts import DiffReader
from worksworn.engine.tool_schemas import arguments_schema
from worksworn.engine.work import hand_ins
from worksworn.engine.write.git_lookups import observe
from worksworn.engine.write.ledger import Ledger
from worksworn.engine.write.proposed_message import proposal_warnings
from worksworn.ports import Json

MOST_PATHS = 1000


@frozen
class _Triage:
    rework_subtask_ids: tuple[str, ...]
    note: str = ""


@frozen
class _Blocker:
    reason: str


@frozen
class _Question:
    question: str


@frozen
class _Progress:
    note: str


@frozen
class _Paths:
    paths: tuple[str, ...]


@frozen
class _DiffPage:
    paths: tuple[str, ...] = ()
    offset: int = 0


_TOOLS: Mapping[str, tuple[type, str]] = {
    "submit_plan": (
        Plan,
        "Hand in the plan, which ends your job. Each subtask needs a distinct title and at least one acceptance item;"
        " `deps` are titles of other subtasks. `task_acceptance` adds to the items that the task has.",
    ),
    "submit_evidence": (
        Evidence,
        "Hand in your result, which ends your job. Give what you ran and saw in `verification`, and exactly one"
        " verdict for each acceptance item in `self_check`, with the `tests` that show it. Artifact paths are relative"
        " to your folder. If you changed what existing tests expect, say why in `changed_expectations`. Give a"
        " `commit_message` if your prompt asks for one.",
    ),
    "submit_triage": (_Triage, "Name the subtasks that must be redone, which ends your job."),
    "report_blocker": (_Blocker, "Say what stops you, or ask the user a question. This ends your job."),
    "ask_person": (_Question, "Ask what only the user can decide. This ends your job until they answer."),
    "update_progress": (_Progress, "Tell the user in one line what you are doing."),
    "file_info": (_Paths, "The size of files in your folder, to see what is worth reading."),
    "read_diff": (
        _DiffPage,
        "Read what the task changed, as a unified diff against its base: all of it, or only the files and folders in"
        " `paths`. If the answer has a `next_offset`, call again with that as `offset` for the rest.",
    ),
}
_CLOSING: Mapping[Role, tuple[str, ...]] = {
    "planner": ("submit_plan",),
    "worker": ("submit_evidence", "report_blocker"),
    "repair": ("submit_evidence", "report_blocker"),
    "final-check": ("submit_evidence",),
    "triage": ("submit_triage",),
}
_TO_THE_COORDINATOR = "Tell the coordinator what stops you. This ends your job until it answers."


class SessionTools:
    def __init__(self, deps: Dependencies, ledger: Ledger, session: Session, directory: Path, has_diff: bool) -> None:
        self._deps = deps
        self._ledger = ledger
        self._session = session
        self._directory = directory
        self._has_diff = has_diff
        self._messages_shown = 0

    def offered(self) -> Iterator[tuple[str, str, Json]]:
        spec = self._session.spec
        names = [*_CLOSING[spec.role], *(["ask_person"] if spec.kind else ()), "update_progress", "file_info"]
        for name in [*names, "read_diff"] if self._has_diff else names:
            kind, description = _TOOLS[name]
            yield name, _TO_THE_COORDINATOR if spec.kind and kind is _Blocker else description, arguments_schema(kind)

    def take_messages(self) -> str | None:
        """Return the worker's unread messages and mark them read, if the session can still act on them."""
        spec = self._session.spec
        if not (spec.role == "worker" and spec.subtask):
            return None
        subtask = self._ledger.now().subtask(spec.subtask)
        # The log can call a message read that was never shown: after a fault in a stored write, or a parallel call.
        if not (unread := subtask.messages[self._messages_shown :]):
            return None
        try:
            self._ledger.send(TakeMessages(spec.ticket, len(subtask.unread)))
        except Refused:
            return None
        self._messages_shown = len(subtask.messages)
        return messages_text(unread)

    def call(self, name: str, arguments: Json) -> Json:
        code = {"submit_plan": "invalid_plan", "submit_evidence": "invalid_evidence"}.get(name, "invalid_arguments")
        given: object = validation.parse(_TOOLS[name][0], arguments, code, f"the call of {name}")
        if name in CLOSING_TOOLS and (messages := self.take_messages()):
            raise Refused("unread_message", f"{messages}\nTake that into account, then call {name} again.")
        answer = self._answer(name, given)
        return {**answer, "messages": messages} if (messages := self.take_messages()) else answer

    def _answer(self, name: str, given: object) -> Json:
        if isinstance(given, _Paths):
            return file_info(self._directory, given.paths)
        if isinstance(given, _DiffPage):
            diffs = DiffReader(self._deps, self._ledger)
            return diffs.diff_page(self._session.task, given.paths, given.offset)
        # Look first, because a session has only a short time left once its result is accepted.
        warnings = (*self._warnings(), *proposal_warnings(self._deps, given)) if isinstance(given, Evidence) else ()
        self._ledger.send(observe(self._deps, self._ledger.now, self._command(given)))
        answer = {"accepted": True, "next": "End your turn now." if name in CLOSING_TOOLS else "Go on."}
        return {**answer, "warnings": list(warnings)} if warnings else answer

    def _warnings(self) -> tuple[str, ...]:
        worktree = self._session.spec.worktree
        return hand_ins.warnings(self._deps, self._ledger.now().worktree(worktree)) if worktree else ()

    def _command(self, given: object) -> ToolCall:
        ticket = self._session.spec.ticket
        match given:
            case Plan():
                return SubmitPlan(ticket, given)
            case Evidence():
                self._save_artifacts(given)
                return SubmitEvidence(ticket, given)
            case _Triage():
                return SubmitTriage(ticket, given.rework_subtask_ids, given.note)
            case _Blocker():
                return ReportBlocker(ticket, given.reason)
            case _Question():
                return AskPerson(ticket, given.question)
        assert isinstance(given, _Progress)
        return UpdateProgress(ticket, given.note)

    def _save_artifacts(self, evidence: Evidence) -> None:
        """Copy the artifacts now, while the agent can still fix a wrong path and its folder still exists."""
        if 0 < len(evidence.artifacts) <= limits.ARTIFACTS:
            spec = self._session.spec
            open_session(self._ledger.now(), spec.ticket, spec.role)
            paths = [artifact.path for artifact in evidence.artifacts]
            self._deps.files.save_artifacts(self._session.id, self._directory, paths)


def file_info(directory: Path, paths: tuple[str, ...]) -> Json:
    refuse_all(
        "invalid_arguments", "The call of file_info is not valid", limits.count_problems("`paths`", paths, MOST_PATHS)
    )
    files = [{"path": path, **_describe(directory.resolve(), path)} for path in paths]
    return {"files": files, "total_bytes": sum(file.get("bytes", 0) for file in files)}


def _describe(root: Path, path: str) -> dict[str, Any]:
    try:
        target = (root / path).resolve()
        if not target.is_relative_to(root):
            return {"kind": "outside_workspace"}
        found = target.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {"kind": "missing"}
    except (OSError, RuntimeError):
        return {"kind": "unreadable"}
    if stat.S_ISDIR(found.st_mode):
        return {"kind": "folder"}
    return {"kind": "file", "bytes": found.st_size} if stat.S_ISREG(found.st_mode) else {"kind": "unreadable"}
