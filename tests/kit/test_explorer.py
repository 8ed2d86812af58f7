"""The rules hold in every state within the quick bounds, and each invariant catches a bug that is seeded for it."""

import attrs
import pytest

import worksworn as ww
from tests.kit.bounds import B_AFTER_A, BARE, PLANNED, QUICK, SMALL, A, B, bounds, task
from worksworn import invariants
from worksworn.domain import brief, due_work, review_limit
from worksworn.domain.aggregates import merge_job, merge_lane, permission_request, subtask
from worksworn.domain.aggregates import task_events as tasks
from worksworn.domain.aggregates.session_slots import SlotFreed, TaskAdmitted
from worksworn.domain.aggregates.task import Task
from worksworn.domain.rules import (
    RULES,
    merge_outcomes,
    pull_requests,
    task_auto_transitions,
    task_checks,
    task_land_cancel_archive,
    task_rework,
    task_start_limit,
    user_messages,
    work_claim,
    work_end,
)
from worksworn.domain.rules.merge_lanes import retire
from worksworn.domain.rules.work_fencing import revoke
from worksworn.domain.transaction import Transaction
from worksworn.domain.transitions import TransitionTable
from worksworn.domain.world import KINDS
from worksworn.testing import explore

STATES = {
    "one subtask, on a moving branch": 23514,
    "one subtask, failing twice": 16933,
    "one subtask, at its round limit": 3359,
    "one subtask, cleaned up at any time": 3370,
    "two in parallel": 16615,
    "planned and unconfirmed": 9788,
    "planned, without git, on a budget": 5420,
    "an open plan": 19116,
    "a conversation": 1234,
    "started by hand, without git": 9732,
    "two worktrees made by hand": 1339,
    "two tasks, one slot, one branch": 446,
    "one subtask, told or edited": 1746,
    "told and failing, without git": 2821,
    "a pull request that is reviewed": 754,
    "a pull request, updated or edited": 1504,
    "two planned tasks, one waiting review": 180,
    "two tasks that fail, one waiting review": 953,
    "three tasks, two waiting reviews": 361,
}


@pytest.mark.parametrize("name", QUICK)
def test_the_rules_keep_every_invariant_and_can_always_finish(name):
    found = explore(QUICK[name])

    assert found.problem is None, str(found)
    # A change here means that the rules now allow more, or less. If that was meant, take the new number.
    assert found.states == STATES[name]


def test_the_quick_bounds_hold_a_hundred_thousand_states():
    assert sum(STATES[name] for name in QUICK) >= 100_000


def without_tables(patch):
    patch(TransitionTable, "require", lambda *_: None)


def never_emit(patch, kind):
    emit = Transaction.emit
    patch(Transaction, "emit", lambda tx, event, by=None: isinstance(event, kind) or emit(tx, event, by))


def anyone_may_move_anything(patch):
    patch(Transaction, "require", lambda *_: None)


def review_does_not_wait_for_the_final_check(patch):
    patch(due_work, "_final_check_is_over", lambda task: True)


def review_approves_itself(patch):
    without_tables(patch)
    step = task_auto_transitions._apply_next_transition

    def eager(tx, task):
        return (
            tx.follow(tasks.TaskApproved(task.id, task.final.commit, 0)) if task.status == "review" else step(tx, task)
        )

    patch(task_auto_transitions, "_apply_next_transition", eager)


def dependencies_are_forgotten(patch):
    patch(due_work, "undelivered_deps", lambda world, subtask: [])


def cancelling_stops_no_subtask(patch):
    patch(task_land_cancel_archive, "stop_subtask", lambda tx, subtask: None)


def a_changed_pin_does_not_hold_workers_back(patch):
    wanted = due_work.task_work
    patch(due_work, "task_work", lambda world, task: wanted(world, attrs.evolve(task, unconfirmed=False)))


def the_cap_is_not_looked_at(patch):
    patch(work_claim, "_require_slot", lambda *_: None)


