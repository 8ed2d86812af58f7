"""A conversation's tools on a real engine and real git, with workers that live in the test's process."""

import asyncio
import json
from pathlib import Path

import pytest

import worksworn as ww
from tests.coordinator.support import Host, job, until
from tests.engine.agents import hand_in, hang
from tests.support import commit, files_at, make_repo, refused, write
from worksworn.domain.commands import Delegate
from worksworn.domain.value_objects.delegation import Delegation, Instructions


def test_a_later_worker_and_the_coordinator_see_what_was_merged_and_leaving_brings_review(engine, agents, project):
    agents.acts["second"] = lambda session: {"copy.txt": (session.directory / "first.txt").read_text()}
    host = Host(engine)

    async def story(call):
        first = await call.finish("first")
        assert (first["delivery"], first["changes"]["files"]) == ("merged", 1)
        return Path((await call.finish("second"))["merged_files_at"])

    folder = host.run(story)

    assert (folder / "copy.txt").read_text() == "round 1"
    task = host.leave()
    assert (task.status, folder.exists()) == ("review", False)
    assert set(files_at(project, task.commit)) == {"README.md", "first.txt", "copy.txt"}
    asyncio.run(host.refusal("conversation_closed", "delegate", **job("third")))


def test_without_a_yes_work_waits_in_the_inbox_and_delegate_says_so(engine, agents):
    async def story(call):
        waiting = await call.finish("one")
        assert waiting["state"] == "waiting"
        assert f"worksworn start {waiting['task_id']} --yes" in waiting["detail"]
        assert ([item.kind for item in engine.inbox()], agents.sessions) == (["confirmation"], [])
        engine.send(ww.ConfirmPermission(waiting["task_id"]))
        assert (await call.finish("two"))["state"] == "done"

    Host(engine, None).run(story)


def test_a_yes_covers_the_commands_of_that_moment_and_no_later_ones(engine, project):
    commit(project, {"worksworn.toml": 'setup = ["true"]\n'})

    async def story(call):
        await call("worktree_create", task="early")
        commit(project, {"worksworn.toml": 'setup = ["echo later"]\n'})
        assert "echo later" in await call.refusal("unconfirmed", "worktree_create", task="late")
        assert "confirm" in (await call("delegate", **job("one")))["detail"]

    Host(engine).run(story)


def test_leaving_stops_a_worktrees_setup_and_removes_it(engine, project):
    commit(project, {"worksworn.toml": 'setup = ["touch begun; sleep 600"]\n'})

    async def story(call):
        making = asyncio.ensure_future(call("worktree_create", task="slow"))
        await until(lambda: any(Path(made.path, "begun").exists() for made in engine.worktrees.list()))
        await asyncio.to_thread(call.conversation.close)
        assert engine.worktrees.list() == []
        with pytest.raises(ww.Fault, match="Could not create the worktree"):
            await making

    asyncio.run(story(Host(engine)))


def test_a_live_key_returns_its_worker_and_past_the_cap_work_waits_and_says_so(start, agents):
    agents.acts["one"] = hang

    async def story(call):
        first, second = await call("delegate", **job("one")), await call("delegate", **job("two"))
        await until(lambda: agents.sessions)
        again = await call("delegate", **job("one"))
        assert (again["id"], again["created"], again["state"]) == (first["id"], False, "running")
        assert "at most 1 sessions" in second["detail"]
        await call("interrupt_agent", key="one")
        assert (await call.result("two"))["state"] == "done"

    Host(start(max_sessions=1)).run(story)


def test_an_interrupted_worker_keeps_its_files_for_a_message_or_for_the_user(engine, agents, project):
    async def half(session):
        if (session.directory / "half.txt").exists():
            return await hand_in(session)
        write(session.directory, {"half.txt": "kept"})
        return await hang(session)

    agents.acts = {"one": half, "two": hang}

    async def story(call):
        for key in agents.acts:
            await call("delegate", **job(key))
            await until(lambda key=key: agents.of(key))
            assert (await call("interrupt_agent", key=key))["state"] == "interrupted"
        await call("send_message", key="one", message="Go on, in blue.")
        assert (await call.result("one"))["state"] == "done"

    host = Host(engine)
    host.run(story)
    task = host.leave()

    assert "Go on, in blue." in agents.of("one")[1].prompt
    assert files_at(project, task.integration_branch)["half.txt"] == "kept"
    assert [item.next for item in engine.inbox()] == [f"worksworn retry {task.id} --subtask {task.subtasks[1].id}"]
    engine.send(ww.WaiveSubtask(task.subtasks[1].id, "Not needed."))
    assert host.leave().status == "review"


