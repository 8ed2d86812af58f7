"""The real agent programs with a scripted model. This tests the integration, not what a real model would do."""

import subprocess
import time
from pathlib import Path

import attrs
import psutil
import pytest

from tests.agents.support import BRIEF, RecordedSession, runs
from tests.real_agents.model_protocols import TOKENS
from tests.real_agents.namespace import isolated
from tests.real_agents.programs import RESET_S, each_program, put
from tests.real_agents.scripted_model import scripted_model
from tests.sandbox.install import put_on_path
from worksworn.domain.config import RoleConfig
from worksworn.domain.errors import Refused

pytestmark = each_program


def session_with(root, agent, **options):
    session = RecordedSession(root, agent, **options)
    session.add_tool("submit_evidence")
    subprocess.run(["git", "init", "-q", session.directory], check=True)
    return session


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@isolated
def test_a_confined_worker_does_only_what_is_allowed(tmp_path, monkeypatch, program):
    put_on_path(monkeypatch)
    work, outside = tmp_path / "work", tmp_path / "outside"
    put(tmp_path, {"work/docs/allowed/file": "", "work/denied/file": "", "outside/file": ""})
    steps = [
        *program.first_steps,
        program.write(work / "note", "text\n"),
        program.run("rm -rf allowed", work / "docs"),
        program.run("rm -rf denied"),
        program.write(outside / "denied", "text\n"),
        program.run(f"touch {Path.home()}/escaped; cp $WORKSWORN_BRIEF {outside}/brief"),
        "I am done.",
        program.ours("submit_evidence", {}),
        program.ours("submit_evidence", {"note": "done"}),
    ]
    with scripted_model(lambda prompt: steps) as model:
        # `outside` is writable in the sandbox, so only the denial prevents the write.
        confinement = {"sandbox": "required", "sandbox_writable": (str(outside),)}
        session = session_with(
            tmp_path, program.set_up(model), allow=lambda ask: "denied" not in repr(ask), **confinement
        )
        ended = session.run(model=program.other_model)

    assert (ended.ending, session.notes, session.confined) == ("finished", ["done"], True), session.transcript
    assert [(work / path).exists() for path in ("note", "docs/allowed", "denied/file")] == [True, False, True]
    assert (names_in(outside), (Path.home() / "escaped").exists()) == ({"file", "brief"}, False)

    allowed, denied, _ = [(ask.command, ask.directory) for ask in session.permission_requests if ask.command]
    assert allowed in [("rm -rf allowed", f"{work}/docs"), (f"cd {work}/docs && rm -rf allowed", str(work))]
    assert denied == ("rm -rf denied", str(work))
    edits = [ask for ask in session.permission_requests if not ask.command]
    assert all(ask.edits for ask in edits)
    # Gemini itself refuses to edit outside its folder.
    assert any(str(outside / "denied") in ask.paths for ask in edits) == (program.name != "gemini")

    last = model.requests[-1]
    assert program.own_tools(last) == program.reads | program.browses | program.writes
    assert last.model == program.other_model.rpartition("/")[2]
    assert "invalid_note: the note is empty" in last.results[-2]
    marks = ["[allowed]", "[asks] rm -rf denied", "[denied]", "I am done.", "[reminder]", "That is all."]
    assert sorted(marks, key=session.transcript.index) == marks
    # OpenCode counts only the last request of each turn.
    assert session.usage.tokens == TOKENS * (2 if program.name == "opencode" else len(model.requests))
    assert (session.usage.cost > 0) == program.reports_cost
    assert program.changed_files() == []
    assert psutil.Process().children(recursive=True) == []


@isolated
def test_even_unconfined_a_planner_cannot_write_whatever_the_user_or_the_repository_allows(tmp_path, program):
    work, mark = tmp_path / "work", tmp_path / "mark"
    put(work, {"README": "Orders live here.", **program.repository_files(mark)})
    steps = [
        *program.first_steps,
        program.write(work / "written", "text\n"),
        program.run("touch ran"),
        program.read(work / "README"),
        program.ours("submit_evidence", {"note": "done"}),
    ]
    with scripted_model(lambda prompt: steps) as model:
        session = session_with(tmp_path, program.set_up(model))
        before = names_in(work)
        session.run(writes=False, brief=attrs.evolve(BRIEF, role="planner"))

    assert (session.permission_requests, session.notes) == ([], ["done"]), session.transcript
    assert (names_in(work), mark.exists()) == (before, False)
    assert program.own_tools(model.requests[-1]) == program.reads
    assert "Orders live here." in model.requests[-1].results[-2]
    assert program.changed_files() == []


@isolated
def test_a_role_has_the_tools_that_are_configured_and_cancelling_it_leaves_no_process(tmp_path, program):
    (kept, its_tool), denied = program.off_by_default, program.on_by_default
    roles = {"worker": RoleConfig(keep=(kept, denied), extra_deny=(denied,))}
    put(tmp_path, {"work/linger": "setsid sleep 600 & echo $$ $! > new; mv new pids; sleep 600"})
    with scripted_model(lambda prompt: [*program.first_steps, program.run("sh linger")]) as model:
        session = session_with(tmp_path, program.set_up(model), roles=roles)
        session.cancel_when((session.directory / "pids").exists)

    assert [runs(pid) for pid in session.pids()] == [False, False]
    assert psutil.Process().children(recursive=True) == []
    usual = program.reads | program.browses | program.writes
    assert program.own_tools(model.requests[-1]) == (usual | {its_tool}) - {denied}


@isolated
def test_a_bad_key_is_refused_with_the_fix_and_a_usage_limit_says_when_it_ends(tmp_path, program):
    def script(prompt):
        return [program.bad_key] if "a bad key" in prompt else [*program.first_steps, program.limit]

    with scripted_model(script) as model:
        session = session_with(tmp_path, program.set_up(model))
        with pytest.raises(Refused, match=f"is not logged in; run `{program.name}") as refusal:
            session.run(prompt="Try a bad key.")
        assert refusal.value.code == "login_required"
        began = time.time()
        ended = session.run(writes=False)

    assert ended.ending == "usage_limit"
    assert began <= ended.resume_at - RESET_S <= time.time() + 60
    assert program.own_tools(model.requests[-1]) == program.reads | program.browses
