"""The real runner under the simulator, and the bugs that only the simulator can see."""

import subprocess
import sys
from collections import Counter

import pytest

from tests.support import ROOT
from worksworn.domain.aggregates.merge_job import JobError
from worksworn.domain.work_reports import FinishMerge, MergeFailure
from worksworn.engine.merge import batch
from worksworn.engine.merge.bisection import Bisection
from worksworn.engine.work import chores, crash_recovery, dispatcher
from worksworn.testing import simulate, simulate_every_moment

SEEDS, CHUNK = 1000, 100


def assert_clean(runs):
    for run in runs:
        assert not run.problems, f"simulate({run.seed}), with {run.troubles}"


@pytest.mark.parametrize("first", range(0, SEEDS, CHUNK))
def test_every_task_reaches_review_or_the_user_once_the_faults_stop(first):
    assert_clean(map(simulate, range(first, first + CHUNK)))


@pytest.mark.parametrize("trouble", ["kill", "error", "freeze"])
def test_trouble_before_and_after_every_log_write_and_side_effect_of_one_run(trouble):
    calm, *troubled = simulate_every_moment(0, trouble)

    assert_clean([calm, *troubled])
    assert [len(run.troubles) for run in troubled] == [1] * calm.effects
    assert {
        f"{trouble} {when} {what}" for when in ("before", "after") for what in ("log.append", "integrator.advance")
    } <= {run.troubles[0] for run in troubled}


def test_the_seeds_strike_every_port_and_take_tasks_to_their_end():
    struck = Counter(trouble.split()[-1].partition(".")[0] for seed in range(60) for trouble in simulate(seed).troubles)

    assert set(struck) >= {"log", "views", "leases", "processes", "repositories", "worktrees", "integrator", "checks"}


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


@pytest.mark.parametrize(
    ("bug", "finding"),
    [
        (recovery_fails_what_was_being_applied, "and git says"),
        (checks_are_ignored, "fails its checks"),
        (cleanup_saves_nothing, "was lost"),
        (a_takeover_ends_no_process, "left running"),
        (nothing_is_ever_taken_over, "still due"),
    ],
)
def test_a_seeded_bug_in_the_engine_is_caught(monkeypatch, bug, finding):
    bug(monkeypatch.setattr)

    assert any(finding in problem for seed in range(SEEDS) for problem in simulate(seed).problems)
