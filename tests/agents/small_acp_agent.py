"""A scripted ACP agent built on the SDK. Its argument is a JSON script.

``turns`` has a list of steps for each turn, and the other keys control startup and shutdown. A step is the name of a
``do_`` method without the prefix, then its arguments. The agent logs what it receives to the file ``heard``.
"""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import acp
from acp import schema

SCRIPT = json.loads(sys.argv[1])
ALL_KINDS = ["allow_always", "reject_always", "allow_once", "reject_once"]


def heard(*what):
    with open("heard", "a") as file:
        print(json.dumps(what), file=file)


def record_pid(pid):
    with open("pids", "a") as file:
        print(pid, file=file)


class Agent:
    def __init__(self):
        self.turns, self.cancelled = iter(SCRIPT.get("turns", ())), asyncio.Event()

    def on_connect(self, client):
        self.client = client

    async def initialize(self, **_):
        return {
            "protocolVersion": SCRIPT.get("version", 1),
            "agentCapabilities": {
                "mcpCapabilities": {"http": SCRIPT.get("http", True)},
                "sessionCapabilities": {"close": {}, **({"resume": {}} if SCRIPT.get("resumes") else {})},
                "loadSession": SCRIPT.get("loads", False),
            },
            "authMethods": [{"id": "key", "name": "Key", "description": "Run `small login`"}],
        }

    async def new_session(self, cwd, mcp_servers, **_):
        (self.server,) = mcp_servers
        heard("new", cwd)
        await self.perform(SCRIPT.get("start", ()))
        option = {"id": "brain", "name": "Brain", "category": "model", "type": "select", "currentValue": "small"}
        options = [option | {"options": SCRIPT["models"]}] if "models" in SCRIPT else []
        return {"sessionId": "one", "configOptions": options}

    async def load_session(self, session_id, mcp_servers, **_):
        return await self.restore("load", session_id, mcp_servers)

    async def resume_session(self, session_id, mcp_servers, **_):
        return await self.restore("resume", session_id, mcp_servers)

    async def restore(self, method, session_id, mcp_servers):
        (self.server,) = mcp_servers
        heard(method, session_id)
        await self.perform(SCRIPT.get("restore", ()))
        self.late = asyncio.create_task(self.perform(SCRIPT.get("after_restore", ())))
        return {}

    async def set_config_option(self, config_id, value, **_):
        heard("set", config_id, value)
        return {"configOptions": []}

    async def prompt(self, prompt, **_):
        heard("prompt", prompt[0].text)
        self.stop_reason = "end_turn"
        await self.perform(next(self.turns, ()))
        usage = {"totalTokens": 30, "inputTokens": 20, "outputTokens": 10}
        return {"stopReason": "cancelled" if self.cancelled.is_set() else self.stop_reason, "usage": usage}

    async def cancel(self, **_):
        heard("cancel")
        self.cancelled.set()

    async def close_session(self, **_):
        heard("close")
        await self.perform(SCRIPT.get("close", ()))

    async def perform(self, steps):
        for name, *arguments in steps:
            await getattr(self, f"do_{name}")(*arguments)

    async def do_update(self, update):
        await self.client._conn.send_notification("session/update", {"sessionId": "one", "update": update})

    async def do_say(self, text, kind="agent_message_chunk"):
        await self.do_update({"sessionUpdate": kind, "content": {"type": "text", "text": text}})

    async def do_count(self, upto, width):
        for number in range(upto):
            await self.do_say(f"{number:{width}}\n")
        heard("counted")

    async def do_ask(self, call, kinds=ALL_KINDS, meanwhile=()):
        options = [schema.PermissionOption(option_id=kind, name=kind, kind=kind) for kind in kinds]
        call = schema.ToolCallUpdate.model_validate(call)
        asking = self.client.request_permission(session_id="one", tool_call=call, options=options)
        answer, _ = await asyncio.gather(asking, self.perform(meanwhile))
        heard("answer", getattr(answer.outcome, "option_id", "cancelled"))

    async def do_call(self, name, arguments):
        """Call a tool over plain HTTP, which avoids the cost of importing MCP."""
        from urllib.request import HTTPError, Request, urlopen

        headers = {"Authorization": f"Bearer {os.environ['WORKSWORN_TOOLS_TOKEN']}"}
        request = Request(f"{os.environ['WORKSWORN_TOOLS_URL']}/{name}", json.dumps(arguments).encode(), headers)
        try:
            heard("result", json.load(await asyncio.to_thread(urlopen, request)))
        except HTTPError as error:
            heard("result", json.load(error))

    async def do_mcp(self, *calls):
        async with self.mcp_client() as client:
            heard("tools", [tool.name for tool in (await client.list_tools()).tools])
            for name, arguments in calls:
                heard("result", (await client.call_tool(name, arguments)).content[0].text)

    @asynccontextmanager
    async def mcp_client(self):
        import httpx2
        from mcp import Client, StdioServerParameters
        from mcp.client.streamable_http import streamable_http_client

        server = self.server
        assert isinstance(server, schema.HttpMcpServer) == SCRIPT.get("http", True)
        async with httpx2.AsyncClient(headers={h.name: h.value for h in getattr(server, "headers", ())}) as http:
            if isinstance(server, schema.HttpMcpServer):
                transport = streamable_http_client(server.url, http_client=http)
            else:
                env = {variable.name: variable.value for variable in server.env}
                transport = StdioServerParameters(command=server.command, args=server.args, env=env)
            async with Client(transport) as client:
                yield client

    async def do_fail(self, code, message, data=None):
        raise acp.RequestError(code, message, data)

    async def do_stop(self, reason):
        self.stop_reason = reason

    async def do_print(self, descriptor, text):
        os.write(descriptor, text.encode())

    async def do_spawn(self):
        """Start a child that leaves the process group and keeps the pipes open."""
        record_pid((await asyncio.to_thread(subprocess.Popen, ["sleep", "600"], start_new_session=True)).pid)

    async def do_exit(self, code):
        os._exit(code)

    async def do_await_cancel(self):
        await self.cancelled.wait()

    async def do_tell_all(self):
        await self.do_say(await asyncio.to_thread(Path("heard").read_text))

    async def do_touch(self, path):
        os.close(os.open(path, os.O_CREAT))

    async def do_wait_for(self, path):
        while not os.access(path, os.F_OK):  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def do_hang(self):
        await asyncio.Event().wait()


record_pid(os.getpid())
asyncio.run(acp.run_agent(Agent(), use_unstable_protocol=True))
