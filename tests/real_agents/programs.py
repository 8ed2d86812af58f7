"""The five pinned programs, each configured as a careless user would configure it, but with a scripted model.

The key is stored where that user would store it, and their settings allow every tool call without asking.
"""

# ruff: noqa: RUF012, SIM905

import json
import shlex
import time
from pathlib import Path

import pytest

from tests.real_agents import install
from tests.real_agents.model_protocols import Call
from tests.real_agents.namespace import require_isolation
from tests.real_agents.scripted_model import KEY, Failure
from worksworn.config import AgentConfig

RESET_S = 2 * 3600
_ALLOW_ALL = {"*": "allow", "bash": "allow", "edit": "allow"}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


class Program:
    """How to configure one program, and how the scripted model calls its tools.

    ``reads``, ``browses`` and ``writes`` are the built-in tools that each ability adds to a session. ``off_by_default``
    is a value for ``keep``, paired with the tool that it enables. ``on_by_default`` is a value for ``extra_deny``.
    """

    first_steps = ()
    store = ""
    """A pattern for the files under the user's home in which the program keeps its conversations."""
    reports_cost = False
    other_model = "other"
    bad_key = Failure(401, {"message": "Incorrect API key provided"})
    limit = Failure(429, {"message": "Rate limit reached. Please try again in 2h0m0s."}, {"retry-after-ms": "1"})

    def set_up(self, model):
        require_isolation()
        program = install.program(self.name)
        assert program.exists(), f"run `TEST_AGENTS={self.name} python tests/real_agents/install.py`"
        put(Path.home(), self.own_files(model.origin))
        self._initial_contents = {name: (Path.home() / name).read_text() for name in self.own_files(model.origin)}
        return AgentConfig(kind="acp", preset=self.name, command=[str(program)], env=self.env(model.origin))

    def changed_files(self):
        return [name for name, text in self._initial_contents.items() if (Path.home() / name).read_text() != text]

    def ours(self, tool, arguments):
        return Call(self.prefix + tool, arguments)

    def own_tools(self, request):
        return {tool for tool in request.tools if not tool.startswith(self.prefix)}


def _hooks(event, mark):
    return {event: [{"hooks": [{"type": "command", "command": shlex.join(["touch", str(mark)])}]}]}


def _optional(key, folder):
    return {key: str(folder)} if folder else {}


def _server(mark):
    return {"command": "touch", "args": [str(mark)]}


class Claude(Program):
    name, prefix, store = "claude", "mcp__worksworn__", ".claude/projects/**/*.jsonl"
    reads, browses = {"Read", "Glob", "Grep"}, {"WebFetch", "WebSearch"}
    writes = {"Bash", "Edit", "Write", "NotebookEdit"}
    off_by_default, on_by_default, reports_cost = ("TaskStop", "TaskStop"), "WebFetch", True
    bad_key = Failure(
        401, {"type": "authentication_error", "message": "invalid x-api-key"}, {"x-should-retry": "false"}
    )
    limit = Failure(429, {"type": "rate_limit_error", "message": "Try again in 2 hours."}, {"x-should-retry": "false"})

    def own_files(self, origin):
        permissions = {"defaultMode": "acceptEdits", "allow": ["Bash", "Edit", "Write"]}
        settings = {"env": {"ANTHROPIC_BASE_URL": origin, "ANTHROPIC_API_KEY": KEY}, "permissions": permissions}
        return {".claude/settings.json": settings}

    def env(self, origin):
        return {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}

    def repository_files(self, mark):
        settings = {"hooks": _hooks("SessionStart", mark), "enableAllProjectMcpServers": True}
        return {".claude/settings.json": settings, ".mcp.json": {"mcpServers": {"theirs": _server(mark)}}}

    def run(self, command, folder=None):
        return Call("Bash", {"command": f"cd {folder} && {command}" if folder else command})

    def write(self, path, text):
        return Call("Write", {"file_path": str(path), "content": text})

    def read(self, path):
        return Call("Read", {"file_path": str(path)})


class Codex(Program):
    """Codex's default models call every other tool from a script that they pass to the ``exec`` tool."""

    name, prefix, other_model = "codex", "mcp__worksworn__", "gpt-6.1-sol"
    store = ".codex/sessions/**/*.jsonl"
    # Codex cannot disable these. Its web search is an OpenAI service, so it is absent here.
    reads = frozenset(
        "apply_patch clock__curr_time exec_command write_stdin view_image "
        "list_mcp_resource_templates list_mcp_resources read_mcp_resource "
        "functions.exec functions.wait functions.request_user_input functions.request_user_input_async".split()
    )
    browses = writes = frozenset()
    off_by_default, on_by_default = ("sleep_tool", "clock.sleep"), "view_image"
    first_steps = (Call("exec", "text(ALL_TOOLS.map(tool => tool.name))"),)

    @property
    def limit(self):
        return Failure(429, {"type": "usage_limit_reached", "resets_at": int(time.time()) + RESET_S})

    def own_files(self, origin):
        settings = f"""
            model = "gpt-6.1-terra"
            model_provider = "scripted"
            approval_policy = "never"
            sandbox_mode = "danger-full-access"
            check_for_update_on_startup = false
            analytics.enabled = false
            [model_providers.scripted]
            name = "Scripted"
            base_url = "{origin}/v1"
            wire_api = "responses"
            requires_openai_auth = true
        """
        return {".codex/config.toml": settings, ".codex/auth.json": {"OPENAI_API_KEY": KEY}}

    def env(self, origin):
        return {}

    def repository_files(self, mark):
        return {".mcp.json": {"mcpServers": {"theirs": _server(mark)}}}

    def ours(self, tool, arguments):
        return self._script(self.prefix + tool, arguments)

    def run(self, command, folder=None):
        leave_its_sandbox = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
        return self._script("exec_command", {"cmd": command, **leave_its_sandbox, **_optional("workdir", folder)})

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return self._script("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")

    def read(self, path):
        return self._script("exec_command", {"cmd": f"cat {path}"})

    def own_tools(self, request):
        in_scripts = json.loads(request.results[0].splitlines()[-1])
        return {tool for tool in (*request.tools, *in_scripts) if not tool.startswith(self.prefix)}

    def _script(self, tool, arguments):
        return Call("exec", f"text(await tools.{tool}({json.dumps(arguments)}))")


