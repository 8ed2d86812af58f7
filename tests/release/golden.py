"""Writes a golden log, which has every type of event, and a record of its views: ``python -m tests.release.golden
NAME``.

A golden log stands for what users have stored, so it is never rewritten. To cover a new event, add it to a scenario
here and write a new log.
"""

import json
import shutil
import sys
import tempfile
from itertools import count
from pathlib import Path

import attrs

import worksworn as ww
from tests.domain import story
from tests.domain.story import CHECKS_FAILED, CONFLICT, LINTED, REPO, Story, result
from worksworn.domain import commands, work_reports
from worksworn.domain.aggregates.merge_job import JobError
from worksworn.domain.commands import FollowRepository, RecordArrival, RecordLostLanding
from worksworn.domain.events import SYSTEM
from worksworn.domain.issue_text import imported
from worksworn.domain.pull_request_commands import RecordPullRequest, RecordPush, RecordPushFailure
from worksworn.domain.value_objects.adoption import Adoption
from worksworn.domain.value_objects.case_results import Counts, JUnitReport
from worksworn.domain.value_objects.checks import AgentSettings, Recipe
from worksworn.domain.value_objects.delegation import Delegation, Instructions
from worksworn.domain.value_objects.flag import Flag
from worksworn.domain.value_objects.git_facts import Base, Change
from worksworn.domain.value_objects.left_out import LeftOut
from worksworn.domain.value_objects.proof import (
    CheckProof,
    CitedTest,
    Failure,
    Names,
    NewTests,
    OldTests,
    Proof,
    Suspicion,
)
from worksworn.domain.value_objects.pull_request import Push, Reactions, Response
from worksworn.engine.write.ledger import Ledger
from worksworn.ports import CiResult, Comment, HostedIssue, HostedPullRequest, HostedRepo, Route
from worksworn.testing.fakes import ManualClock

FOLDER = Path(__file__).with_name("golden")
REPEATED = ww.CreateTask("Exporter für 注文", acceptance=("it works",), workspace="/", git=False, auto_decompose=False)


class RecordingStory(Story):
    """A scenario that records its commands, so that they can be sent to a real engine."""

    def __init__(self):
        super().__init__(max_sessions=8)
        self.sent = []

    def when(self, command, **how):
        self.now += 1
        super().when(command, **how)
        default_actor = ww.Actor(command.BY[0], command.ticket.id if isinstance(command, work_reports.ToolCall) else "")
        self.sent.append((command, how.get("by") or default_actor, self.now, self.policy))
        return self


def contract_and_plan(t):
    t.create(title="Planned", base=LINTED, approval_policy="allow", auto_start=False, final_check=True, max_rounds=2)
    t.do(ww.UpdateContract(t.id, approval_policy="ask", checks=("make test",)))
    t.do(ww.ConfirmPermission(t.id))
    t.end(t.claim("planner"))
    planner = t.claim("planner")
    t.do(ww.SubmitPlan(planner, ww.Plan(tuple(map(story.step, ("A", "B:A", "C"))), (ww.Criterion("it works"),))))
    t.end(planner, strays=("notes.txt",))
    t.do(ww.EditSubtasks(t.id, change=(ww.StepEdit(t["A"].id, detail="In detail"),), remove=(t["C"].id,)))
    t.do(ww.UpdateContract(t.id, acceptance=(ww.Criterion("it works"), ww.Criterion("it is quick"))))
    t.do(ww.StartImplementation(t.id))
    t.check_base(*(result(check.name, "failed") for check in t.state.checks))
    t.do(ww.RetryBlocked(t.id, goals=("lint",), base=attrs.evolve(LINTED, source=attrs.evolve(story.SOURCE, ref="x"))))
    t.check_base()


