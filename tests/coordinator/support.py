"""What a coordinator sends, and the steps that every MCP client is put through."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

import worksworn as ww
from tests.engine.agents import settle
from tests.support import ROOT, files_at, git, write

BRIEF = {
    "goal": "Make it so.",
    "known_facts": "It is not so yet.",
    "conventions": "none",
    "do_not_touch": "README.md",
    "steps": ["Look.", "Change."],
    "branches": "none",
    "stop_conditions": "It is so.",
    "report_format": "One line.",
}
EVIDENCE = {
    "changes_summary": "Done.",
    "verification": [{"label": "looked", "output": "", "passed": True}],
    "self_check": [{"acceptance_id": "c1", "verdict": "pass"}],
}
PERSON = ww.Actor("human", "someone")
SERVER = [sys.executable, "-m", "worksworn", "mcp"]


class Host:
    def __init__(self, engine, confirmed_by=PERSON, workspace=None):
        self.engine, self.conversation = (
            engine,
            engine.conversation(workspace, confirmed_by=confirmed_by),
        )

    async def __call__(self, name, **arguments):
        return await self.conversation.tools[name].call(arguments)

    async def refusal(self, code, name, **arguments):
        with pytest.raises(ww.Refused) as caught:
            await self(name, **arguments)
        assert caught.value.code == code, caught.value.message
        return caught.value.message

    async def finish(self, key, **more):
        await self("delegate", **job(key, **more))
        return await self.result(key)

    async def result(self, key):
        return await self("task_result", key=key, wait_s=45)

    def run(self, story):
        async def with_a_runner():
            async with self.engine.runner():
                return await story(self)

        return asyncio.run(with_a_runner())

    def leave(self):
        self.conversation.close()
        settle(self.engine)
        return self.engine.task(self.conversation.task_id)


def job(key, **more):
    return {"key": key, "brief": BRIEF, "acceptance": ["it is so"], **more}


def variables(cli):
    ours = {name: value for name, value in os.environ.items() if name.startswith("GIT_")}
    return {**ours, "WORKSWORN_HOME": str(cli.home), "PYTHONPATH": str(ROOT)}


async def until(look):
    async with asyncio.timeout(60):
        while not (found := look()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return found


@asynccontextmanager
async def connected(cli, *options):
    """The official client, which also validates each result against the tool's output schema."""
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=SERVER[0], args=[*SERVER[1:], *options], env=variables(cli), cwd=cli.folder)
    async with Client(server) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        call.client = client
        yield call


async def create_write_merge_conflict_resolve_and_clean_up(call, repo, **target):
    before = git(repo, "rev-parse", "main")
    one = await call("worktree_create", task="one", **target)
    two = await call("worktree_create", task="two", **target)
    write(one["path"], {"README.md": "One.\n"})
    write(two["path"], {"README.md": "Two.\n"})

    assert (await call("worktree_merge", worktree_id=one["id"]))["state"] == "succeeded"
    clash = await call("worktree_merge", worktree_id=two["id"])
    assert (clash["state"], clash["conflict_files"]) == ("conflicted", ["README.md"])
    write(clash["integration_worktree"], {"README.md": "Both.\n"})
    resolved = await call("worktree_queue", action="resolve", job_id=clash["job_id"])
    gone = await call("worktree_cleanup", worktree_id=two["id"])

    assert (resolved["state"], gone["removed"], gone["rescue_ref"]) == ("resolved", True, None)
    assert git(repo, "rev-parse", one["integration_branch"]) == resolved["integrated_commit"]
    assert files_at(repo, one["integration_branch"]) == {"README.md": "Both."}
    assert git(repo, "rev-parse", "main") == before
    assert not await asyncio.to_thread(Path(two["path"]).exists)
    return one
