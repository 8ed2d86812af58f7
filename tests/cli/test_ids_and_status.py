"""Leaving out an id, completing it in real shells, and ``status``. Commands run in this process where they can."""

import json
import os
import pty
import select
import shutil
import subprocess
import sys
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.shell_completion import BashComplete

import worksworn as ww
from tests.engine.agents import Agents, hang, settle, step, while_running
from tests.support import eventually, git, make_repo, write
from worksworn.interfaces.cli import app, shell_completion

TITLE = "Totals, in €: $(touch owned) `touch owned` %F{red} \x1b]0;owned\x07 *"
SHOWN = "Totals, in €: $(touch owned) `touch owned` %F{red} "


async def ask(session):
    await session.tools["report_blocker"].call({"reason": "Which currency?"})


async def push(session):
    await session.ask_permission(ww.PermissionRequest(title="Push", command="git push"))
    await hang(session)


@pytest.fixture
def engine(cli, monkeypatch):
    cli.script({}, "max_waiting_reviews = 3")
    monkeypatch.setenv("WORKSWORN_HOME", str(cli.home))
    monkeypatch.chdir(cli.folder)
    agents = Agents({"asks": ask, "hangs": hang, "pushes": push})
    with ww.open_engine(cli.home, ww.load_config(cli.home / "config.toml"), agents=agents) as opened:
        yield opened


@pytest.fixture
def create(engine, project):
    def create(title, work="work", *, folder=project, **options):
        command = ww.CreateTask(title, workspace=str(folder), confirm=True, subtasks=(step(work),), **options)
        return engine.send(command).id

    return create


@pytest.fixture
def run(capfd):
    """Return a function that runs a command, asserts its exit code, and returns its output and its errors."""

    def run(*arguments, code=0):
        assert app.run(list(arguments)) == code, capfd.readouterr()
        out, err = capfd.readouterr()
        return json.loads(out) if "--json" in arguments else out, err

    return run


def offered(line, completer=shell_completion.SHELLS["bash"]):
    *words, typed = line.split(" ")
    return [item.value for item in completer(app.app, {}, "worksworn", "").get_completions(words, typed)]


def test_a_command_takes_the_only_id_that_fits_it_here(engine, create, run, project, tmp_path, monkeypatch):
    elsewhere = create("Elsewhere", folder=make_repo(tmp_path / "other", {"a": "a"}))
    reviewed, blocked = create(TITLE), create("Blocked", "asks")
    settle(engine)
    ready = create("Ready", auto_start=False)
    asking = engine.task(blocked).subtasks[0].id
    position = engine.position

    _, several = run("cancel", "--yes", code=2)
    none, _ = run("land", "--json", code=2)

    for emptied in ("approve", "--subtask", ""), ("edit", ready, "--subtask", "", "--title", "Lost"):
        with pytest.raises(ww.Refused, match="There is no subtask ''"):
            run(*emptied)

    assert engine.position == position
    assert "error (usage): Missing argument 'TASK'. 3 tasks in this repository fit `cancel`" in several
    assert [line.split()[:2] for line in several.splitlines()[1:4]] == [
        [ready, "ready"],
        [blocked, "blocked"],
        [reviewed, "review"],
    ]
    assert SHOWN + "\\x1b" in several
    assert none["error"]["code"] == "usage"
    with pytest.raises(ww.Refused, match="There is no task ''"):
        run("approve", "")
    fitting = {
        "approve": [reviewed],
        "retry": [blocked],
        "waive": [asking],
        "tell": [ready, blocked, engine.task(ready).subtasks[0].id, asking],
        "edit": [ready, blocked],
        "land": [],
        f"retry {blocked} --subtask": [asking],
        f"retry {ready} --subtask": [],
        "try --": [],
    }
    assert {command: offered(f"{command} ") for command in fitting} == fitting
    # The shortcuts around click give what click gives.
    for line in "appr", f"show {ready[:8]}", "diff --s", *(f"{name} " for name in app.COMMANDS):
        assert offered(line) == offered(line, BashComplete), line

    git(project, "worktree", "add", "--detach", str(tmp_path / "linked"))
    write(tmp_path / "linked", {"deep/file": ""})
    monkeypatch.chdir(tmp_path / "linked/deep")
    approved, said = run("approve", "--json")

    assert (approved["id"], approved["status"], engine.task(elsewhere).status) == (reviewed, "done", "review")
    assert said.startswith(f"Using task {reviewed}: {SHOWN}\\x1b")
    assert run("land", "--json")[0]["landed_commit"] == git(project, "rev-parse", "main")
    assert run("start", "--json")[0]["id"] == ready
    assert run("edit", "--title", "Renamed", "--json")[0]["id"] == blocked
    assert run("retry", "--subtask", asking, "--json")[0]["id"] == blocked

    run("cancel", ready, "--yes")
    monkeypatch.chdir(project.rename(tmp_path / "moved"))

    assert run("show", "--json")[0]["id"] == blocked, "finished tasks do not hide the open one"
    assert "2 tasks" in run("archive", code=2)[1]