def sessions_and_permission_requests(t):
    t.end(t.claim("worker", "A"), "usage_limit", resume_at=t.now + 2)
    t.now += 5
    worker = t.claim("worker", "A")
    t.do(work_reports.RecordConfinement(worker))
    t.do(work_reports.RecordRepositoryChanges(worker, ("the worker session moved refs/heads/main",)))
    t.do(work_reports.ReportUsage(worker, ww.Usage(tokens=1200, cost=0.25)))
    t.do(ww.UpdateProgress(worker, "Half way\0\udc80"))
    t.do(ww.DecideApproval(t.ask(worker), allow=True))
    t.do(ww.DecideApproval(t.ask(worker), allow=False))
    t.ask(worker)
    t.do(work_reports.RecordPause(worker, 0.5))
    t.end(worker).block("A")
    t.do(ww.RetryBlocked(t.id, note="Blue", budget=ww.Budget(sessions=200)))
    t.deliver("A", "B").check_tip()


def review_and_landing(t):
    t.end(t.claim("final-check")).run("final-check")
    t.do(ww.GenerateTaskEvidence(t.id))
    t.check_tip().run("final-check")
    t.do(ww.ApproveSubtask(t["B"].id))
    t.do(ww.RejectTask(t.id, "Use cents"))
    triage = t.claim("triage")
    t.do(ww.SubmitTriage(triage, (t["A"].id,), "Only the first"))
    t.end(triage).deliver("A").check_tip().run("final-check")
    t.do(ww.RejectTask(t.id, "Once more"))
    t.approve().merge(t.land())
    t.do(RecordLostLanding(t.id, t.state.landed))
    t.do(RecordArrival(t.id, t.state.final.commit, "main", "by hand", "before"))
    t.do(ww.ArchiveTask(t.id))


def conflicts(t):
    t.create("A", "B", "C", title="In conflict")
    job = t.conflict("A")
    t.run("repair", "A", verdict="fail").run("repair", "A", verdict="fail")
    t.do(ww.ResolveJob(job))
    t.merge(job).block("B")
    t.do(ww.WaiveSubtask(t["B"].id, "Not needed"))
    t.run("worker", "C")
    t.do(work_reports.RecordCollection(t.claim("collect", "C"), "work of C", story.STAT, hook_skipped="it crashed."))
    t.claim("merge")
    t.do(ww.CancelTask(t.id))


def manual_worktrees(t):
    t.do(commands.ConfirmCommands(REPO, Recipe(setup=("make",))))
    job = t.queue_by_hand()
    t.end(t.claim("merge", t.job(job).lane), "released")
    t.fail_merge(job, error=CHECKS_FAILED)
    t.do(ww.RetryJob(job, "known to fail"))
    t.do(ww.AbandonJob(t.fail_merge(job, conflict=attrs.evolve(CONFLICT, scene="other"))))
    t.do(ww.CancelJob(t.queue_by_hand("other")))
    for ending in "failed", None:
        worktree = t.do(commands.RetireWorktree(t.job(job).order.worktree, "a commit", force=True, acknowledge=True))
        ticket = t.claim("cleanup", worktree)
        t.end(ticket, ending, "busy") if ending else t.do(
            work_reports.RecordRemoval(ticket, "refs/worksworn/rescue/mine", (LeftOut(".env", "copied", "/rescued"),))
        )


def conversation(t):
    lead = ww.Actor("agent", "lead")
    t.do(commands.OpenConversation("Talk", coordinator=lead.id, base=story.BASE, workspace="/shop"), by=SYSTEM)
    brief = Instructions("Count", "none", "none", "none", ("count",), "none", "when done", "a number")
    subtask = t.do(commands.Delegate(t.id, Delegation("count", "code"), brief, ("it counts",)), by=lead)
    worker = t.claim("worker", t.subtasks[0].assignment.title)
    t.do(work_reports.RecordFallback(worker))
    t.do(commands.MessageWorker(subtask, "From one"), by=lead)
    t.do(work_reports.TakeMessages(worker, 1))
    t.do(commands.InterruptWorker(subtask), by=lead)
    t.end(worker, "released")
    t.do(commands.MessageWorker(subtask, "Go on"), by=lead)
    t.do(ww.ClosePlan(t.id))


