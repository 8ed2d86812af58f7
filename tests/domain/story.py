"""A ``Scenario`` with shortcuts for what runners and agents usually do, so that a test shows only what it checks."""

from functools import cache
from types import UnionType
from typing import Literal, Union, get_args, get_origin

import attrs

from worksworn.domain import due_work
from worksworn.domain.aggregates.merge_job import Conflict, JobError
from worksworn.domain.aggregates.merge_lane import Lane, lane_id
from worksworn.domain.aggregates.permission_request import Approval, PermissionRequest
from worksworn.domain.aggregates.work_claim import Owner, Ticket, Work
from worksworn.domain.commands import ApproveTask, CreateTask, LandTask, OrderWorktree, QueueWorktree, UpdateTask
from worksworn.domain.config import Policy
from worksworn.domain.value_objects.checks import Check, CheckResult, Recipe
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.evidence import Evidence, Verdict, Verification
from worksworn.domain.value_objects.git_facts import Base, DiffStat, Repo, Source
from worksworn.domain.value_objects.plan import Step
from worksworn.domain.work_reports import (
    ClaimWork,
    EndWork,
    FinishMerge,
    Merge,
    MergeFailure,
    PrepareMerge,
    RecordBase,
    RecordCollection,
    RecordTip,
    ReportBlocker,
    RequestApproval,
    SubmitEvidence,
)
from worksworn.domain.world import KINDS
from worksworn.invariants import INVARIANTS
from worksworn.testing.scenario import Scenario

NOW = 1000.0
RUNNER = Owner("runner")
REPO = Repo("r1", "/shop")
SOURCE = Source(REPO, "base", "main")
BASE = Base(SOURCE)
LINT = Check("lint", "make lint")
LINTED = Base(SOURCE, Recipe((LINT,)))
TIP = "abcdef0123456789"
STAT = DiffStat(1, 2, 3)
OURS = "worksworn/by-hand"
CONFLICT = Conflict(("a.py", "b.py"), "tip", "scene")
CHECKS_FAILED = JobError("checks_failed", "lint fails")
REQUEST = PermissionRequest("Remove the build", "rm -rf build")

IN_WORDS = {
    "decomposing": "is still being planned",
    "in-progress": "is still in progress",
    "review": "is waiting for review",
    "blocked": "is blocked",
    "done": "has already been approved",
}
"""How a refusal describes each of these task statuses."""

STARTS = "session.started slots.taken task.session_counted"
ENDS = "work.ended session.ended slots.freed task.usage_charged"
REDONE = "subtask.rejected subtask.rework_began"


def step(text):
    """Build a plan step from shorthand: ``"C:A,B"`` is the step C, which depends on A and B."""
    title, _, deps = text.partition(":")
    return Step(title, f"Do {title}", (Criterion(f"{title} works"),), tuple(filter(None, deps.split(","))))


def evidence(*ids, verdict="pass", summary="Did it", note="seen"):
    return Evidence(summary, (Verification("tests", "ok", True),), tuple(Verdict(id, verdict, note) for id in ids))


def result(name, outcome="passed", commit=TIP):
    return CheckResult(name, outcome, commit, "" if outcome == "passed" else f"output of {name}")


def sources_and_texts(feedback):
    """Return feedback as pairs of source and text."""
    return [(item.source, item.text) for item in feedback]


def statuses_follow_the_tables(applied):
    """Check that each event leads to the status in its table row, and that an event with no row changes none."""
    for moment in applied.moments:
        event = moment.fact.event
        if table := KINDS[event.STREAM].transitions:
            targets = [transition.target for transition in table.transitions if transition.event is type(event)]
            expected = targets[0].split(" or ") if targets else [getattr(moment.old, "status", None)]
            if moment.new.status not in (expected if event.NAME != "task.resumed" else [event.status]):
                yield f"{event.NAME} led to {moment.new.status}, and the table says {expected}"


