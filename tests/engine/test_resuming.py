"""Which sessions continue an earlier context, what they are told, and in which folder they work."""

from pathlib import Path

import pytest

import worksworn as ww
from tests.engine.agents import Agents, hand_in, hang, settle, step, while_running
from tests.support import files_at, write
from worksworn.domain.aggregates.work_claim import Ticket, Work
from worksworn.domain.work_reports import TakeMessages
from worksworn.ports import Context

MESSAGE = "Use semicolons."


class RememberingAgents(Agents):
    """Reports a context as an ACP agent does. ``turns`` lists what the worker of ``one`` does in each session."""

    prompted = True

    def __init__(self):
        super().__init__({"one": self.work})
        self.turns = []

    async def run(self, session):
        id = session.resumption.context.id if session.resumption else f"context {len(self.sessions)}"
        session.report_context(Context(id, self.prompted, cost=len(self.sessions)))
        return await super().run(session)

    async def work(self, session):
        write(session.directory, {f"file{len(self.of('one'))}.txt": "text"})
        return await (self.turns.pop(0) if self.turns else hand_in)(session)


@pytest.fixture
def agents():
    return RememberingAgents()


async def give_up(session):
    pass


async def ask(session):
    await session.tools["report_blocker"].call({"reason": "Which separator?"})


def news(session):
    return session.resumption.prompt


def resumed(engine, task, role="worker"):
    return [session.resumed is not None for session in engine.task(task).sessions if session.role == role]


def test_retries_an_answer_a_restart_and_new_rounds_continue_one_context_in_one_folder(start, create, agents, project):
    engine = start(max_attempts=3)
    agents.turns += [give_up, give_up, ask, hang]
    task = create(engine, step("one"), description="Export the orders.")
    settle(engine)
    engine.send(ww.TellWorkers(task, MESSAGE))
    while_running(engine, lambda: not agents.turns)
    settle(engine)
    for _ in range(2):
        engine.send(ww.RejectTask(task, "Try harder."))
        settle(engine)

    first, *later = workers = agents.of("one")
    retry, same_failure, answered, restarted, second_round, third_round = map(news, later)
    assert resumed(engine, task) == [False, *[True] * 6]
    assert {(each.resumption.context.id, each.resumption.same_folder) for each in later} == {("context 0", True)}
    assert [each.resumption.context.cost for each in later[:4]] == [0, 1, 2, 3]
    assert {each.directory for each in workers} == {first.directory}
    assert not any("Export the orders." in news(each) for each in later)
    assert [text.count("ended without evidence") for text in (retry, same_failure, answered)] == [1, 1, 0]
    assert [MESSAGE in news(each) for each in later] == [False, False, True, False, False, False]
    assert "Nothing else has changed." in restarted
    assert [text.count("Try harder.") for text in (second_round, third_round)] == [1, 1]
    assert ("still in this folder" in retry, "made anew" in second_round) == (True, True)
    assert ["still in this folder" in each.prompt for each in workers[:2]] == [False, True]

    done = engine.task(task)
    assert (done.status, len(files_at(project, done.commit)), first.directory.exists()) == ("review", 8, False)
    assert [session.resumption for session in agents.of("final-check")] == [None] * 3


def test_a_prompt_that_the_model_never_answered_is_sent_again(engine, create, agents):
    async def interrupt(session):
        engine.send(ww.TellWorkers(task, MESSAGE, interrupt=True))
        agents.prompted = False
        await hang(session)

    agents.turns += [interrupt, hang]
    task = create(engine, step("one"))
    while_running(engine, lambda: not agents.turns)
    settle(engine)

    assert [(MESSAGE in news(each), "## Task" in news(each)) for each in agents.of("one")[1:]] == [(True, False)] * 2


def test_RS4_a_lost_context_costs_no_attempt_and_no_message(start, create, agents):
    async def lose_it(session):
        engine.send(ww.TellWorkers(task, MESSAGE))
        assert MESSAGE in await session.next_prompt()
        return ww.AgentExit(detail="It is too long.", context_lost=True)

    engine = start(max_attempts=2)
    agents.turns += [give_up, lose_it]
    task = create(engine, step("one"))
    settle(engine)

    done, (_, lost, afresh) = engine.task(task), agents.of("one")
    assert (done.status, done.subtasks[0].attempt, resumed(engine, task)) == ("review", 2, [False, False])
    assert (afresh.id, afresh.resumption) == (lost.id, None)
    assert (afresh.prompt.startswith(lost.prompt), MESSAGE in afresh.prompt) == (True, True)
    assert "It is too long." in engine.transcript(lost.id)[0]


