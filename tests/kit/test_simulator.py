"""The real runner under the simulator, and the bugs that only the simulator can see."""

import subprocess
import sys
from collections import Counter

import pytest
from attrs import evolve

from tests.support import ROOT
from worksworn.domain import rules
from worksworn.domain.aggregates.merge_job import JobError
from worksworn.domain.aggregates.task_events import TaskApproved
from worksworn.domain.commands import LandTask
from worksworn.domain.config import hold_reason
from worksworn.domain.rules import task_checks, task_rework, task_start_limit
from worksworn.domain.rules.task_land_cancel_archive import land_task
from worksworn.domain.work_reports import FinishMerge, MergeFailure
from worksworn.engine import api
from worksworn.engine.merge import batch
from worksworn.engine.merge.bisection import Bisection
from worksworn.engine.sessions import agent_tools
from worksworn.engine.work import branch_watch, chores, crash_recovery, dispatcher
from worksworn.engine.write import landing_lookups, user_edits
from worksworn.ports import Arrival
from worksworn.testing import simulate, simulate_every_moment
from worksworn.testing.fakes import FakeGit

SEEDS, CHUNK = 1000, 100
FIRST_CALM, MOST_MOMENTS = 41, 250
# About a quarter of the usual counts, since any new call of a port changes every run.
IN_EACH_CHUNK = {
    **dict.fromkeys(("squash landing", "landed after an update", "update"), 4),
    **dict.fromkeys(("merge landing", "landed without a commit", "update with a repair", "update with a worker"), 2),
    **dict.fromkeys(
        ("message to a worker", "message to a final check", "sent back with its files", "resumed context"), 6
    ),
    **dict.fromkeys(("review after an adoption", "start once there was room"), 2),
}


def assert_clean(runs):
    for run in runs:
        assert not run.problems, f"simulate({run.seed}), with {run.troubles}"


@pytest.mark.parametrize("first", range(0, SEEDS, CHUNK))
def test_every_task_reaches_review_or_the_user_once_the_faults_stop(first):
    runs = [simulate(seed) for seed in range(first, first + CHUNK)]

    assert_clean(runs)
    reached = Counter(way for run in runs for way in run.reached)
    assert all(reached[way] >= least for way, least in IN_EACH_CHUNK.items()), reached


def seed_with_a_repair_and_a_squash():
    """Return the seed of a short run without faults. If the simulator changes, the search only takes longer."""
    runs = (next(simulate_every_moment(seed)) for seed in range(FIRST_CALM, FIRST_CALM + SEEDS))
    wanted = {"update with a repair", "squash landing", "landed after an update"}
    return next(run.seed for run in runs if wanted <= set(run.reached) and run.effects < MOST_MOMENTS)


@pytest.mark.parametrize("trouble", ["kill", "error", "freeze"])
def test_trouble_before_and_after_every_log_write_and_side_effect_of_one_run(trouble):
    calm, *troubled = simulate_every_moment(seed_with_a_repair_and_a_squash(), trouble)

    assert_clean([calm, *troubled])
    assert [len(run.troubles) for run in troubled] == [1] * calm.effects
    effects = "log.append", "integrator.advance", "integrator.squash", "integrator.resolution"
    struck = {run.troubles[0] for run in troubled}
    assert {f"{trouble} {when} {what}" for when in ("before", "after") for what in effects} <= struck


def test_the_seeds_strike_every_port_and_take_tasks_to_their_end():
    struck = Counter(trouble.split()[-1].partition(".")[0] for seed in range(60) for trouble in simulate(seed).troubles)

    assert set(struck) >= {"log", "views", "leases", "processes", "repositories", "worktrees", "integrator", "checks"}


def test_the_seeds_bring_work_to_the_branch_by_hand_in_each_way():
    missing, seeds = {"merge by hand", "squash by hand", "cherry-pick by hand"}, iter(range(SEEDS))
    while missing and (seed := next(seeds, None)) is not None:
        missing -= set(simulate(seed).reached)

    assert not missing


def test_a_seed_replays_exactly_in_another_process():
    program = "from worksworn.testing import simulate; print([simulate(seed) for seed in range(12)])"
    elsewhere = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=True)

    runs = [simulate(seed) for seed in range(12)]

    assert elsewhere.stdout.strip() == repr(runs)
    assert len({run.fingerprint for run in runs}) == 12


def recovery_fails_what_was_being_applied(patch):
    apply = batch.Batch.apply

    def naive(batch):
        failures = tuple(MergeFailure(job.id, JobError("crashed", "")) for job in batch._jobs if job.prepared)
        return FinishMerge(batch._ticket, False, failures) if failures else apply(batch)

    patch(batch.Batch, "apply", naive)


def checks_are_ignored(patch):
    patch(batch, "bisect_chain", lambda chain, run, failing: Bisection(len(chain)))