@pytest.fixture
def answering(monkeypatch):
    """Return a context in which a user at a terminal gives this answer to the one question that must come."""

    @contextmanager
    def answering(answer):
        questions = []
        with monkeypatch.context() as patch:
            for stream in "stdin", "stdout", "stderr":
                patch.setattr(getattr(sys, stream), "isatty", lambda: True)
            patch.setattr("click.confirm", lambda question, **_: questions.append(question) or answer)
            yield
        assert len(questions) == 1

    return answering


def test_archive_asks_before_it_takes_unlanded_work_that_the_user_did_not_name(engine, create, run, answering):
    task = create("Approved")
    settle(engine)
    engine.send(ww.ApproveTask(task))

    with answering(False):
        run("archive", code=3)
    assert engine.task(task).status == "done"
    with answering(True):
        run("archive")
    assert engine.task(task).status == "archived"


def test_a_permission_request_is_answered_without_its_id(engine, create, run, answering):
    create("Publish", "pushes", approval_policy="ask")

    def answer():
        (item,) = engine.inbox()
        assert offered("allow ") == [item.id]
        assert f"  worksworn allow {item.id}\n  worksworn deny {item.id}\n" in run("status")[0]
        with answering(False):
            assert "git push" in run("allow", code=3)[0]
        assert run("deny", "--json") == (
            {"id": item.id, "status": "denied"},
            f"Using permission request {item.id}: git push\n",
        )
        assert "No permission request in this repository" in run("allow", code=2)[1]

    while_running(engine, engine.inbox, answer)


def test_a_try_checkout_names_its_task_even_if_another_fits(engine, create, run, project, cli, monkeypatch):
    first = create("First")
    settle(engine)

    assert cli.text("try", "--", "sh", "-c", "echo mine > work.txt; pwd", "--json").count("\n") == 1
    second = create("Second")
    settle(engine)
    status, _ = run("status", "--json")

    assert [(each["task_id"], each["next"]) for each in status["edits"]] == [(first, f"worksworn adopt {first}")]
    assert "work.txt (+1 -1)" in run("status")[0]
    assert run("adopt", "--no-wait", "--json")[0]["id"] == first

    monkeypatch.chdir(status["edits"][0]["edits"]["folder"])
    with pytest.raises(ww.Refused, match=f"Cannot approve task {first}"):
        run("approve")
    monkeypatch.chdir(project)
    monkeypatch.setenv("WORKSWORN_TRY", second)

    assert run("show", "--json")[0]["id"] == second


def test_status_says_what_runs_what_is_held_and_what_needs_the_user(engine, create, run, tmp_path, monkeypatch):
    assert "Nothing is running in this repository" in run("status")[0]
    (tmp_path / "no-git/below").mkdir(parents=True)
    elsewhere = create("Elsewhere", folder=tmp_path / "no-git", permission="read-only", git=False)
    reviewed, approved = create(TITLE), create("Approved")
    settle(engine)
    engine.send(ww.ApproveTask(approved))
    running = create("Slow", "hangs")
    stopped, _ = run("status", "--json")
    seen = {}

    def look():
        seen.update(held=create("Later"), document=run("status", "--json")[0], screen=run("status")[0])
        seen.update(board=run("board")[0])

    while_running(engine, lambda: any(work.session_id for work in engine.activity(running).running), look)
    document, screen = seen["document"], seen["screen"]

    assert (stopped["runner_active"], stopped["needs_runner"]) == (False, True)
    assert [each["next"] for each in stopped["running"]] == [f"worksworn work {running} --until-idle"]
    assert (document["runner_active"], document["needs_runner"], document["waiting_elsewhere"]) == (True, False, 1)
    assert [each["next"] for each in document["running"]] == [f"worksworn watch {running}"]
    assert [each["task_id"] for each in document["held"]] == [seen["held"]]
    assert [item["next"] for item in document["inbox"]] == [f"worksworn show {reviewed}", f"worksworn land {approved}"]
    for part in "A runner is active.", "working", "`max_waiting_reviews` is 3", "1 item waits for you in other":
        assert part in screen
    assert "\x1b" not in screen
    assert "Later  held: 3 tasks are in review or on their way there" in seen["board"]
    monkeypatch.chdir(tmp_path / "no-git/below")
    assert [item["task_id"] for item in run("status", "--json")[0]["inbox"]] == [elsewhere]


