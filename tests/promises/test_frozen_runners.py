"""A runner that wakes after its merge was taken over cannot land what the log says has failed, and leaves nothing."""

import pytest

import worksworn as ww
from tests.engine.agents import Clock, settle, step
from tests.engine.conftest import agents, create, start  # noqa: F401
from tests.promises.landing_support import approved, land
from tests.support import commit, files_at, git
from worksworn.adapters.git import Git, GitIntegrator

# ruff: noqa: F811


class Interrupted(GitIntegrator):
    """Calls ``interruption`` once, just before it moves a branch."""

    interruption = None

    def advance(self, *arguments, **options):
        interruption, self.interruption = self.interruption, None
        if interruption:
            interruption()
        return super().advance(*arguments, **options)


@pytest.mark.parametrize(("checked_out", "style"), [(True, "merge"), (False, "merge"), (True, "squash")])
def test_a_frozen_runner_does_not_land_a_job_that_failed_for_its_successor(
    start, create, project, tmp_path, checked_out, style
):
    first, second = (Interrupted(Git(tmp_path / "home", ww.Config())) for _ in range(2))
    now, later = Clock(), Clock()
    later.time += 10_000
    frozen, successor = start(integrator=first, clock=now), start(integrator=second, clock=later)
    task = approved(frozen, create)
    if not checked_out:
        git(project, "switch", "--detach")

    def fail():
        raise ww.Fault("git_operation_failed", "It failed.")

    first.interruption, second.interruption = successor.queue.drain, fail

    assert land(frozen, task, style=style).state == "failed"
    assert (list(files_at(project, "main")), git(project, "status", "--porcelain")) == (["README.md"], "")
    assert land(frozen, task).state == "succeeded"


def test_a_frozen_runner_leaves_no_worktree_for_a_conflict_that_is_long_repaired(
    start, create, agents, project, tmp_path
):
    class Slow(GitIntegrator):
        def stage_conflict(self, *arguments):
            settle(successor)
            super().stage_conflict(*arguments)

    later = Clock()
    later.time += 10_000
    frozen, successor = start(integrator=Slow(Git(tmp_path / "home", ww.Config())), clock=Clock()), start(clock=later)
    agents.acts |= {"one": {"same": "ours\n"}, "repair": {"same": "both\n"}}
    task = create(frozen, step("one"))
    settle(frozen)
    commit(project, {"same": "theirs\n"})
    frozen.send(ww.UpdateTask(task))

    frozen.queue.drain()

    assert successor.task(task).status == "review"
    assert list((tmp_path / "home" / "worktrees").iterdir()) == []
