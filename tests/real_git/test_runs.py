"""A few runs of the state machine. ``python -m tests.kit.deep git`` plays thousands."""

from collections import Counter

import pytest

from tests.real_git.confined import ConfinedRun
from tests.real_git.machine import play
from tests.real_git.run import Run
from tests.sandbox.install import put_on_path

RUNS = 8
IN_EACH_GROUP = ("squash landings", "merge landings", "clean updates", "repaired updates", "tasks that left nothing")


def assert_runs_get_far(first_seed, make_run=Run):
    tally = sum((play(seed, make_run) for seed in range(first_seed, first_seed + RUNS)), Counter())
    assert tally["runs"] == RUNS
    assert tally["runs that land"] >= RUNS / 2, tally
    assert min(tally["moves of the user"], tally["moves of agents"]) >= 4 * RUNS, tally
    return tally


@pytest.mark.parametrize(
    ("first_seed", "rare"),
    [(0, "landings without a commit"), (RUNS, "previews that say present"), (2 * RUNS, "previews that say conflicts")],
)
def test_the_promises_hold_whatever_users_and_agents_do(first_seed, rare):
    tally = assert_runs_get_far(first_seed)

    assert all(tally[way] for way in (*IN_EACH_GROUP, rare)), tally


@pytest.mark.full
def test_they_hold_in_the_sandbox_where_an_agent_changes_nothing_of_the_users(monkeypatch):
    put_on_path(monkeypatch)
    assert_runs_get_far(0, ConfinedRun)


def test_a_failure_gives_its_seed_and_the_same_steps_each_time():
    class FailingRun(Run):
        def finish(self):
            raise AssertionError("The end.")

    notes = []
    for _ in range(2):
        with pytest.raises(AssertionError, match="The end") as failure:
            play(7, FailingRun)
        notes.append("\n".join(failure.value.__notes__))
    assert notes[0] == notes[1]
    assert "The seed is 7." in notes[0]
    assert "engine: starts worker" in notes[0]