def test_completion_is_silent_creates_no_home_and_does_not_load_the_engine(cli, create, run, tmp_path, monkeypatch):
    task_id = create("One")
    run("board")
    request = {"COMP_WORDS": "worksworn show ", "COMP_CWORD": "2"}
    cli.env = {**request, "_WORKSWORN_COMPLETE": "bash_complete", "PYTHONPROFILEIMPORTTIME": "1"}
    out, imports = cli.start().communicate()

    assert out == f"plain,{task_id}\n"
    assert "worksworn.read_only_wiring" in imports
    assert "worksworn.domain.world" not in imports

    for name, value in request.items():
        monkeypatch.setenv(name, value)
    (cli.home / "config.toml").write_text("not [ toml")
    for home in cli.home, tmp_path / "no-home":
        monkeypatch.setenv("WORKSWORN_HOME", str(home))
        shell_completion.answer("bash_complete")
        out, err = run("completion", "fish")
        assert (out.lstrip().split()[0], err) == ("function", "")
    run("show", code=2)
    assert not (tmp_path / "no-home").exists()


@contextmanager
def terminal(*command):
    """Start a shell on a terminal. Yield a function that types keys, and waits for texts on the screen."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 200))
    shell = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)

    def press(keys, *expected):
        screen = bytearray()

        def has_shown():
            screen.extend(os.read(ours, 65536) if select.select([ours], [], [], 0)[0] else b"")
            return all(text.encode() in screen for text in expected)

        os.write(ours, keys.encode())
        eventually(has_shown)
        return screen.decode(errors="replace")

    try:
        yield press
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.fixture
def two_tasks(create, run, tmp_path, monkeypatch):
    tasks = create(TITLE, auto_start=False), create("Second")
    run("board")
    for name, value in {"HOME": tmp_path, "TERM": "xterm", "LC_ALL": "C.UTF-8", "INPUTRC": os.devnull}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    yield tasks
    assert not Path("owned").exists()


def needs(shell):
    return pytest.mark.skipif(not shutil.which(shell), reason=f"{shell} is not installed")


@pytest.mark.parametrize(
    ("shell", "before"),
    [
        pytest.param(["bash", "--norc", "-i"], "bind 'set show-all-if-ambiguous on'", id="bash", marks=needs("bash")),
        pytest.param(["zsh", "-f", "-i"], "autoload compinit; compinit -u -D", id="zsh", marks=needs("zsh")),
    ],
)
def test_tab_lists_ids_with_titles_and_inserts_only_the_id(two_tasks, shell, before):
    first, second = two_tasks
    with terminal(*shell) as press:
        press(f'{before}; setopt no_list_ambiguous; eval "$(worksworn completion {shell[0]})"; echo $((6*7))x\n', "42x")

        assert "\x1b]0;owned" not in press("worksworn show t\t", first, second, SHOWN, "Second (in-progress)")
        press("\x15worksworn start \tend\x01printf %s= \n", f"worksworn=start={first}=end=")
        press("worksworn board --status=rev\tend\x01printf %s+ \n", "worksworn+board+--status=review+end+")


@needs("fish")
def test_fish_gets_whole_titles_and_folders(two_tasks):
    first, second = two_tasks
    Path("folder").mkdir()
    lines = ("show ", "board --repo f", "appro", "board --status=rev")
    script = "worksworn completion fish | source" + "".join(f"; complete -C 'worksworn {line}'" for line in lines)

    done = subprocess.run(["fish", "--no-config", "-c", script], capture_output=True, text=True, check=True)

    found = dict(line.partition("\t")[::2] for line in done.stdout.splitlines())
    assert (list(found), done.stderr) == ([second, first, "folder/", "approve", "--status=review"], "")
    assert found[first] == SHOWN + "\\x1b]0;owned\\x07 * (ready)"