def cleanup_saves_nothing(patch):
    def remove(deps, world, worktree):
        deps.worktrees.discard(worktree.spec.repo, worktree.id)
        if worktree.spec.branch and (tip := deps.repositories.tip(worktree.spec.repo, worktree.spec.branch)):
            deps.repositories.delete_branch(worktree.spec.repo, worktree.spec.branch, tip)

    patch(chores, "remove_worktree", remove)


def a_takeover_ends_no_process(patch):
    patch(crash_recovery, "clear_away", lambda deps, ledger, ticket: True)


def nothing_is_ever_taken_over(patch):
    patch(dispatcher.Dispatcher, "recover", lambda *_: None)


def a_squash_is_a_merge(patch):
    patch(FakeGit, "squash", FakeGit.merge)


def a_squash_takes_the_tasks_tree(patch):
    def squash(git, repo, tip, source, message):
        return git._repository(repo).merge_commit(git.files(repo, source), message, tip)

    patch(FakeGit, "squash", squash)


def a_squash_is_not_recognised_afterwards(patch):
    a_squash_takes_the_tasks_tree(patch)
    patch(landing_lookups, "_was_removed", lambda deps, world, task, tip: bool(task.landed))
    patch(landing_lookups.reviewed_work, "approved_commit_to_merge", lambda deps, work, branch, tip: work.source)


def a_squash_is_not_checked(patch):
    run_checks = batch.Batch._run_checks

    def unless_squashed(batch, tip, commits):
        return Bisection(len(commits)) if batch._jobs[0].order.squash else run_checks(batch, tip, commits)

    patch(batch.Batch, "_run_checks", unless_squashed)


def an_update_needs_no_new_approval(patch):
    def land(tx, command):
        if (task := tx.task(command.task_id)).status == "review" and task.updates:
            tx.emit(TaskApproved(task.id, task.final.commit, tx.now))
        return land_task(tx, command)

    patch(rules, "RULES", rules.RULES | {LandTask: land})


def nobody_looks_at_the_branch(patch):
    patch(branch_watch.BranchWatch, "look", lambda *_, **__: None)


def any_commit_counts_as_the_tasks(patch):
    patch(FakeGit, "arrival", lambda git, repo, tip, base, source: Arrival(tip, None))


def a_message_is_marked_read_and_not_shown(patch):
    patch(agent_tools, "messages_text", lambda messages: "There is a message.")


def sending_back_starts_in_an_empty_worktree(patch):
    began = task_rework.ReworkBegan
    patch(task_rework, "ReworkBegan", lambda subtask, kept: began(subtask))


def an_adoption_keeps_the_old_files(patch):
    described = user_edits._described

    def without_edits(deps, task, found):
        return described(
            deps, task, evolve(found, commit=deps.integrator.graft(task.source.repo, found.work, found.commit))
        )

    patch(user_edits, "_described", without_edits)


def the_try_checkout_does_not_last(patch):
    patch(api, "remove_unedited", lambda deps, world, task: deps.worktrees.discard(task.source.repo, f"try-{task.id}"))


def adopted_edits_get_a_worker(patch):
    is_sent_back = task_checks.is_sent_back
    patch(task_checks, "is_sent_back", lambda task, results: task.unplaced or is_sent_back(task, results))


def the_review_limit_is_one_too_high(patch):
    patch(task_start_limit, "hold_reason", lambda underway, limit: hold_reason(underway - 1, limit))


def a_task_is_held_for_good(patch):
    patch(task_start_limit, "is_underway", lambda world, task: bool(task.sessions))


@pytest.mark.parametrize(
    ("bug", "finding"),
    [
        (recovery_fails_what_was_being_applied, "and git says"),
        (checks_are_ignored, "fails its checks"),
        (cleanup_saves_nothing, "was lost"),
        (a_takeover_ends_no_process, "left running"),
        (nothing_is_ever_taken_over, "still due"),
        (a_squash_is_a_merge, "has 2 parents"),
        (a_squash_takes_the_tasks_tree, "other files than the user approved"),
        (a_squash_is_not_recognised_afterwards, "landed 2 times"),
        (a_squash_is_not_checked, "no check has run on"),
        (an_update_needs_no_new_approval, "other files than the user approved"),
        (nobody_looks_at_the_branch, "has not landed, and git says that it has"),
        (any_commit_counts_as_the_tasks, "never had its change"),
        (a_message_is_marked_read_and_not_shown, "without having heard"),
        (sending_back_starts_in_an_empty_worktree, "did not get the file"),
        (an_adoption_keeps_the_old_files, "without the adopted files"),
        (the_try_checkout_does_not_last, "the user's file"),
        (adopted_edits_get_a_worker, "started a worker"),
        (the_review_limit_is_one_too_high, "started past the limit"),
        (a_task_is_held_for_good, "still due"),
    ],
)
def test_a_seeded_bug_in_the_engine_is_caught(monkeypatch, bug, finding):
    bug(monkeypatch.setattr)

    assert any(finding in problem for seed in range(SEEDS) for problem in simulate(seed).problems)
