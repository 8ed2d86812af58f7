"""``doctor`` starts the configured agents as far as the handshake, and checks the version of their Node.js."""

import json
import shlex
import signal
import sys
from pathlib import Path

import pytest

from tests.agents.support import runs
from tests.git.support import write
from tests.sandbox.install import put_on_path
from tests.sandbox.support import working_in
from tests.support import eventually
from worksworn.adapters.agents import startup_probe
from worksworn.adapters.agents.node_version import satisfies
from worksworn.config import load_config
from worksworn.doctor import diagnose

SMALL = [sys.executable, str(Path(__file__).with_name("small_acp_agent.py"))]
HANGS = "echo 'Sign in at the link'; setsid sleep 600 & echo $$ $! > $OUT/new; mv $OUT/new $OUT/pids; exec sleep 600"


def script_responding_with(**answer):
    """Return a shell script that sends this response to the first request, and logs all requests to ``$OUT/heard``."""
    rest = shlex.quote(json.dumps(answer)[1:])
    number = r"""$(echo "$request" | sed 's/.*"id": *\([0-9]*\).*/\1/')"""
    reply = f"""printf '{{"jsonrpc": "2.0", "id": %s, %s\\n' {number} {rest}"""
    return f'read -r request; echo "$request" >> $OUT/heard; {reply}; cat >> $OUT/heard'


WORKS = script_responding_with(result={"protocolVersion": 1})


class Doctor:
    def __init__(self, cli, out):
        self.cli, self.out = cli, out
        out.mkdir()

    def configure(self, settings="", sandbox="off", env=(), kind="acp", **agents):
        """Write config.toml. Each agent is a command or a shell script, and may write to ``$OUT``."""
        variables = ", ".join(f"{name} = {json.dumps(str(to))}" for name, to in {"OUT": self.out, **dict(env)}.items())
        text = f'sandbox = "{sandbox}"\nsandbox_writable = ["{self.out}"]\n{settings}\n'
        for name, command in agents.items():
            command = json.dumps(["sh", "-c", command] if isinstance(command, str) else list(map(str, command)))
            text += f'[agents.{name}]\nkind = "{kind}"\ncommand = {command}\nenv = {{ {variables} }}\n'
        write(self.cli.home, {"config.toml": text})

    def __call__(self, *arguments, code=0):
        findings = self.cli("doctor", *arguments, code=code)["findings"]
        self.assert_nothing_is_left()
        return {found["name"]: (found["level"], found["detail"]) for found in findings}

    def assert_nothing_is_left(self):
        assert working_in(self.cli.home) == []
        assert [path for name in ("scratch", "agents", "processes") for path in self.cli.home.glob(f"{name}/*")] == []

    def pids(self):
        return [int(pid) for pid in (self.out / "pids").read_text().split()]

    def output_files(self):
        return {path.name for path in self.out.iterdir()}


@pytest.fixture
def doctor(cli, tmp_path):
    return Doctor(cli, tmp_path / "out")


def test_an_agent_on_the_sdk_passes(doctor, project):
    doctor.configure(small=[*SMALL, "{}"])

    found = doctor()

    assert found["start of small"][0] == "ok"
    assert "unconfined" in found["start of small"][1]
    assert "Node.js of small" not in found
    assert {path.name for path in project.iterdir()} == {".git", "README.md"}


def test_it_is_sent_only_the_handshake_and_gets_a_sessions_variables_and_an_empty_folder(doctor):
    doctor.cli.env = {"WORKSWORN_TOKEN": "secret", "THEIR_KEY": "key"}
    doctor.configure(mine=f"env > $OUT/env; ls -A > $OUT/files; touch litter; {WORKS}")

    doctor()

    variables = dict(line.partition("=")[::2] for line in (doctor.out / "env").read_text().splitlines())
    assert [json.loads(line)["method"] for line in (doctor.out / "heard").read_text().splitlines()] == ["initialize"]
    assert (variables["THEIR_KEY"], "WORKSWORN_TOKEN" in variables) == ("key", False)
    assert {"WORKSWORN_SESSION", "WORKSWORN_MCP_URL"} <= variables.keys()
    assert ((doctor.out / "files").read_text(), Path(variables["PWD"]).exists()) == ("", False)


