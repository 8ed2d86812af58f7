"""What a coordinator's tools may touch, and what they leave alone."""

import asyncio
import json

import worksworn as ww
from tests.coordinator.support import PERSON, Host, job, until
from tests.engine.agents import hang
from tests.support import commit, git, make_repo, refused, write


def test_a_tasks_branches_and_worktrees_are_not_an_agents(engine, agents, project):
    agents.acts["one"] = hang

    async def story(call):
        task = engine.task((await call("delegate", **job("one")))["task_id"])
        await until(lambda: agents.sessions)
        (workers,) = engine.worktrees.list()
        ours = await call("worktree_create", task="ours")
        write(ours["path"], {"unchecked.txt": "new"})
        for branch in task.integration_branch, f"{task.integration_branch}/x", workers.branch:
            assert task.id in await call.refusal("forbidden", "worktree_create", task="b", integration_branch=branch)
            await call.refusal("forbidden", "worktree_merge", worktree_id=ours["id"], integration_branch=branch)
        engine.send(ww.CancelTask(task.id))
        await call.refusal("forbidden", "worktree_cleanup", worktree_id=workers.id, force=True, acknowledge=True)

    Host(engine).run(story)


def test_the_users_work_for_their_own_branch_is_not_committed_resolved_or_removed(engine, project):
    theirs = engine.worktrees.create("theirs", into="main")
    write(theirs.path, {"README.md": "Theirs."})
    commit(project, {"README.md": "Main."})
    clash = engine.worktrees.merge(theirs.id)
    write(clash.integration_worktree, {"README.md": "Half mended."})
    before = git(clash.integration_worktree, "status", "--porcelain")

    async def story(call):
        await call.refusal("forbidden", "worktree_queue", action="resolve", job_id=clash.job_id)
        assert git(clash.integration_worktree, "status", "--porcelain") == before
        engine.send(ww.AbandonJob(clash.job_id))
        await call.refusal("forbidden", "worktree_merge", worktree_id=theirs.id, integration_branch="worksworn/x")
        for path in theirs.path, clash.integration_worktree:
            await call.refusal("forbidden", "worktree_cleanup", path=path, force=True, acknowledge=True)

    asyncio.run(story(Host(engine)))


def test_no_spelling_and_no_alias_of_a_branch_leads_to_main(engine, project):
    git(project, "symbolic-ref", "refs/heads/worksworn/alias", "refs/heads/main")
    before = git(project, "rev-parse", "main")

    async def story(call):
        for branch in "worksworn/../main", "worksworn/", "worksworn/*", "worksworn/x@{1}", "worksworn/\0":
            await call.refusal("invalid_branch", "worktree_create", task="one", integration_branch=branch)
        made = await call("worktree_create", task="one", integration_branch="worksworn/alias")
        write(made["path"], {"new.txt": "new"})
        return await call("worktree_merge", worktree_id=made["id"])

    merged = Host(engine).run(story)

    assert git(project, "rev-parse", "main") == before
    assert (merged["state"], merged["error"]["code"]) == ("failed", "invalid_branch")


def test_no_path_leads_out_and_a_broken_one_is_refused(engine, project, tmp_path):
    (project / "link").symlink_to(make_repo(tmp_path / "other", {"secret.txt": "theirs"}))
    (project / "loop").symlink_to("loop")

    async def story(call):
        for path in "link", "../other":
            await call.refusal("repo_not_registered", "worktree_create", task="one", repo_root=path)
        for path in "link", "loop", "\0":
            await call.refusal("worktree_not_found", "worktree_status", path=path)
        assert (await call("file_info", paths=["link/secret.txt"]))["files"][0]["kind"] == "outside_workspace"

    asyncio.run(story(Host(engine)))


def test_a_repository_around_the_working_directory_is_out_of_reach_until_it_is_named(engine, project, monkeypatch):
    commit(project, {"worksworn.toml": 'setup = ["true"]\n', "part/a.txt": "a"})
    monkeypatch.chdir(project / "part")
    calls = {"delegate": job("one"), "worktree_create": {"task": "one"}, "board": {}, "file_info": {"paths": []}}

    async def story():
        unnamed = Host(engine)
        for name, arguments in calls.items():
            assert "--repo" in await unnamed.refusal("repo_not_registered", name, **arguments)
        assert list(engine.events()) == []
        named = Host(engine, PERSON, ".")
        return {name: await named(name, **arguments) for name, arguments in calls.items()}

    answers = asyncio.run(story())

    assert (answers["delegate"]["created"], answers["worktree_create"]["repo"]) == (True, str(project))


def test_a_server_that_a_workers_or_a_coordinators_program_starts_is_refused(engine, agents, project, monkeypatch):
    async def story(call):
        agents.acts["two"] = hang
        checkout = (await call.finish("one"))["merged_files_at"]
        await call("delegate", **job("two"))
        (worker,) = await until(lambda: agents.of("two"))
        by_hand = (await call("worktree_create", task="three"))["path"]
        for folder in checkout, worker.directory:
            with monkeypatch.context() as patch:
                patch.chdir(folder)
                refused("forbidden", engine.conversation, project)
            refused("forbidden", engine.conversation, folder)
        assert "delegate" in engine.conversation(by_hand).tools

    Host(engine).run(story)


def test_many_changes_and_the_output_of_checks_stay_out_of_the_coordinators_context(engine, project):
    commit(project, {"worksworn.toml": '[checks]\nloud = "seq 9999; test ! -e bad"\n'})

    async def story(call):
        made = await call("worktree_create", task="one")
        write(made["path"], {f"{number}.txt": "new" for number in range(101)})
        merged = await call("worktree_merge", worktree_id=made["id"])
        status = await call("worktree_status", worktree_id=made["id"])
        write(made["path"], {"bad": "new"})
        return merged, status, await call("worktree_merge", worktree_id=made["id"])

    merged, status, failed = Host(engine).run(story)

    assert (merged["checks"][0]["passed"], len(json.dumps(merged)) < 1500, status["merge"]) == (True, True, merged)
    assert (len(status["changes"]), status["changes_total"]) == (100, 101)
    assert "9999" in failed["error"]["message"]


def test_the_size_of_a_call_is_counted_in_bytes_of_any_script(engine):
    async def story(call):
        await call.refusal("invalid_arguments", "file_info", padding="数" * 349_000)
        await call.refusal("too_large", "file_info", padding="数" * 350_000)

    asyncio.run(story(Host(engine)))