def providers(t):
    settings = AgentSettings("hash", (".mcp.json",), "base")
    t.create(title="Limited", base=Base(story.SOURCE, Recipe(agent_settings=settings)), agent="x", acceptance=("Off",))
    t.do(ww.ConfirmPermission(t.id))
    t.end(t.claim("planner"), "outage", "529")
    planner = t.claim("planner", at=t.now + 60)
    t.do(ww.SubmitPlan(planner, ww.Plan((story.step("A"), story.step("B:A")), (ww.Criterion("It exists", "a1"),))))
    t.end(planner).end(t.claim("worker", "A"), "refusal", "No.")
    t.end(t.claim("worker", "A"), "usage_limit", resume_at=t.now + 6 * 86_400)
    t.do(ww.RetryBlocked(t.id, note="I upgraded"))
    t.review().do(ww.RejectSubtask(t["A"].id, "Undo it"))
    t.end(t.claim("worker", "A"), "usage_limit", resume_at=t.now + 6 * 86_400)


def proof(t):
    t.create("A", title="Proven", base=LINTED, confirm=True, final_check=True, acceptance=("it works",))
    t.check_base().deliver("A")
    one, counts = Names(1, ("test_a.py::test_ü",)), Counts(2, 1, 1)
    old = OldTests("failed", failing=one, failures=(Failure(one.names[0], "assert 1 == 2", True),))
    check = CheckProof("lint", old, NewTests("noticed", failing=one), counts, counts, added=one, flaky=one)
    found = Proof(
        "base", story.TIP, (check,), files=(Change("a.py", "added", 1),), suspicious=(Suspicion("a", 1, "b"),)
    )
    checked = attrs.evolve(result("lint"), command="make lint", report=JUnitReport("read", counts, "somewhere"))
    t.do(work_reports.RecordTip(t.claim("check-tip"), story.TIP, (checked,), proof=found))
    judge, verdict = t.claim("final-check"), ww.Verdict("a1", "pass", tests=("test_ü",))
    evidence = attrs.evolve(story.evidence(), self_check=(verdict,), changed_expectations="As asked")
    t.do(ww.SubmitEvidence(judge, evidence, (CitedTest("test_ü", "passed", "failed", 1),)))
    t.end(judge)


def updates(t):
    t.create("A", title="Updated", base=LINTED, confirm=True).review().approve()
    t.fail_merge(t.land(style="squash", message="feat: add A"), error=CHECKS_FAILED)
    t.fail_merge(t.update(), error=JobError("target_failing", "main fails by itself"))
    job = t.fail_merge(t.update("newest", stand_in="graft"), conflict=attrs.evolve(CONFLICT, scene="update"))
    t.run("repair", "Update from main").merge(job).check_tip()


def steering(t):
    t.policy = attrs.evolve(t.policy, max_waiting_reviews=9)
    t.create("A", title="Steered", confirm=True, final_check=True)
    worker = t.claim("worker", "A")
    t.do(work_reports.RecordContext(worker, "context", told=("digest",), cost=0.5))
    t.do(ww.DecideApproval(t.ask(worker), allow=True, for_task=True))
    t.do(ww.TellWorkers(t.id, "Use tabs"))
    t.do(work_reports.TakeMessages(worker, 1))
    t.submit(worker).end(worker).do(work_reports.RecordCollection(t.claim("collect", "A"), "work", story.STAT))
    t.merge(t["A"].job).check_tip().run("final-check")
    t.do(work_reports.RecordRemoval(t.claim("cleanup", t["A"].worktree), None))
    t.do(ww.RejectTask(t.id, "Again"))
    t.do(commands.RecordEdits(t.id, Adoption(t.lane.tip, "edited")))
    t.deliver("A").check_tip().run("final-check")
    t.do(ww.AdoptEdits(t.id, adoption=Adoption(t.state.final.commit, "adopted")))
    t.do(work_reports.RecordTip(t.claim("check-tip"), "adopted", ()))
    t.run("final-check").fail_merge(t.update(), error=CHECKS_FAILED)
    t.do(ww.TellWorkers(t.id, "Keep mine", (t.subtasks[-1].id,)))
    t.policy = attrs.evolve(t.policy, max_waiting_reviews=None)