def test_a_message_reaches_a_running_worker_with_a_tool_call_a_turn_or_before_it_hands_in(engine, agents):
    heard, sent = [], asyncio.Queue()

    async def worker(session):
        await sent.get()
        heard.append((await session.tools["update_progress"].call({"note": "busy"}))["messages"])
        await sent.get()
        heard.append(await session.next_prompt())
        await sent.get()
        with pytest.raises(ww.Refused) as refusal:
            await hand_in(session)
        heard.append(refusal.value.message)
        await hand_in(session)

    agents.acts["one"] = worker

    async def story(call):
        await call("delegate", **job("one"))
        await until(lambda: agents.sessions)
        for number in range(3):
            await call("send_message", key="one", message=f"note {number}")
            sent.put_nowait(None)
            await until(lambda number=number: len(heard) > number)
        assert (await call.result("one"))["state"] == "done"
        await call.refusal("worker_finished", "send_message", key="one", message="Late.")

    Host(engine).run(story)

    assert [[n for n in range(3) if f"note {n}" in text] for text in heard] == [[0], [1], [2]]


def test_a_blocker_goes_to_the_coordinator_and_a_question_only_to_the_user(engine, agents):
    def stops(tool, **arguments):
        async def worker(session):
            await (hand_in(session) if session.brief.feedback else session.tools[tool].call(arguments))

        return worker

    long = "No tea. " * 500
    agents.acts = {"stuck": stops("report_blocker", reason=long), "asks": stops("ask_person", question="Blue?")}

    async def story(call):
        stuck, asks = await call.finish("stuck"), await call.finish("asks")
        assert ("No tea." in stuck["detail"], stuck["truncated"], "user" in stuck["detail"]) == (True, True, False)
        assert ("Blue?" in asks["detail"], asks["truncated"], "user" in asks["detail"]) == (True, False, True)
        assert long in (await call("task_result", key="stuck", whole=True))["detail"]
        assert (await call.finish("other"))["state"] == "done"
        await call.refusal("needs_person", "send_message", key="asks", message="Yes.")
        await call("send_message", key="stuck", message="Use coffee.")
        assert [(await call.result(key))["state"] for key in agents.acts] == ["done", "blocked"]

    Host(engine).run(story)


def test_a_worker_behind_a_conflict_that_needs_the_user_says_so_and_is_not_waited_for(start, agents):
    merged = asyncio.Event()

    async def late(session):
        write(session.directory, {"same.txt": "late"})
        await merged.wait()
        await hand_in(session)

    agents.acts = {"late": late, "early": {"same.txt": "early"}}

    async def story(call):
        await call("delegate", **job("late"))
        await until(lambda: agents.sessions)
        await call.finish("early")
        merged.set()
        assert (await call.result("late"))["detail"].startswith("Only the user can answer")
        await call("delegate", **job("behind"))
        return await call.result("behind")

    behind = Host(start(max_repair_attempts=0)).run(story)

    assert (behind["state"], "behind a conflict" in behind["detail"]) == ("merging", True)


def test_each_kind_gets_its_prompt_and_the_users_model_and_code_falls_back_on_record(start, agents):
    workers = {"read-only": ww.AgentChoice(model="small"), "code": ww.AgentChoice("coder")}
    engine = start(default_agent="usual", roles={"worker": ww.RoleConfig(model="big")}, workers=workers)

    async def story(call):
        assert "worksworn chat" in await call.refusal("invalid_delegation", "delegate", **job("f", kind="fork"))
        assert engine.board().columns[1].total == 0
        return [(await call.finish(kind, kind=kind))["kind"] for kind in ("full", "read-only", "code")]

    assert Host(engine).run(story) == ["full", "read-only", "full"]
    started = [(s.agent, s.model, s.writes) for s in agents.sessions]
    assert started == [("usual", "big", True), ("usual", "small", False), ("coder", None, True)]
    assert ["Investigate" in s.prompt for s in agents.sessions] == [False, True, False]
    assert "run_code" not in agents.sessions[2].prompt
    assert [event.type for event in engine.events()].count("session.fell_back") == 1


@pytest.mark.parametrize("letter", ["x", "\x01", "😀"])
def test_a_result_stays_under_four_kilobytes_whatever_the_worker_hands_in(engine, agents, letter):
    async def wordy(session):
        records = (ww.Verification(letter * 500, letter * 20_000, True),) * 50
        evidence = ww.Evidence(letter * 16_000, records, (ww.Verdict("c1", "partial", letter * 500),))
        await session.tools["submit_evidence"].call(evidence)

    agents.acts["wordy"] = wordy

    async def story(call):
        return await call.finish("wordy"), await call("task_result", key="wordy", whole=True)

    short, whole = Host(engine).run(story)

    assert len(json.dumps(short)) < 3500
    assert (short["truncated"], whole["truncated"]) == (True, False)
    assert "0 of 1 acceptance items pass" in short["evidence"]
    assert letter * 16_000 in whole["conclusion"]


def test_a_worker_cannot_delegate(engine, agents):
    agents.acts["one"] = hang

    async def story(call):
        task = (await call("delegate", **job("one")))["task_id"]
        (session,) = await until(lambda: agents.sessions)
        assert set(session.tools) & set(call.conversation.tools) == {"file_info"}
        command = Delegate(task, Delegation("deeper"), Instructions(*"abcd", ("e",), *"fgh"), ("it is so",))
        refused("forbidden", engine.send, command, actor=ww.Actor("agent", session.id))

    Host(engine).run(story)


