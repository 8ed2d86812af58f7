"""A Hypothesis state machine on real git. ``play(seed)`` is one run of it, and ``python -m`` this module shrinks one.

Each rule is one move, after which the work goes on for ``then`` steps. No rule has a precondition, so a seed draws the
same moves however the product answers them.
"""

import sys
from collections import Counter

from hypothesis import HealthCheck, Phase, Verbosity, assume, seed, settings
from hypothesis import strategies as st
from hypothesis.errors import FlakyFailure
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import worksworn as ww
from tests.real_git import agent_moves, user_moves
from tests.real_git.project import Shape
from tests.real_git.run import Run

MOVES_PER_RUN = 20

# Hypothesis mixes larger numbers with constants from whichever modules are loaded, and a seed would not replay.
picks = st.integers(0, 11)
sometimes = st.sampled_from([False, False, True])
shapes = st.builds(
    Shape, st.booleans(), sometimes, st.booleans(), sometimes, st.sampled_from(["none", "venv", "venv", "setup"])
)

COMMANDS = {
    "rejects": lambda task: ww.RejectTask(task, "Again."),
    "approves": ww.ApproveTask,
    "lands": ww.LandTask,
    "cancels": ww.CancelTask,
    "archives": ww.ArchiveTask,
}


class RealGit(RuleBasedStateMachine):
    def __init__(self, make_run=Run, tally=None):
        super().__init__()
        self._make_run, self._tally = make_run, Counter() if tally is None else tally
        self.run, self._failed = None, False

    @initialize(salt=st.integers(0, 99), shape=shapes, pick=picks, in_worktree=sometimes)
    def begin(self, salt, shape, pick, in_worktree):
        # Whatever the seed, Hypothesis first tries the example in which every number is 0. It then avoids that
        # example's first choice, which therefore must not be a part of the shape.
        assume(salt)
        self.run = self._make_run(shape, salt)
        self.run.steps.append(repr(shape))
        self.turn(lambda run: run.start_task(pick, in_worktree=in_worktree))

    def turn(self, move, pick=0, then=0):
        try:
            move(self.run)
            for number in range(then):
                if not self.run.go_on(pick + number):
                    self.run.start_task(pick)
        except Exception as error:
            self._failed = True
            error.add_note("\n".join(self.run.steps))
            raise

    def teardown(self):
        if self.run is None:
            return
        try:
            if not self._failed:
                self.turn(lambda run: run.finish())
                self._tally.update(self.run.tally)
        finally:
            self.run.close()


def _add_rule(name, act, then):
    def take_turn(self, pick, then):
        self.turn(lambda run: act(run, pick), pick, then)

    take_turn.__name__ = name
    setattr(RealGit, name, rule(pick=picks, then=st.sampled_from(then))(take_turn))


def _add_rules():
    for name, move in user_moves.MOVES.items():
        _add_rule(f"user_{name}", lambda run, pick, play=(name, move): run.user_plays(*play, pick), (1, 2, 3, 4))
    for name, move in agent_moves.MOVES.items():
        _add_rule(f"agent_{name}", lambda run, pick, play=(name, move): run.agent_plays(*play, pick), (0, 0, 1))
    for name, make in COMMANDS.items():
        _add_rule(f"user_{name}", lambda run, pick, make=make: run.command(make, pick), (0, 1, 2))
    _add_rule("user_starts_a_task", lambda run, pick: run.start_task(pick), (0, 2, 4))
    _add_rule("user_starts_a_task_in_a_worktree", lambda run, pick: run.start_task(pick, in_worktree=True), (0, 2, 4))


_add_rules()


def play(number: int, make_run=Run, *, shrink=False) -> Counter:
    """Play the run with this seed, and return how far it got. A failure has the seed and the steps in its notes."""
    tally = Counter()
    how = settings(
        max_examples=1,
        stateful_step_count=MOVES_PER_RUN,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        verbosity=Verbosity.normal if shrink else Verbosity.quiet,
        database=None,
        derandomize=False,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    try:
        run_state_machine_as_test(seed(number)(lambda: RealGit(make_run, tally)), settings=how)
    except Exception as caught:
        # Git goes by the clock in places, so Hypothesis may not see a failure again when it repeats the run.
        error = caught.exceptions[0] if isinstance(caught, FlakyFailure) else caught
        error.add_note(f"The seed is {number}. To shrink its steps, run `python -m tests.real_git.machine {number}`.")
        raise error from error.__cause__
    return tally


if __name__ == "__main__":
    print(dict(play(int(sys.argv[1]), shrink=True)))