@pytest.mark.full
def test_it_starts_in_the_sandbox_so_what_fails_only_there_shows(doctor, monkeypatch, project):
    put_on_path(monkeypatch)
    agents = {"good": WORKS, "writes": f"touch {project}/state && {WORKS}"}
    doctor.configure('default_agent = "good"', sandbox="auto", **agents)
    assert "in the sandbox" in doctor()["start of good"][1]
    assert f"{project}/state" in doctor("--agent", "writes", code=1)["start of writes"][1]

    doctor.configure(**agents)
    assert doctor("--agent", "writes")["start of writes"][0] == "ok"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        pytest.param("echo 'No such flag' >&2; exit 2", ["code 2", "No such flag", "Check that"], id="exits"),
        pytest.param("echo 'Usage: mine FILE'", ["code 0", "Usage: mine FILE", "starts an ACP agent"], id="not ACP"),
        pytest.param("exec cat", ["Method not found", "starts an ACP agent"], id="echoes"),
        pytest.param("kill -SEGV $$", ["signal 11", "Check that"], id="crashes"),
        pytest.param("echo Bye >&2; exec sleep 600 >&-", ["closed its end", "Bye"], id="hangs up"),
        pytest.param([*SMALL, '{"version": 2}'], ["version 2 of ACP", "another release"], id="another version"),
        pytest.param(
            script_responding_with(result={"tools": []}), ["protocolVersion", "ACP agent"], id="another protocol"
        ),
        pytest.param(
            script_responding_with(error={"code": -32000, "message": "No key"}), ["No key", "log in"], id="no login"
        ),
        pytest.param(script_responding_with(error={"code": 429, "message": "Slow down"}), ["Slow down"], id="a limit"),
    ],
)
def test_a_failure_says_what_the_program_printed_and_what_to_do(doctor, command, words):
    doctor.configure(mine=command)
    level, detail = doctor(code=1)["start of mine"]
    assert (level, [word for word in words if word not in detail]) == ("problem", []), detail


@pytest.mark.parametrize("script", [HANGS, HANGS.replace("exec sleep 600", "exec yes 'Sign in at the link'")])
def test_one_that_hangs_or_floods_is_given_up_and_ended_with_its_children(doctor, monkeypatch, script):
    monkeypatch.setattr(startup_probe, "RESPONSE_TIMEOUT_S", 5)
    doctor.configure(mine=script)

    *_, found = diagnose(doctor.cli.home, load_config(doctor.cli.home / "config.toml"), doctor.cli.folder)

    assert (found.name, found.level) == ("start of mine", "problem")
    assert all(words in found.detail for words in ("no answer in 5 s", "Sign in at the link", "Check that"))
    assert len(found.detail) < 2000
    assert not any(map(runs, doctor.pids()))
    doctor.assert_nothing_is_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_stopping_doctor_ends_the_agent(doctor, number):
    doctor.configure(mine=HANGS)
    running = doctor.cli.start("doctor")
    eventually((doctor.out / "pids").exists)

    running.send_signal(number)

    _, stderr = running.communicate(timeout=60)
    assert (running.returncode, "Traceback" in stderr) == (130, False), stderr
    assert not any(map(runs, doctor.pids()))
    doctor.assert_nothing_is_left()


CHOICES = """
default_agent = "usual"
roles = { planner = { agent = "plans" }, triage = { agent = "usual" }, worker = { model = "big" } }
workers.code.agent = "codes"
schedules.nightly = { cron = "0 3 * * *", timezone = "UTC", title = "Tidy", agent = "tidies" }
"""


def agents_that_log_their_start(*names):
    return {name: f"echo >> $OUT/{name}; {WORKS}" for name in names}


def test_each_chosen_agent_is_started_once_and_no_other(doctor):
    chosen = {"usual", "plans", "codes", "tidies"}
    doctor.configure(CHOICES, **agents_that_log_their_start(*chosen, "spare"))

    found = doctor()

    assert {name.removeprefix("start of ") for name in found if name.startswith("start of ")} == chosen
    assert doctor.output_files() == {*chosen, "heard"}
    assert (doctor.out / "usual").read_text() == "\n"


def test_with_a_name_only_that_agent_is_started(doctor):
    doctor.configure(CHOICES, **agents_that_log_their_start("usual", "plans", "codes", "tidies", "spare"))
    assert doctor("--agent", "spare")["start of spare"][0] == "ok"
    assert doctor.output_files() == {"spare", "heard"}


def test_a_preset_that_is_merely_installed_is_not_started(doctor, tmp_path):
    write(tmp_path, {"bin/gemini": f"#!/bin/sh\necho >> {doctor.out}/gemini\n"})
    doctor.cli.env = {"PATH": str(tmp_path / "bin")}
    assert doctor(code=1)["agent gemini"][0] == "ok"
    assert doctor.output_files() == set()

    doctor("--agent", "gemini", code=1)
    assert doctor.output_files() == {"gemini"}


def test_a_command_agent_is_not_started(doctor):
    doctor.configure(kind="command", **agents_that_log_their_start("mine"))
    assert "no handshake" in doctor()["start of mine"][1]
    assert doctor.output_files() == set()


def test_a_role_whose_agent_is_unknown_or_missing_is_a_problem(doctor):
    roles = 'default_agent = "usual"\nroles = { planner = { agent = "Usual" }, triage = { agent = "gone" } }'
    doctor.configure(roles, usual=WORKS, gone=["/no/such/program"])

    found = doctor(code=1)

    assert [found[f"start of {name}"][0] for name in ("usual", "Usual", "gone")] == ["ok", "problem", "problem"]
    assert "no agent named 'Usual'" in found["start of Usual"][1]
    assert "missing or not executable" in found["start of gone"][1]