def pull_requests(t):
    repo = HostedRepo("https://git.example", "owner/shop", "origin")
    found = HostedIssue(repo, 1, "https://git.example/owner/shop/issues/1", "Hosted", "- [ ] it works", "stranger")
    t.create("A", title="Hosted", confirm=True, issue="1", imported=imported(found, ww.CreateTask(issue="1")))
    approved = t.review().approve().state.final.commit
    route, push = Route(repo, t.state.integration_branch, repo, "main"), Push(approved, "squashed")
    hosted = HostedPullRequest(2, "https://git.example/owner/shop/pulls/2", "open", "squashed", "main")
    t.do(ww.OpenPullRequest(t.id, draft=True, allow_secrets="A test's key", route=route, push=push))
    t.do(RecordPushFailure(t.id, Flag("host_unreachable", "It timed out.")))
    t.do(RecordPush(t.id, push))
    comment = Comment("c1", "line", "writer", "Say why.", can_write=True, path="a.py", line=1)
    reactions = Reactions((comment,), ("writer",), (CiResult("ci", "failed", "2 tests"),))
    t.do(RecordPullRequest(t.id, hosted, reactions=reactions, describes=push))
    theirs = Adoption(approved, "grafted", by_reviewers=True)
    response = Response("Say why.", ("c1",), 1, adoption=theirs, shared=Push("grafted", "theirs"))
    t.do(ww.AddressPullRequest(t.id, response=response, approved=approved))
    push = Push(t.review().approve().state.final.commit, "second")
    t.do(ww.OpenPullRequest(t.id, route=route, push=push))
    t.do(RecordPush(t.id, push))
    t.do(RecordPullRequest(t.id, attrs.evolve(hosted, status="merged", head="second", merge_commit="merged")))


def policies_and_settings(t):
    t.create("A", title="Strict", approval_policy="deny")
    t.ask(t.claim("worker", "A"))
    t.create("A", title="Tightened", approval_policy="allow")
    t.do(ww.UpdateContract(t.id, approval_policy="ask"))
    t.review()
    t.do(FollowRepository(t.id, "/moved"))
    t.do(ww.ChangeSettings(max_sessions=6, roles={"planner": ww.AgentChoice("claude", "opus")}))
    t.do(ww.ChangeTemplates(()))
    t.do(ww.ChangeTemplates((ww.Template("Quick", agent="claude", budget=ww.Budget(sessions=3), planner=False),)))


def seen_in(engine):
    """Return what the engine's views show to users, as JSON."""
    tasks = dict.fromkeys(event.task_id for event in engine.events() if event.task_id)
    seen = {
        "events": list(engine.events()),
        "tasks": [engine.task(task) for task in tasks],
        "board": engine.board(),
        "inbox": engine.inbox(),
        "stats": engine.stats(),
        "settings": engine.settings().stored,
        "jobs": [attrs.evolve(job, integration_worktree=None) for job in engine.queue.list().jobs],
    }
    return json.loads(json.dumps(seen, default=attrs.asdict))


def write(name):
    t, clock, ids = RecordingStory(), ManualClock(), map(str, count()).__next__
    for scenario in (
        contract_and_plan,
        sessions_and_permission_requests,
        review_and_landing,
        conflicts,
        manual_worktrees,
        conversation,
    ):
        scenario(t)
    providers(t)
    proof(t)
    updates(t)
    steering(t)
    pull_requests(t)
    policies_and_settings(t)
    with tempfile.TemporaryDirectory() as home:
        with ww.open_engine(home, clock=clock, new_id=ids) as engine:
            for number, (command, actor, clock.time, policy) in enumerate(t.sent):
                # Bypasses `send`, which would look up the made-up commits in git.
                Ledger(attrs.evolve(engine._deps, config=policy))._commit(command, actor, f"request {number}", "")
            receipt = engine.send(REPEATED, request_id="repeated")
            seen = {
                "now": clock.time,
                "receipt": {"id": receipt.id, "position": receipt.position},
                "views": seen_in(engine),
            }
        (FOLDER / name).mkdir(parents=True)
        shutil.copyfile(Path(home, "log.sqlite"), FOLDER / name / "log.sqlite")
    (FOLDER / name / "seen.json").write_text(json.dumps(seen, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    write(sys.argv[1])