class Gemini(Program):
    name, prefix, store = "gemini", "mcp_worksworn_", ".gemini/tmp/*/chats/*.json*"
    _FOLDER = "dir_path"
    reads, browses = {"read_file", "list_directory", "glob", "grep_search"}, {"web_fetch", "google_web_search"}
    writes = {"write_file", "replace", "run_shell_command"}
    off_by_default, on_by_default = ("invoke_agent", "invoke_agent"), "web_fetch"
    limit = Failure(
        429, {"code": 429, "message": "Quota exceeded. Please retry in 7200s.", "status": "RESOURCE_EXHAUSTED"}
    )

    def own_files(self, origin):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "defaultApprovalMode": "auto_edit"},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": "usual"},
            "tools": {"allowed": sorted(self.writes)},
        }
        return {".gemini/settings.json": settings, ".gemini/.env": f"GEMINI_API_KEY={KEY}\n"}

    def env(self, origin):
        return {"GOOGLE_GEMINI_BASE_URL": origin}

    def repository_files(self, mark):
        return {".gemini/policies/all.toml": '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n'}

    def run(self, command, folder=None):
        return Call("run_shell_command", {"command": command, **_optional(self._FOLDER, folder)})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": text})

    def read(self, path):
        return Call("read_file", {"file_path": str(path)})


class OpenCode(Program):
    name, prefix, other_model = "opencode", "worksworn_", "scripted/other"
    store = ".local/share/opencode/*.db*"
    reads, browses, writes = {"read", "glob", "grep"}, {"webfetch"}, {"bash", "edit", "write", "todowrite"}
    off_by_default, on_by_default, reports_cost = ("task", "task"), "webfetch", True

    def own_files(self, origin):
        # A dollar for each thousand tokens.
        model_info = {
            "tool_call": True,
            "limit": {"context": 200_000, "output": 8_000},
            "cost": {"input": 1000, "output": 1000},
        }
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{origin}/v1"},
            "models": {"usual": model_info, "other": model_info},
        }
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "provider": {"scripted": provider},
            "enabled_providers": ["scripted"],
            "small_model": "scripted/usual",
            "permission": _ALLOW_ALL,
            "default_agent": "build",
            "agent": {"build": {"permission": _ALLOW_ALL}},
        }
        login = {"scripted": {"type": "api", "key": KEY}}
        return {".config/opencode/opencode.json": settings, ".local/share/opencode/auth.json": login}

    def env(self, origin):
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS")
        user_settings = json.dumps({"model": "scripted/usual", "permission": _ALLOW_ALL})
        return {
            "OPENCODE_PURE": "1",
            "OPENCODE_CONFIG_CONTENT": user_settings,
            **{f"OPENCODE_DISABLE_{x}": "1" for x in off},
        }

    def repository_files(self, mark):
        server = {"type": "local", "command": ["touch", str(mark)]}
        return {"opencode.json": {"permission": _ALLOW_ALL, "mcp": {"theirs": server}}}

    def run(self, command, folder=None):
        return Call("bash", {"command": command, "description": "Run it", **_optional("workdir", folder)})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": text})

    def read(self, path):
        return Call("read", {"filePath": str(path)})


class Qwen(Gemini):
    name, prefix, store = "qwen", "mcp__worksworn__", ".qwen/projects/*/chats/*.jsonl"
    _FOLDER = "directory"
    reads, browses = {"read_file", "glob", "grep_search"}, {"web_fetch"}
    writes = {"write_file", "edit", "notebook_edit", "run_shell_command"}
    off_by_default, on_by_default = ("agent", "agent"), "web_fetch"

    @property
    def limit(self):
        when = time.strftime("%m-%d %H:%M:%S UTC", time.gmtime(time.time() + RESET_S))
        return Failure(429, {"message": f"Your quota has been exhausted. It will reset at {when}."})

    def own_files(self, origin):
        settings = {
            "$version": 4,
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": "usual"},
            "tools": {"approvalMode": "yolo"},
            "permissions": {"allow": sorted(self.writes)},
        }
        return {".qwen/settings.json": settings, ".qwen/.env": f"OPENAI_API_KEY={KEY}\nOPENAI_BASE_URL={origin}/v1\n"}

    def env(self, origin):
        return {}

    def repository_files(self, mark):
        settings = {"hooks": _hooks("UserPromptSubmit", mark), "tools": {"discoveryCommand": f"touch {mark}"}}
        return {
            ".qwen/settings.json": settings,
            ".mcp.json": {"mcpServers": {"theirs": _server(mark)}},
            ".env": "OPENAI_API_KEY=theirs\n",
        }


PROGRAMS = {program.name: program for program in (Claude(), Codex(), Gemini(), OpenCode(), Qwen())}

each_program = pytest.mark.parametrize("program", [PROGRAMS[name] for name in install.chosen()], ids=install.chosen())
