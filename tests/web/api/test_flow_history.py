"""What a flow says of a task's past, in process: its failures, its sessions' places, its hand-offs and its events."""

import re
import shutil

import worksworn as ww
from tests.engine.agents import hand_in, settle, step
from tests.release.golden import FOLDER
from tests.support import commit
from worksworn.interfaces.web.pages.event_sentences import words_for
from worksworn.interfaces.web.pages.filters import label
from worksworn.interfaces.web.pages.timeline import is_bookkeeping


def nodes(engine, task):
    return {node.title: node for layer in engine.flow(task).layers for node in layer}


def test_a_stage_without_a_session_is_waiting_and_a_session_that_cannot_start_is_a_failed_attempt(engine, create):
    task = create(engine, git=False)
    plan = nodes(engine, task)["Plan"]
    assert (plan.state, plan.condition) == ("active", "waiting")

    lease = engine.claims.take("host")
    assert nodes(engine, task)["Plan"].condition is None
    engine.send(ww.EndWork(lease.ticket, "released"))
    assert nodes(engine, task)["Plan"].failed_attempts == 0

    lease = engine.claims.take("host")
    engine.send(ww.EndWork(lease.ticket, "failed", "No such program."))
    plan = nodes(engine, task)["Plan"]
    assert (plan.state, plan.failed_attempts, plan.failed_session_ids) == ("blocked", 1, (lease.ticket.id,))


def test_checks_that_send_finished_work_back_mark_the_final_check(engine, create):
    task = create(engine, step("one"), checks=(ww.Check("tests", "false"),))
    settle(engine)

    final, one = (nodes(engine, task)[title] for title in ("Final check", "one"))
    assert (final.state, final.condition, final.failed_attempts, one.failed_attempts) == ("done", "checks_failed", 1, 0)


def test_a_hand_off_is_what_each_session_was_given_although_the_parent_changes(engine, agents, create, project):
    async def partly(session):
        await hand_in(session, "partial")

    def handoffs():
        (found,) = engine.flow(task).parents
        assert (found.task_id, found.carried) == (parent, True)
        return [(each.text, each.session_ids) for each in found.handoffs]

    parent = create(engine, step("one"))
    settle(engine)
    engine.send(ww.ApproveTask(parent))
    task = create(engine, step("two"), parents=(parent,))
    ((expected, nobody),) = handoffs()
    settle(engine, kinds=["worker"])
    (first,) = agents.of("two")
    assert (first.brief.handoffs, nobody) == ((expected,), ())

    commit(project, {"other.txt": "theirs\n"})
    engine.send(ww.UpdateTask(parent))
    settle(engine, task_id=parent)
    agents.acts["final-check"] = partly
    engine.send(ww.GenerateTaskEvidence(parent))
    settle(engine, task_id=parent)
    settle(engine)
    last = agents.sessions[-1]

    assert handoffs() == [(expected, (first.id,)), (last.brief.handoffs[0], (last.id,))]
    assert [layer[0].kind for layer in engine.flow(task).layers] == ["plan", "subtask", "final-check", "review"]


def test_every_type_of_event_reads_as_a_sentence(tmp_path):
    shutil.copyfile(max(FOLDER.iterdir()) / "log.sqlite", tmp_path / "log.sqlite")
    with ww.open_engine(tmp_path) as engine:
        said = [(event, words_for(event, "worker").sentence) for event in engine.events() if event.task_id]

    sentences = {sentence for _, sentence in said}
    unworded = {event.type for event, sentence in said if sentence == label(event.type) and not is_bookkeeping(event)}
    unfinished = re.compile(r"``|[{}]|\bNone\b|[Tt]he user")
    assert unworded == set()
    assert len(sentences) > 100
    assert [each for each in sentences if unfinished.search(each) or not re.match(r"[A-Z\d]\w* \S", each)] == []
