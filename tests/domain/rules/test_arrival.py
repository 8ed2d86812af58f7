"""A task's work reaches its branch, or leaves it, without a merge job."""

from attrs import evolve

from tests.domain.rules.test_land_cancel_archive import CLASH, follow_up
from tests.domain.story import SOURCE, TIP, done, in_review
from worksworn.domain.commands import ArchiveTask, RecordArrival, RecordLostLanding
from worksworn.domain.value_objects.git_facts import Base
from worksworn.domain.work_reports import FinishMerge, Merge, PrepareMerge
from worksworn.projections.inbox import task_items
from worksworn.projections.tasks import flags_of


def arrival(t, commit="theirs", branch="main", **fields):
    return RecordArrival(t.id, t.state.final.commit, branch, commit, **fields)


def shown(t):
    """Return the task's flags, and the commands that the inbox suggests."""
    return [flag.code for flag in flags_of(t.world, t.state)], [item.next for item in task_items(t.world, t.state)]


def test_AR1_an_arrival_ends_a_failed_landings_flag_and_inbox_item():
    t = done()
    t.fail_merge(t.land(), error=CLASH)
    assert shown(t)[0] == ["landing_failed"]
    t.refuses(arrival(t), "forbidden", by="human")
    t.when(arrival(t)).gives("task.landed")
    assert (t.state.landed, shown(t)) == ("theirs", ([], []))


def test_AR1_the_parents_that_it_carries_land_too():
    t = done()
    parent = t.id
    follow_up(t, "A").review().approve()
    t.when(arrival(t)).gives("task.landed task.landed")
    assert (t.world.task(parent).landed, t.world.task(parent).carrier) == ("theirs", t.id)


def test_AR1_a_parent_whose_work_changed_after_the_follow_up_began_does_not():
    t = done()
    source = evolve(SOURCE, commit="its earlier commit", carries=t.id)
    t.create("A", parents=(t.id,), base=Base(source)).review().approve()
    t.when(arrival(t)).gives("task.landed")
    assert t.world.task(source.carries).unlanded


def test_AR1_an_answer_that_is_out_of_date_is_ignored():
    t = in_review()
    t.when(arrival(t)).gives("")
    t.approve().when(RecordArrival(t.id, "another commit", "main", "theirs")).gives("")
    job = t.land()
    t.when(arrival(t)).gives("")
    t.merge(job).when(arrival(t)).gives("")
    t.when(arrival(t, "rebased", replaces=t.state.landed)).gives("task.landed")
    t.given(ArchiveTask(t.id)).when(arrival(t, replaces="rebased")).gives("")


def test_AR2_a_lost_landing_is_back_in_the_inbox_until_it_lands_again():
    t = done()
    first = t.land(into="release")
    t.merge(first).when(RecordLostLanding(t.id, "an earlier landing")).gives("")
    t.when(RecordLostLanding(t.id, t.state.landed)).gives("task.landing_undone")
    assert shown(t) == (["landing_undone"], [f"worksworn land {t.id} --into release"])
    second = t.land(into="release")
    assert (t.merge(second).state.landings, shown(t)) == ((f"merge of {second}",), ([], []))


def test_AR3_landing_what_has_arrived_keeps_the_commit_at_which_it_did():
    t = done()
    t.do(RecordArrival(t.id, TIP, "main", "theirs", "before"))
    job = t.land()
    ticket = t.claim("merge", t.job(job).lane)
    t.given(PrepareMerge(ticket, "later", (Merge(job, "later", ()),)), FinishMerge(ticket, True))
    assert (t.state.landed, t.state.landed_since) == ("theirs", "before")