def slots_are_never_freed(patch):
    never_emit(patch, SlotFreed)


def a_conflict_does_not_hold_its_lane(patch):
    def start_any(tx, lane):
        tx.emit(merge_job.MergeStarted(next(waiting.id for waiting in tx.jobs(lane) if waiting.status == "queued")))

    def lane_work(world, lane):
        return [due_work.Work("merge", lane.id)] * any(waiting.status == "queued" for waiting in world.jobs(lane))

    patch(work_claim, "start_batch", start_any)
    patch(due_work, "lane_work", lane_work)


def a_batch_is_recorded_backwards(patch):
    finish, batch = merge_outcomes.finish_merge, merge_outcomes.applying

    def backwards(tx, report):
        with pytest.MonkeyPatch.context() as inner:
            inner.setattr(merge_outcomes, "applying", lambda world, lane: batch(world, lane)[::-1])
            return finish(tx, report)

    patch(RULES, merge_outcomes.FinishMerge, backwards)


def review_does_not_wait_for_the_checks(patch):
    patch(due_work, "_tip_is_checked", lambda task: True)


def silence_is_a_yes(patch):
    without_tables(patch)
    follow = Transaction.follow

    def generous(tx, event):
        follow(
            tx,
            permission_request.ApprovalAllowed(event.id)
            if isinstance(event, permission_request.ApprovalExpired)
            else event,
        )

    patch(Transaction, "follow", generous)


def a_busy_task_can_be_archived(patch):
    patch(task_land_cancel_archive, "_is_busy", lambda tx, task: False)


def a_planner_that_failed_is_never_run_again(patch):
    wanted = due_work.task_work
    patch(due_work, "task_work", lambda world, task: iter(()) if task.plan_misses else wanted(world, task))


def rework_leaves_the_old_job_in_its_lane(patch):
    patch(task_rework, "stop_subtask", lambda tx, subtask: revoke(tx, subtask.id, "worker", "collect"))


def a_running_worker_is_not_told(patch):
    never_emit(patch, subtask.MessageQueued)


def an_interruption_discards_the_worktree(patch):
    patch(user_messages, "stop_subtask", lambda tx, told: (revoke(tx, told.id, "worker"), retire(tx, told.worktree)))


def an_adoption_does_not_move_the_work(patch):
    never_emit(patch, merge_lane.LaneMoved)


def an_agent_may_tell(patch):
    patch(ww.TellWorkers, "BY", ("agent", "human"))


def an_agent_may_open(patch):
    patch(ww.OpenPullRequest, "BY", ("agent", "human"))


def a_landed_task_is_pushed(patch):
    require = pull_requests._require_unlanded
    patch(pull_requests, "_require_unlanded", lambda world, task, action: task.landed or require(world, task, action))


def an_ended_pull_request_is_pushed_to(patch):
    requested = pull_requests.PushRequested
    patch(pull_requests, "PushRequested", lambda task, route, serial, *rest: requested(task, route, 1, *rest))


def a_merge_lands_nothing(patch):
    patch(task_auto_transitions, "merge_on_host", lambda task: None)


def a_strangers_comment_is_trusted(patch):
    patch(Task, "untrusted", property(lambda task: task.options.untrusted))