def values_have_their_declared_types(applied):
    """Check that events and states match their annotations. Otherwise the log could not read them back."""
    values = [*(m.fact for m in applied.moments), *{m.fact.event.stream: m.new for m in applied.moments}.values()]
    yield from (f"{value!r} does not fit its annotations" for value in values if not _fits(type(value))(value))


@cache
def _fits(hint):
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Literal:
        return arguments.__contains__
    if origin in (Union, UnionType):
        options = [_fits(argument) for argument in arguments]
        return lambda value: any(fits(value) for fits in options)
    if origin is tuple and arguments[-1] is ...:
        return lambda value: isinstance(value, tuple) and all(map(_fits(arguments[0]), value))
    if origin is tuple:
        return lambda value: all(_fits(argument)(item) for argument, item in zip(arguments, value, strict=True))
    if attrs.has(hint):
        return lambda value: isinstance(value, hint) and all(f(getattr(value, n)) for n, f in _fields(type(value)))
    kind = (int, float) if hint is float else getattr(hint, "__supertype__", hint)
    return lambda value: isinstance(value, kind)


@cache
def _fields(kind):
    return [(field.name, _fits(field.type)) for field in attrs.fields(kind)]


class Story(Scenario):
    """Subtasks are addressed by title. Writing needs no confirmation, unless the test's policy requires it."""

    def __init__(self, **policy):
        own = (statuses_follow_the_tables, values_have_their_declared_types)
        super().__init__(Policy(**{"permission": "workspace-write", **policy}), (*INVARIANTS, *own))
        self.now = NOW

    # Expectations

    def gives(self, names):
        """Expect exactly these events, whose names are separated by spaces."""
        return self.then(*names.split())

    def refuses(self, command, code, *words, **how):
        """Expect a refusal with this code and these words, and return its message."""
        refusal = self.when(command, **how)._refusal
        self.then_refused(code, *words)
        assert "None" not in refusal.message or "None" in " ".join(words)
        return refusal.message

    def problems(self, command, code, heading, **how):
        """Expect a refusal that lists its problems under ``heading``, and return them."""
        first, *problems = self.refuses(command, code, **how).split("\n- ")
        assert first == f"{heading}. Fix {'this' if len(problems) == 1 else 'these'} and try again:"
        return problems

    def fact(self, name):
        (fact,) = (fact for fact in self.facts if name == fact.event.NAME)
        return fact

    def event(self, name):
        return self.fact(name).event

    # State

    @property
    def id(self):
        return self._newest_task

    @property
    def state(self):
        return self.world.task(self.id)

    @property
    def status(self):
        return self.state.status

    @property
    def lane(self):
        return self.world.lane_of(self.state)

    @property
    def due(self):
        titles = {subtask.id: subtask.assignment.title for subtask in self.subtasks}
        wanted = due_work.task_work(self.world, self.state)
        return [f"{work.kind} {titles[work.subject]}" if work.subject in titles else work.kind for work in wanted]

    @property
    def subtasks(self):
        return self.world.subtasks(self.state)

    @property
    def statuses(self):
        return {subtask.assignment.title: subtask.status for subtask in self.subtasks}

    def __getitem__(self, title):
        return next(subtask for subtask in self.subtasks if subtask.assignment.title == title)

    def job(self, id):
        return self.world.job(id)

    def worktree(self, id):
        return self.world.worktree(id)

    def approval(self, id):
        return self.world.get(Approval, id)

    def session(self, ticket):
        return self.world.session(ticket.id)

    def line(self, branch=OURS):
        return self.world.get(Lane, lane_id(REPO, branch))

    # Actions

    def do(self, command, **how):
        """Send a command that must be accepted, and return its answer."""
        self.when(command, **how)._require_accepted()
        assert isinstance(self.answer, str)
        return self.answer

    def create(self, *steps, title="Shop", **fields):
        usual = {"base": BASE, "workspace": "/shop", "final_check": False, "subtasks": tuple(map(step, steps))}
        self.do(CreateTask(title, **usual | fields))
        return self

    def work(self, kind, subject=None):
        if kind in ("worker", "collect"):
            return Work(kind, self[subject].id)
        if kind == "repair":
            return Work(kind, self[subject].job)
        return Work(kind, subject or (self.lane.id if kind == "merge" else self.id))

    def claim(self, kind, subject=None, **how):
        work = self.work(kind, subject)
        return Ticket(work, int(self.do(ClaimWork(work, RUNNER), **how)))

    def cannot_claim(self, kind, subject, code, *words, **how):
        return self.refuses(ClaimWork(self.work(kind, subject), RUNNER), code, *words, **how)

    def end(self, ticket, *arguments, at=None, **fields):
        self.do(EndWork(ticket, *arguments, **fields), at=at)
        return self

    def submit(self, ticket, **fields):
        subtask = self.session(ticket).spec.subtask
        items = self.world.subtask(subtask).assignment.acceptance if subtask else self.state.contract.acceptance
        self.do(SubmitEvidence(ticket, evidence(*(item.id for item in items), **fields)))
        return self

    def run(self, kind, subject=None, **fields):
        """Run a whole session that submits evidence."""
        ticket = self.claim(kind, subject)
        return self.submit(ticket, **fields).end(ticket)

    def block(self, title, reason="Which colour?"):
        ticket = self.claim("worker", title)
        self.do(ReportBlocker(ticket, reason))
        return self.end(ticket)

    def ask(self, ticket, request=REQUEST):
        return self.do(RequestApproval(ticket, request))

    def queue(self, title, **fields):
        """Run a subtask's worker and collect its work. Return the merge job."""
        self.run("worker", title, **fields)
        self.do(RecordCollection(self.claim("collect", title), f"work of {title}", STAT))
        return self[title].job

    def prepare(self, job, *results):
        ticket = self.claim("merge", self.job(job).lane)
        self.do(PrepareMerge(ticket, "old", (Merge(job, f"merge of {job}", results),)))
        return ticket

    def merge(self, job, *results):
        self.do(FinishMerge(self.prepare(job, *results), landed=True))
        return self

    def fail_merge(self, job, **failure):
        """Make a job's merge fail or conflict, and return the job."""
        self.do(FinishMerge(self.claim("merge", self.job(job).lane), False, (MergeFailure(job, **failure),)))
        return job

    def conflict(self, title):
        """Run a subtask until its merge conflicts, and return the job."""
        return self.fail_merge(self.queue(title), conflict=CONFLICT)

    def deliver(self, *titles, **fields):
        for title in titles:
            self.merge(self.queue(title, **fields))
        return self

    def check_base(self, *results):
        self.do(RecordBase(self.claim("check-base"), results or self._passes()))
        return self

    def check_tip(self, *results):
        self.do(RecordTip(self.claim("check-tip"), TIP, results or self._passes()))
        return self

    def _passes(self):
        return tuple(result(check.name) for check in self.state.checks)

    def review(self):
        """Do all remaining work successfully, up to and including the checks on the finished work."""
        if "check-base" in self.due:
            self.check_base()
        return self.deliver(*(s.assignment.title for s in self.subtasks if s.delivery is None)).check_tip()

    def approve(self):
        self.do(ApproveTask(self.id))
        return self

    def land(self, **fields):
        """Land the task, and return the merge job."""
        return self.do(LandTask(self.id, **fields))

    def update(self, tip="newer", **fields):
        """Update the task from its target branch, which is at ``tip``, and return the merge job."""
        self.do(UpdateTask(self.id, tip=tip, **fields))
        return self.subtasks[-1].job

    def order(self, name="mine", branch=OURS, **fields):
        """Create a manual worktree, and return its id."""
        return self.do(OrderWorktree(REPO, name, branch, "base", **fields))

    def queue_by_hand(self, name="mine", **fields):
        """Create and queue a manual worktree, and return the merge job."""
        return self.do(QueueWorktree(self.order(name), f"work of {name}", **fields))


def task(*steps, policy=(), **fields):
    return Story(**dict(policy)).create(*steps, **fields)


def in_review(*steps, **fields):
    return task(*steps or "A", **fields).review()


def done(*steps, **fields):
    return in_review(*steps, **fields).approve()