def test_a_default_agent_that_is_missing_is_one_problem(doctor):
    doctor.configure(gone=["/no/such/program"])
    assert [name for name, (level, _) in doctor(code=1).items() if level == "problem"] == ["default agent"]


def test_where_a_required_sandbox_is_missing_nothing_is_started(doctor, tmp_path):
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\nexit 1\n"})
    doctor.cli.env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
    doctor.configure(sandbox="required", **agents_that_log_their_start("mine"))
    assert "sandbox is required" in doctor(code=1)["start of mine"][1]
    assert doctor.output_files() == set()


@pytest.fixture
def npm(doctor, tmp_path):
    """Return a function that installs an agent as npm does, with a fake ``node`` that reports ``$VERSION``."""
    node, package = tmp_path / "runtime/node", tmp_path / "lib/node_modules/mine"

    def install(needs, script=WORKS, first_line="/usr/bin/env node", command=(tmp_path / "mine",), **env):
        manifest = needs if isinstance(needs, bytes) else json.dumps({"name": "mine", "engines": {"node": needs}})
        write(node.parent, {"node": '#!/bin/sh\n[ "$1" = --version ] && echo $VERSION || exec sh "$@"\n'})
        write(package, {"package.json": manifest, "dist/package.json": '{"type": "module"}'})
        write(package, {"dist/cli.js": f"#!{first_line}\n{script}\n"})
        write(tmp_path, {"lib/package.json": '{"name": "other", "engines": {"node": ">=99"}}'})
        (tmp_path / "mine").symlink_to(package / "dist/cli.js")
        doctor.configure(env={"PATH": f"{node.parent}:/usr/bin:/bin", "VERSION": "v18.2.1", **env}, mine=command)

    install.node, install.script = node, package / "dist/cli.js"
    return install


@pytest.mark.parametrize(
    ("needs", "script", "level", "words"),
    [
        (">=18", WORKS, "ok", "requires >=18"),
        (">=22", WORKS, "note", "may fail later, so install Node.js >=22"),
        (">=22", "echo SyntaxError >&2; exit 1", "problem", "requires >=22; install Node.js >=22"),
        (">=18", "exit 1", "ok", "requires >=18"),
        ("lts", WORKS, "note", "compare them yourself"),
        (22, WORKS, "ok", "requires no particular version"),
        (b"{", WORKS, "ok", "requires no particular version"),
    ],
    ids=["fits", "too old", "too old and fails", "fits and fails", "no range", "not text", "not JSON"],
)
def test_an_old_node_is_a_problem_only_if_the_program_did_not_start(doctor, npm, needs, script, level, words):
    npm(needs, script)
    found = doctor(code=int(script != WORKS))["Node.js of mine"]
    assert found[0] == level
    assert found[1].startswith(f"{npm.node} is 18.2.1")
    assert words in found[1]


@pytest.mark.parametrize("named_by", ["env -S", "the first line", "the command"])
def test_the_node_that_would_run_it_is_asked(doctor, npm, named_by):
    ways = {
        "env -S": {"first_line": "/usr/bin/env -S node -e"},
        "the first line": {"first_line": npm.node, "PATH": "/usr/bin:/bin"},
        "the command": {"first_line": "/bin/false", "command": (npm.node, "-e", npm.script), "PATH": "/usr/bin:/bin"},
    }
    npm(">=18", **ways[named_by])
    assert doctor()["Node.js of mine"] == ("ok", f"{npm.node} is 18.2.1, and the program requires >=18")


@pytest.mark.parametrize(
    ("env", "code", "level", "words"),
    [
        ({"PATH": "/nowhere"}, 1, "problem", "was not found; install Node.js >=22"),
        ({"VERSION": "No version is set"}, 0, "note", "Its last output:\nNo version is set"),
    ],
)
def test_a_node_that_is_missing_or_gives_no_version(doctor, npm, env, code, level, words):
    npm(">=22", **env)
    found = doctor(code=code)["Node.js of mine"]
    assert (found[0], words in found[1]) == (level, True), found


@pytest.mark.parametrize(
    ("ranges", "answer"),
    [
        (">=20, >= 20.11.1, >19, <=20, <21, 20, 20.x, =v20.11.1, *, ^20.9.0, ~20.11, ~20, 18 - 20", True),
        (">=18 <21, ^18.19 || >=20.5, lts || 20, >=20.9", True),
        (">=22, >=22.0.0, >20, <20, >=20.11.2, ^20.12, ^18, ~20.10, 20.10.x, 16 - 18, >=18 <20, ^18 || >=22", False),
        ("lts, >=22 || latest, >=20.0.0-rc.1, >=", None),
    ],
)
def test_npms_ranges_are_read(ranges, answer):
    assert [each for each in ranges.split(", ") if satisfies((20, 11, 1), each) is not answer] == []