@pytest.mark.parametrize("cause", ["another model", "a refusal", "the setting", "an id that cannot be stored"])
def test_the_next_session_starts_afresh_after(start, create, agents, cause):
    async def first(session):
        if cause == "an id that cannot be stored":
            session.report_context(Context(None))
        if cause == "a refusal":
            return ww.AgentExit("refusal")
        return await ask(session)

    engine = start(resume_sessions=cause != "the setting", max_attempts=1)
    agents.turns += [first]
    task = create(engine, step("one"))
    settle(engine)
    if cause == "another model":
        engine.send(ww.UpdateContract(task, model="other"))
        engine.send(ww.ConfirmPermission(task))
    engine.send(ww.RetryBlocked(task))
    settle(engine)

    assert (engine.task(task).status, agents.of("one")[1].resumption) == ("review", None)


def test_a_round_whose_worktree_holds_findings_gets_another_and_is_told_of_it(engine, create, agents):
    async def leave_a_secret(session):
        write(session.directory, {".env": "COLOUR=blue"})
        await hand_in(session)

    agents.turns += [leave_a_secret]
    task = create(engine, step("one"))
    settle(engine)
    flags = [flag.code for flag in engine.task(task).flags]
    engine.send(ww.RejectTask(task, MESSAGE))
    settle(engine)

    first, second = agents.of("one")
    assert (second.directory != first.directory, second.resumption.same_folder) == (True, False)
    assert f"Your folder is now `{second.directory}`" in news(second)
    assert [flag.code for flag in engine.task(task).flags] == flags == ["left_out", "secret_added"]


def test_later_sessions_are_told_which_edits_are_the_users(engine, create, agents, project):
    task = create(engine, step("one"))
    settle(engine)
    with engine.try_out(task) as checkout:
        write(Path(checkout.path), {"mine.txt": "by hand"})
    engine.send(ww.AdoptEdits(task))
    settle(engine)
    engine.send(ww.RejectTask(task, MESSAGE))
    settle(engine)

    (edits,) = engine.task(task).adopted
    for prompt in news(agents.of("one")[1]), agents.of("final-check")[-1].prompt:
        section = prompt.partition("## The user's own edits")[2].partition("\n## ")[0]
        assert (edits.commit in section, "\nmine.txt\n" in section) == (True, True)


def test_a_planner_continues_in_its_new_checkout(engine, create, agents):
    async def planner(session):
        agents.acts.pop("planner")

    agents.acts["planner"] = planner
    task = create(engine)
    while_running(engine, lambda: engine.task(task).subtasks)

    second = agents.of("planner")[1]
    assert (second.resumption.same_folder, resumed(engine, task, "planner")) == (False, [False, True])
    assert (str(second.directory) in news(second), "submit_plan" in news(second)) == (True, True)


def test_a_conflict_in_the_folder_is_told_to_every_session_that_finds_it(engine, create, agents):
    async def clash(session):
        write(session.directory, {"two.txt": "mine"})
        await ask(session)

    agents.turns += [clash, ask, ask]
    task = create(engine, step("one"), step("two"))
    settle(engine)
    for _ in range(2):
        engine.send(ww.TellWorkers(task, MESSAGE))
        settle(engine)

    assert ["Remove the conflict markers" in news(each) for each in agents.of("one")[1:]] == [True, True]


def test_a_message_that_a_parallel_tool_call_marked_as_read_is_still_shown(engine, create, agents):
    async def work(session):
        engine.send(ww.TellWorkers(task, "Use tabs."))
        shown.append(await session.next_prompt())
        engine.send(ww.TellWorkers(task, MESSAGE))
        # The other call had also found the first message unread, and its write arrives only now.
        engine.send(TakeMessages(Ticket(Work("worker", session.brief.subtask.id), 1), 1))
        shown.append(await session.next_prompt())
        await hand_in(session)

    shown = []
    agents.turns += [work]
    task = create(engine, step("one"))
    settle(engine)

    assert [("Use tabs." in str(text), MESSAGE in str(text)) for text in shown] == [(True, False), (False, True)]
