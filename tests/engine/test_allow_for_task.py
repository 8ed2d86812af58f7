"""A command that the user allows for the rest of a task."""

import asyncio

import worksworn as ww
from tests.cli.test_terminal_relay import Terminal, answers_heard, configure
from tests.engine.agents import hand_in, hang, step, while_running
from tests.support import commit, refused


def run(session, command, folder=""):
    return session.ask_permission(ww.PermissionRequest("Run it", command, directory=str(session.directory / folder)))


def questions(engine):
    return [item for item in engine.inbox() if item.kind == "approval"]


def test_it_holds_for_each_worktree_and_after_a_restart_and_for_nothing_else(start, create, agents, project):
    commit(project, {"web/a.js": ""})
    engine, answers, asked = start(max_sessions=2), [], []
    task = create(engine, step("one"), step("two"))

    async def waits(session):
        answers.append(await run(session, "git push", "web"))
        await hang(session)

    def allow_once_both_wait():
        if not answers and len(waiting := questions(engine)) == 2:
            engine.send(ww.DecideApproval(waiting[0].id, True, for_task=True))
        return len(answers) == 2

    agents.acts = {"one": waits, "two": waits}
    while_running(engine, allow_once_both_wait)
    assert answers == [True, True]

    async def asks(session):
        for command, folder in [("git push", "web"), ("git push", ""), ("git push -f", "web")]:
            answers.append((session.brief.role, command, folder, await run(session, command, folder)))
        await hand_in(session)

    async def deny(item):
        if item.kind == "approval":
            asked.append(item.task_id)
            return ww.DecideApproval(item.id, False)
        return None

    async def finish(*tasks):
        async with engine.runner(relay=ww.CallbackRelay(deny)):
            for each in tasks:
                await engine.wait_for(each, "review")

    engine, agents.acts = start(), dict.fromkeys(("one", "two", "other", "final-check"), asks)
    answers.clear()
    other = create(engine, step("other"))
    asyncio.run(finish(task, other))

    assert [answer[:3] for answer in answers if answer[3]] == [("worker", "git push", "web")] * 2
    assert (asked.count(task), asked.count(other)) == (2 + 2 + 3, 3 + 3)
    assert [(each.command, each.folder) for each in engine.task(task).allowed_commands] == [("git push", "web")]


def test_an_edit_can_be_allowed_only_once(engine, create, agents):
    async def edits(session):
        await session.ask_permission(ww.PermissionRequest("Edit", paths=("/etc/hosts",), edits=True))

    def answer():
        (item,) = questions(engine)
        refused("invalid_arguments", engine.send, ww.DecideApproval(item.id, True, for_task=True))
        assert questions(engine) == [item]

    agents.acts["one"] = edits
    create(engine, step("one"))
    while_running(engine, lambda: questions(engine), answer)


def test_the_user_allows_for_the_task_at_the_prompt_or_from_another_terminal(cli):
    configure(cli, "git push a", "git push b", "git push a ", "git push b")
    task = cli("add", "Count", "--no-plan", "--yes")["id"]
    terminal = Terminal(cli, "work", task, "--until-idle")

    assert "for the rest of the task" in terminal.until("[y/n]")
    terminal.type("t\n")
    terminal.until("[y/n]")
    assert cli("allow", "--for-task")["for_task"] is True
    terminal.until("[y/n]")
    terminal.type("n\n")
    terminal.until("worksworn reject")

    assert terminal.process.wait(60) == 0
    assert answers_heard(cli, task) == ["allow_once", "allow_once", "reject_once", "allow_once"]
    assert [each["command"] for each in cli("show", task)["allowed_commands"]] == ["git push a", "git push b"]