ONE, TWO, STEERED, OPENED = task(A), task(A, B, **BARE), task(A, **BARE), task(A, **BARE)
SEEDED = {
    invariants.moves_are_in_the_tables: (anyone_may_move_anything, ONE),
    invariants.no_review_without_evidence: (review_does_not_wait_for_the_final_check, ONE),
    invariants.only_a_person_makes_done: (review_approves_itself, ONE),
    invariants.dependencies_are_delivered_first: (dependencies_are_forgotten, task(A, B_AFTER_A)),
    invariants.nothing_runs_under_a_cancelled_task: (cancelling_stops_no_subtask, ONE),
    invariants.nothing_starts_unconfirmed: (a_changed_pin_does_not_hold_workers_back, task(A, **BARE)),
    invariants.slots_are_within_their_cap: (the_cap_is_not_looked_at, task(A, B, ww.Step("c", "", A.acceptance))),
    invariants.no_slot_leaks: (slots_are_never_freed, ONE),
    invariants.one_holder_for_each_lane: (a_conflict_does_not_hold_its_lane, TWO),
    invariants.jobs_land_in_order_and_once: (a_batch_is_recorded_backwards, TWO),
    invariants.what_is_approved_was_checked: (review_does_not_wait_for_the_checks, ONE),
    invariants.an_approval_allows_one_call: (silence_is_a_yes, task(A, **BARE)),
    invariants.archived_never_changes: (a_busy_task_can_be_archived, ONE),
    invariants.unfinished_work_has_a_way_forward: (a_planner_that_failed_is_never_run_again, task()),
    invariants.no_lane_is_held_out_of_reach: (rework_leaves_the_old_job_in_its_lane, task(A, **BARE)),
    invariants.no_message_is_lost: (a_running_worker_is_not_told, STEERED),
    invariants.a_message_costs_a_worker_nothing: (an_interruption_discards_the_worktree, STEERED),
    invariants.adopted_edits_stay_as_they_are: (an_adoption_does_not_move_the_work, STEERED),
    invariants.only_the_user_steers: (an_agent_may_tell, STEERED),
    invariants.only_the_user_pushes: (an_agent_may_open, OPENED),
    invariants.only_approved_work_is_pushed: (a_landed_task_is_pushed, OPENED),
    invariants.one_pull_request_at_a_time: (an_ended_pull_request_is_pushed_to, OPENED),
    invariants.merged_means_landed: (a_merge_lands_nothing, OPENED),
    invariants.strangers_are_heard_only_by_choice: (a_strangers_comment_is_trusted, OPENED),
}


@pytest.fixture
def patch(monkeypatch):
    return lambda where, *change: (monkeypatch.setitem if isinstance(where, dict) else monkeypatch.setattr)(
        where, *change
    )


@pytest.mark.parametrize("invariant", invariants.INVARIANTS)
def test_each_invariant_catches_a_seeded_bug_by_itself(invariant, patch):
    bug, subject = SEEDED[invariant]
    bug(patch)
    is_steered = subject is STEERED
    within = bounds(subject, faults=int(not is_steered), interventions=int(subject is not TWO), steering=is_steered)
    if subject is OPENED:
        lands = int(bug is a_landed_task_is_pushed)
        within = bounds(subject, faults=1 - lands, interventions=lands, pull_requests=True)

    found = explore(within, [invariant])

    assert (found.problem or "").startswith(invariant.__name__), str(found)


def test_the_counterexample_is_a_shortest_one(patch):
    cancelling_stops_no_subtask(patch)

    found = explore(bounds(task(A, **BARE), faults=1, interventions=1))

    assert [type(command).__name__ for command in found.path] == ["CreateTask", "ClaimWork", "CancelTask"]
    assert "  2. ClaimWork(work=worker:" in str(found)


def test_a_block_that_no_answer_lifts_is_found_though_no_invariant_sees_it(patch):
    patch(RULES, ww.RetryBlocked, lambda tx, command: command.task_id)

    found = explore(bounds(task(A, git=False, **BARE), faults=1, interventions=0))

    assert found.problem == "from here the work can never be finished"
    assert found.path[-1].ending == "failed"


def test_a_report_from_a_superseded_attempt_that_is_accepted_is_a_finding(patch):
    patch(work_end, "require_claim", lambda world, ticket: world.claim(ticket.work))

    assert "must be refused" in explore(bounds(ONE, faults=0, interventions=0)).problem


def checks_outlive_a_rejection(patch):
    kind = KINDS["task"]

    def evolve(state, event):
        voids = isinstance(event, tasks.TaskRejected | tasks.ReworkOrdered)
        return attrs.evolve(kind.evolve(state, event), final=state.final) if voids else kind.evolve(state, event)

    patch(KINDS, "task", attrs.evolve(kind, evolve=evolve))


