"""The user steers running workers, and limits how much waits for review."""

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, hang, settle, step, while_running
from tests.support import files_at, git, refused, write

MESSAGE = "Use semicolons, not commas."


def work_of(project, task):
    return files_at(project, task.commit)


def test_a_running_worker_reads_the_message_before_it_hands_in_and_the_final_check_gets_it(
    engine, create, agents, project
):
    seen = []

    async def worker(session):
        write(session.directory, {"draft.txt": "kept"})
        engine.send(ww.TellWorkers(session.brief.task.id, MESSAGE))
        seen.append(engine.task(task).instructions[0].unread_by)
        with pytest.raises(ww.Refused, match=MESSAGE):
            await hand_in(session)
        seen.append(engine.task(task).instructions[0].unread_by)
        await hand_in(session)

    agents.acts["one"] = worker
    task = create(engine, step("one"), step("two", "one"))
    settle(engine)

    done = engine.task(task)
    assert seen == [(done.subtasks[0].id,), ()]
    assert (done.status, len(agents.of("one")), done.subtasks[0].attempt) == ("review", 1, 1)
    for later in "two", "final-check":
        (session,) = agents.of(later)
        assert session.brief.feedback == (MESSAGE,)
        assert MESSAGE in session.prompt.split("## The user's instructions")[1]
    assert work_of(project, done)["draft.txt"] == "kept"


@pytest.mark.parametrize(
    "steer",
    [
        lambda task, subtask: ww.TellWorkers(task, MESSAGE, interrupt=True),
        lambda task, subtask: ww.TellWorkers(task, MESSAGE, (subtask,), interrupt=True),
        lambda task, subtask: ww.RejectSubtask(subtask, MESSAGE),
    ],
    ids=["the task is told", "the subtask is told", "the subtask is sent back"],
)
def test_a_worker_that_is_stopped_continues_with_its_files_and_is_charged_nothing(
    start, create, agents, project, steer
):
    async def worker(session):
        if MESSAGE not in session.brief.feedback:
            write(session.directory, {"draft.txt": "kept"})
            engine.send(steer(session.brief.task.id, session.brief.subtask.id))
            await hang(session)
        await hand_in(session)

    engine, agents.acts["one"] = start(max_attempts=1), worker
    task = create(engine, step("one"))
    settle(engine)

    done, (first, second) = engine.task(task), agents.of("one")
    assert (done.status, done.subtasks[0].attempt, first.directory) == ("review", 1, second.directory)
    assert work_of(project, done)["draft.txt"] == "kept"
    assert MESSAGE in agents.of("final-check")[0].brief.feedback
    assert "rescue" not in git(project, "for-each-ref")


def test_an_agent_that_gives_up_when_a_message_refuses_its_evidence_is_charged_nothing(start, create, agents):
    async def worker(session):
        if session.brief.feedback:
            await hand_in(session)
            return
        engine.send(ww.TellWorkers(session.brief.task.id, MESSAGE))
        with pytest.raises(ww.Refused):
            await hand_in(session)

    engine, agents.acts["one"] = start(max_attempts=1), worker
    task = create(engine, step("one"))
    settle(engine)

    assert engine.task(task).status == "review"
    assert [(s.brief.attempt, s.brief.feedback) for s in agents.of("one")] == [(1, ()), (1, (MESSAGE,))]
    assert "worksworn reject" in refused("worker_finished", engine.send, ww.TellWorkers(task, MESSAGE))


def test_the_review_limit_counts_tasks_from_before_it_was_set_and_lets_the_oldest_start_next(start, create, agents):
    unlimited = start()
    early = create(unlimited, step("early"), title="Early")
    settle(unlimited)
    engine = start(max_waiting_reviews=2)
    second, third, fourth = (create(engine, step(name), title=name) for name in ("second", "third", "fourth"))
    settle(engine)

    def held():
        cards = [card for column in engine.board().columns for card in column.cards if card.hold_reason]
        assert all(engine.task(card.id).hold_reason == card.hold_reason for card in cards)
        return {card.id: card.hold_reason for card in cards}

    reason = "2 tasks are in review or on their way there, and `max_waiting_reviews` is 2"
    assert held() == {third: reason, fourth: reason}
    assert engine.task(third).subtasks[0].waiting_for == "another task to be reviewed"
    assert not engine.needs_runner()

    # A task that is sent back keeps its place, and is not held itself.
    engine.send(ww.RejectTask(second, "Again."))
    settle(engine)
    assert (engine.task(second).status, set(held())) == ("review", {third, fourth})

    engine.send(ww.ApproveTask(early))
    while_running(engine, lambda: engine.task(third).status == "review")
    assert (set(held()), agents.of("fourth")) == ({fourth}, [])
