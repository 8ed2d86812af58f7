"""With no agent chosen, a terminal is offered the installed ones, and anything else is told what to write."""

import os
import pty
import select
import shutil
import tomllib

import pytest

import worksworn as ww
from tests.support import write
from worksworn.agent_choice import save_default_agent

STAND_IN = '#!/bin/sh\necho >> "$0.started"\nexit 1\n'


@pytest.fixture
def programs(cli, tmp_path):
    """A PATH with nothing but git and stand-ins for two agent programs."""
    folder = tmp_path / "programs"
    write(folder, {"gemini": STAND_IN, "qwen": STAND_IN})
    for name in "gemini", "qwen":
        (folder / name).chmod(0o700)
    (folder / "git").symlink_to(shutil.which("git"))
    cli.env["PATH"] = str(folder)
    return folder


def at_a_terminal(cli, *arguments, answers=()):
    """Run a command in a pty, type each answer after its prompt, and return the exit code and the screen."""
    ours, theirs = pty.openpty()
    process = cli.start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    screen, answered = b"", 0
    with open(ours, "r+b", buffering=0) as terminal, pytest.raises(OSError, match="Input/output"):  # noqa: PT012
        while True:
            assert select.select([terminal], [], [], 60)[0], screen
            screen += terminal.read(4096)
            if screen.count(b"Which agent") > answered:
                terminal.write(answers[answered].encode())
                answered += 1
    assert answered == len(answers), screen
    return process.wait(), screen.decode()


def tasks(cli):
    with cli.engine() as engine:
        return {card.title: engine.task(card.id) for column in engine.board().columns for card in column.cards}


def test_run_offers_the_installed_agents_and_starts_only_the_chosen_one(cli, programs):
    settings = '# Mine\n\nsandbox = "off"  # for now\n\n[roles.worker]\nkeep = []\n'
    write(cli.home, {"config.toml": settings})

    _, screen = at_a_terminal(cli, "run", "Count", "--no-plan", "--yes", answers=("3\n", "2\n"))

    assert ("1  gemini" in screen, "2  qwen" in screen, "claude" in screen.partition("Saved")[0]) == (True, True, False)
    assert "Type gemini, qwen or its number" in screen
    assert (cli.home / "config.toml").read_text() == settings.replace("\n\n", '\n\ndefault_agent = "qwen"\n', 1)
    assert [file.name for file in programs.glob("*.started")] == ["qwen.started"]
    task = tasks(cli)["Count"]
    assert f"`worksworn watch {task.id}`" in screen
    assert f"`worksworn tell {task.id} -m TEXT`" in screen

    code, screen = at_a_terminal(cli, "add", "Sum", "--yes", "--agent", "gemnii", answers=("Gemini\n",))
    assert (code, tasks(cli)["Sum"].contract.pins.agent) == (0, "gemini")
    assert ww.load_config(cli.home / "config.toml").default_agent == "qwen"


def test_declining_or_interrupting_saves_nothing_and_init_asks_too(cli, programs):
    assert at_a_terminal(cli, "add", "Count", "--yes", answers=("\x04",))[0] == 130
    code, screen = at_a_terminal(cli, "add", "Sum", "--yes", answers=("none\n",))
    assert (code, list(tasks(cli))) == (0, ["Sum"])
    assert '  default_agent = "gemini"' in screen
    for for_a_script in ("--json",), ("--request-id", "once"):
        assert at_a_terminal(cli, "add", "Unasked", "--yes", *for_a_script)[0] == 0
    assert not (cli.home / "config.toml").exists()

    assert at_a_terminal(cli, "init", answers=("\n",))[0] == 0
    assert (cli.home / "config.toml").read_text() == 'default_agent = "gemini"\n'
    assert list(programs.glob("*.started")) == []


def test_without_a_terminal_the_task_is_blocked_with_the_line_to_write_and_the_file(cli, programs):
    lines = [line.strip() for line in cli.text("run", "Count", "--no-plan", "--yes", code=3).splitlines()]

    assert lines.index('default_agent = "gemini"') < lines.index(str(cli.home / "config.toml"))
    assert tasks(cli)["Count"].status == "blocked"
    assert "Did you mean 'gemini'?" in cli.text("add", "Sum", "--yes", "--agent", "gemnii")
    assert not (cli.home / "config.toml").exists()
    assert list(programs.glob("*.started")) == []


def test_with_no_agent_installed_nothing_is_asked_and_the_install_commands_are_shown(cli, programs):
    write(programs, {"gemini": None, "qwen": None})
    code, screen = at_a_terminal(cli, "add", "Count", "--yes")
    assert (code, "opencode: npm install -g opencode-ai" in screen) == (0, True)


def test_chat_offers_the_agents_before_the_first_message_and_refuses_if_none_is_taken(cli, programs):
    code, screen = at_a_terminal(cli, "chat", answers=("none\n",))
    assert (code, 'default_agent = "gemini"' in screen) == (1, True)

    assert at_a_terminal(cli, "chat", answers=("qwen\n/exit\n",))[0] == 0
    assert (cli.home / "config.toml").read_text() == 'default_agent = "qwen"\n'


def test_run_on_a_held_task_says_why_and_what_to_do(cli):
    cli.script({}, "max_waiting_reviews = 1")
    assert cli("run", "Count", "--no-plan", "--yes")["status"] == "review"

    said = cli.text("run", "Sum", "--no-plan", "--yes", code=3)

    assert "`max_waiting_reviews` is 1" in said
    assert "approve or cancel another task" in said
    assert f"worksworn work {tasks(cli)['Sum'].id} --until-idle" in said
    assert "worksworn tell" not in said


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"[roles.worker]\nkeep = []", b'default_agent = "qwen"\n\n[roles.worker]\nkeep = []'),
        (b"\xef\xbb\xbfmax_sessions = 2\r\n", b'\xef\xbb\xbfdefault_agent = "qwen"\r\nmax_sessions = 2\r\n'),
        (b"# At most\nmax_sessions = 2\n", b'default_agent = "qwen"\n\n# At most\nmax_sessions = 2\n'),
        (b'# default_agent = "x"', b'default_agent = "qwen"\n\n# default_agent = "x"'),
        (b'default_agent = ""  # later\n', b'default_agent = "qwen"  # later\n'),
    ],
)
def test_saving_keeps_every_other_byte_the_mode_and_a_symlink(tmp_path, before, after):
    original, link = tmp_path / "dotfile", tmp_path / "config.toml"
    original.write_bytes(before)
    original.chmod(0o640)
    link.symlink_to(original)

    save_default_agent(link, "qwen")

    assert (original.read_bytes(), original.stat().st_mode & 0o777, link.is_symlink()) == (after, 0o640, True)
    assert tomllib.loads(after.decode("utf-8-sig"))["default_agent"] == "qwen"


@pytest.mark.parametrize(("text", "mode"), [("", 0o400), ('default_agent = "codex"\n', 0o600)])
def test_a_file_that_is_read_only_or_has_a_choice_by_now_is_left_alone(tmp_path, text, mode):
    write(tmp_path, {"config.toml": text})
    (tmp_path / "config.toml").chmod(mode)
    with pytest.raises(ww.Fault, match="Cannot save your choice"):
        save_default_agent(tmp_path / "config.toml", "qwen")
    assert (tmp_path / "config.toml").read_text() == text
