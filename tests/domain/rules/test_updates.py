"""Updates: merging the target branch into a task's finished work."""

import pytest

from tests.domain.story import CHECKS_FAILED, done, in_review, task
from worksworn.domain.commands import UpdateTask
from worksworn.domain.value_objects.git_facts import Base


@pytest.mark.parametrize("story", [in_review, done])
def test_T13_S13_an_update_queues_the_tip_for_the_tasks_branch_and_withdraws_the_approval(story):
    t = story()
    order = t.job(t.update()).order
    t.gives("task.update_started job.queued lane.joined subtask.update_added")
    assert (order.source, order.branch) == ("newer", t.state.integration_branch)
    assert (t.status, t.state.round, t.state.approved, t.subtasks[-1].status) == ("in-progress", 1, False, "review")


def test_UP1_only_finished_work_in_git_that_is_not_landing_can_be_updated():
    (t := task("A")).refuses(UpdateTask(t.id, tip="newer"), "illegal_move", "still in progress")
    (t := task("A", base=Base()).run("worker", "A")).refuses(UpdateTask(t.id), "no_git")
    job = (t := done()).land()
    t.refuses(UpdateTask(t.id, tip="newer"), "task_busy", f"queue cancel {job}")
    t.merge(job).refuses(UpdateTask(t.id, tip="newer"), "illegal_move", "it has landed")


def test_UP1_work_that_has_the_tip_is_left_alone_unless_its_landing_failed():
    t = done()
    t.when(UpdateTask(t.id, tip="base", is_current=True)).gives("")
    t.fail_merge(t.land(), error=CHECKS_FAILED)
    t.update("base", is_current=True)
    assert t.status == "in-progress"
