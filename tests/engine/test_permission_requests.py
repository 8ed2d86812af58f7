"""From an agent's request, through the gate and the relay, to the user and back."""

import asyncio
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, settle, step, while_running
from worksworn.adapters.notifications import AppriseNotifier


def run(command, **more):
    return ww.PermissionRequest("Run it", command=command, **more)


def edit(path):
    return ww.PermissionRequest("Edit", paths=(path,), edits=True)


@pytest.fixture
def asking(agents):
    """Make the worker ``one`` send these requests in turn, and return the list that collects the answers."""

    def asking(*requests):
        answers = []

        async def worker(session):
            for request in requests:
                answers.append(await session.ask_permission(request))
            await hand_in(session)

        agents.acts["one"] = worker
        return answers

    return asking


class Person:
    """A relay that gives these answers in turn. An exception among them is a failed delivery."""

    def __init__(self, *answers):
        self.answers, self.delivered, self.withdrawn = list(answers), [], []

    async def deliver(self, item):
        self.delivered.append(item)
        if item.kind != "approval":
            return None
        answer = self.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return ww.DecideApproval(item.id, answer)

    async def withdraw(self, item_id):
        self.withdrawn.append(item_id)


def to_review(engine, task, relay):
    async def work():
        async with engine.runner(relay=relay):
            await engine.wait_for(task, "review")

    asyncio.run(work())


def test_ordinary_calls_pass_the_gate_and_each_dangerous_one_is_asked_anew(engine, create, asking):
    answers = asking(run("pytest -q"), edit("src/a.py"), run("git push"), run("git push"), edit("/etc/hosts"))
    task, user = create(engine, step("one")), Person(True, False, False)

    to_review(engine, task, user)

    assert answers == [True, True, True, False, False]
    assert [item.kind for item in user.delivered] == ["approval", "approval", "approval", "review"]
    assert user.withdrawn == [item.id for item in user.delivered[:3]]
    first = user.delivered[0]
    assert (first.request.command, first.session_id) == ("git push", engine.task(task).sessions[0].id)
    assert all(part in first.summary for part in (first.session_id, "git push", "worktrees", first.request.reason))


def test_configuration_adds_rules_and_exceptions(start, create, asking):
    answers = asking(run("make deploy"), run("git push origin docs"))
    engine = start(extra_danger_patterns=("^make deploy",), safe_patterns=("git push origin docs",))
    create(engine, step("one"), approval_policy="deny")
    settle(engine)

    assert answers == [False, True]


@pytest.mark.parametrize(("git", "may_look"), [(True, True), (False, False)])
def test_a_read_only_session_is_never_let_edit_and_runs_commands_only_in_a_copy(engine, create, asking, git, may_look):
    answers = asking(edit("a.py"), run("ls"))
    task = create(engine, step("one"), permission="read-only", approval_policy="deny", git=git)
    settle(engine)

    assert answers == [False, may_look]
    assert [event.type for event in engine.events(task)].count("approval.requested") == (not may_look)


def test_a_failed_delivery_is_retried_under_the_same_id_and_never_allows(engine, create, asking):
    answers = asking(run("git push"))
    task, user = create(engine, step("one")), Person(ConnectionError(), TimeoutError(), False)

    to_review(engine, task, user)

    assert answers == [False]
    assert len({item.id for item in user.delivered[:3]}) == 1


def test_a_callback_that_waits_is_cancelled_when_another_process_answers(start, create, asking):
    answers, cancelled = asking(run("git push")), []
    engine, other = start(), start()

    async def ask(item):
        if item.kind == "approval":
            other.send(ww.DecideApproval(item.id, allow=True))
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.append(item.id)

    to_review(engine, create(engine, step("one")), ww.CallbackRelay(ask))

    assert (answers, len(cancelled)) == ([True], 1)


def test_an_item_that_was_settled_while_no_runner_ran_is_withdrawn_by_the_next(engine, create):
    task, before, after = create(engine, step("one")), Person(), Person()
    to_review(engine, task, before)
    engine.send(ww.ApproveTask(task))

    settle(engine, relay=after)

    assert after.withdrawn == [before.delivered[0].id]
    assert [item.kind for item in after.delivered] == ["unlanded"]


def test_each_role_gets_its_configured_agent_and_model_unless_the_task_overrides_them(start, create, agents):
    roles = {"planner": ww.RoleConfig(agent="wise", model="large"), "worker": ww.RoleConfig(model="small")}
    engine = start(default_agent="usual", roles=roles)
    chosen = []
    for pins in {}, {"model": "mine"}, {"agent": "other"}:
        create(engine, **pins)
        settle(engine)
        chosen.append([(s.agent, s.model) for s in (agents.of(name)[-1] for name in ("planner", "one", "final-check"))])

    assert chosen == [
        [("wise", "large"), ("usual", "small"), ("usual", None)],
        [("wise", "mine"), ("usual", "mine"), ("usual", "mine")],
        [("other", None)] * 3,
    ]


@pytest.fixture
def service():
    """A loopback server that fails its first request, and replies to all with what looks like a yes."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if len(received) > 1 else 503)
            self.end_headers()
            self.wfile.write(b'{"allow": true}')

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"json://127.0.0.1:{server.server_port}/hook", received
        server.shutdown()


def test_a_notification_is_retried_sent_once_for_each_item_and_is_never_an_approval(start, create, asking, service):
    address, received = service
    answers, engine = asking(run("git push")), start(notify=(address,))
    task = create(engine, step("one"))

    class Broken(Person):
        async def deliver(self, item):
            raise ConnectionError

    async def work():
        async with engine.runner(relay=Broken()):
            while len(received) < 2:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            assert answers == []
            engine.send(ww.DecideApproval(engine.inbox()[0].id, allow=False))
            await engine.wait_for(task, "review")

    asyncio.run(work())
    settle(start(notify=(address,)))

    assert [message["title"] for message in received] == ["worksworn: approval"] * 2 + ["worksworn: review"]
    assert "git push" in received[1]["message"]


def test_a_notifier_that_cannot_work_says_why_without_its_secret_and_stops_no_work(start, create, monkeypatch):
    with pytest.raises(ww.Fault, match=r"notify\[0\]") as fault:
        AppriseNotifier(["nonsense://secret"]).services()
    assert "secret" not in fault.value.message
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(ww.Fault, match=r"worksworn\[notify\]"):
        AppriseNotifier([]).services()

    engine = start(notify=("json://127.0.0.1/unused",))
    task = create(engine, step("one"), confirm=False)
    while_running(engine, engine.inbox, lambda: engine.send(ww.ConfirmPermission(task)))

    assert engine.task(task).status == "in-progress"


def test_a_question_that_the_agent_takes_back_leaves_the_inbox_while_its_session_goes_on(engine, create, agents):
    async def changes_its_mind(session):
        asking = asyncio.ensure_future(session.ask_permission(run("git push")))
        for wanted in True, False:
            while bool(engine.inbox()) != wanted:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            asking.cancel()
        await hand_in(session)

    agents.acts["one"] = changes_its_mind
    task = create(engine, step("one"))
    settle(engine)

    assert engine.task(task).status == "review"


def test_not_even_an_ordinary_call_is_allowed_after_the_result_is_handed_in(engine, create, agents):
    answers = []

    async def goes_on(session):
        await hand_in(session)
        answers.extend([await session.ask_permission(edit("a.py")), await session.ask_permission(run("rm a.py"))])

    agents.acts["one"] = goes_on
    create(engine, step("one"))
    settle(engine)

    assert answers == [False, False]