def test_no_tool_approves_lands_confirms_or_picks_a_model(engine):
    host = Host(engine)
    offered = {name: " ".join(tool.schema["properties"]) for name, tool in host.conversation.tools.items()}
    assert offered == {
        "delegate": "key brief acceptance kind",
        "list_agents": "task_id",
        "send_message": "key message",
        "interrupt_agent": "key",
        "task_result": "key wait_s whole task_id",
        "worktree_create": "task repo_root base_ref integration_branch note",
        "worktree_list": "repo_root include_integration",
        "worktree_status": "worktree_id path",
        "worktree_merge": "worktree_id integration_branch message commit_message",
        "worktree_queue": "action job_id repo_root integration_branch",
        "worktree_cleanup": "worktree_id path force acknowledge keep_branch",
        "board": "search status limit",
        "file_info": "paths",
    }

    async def story(call):
        for extra in "model", "agent", "confirm":
            assert extra in await call.refusal("invalid_arguments", "delegate", **job("one", **{extra: "x"}))
        await call.refusal("forbidden", "worktree_create", task="one", integration_branch="main")
        made = await call("worktree_create", task="one")
        write(made["path"], {"new.txt": "new"})
        await call.refusal("forbidden", "worktree_merge", worktree_id=made["id"], integration_branch="main")
        await call.refusal("cleanup_protected", "worktree_cleanup", worktree_id=made["id"], force=True)
        await call.finish("one")
        (merged,) = (await call("worktree_queue", action="list"))["jobs"]
        await call.refusal("forbidden", "worktree_queue", action="retry", job_id=merged["job_id"])

    host.run(story)


def test_other_repositories_are_out_of_sight_and_each_connection_has_its_own_branch(engine, tmp_path):
    other = make_repo(tmp_path / "other", {"secret.txt": "theirs"})
    theirs = engine.worktrees.create("theirs", repo=other)
    write(theirs.path, {"more.txt": "theirs"})
    queued = engine.worktrees.merge(theirs.id, drain=False)
    task = engine.send(ww.CreateTask("Theirs", workspace=str(other), auto_decompose=False)).id

    async def story(call):
        for name, arguments in (
            ("worktree_create", {"task": "one", "repo_root": str(other)}),
            ("worktree_list", {"repo_root": str(other)}),
            ("worktree_status", {"worktree_id": theirs.id}),
            ("worktree_merge", {"worktree_id": theirs.id}),
            ("worktree_cleanup", {"path": theirs.path}),
            ("worktree_queue", {"action": "cancel", "job_id": queued.job_id}),
            ("list_agents", {"task_id": task}),
        ):
            await call.refusal("repo_not_registered", name, **arguments)
        assert await call("worktree_list") == {"worktrees": []}
        assert await call("worktree_queue", action="list") == {"jobs": [], "holders": []}
        assert task not in json.dumps(await call("board"))
        made = [await host("worktree_create", task=name) for name, host in (("a", call), ("b", Host(engine)))]
        assert made[0]["integration_branch"] != made[1]["integration_branch"]

    asyncio.run(story(Host(engine)))


def test_once_the_user_closes_the_plan_the_next_delegation_opens_a_task_and_the_old_one_can_be_read(engine):
    async def story(call):
        first = await call.finish("one")
        engine.send(ww.ClosePlan(first["task_id"]))
        assert f"lacks whatever of task {first['task_id']}" in (await call("delegate", **job("two")))["detail"]
        assert (await call.result("two"))["task_id"] != first["task_id"]
        assert "The keys are two" in await call.refusal("worker_not_found", "task_result", key="one")
        again = Host(engine)
        assert "task_id" in await again.refusal("worker_not_found", "task_result", key="one")
        assert (await again("task_result", key="one", task_id=first["task_id"]))["state"] == "done"

    Host(engine).run(story)


def test_the_merged_files_outlast_the_archiving_of_an_earlier_task_but_not_the_conversation(engine):
    async def story(call):
        first = await call.finish("one")
        engine.send(ww.CancelTask(first["task_id"]))
        folder = Path((await call.finish("two"))["merged_files_at"])
        engine.send(ww.ArchiveTask(first["task_id"]))
        await until(lambda: not folder.exists())
        assert (await call.result("two"))["merged_files_at"] == str(folder)
        assert (folder / "two.txt").read_text() == "round 1"
        call.conversation.close()
        assert (await call.result("two"))["merged_files_at"] is None
        return folder

    assert not Host(engine).run(story).exists()


def test_the_inbox_command_retries_one_worker_and_leaves_the_other(engine, cli):
    async def story(call):
        for key in "one", "two":
            await call("delegate", **job(key))
            await call("interrupt_agent", key=key)
        return await call("list_agents")

    one, _ = asyncio.run(story(Host(engine)))["agents"]
    (command,) = (item.next for item in engine.inbox() if one["id"] in item.next)

    assert [subtask["status"] for subtask in cli(*command.split()[1:])["subtasks"]] == ["pending", "blocked"]