def the_base_is_checked_unconfirmed(patch):
    wanted = due_work.task_work
    patch(
        due_work,
        "task_work",
        lambda w, task: iter([due_work.Work("check-base", task.id)]) if task.unconfirmed else wanted(w, task),
    )


@pytest.mark.parametrize(
    ("bug", "subject", "invariant"),
    [
        (checks_outlive_a_rejection, ONE, invariants.what_is_approved_was_checked),
        (the_base_is_checked_unconfirmed, task(A, confirm=False), invariants.nothing_starts_unconfirmed),
        (the_cap_is_not_looked_at, task(A, B, git=False), invariants.slots_are_within_their_cap),
    ],
)
def test_an_invariant_catches_other_bugs_of_its_kind(patch, bug, subject, invariant):
    bug(patch)

    assert explore(bounds(subject, faults=0, interventions=1), [invariant]).problem.startswith(invariant.__name__)


def test_a_rule_that_raises_is_a_finding(patch):
    patch(RULES, ww.ArchiveTask, lambda tx, command: {}["oops"])

    assert "KeyError" in explore(bounds(ONE, faults=0, interventions=0)).problem


def the_final_check_gets_no_message_to_a_subtask(patch):
    patch(brief, "comments_on_task", lambda world, task: list(task.notes))


def rework_forgets_the_messages(patch):
    patch(task_rework, "by_user", lambda feedback: [])


def a_message_is_taken_after_the_last_worker(patch):
    patch(user_messages, "recipients", lambda world, task, named: [])


def stopping_after_a_message_is_a_failure(patch):
    patch(work_end, "by_user", lambda messages: [])


def failing_edits_get_a_worker(patch):
    patch(task_checks, "is_sent_back", lambda task, results: not all(result.passed for result in results))


def an_agent_may_adopt(patch):
    require = TransitionTable.require
    patch(ww.AdoptEdits, "BY", ("human", "agent"))
    patch(
        TransitionTable,
        "require",
        lambda table, event, *rest: None if event is tasks.EditsAdopted else require(table, event, *rest),
    )


@pytest.mark.parametrize(
    ("bug", "subject", "faults", "interventions", "finding"),
    [
        (the_final_check_gets_no_message_to_a_subtask, task(A, checks=()), 0, 1, "the final-check session"),
        (rework_forgets_the_messages, SMALL, 0, 2, "dropped the user's words"),
        (a_message_is_taken_after_the_last_worker, task(A, git=False, checks=()), 0, 1, "no_message_is_lost"),
        (stopping_after_a_message_is_a_failure, SMALL, 1, 1, "was charged an attempt"),
        (
            failing_edits_get_a_worker,
            task(open_plan=True, planner=False, final_check=False),
            1,
            1,
            "sent its work back",
        ),
        (an_agent_may_adopt, STEERED, 0, 1, "must be refused"),
    ],
)
def test_a_seeded_bug_in_steering_is_caught(patch, bug, subject, faults, interventions, finding):
    bug(patch)

    assert finding in explore(bounds(subject, faults=faults, interventions=interventions, steering=True)).problem


def only_the_views_are_counted(patch):
    never_emit(patch, TaskAdmitted)


def a_planned_task_is_not_new(patch):
    patch(task_start_limit, "is_new", lambda world, task: review_limit.is_new(world, task) and not task.subtasks)


def the_views_are_believed(patch):
    patch(task_start_limit, "is_underway", lambda world, task: True)


@pytest.mark.parametrize(
    ("bug", "finding"),
    [
        (only_the_views_are_counted, "started past the limit"),
        (a_planned_task_is_not_new, "started past the limit"),
        (the_views_are_believed, "can never be finished"),
    ],
)
def test_a_seeded_bug_in_the_review_limit_is_caught(patch, bug, finding):
    bug(patch)

    assert finding in explore(bounds(PLANNED, PLANNED, faults=0, interventions=0, max_waiting_reviews=1)).problem
