"""Runs the shell blocks of docs/tutorial.md as typed, and compares their output with the output that the page shows.

Only the agent is replaced, by tests/scripted_agent.py. The quick test also leaves out the installation.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.release.packages import constrain_pip, copy_of_the_project
from tests.support import ROOT, git, make_repo

PAGE = (ROOT / "docs/tutorial.md").read_text()
END_OF_BLOCK = "--- end of block ---"
# Times, ids and commits, which differ in each run, and text that the page leaves out.
VARIES = re.compile(r"\d\d:\d\d:\d\d|\b[ts](?=[a-z]*\d)[a-z2-7]{11}\b|\b[0-9a-f]{7,40}\b|…")
SCRIPT = {
    "plan": {"Write CONTRIBUTING.md": []},
    "message": "Say how to run the tests in CONTRIBUTING.md",
    "Write CONTRIBUTING.md": """
        case "$FEEDBACK" in
            *"a single test"*) echo 'Run a single test with `pytest -q -k NAME`.' >> CONTRIBUTING.md ;;
            *"a heading"*) sed -i '1i # Contributing' CONTRIBUTING.md ;;
            *) echo 'Run the tests with `pytest -q`.' > CONTRIBUTING.md; touch ~/working; sleep 300 ;;
        esac
    """,
}


def examples():
    """Return each shell block, with the lines that the page shows as its output."""
    found = []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.S | re.M):
        if language == "sh":
            found.append((text, []))
        else:
            assert language == "text", "A block must be commands (sh) or their output (text)."
            found[-1][1].extend(line for line in text.splitlines() if line.strip())
    return found


def replace_block(blocks, words, replacement):
    (index,) = (index for index, (commands, _) in enumerate(blocks) if words in commands)
    blocks[index] = (replacement, [])


def use_second_terminal(blocks):
    """Have the blocks that follow `run` typed while its worker is at work, and print their output afterwards."""
    (run,) = (index for index, (commands, _) in enumerate(blocks) if "worksworn run" in commands)
    typed = "timeout 120 sh -c 'until test -e ~/working; do sleep 0.1; done'\n"
    for index in run + 1, run + 2:
        commands, shown = blocks[index]
        typed += f"{{\n{commands}}} > ~/output-{index} 2>&1\n"
        blocks[index] = (f"cat ~/output-{index}\n", shown)
    blocks[run] = (f"(\n{typed}) &\n{blocks[run][0]}wait $!\n", blocks[run][1])


def install_scripted_agent(user_folder):
    """Return commands that configure the scripted agent under the name that the page uses."""
    script = user_folder / "script.json"
    script.write_text(json.dumps(SCRIPT))
    command = [sys.executable, "-I", "-S", str(ROOT / "tests/scripted_agent.py"), str(script)]
    # An inline table, so that the key which the page appends is still at the top level. No sandbox, since it would
    # hide the script in the temporary folder.
    config = f'sandbox = "off"\nagents.claude = {{ kind = "command", command = {json.dumps(command)} }}'
    return f'mkdir -p "$WORKSWORN_HOME"\necho {shlex.quote(config)} > "$WORKSWORN_HOME/config.toml"\n'


def missing_lines(shown, output):
    """Return the shown lines that the output lacks, or has in another order. The width of white space is ignored."""
    printed = (" ".join(line.split()) for line in output.splitlines())
    patterns = {line: ".*".join(map(re.escape, VARIES.split(" ".join(line.split())))) for line in shown}
    return [line for line in shown if not any(re.fullmatch(patterns[line], each) for each in printed)]


def follow_tutorial(blocks, user_folder, start_in):
    """Run the blocks in one shell, as a user whose project is ~/my-project, and assert that the task landed."""
    files = {"pyproject.toml": "", "test_it.py": "def test_it(): ...\n", ".gitignore": "__pycache__\n.venv\n"}
    project = make_repo(user_folder / "my-project", files)
    # The project's environment has pytest, and no worksworn.
    (project / ".venv/bin").mkdir(parents=True)
    (project / ".venv/bin/pytest").symlink_to(Path(sys.executable).with_name("pytest"))
    replace_block(blocks, "npm install", install_scripted_agent(user_folder))
    use_second_terminal(blocks)
    (user_folder / "bin").mkdir()
    (user_folder / "bin/python3").symlink_to(Path(sys.executable).resolve())
    variables = {
        **{name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "XDG_DATA_HOME")},
        "HOME": str(user_folder),
        "WORKSWORN_HOME": str(user_folder / ".local/share/worksworn"),
        "PATH": f"{user_folder / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "COLUMNS": "300",
    }

    typed = "".join(f"{commands}echo '{END_OF_BLOCK}'\n" for commands, _ in blocks)
    options = {"cwd": start_in, "env": variables, "stdin": subprocess.DEVNULL, "text": True}
    done = subprocess.run(["sh", "-ec", typed], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)

    assert done.returncode == 0, done.stdout
    for (commands, shown), output in zip(blocks, done.stdout.split(END_OF_BLOCK)[:-1], strict=True):
        assert missing_lines(shown, output) == [], commands + output
    assert "single test" in git(project, "show", "main:CONTRIBUTING.md")
    assert "Thank you" in git(project, "show", "main:CONTRIBUTING.md")
    assert (git(project, "branch"), git(project, "status", "--porcelain")) == ("* main", "")


def test_the_tutorial_lands_a_task_and_prints_what_the_page_shows(tmp_path):
    blocks = examples()
    command = shlex.quote(str(Path(sys.executable).with_name("worksworn")))
    replace_block(blocks, "pip install", f"ln -s {command} ~/bin/\n")

    follow_tutorial(blocks, tmp_path, start_in=tmp_path)


@pytest.mark.full
def test_the_tutorial_works_from_a_fresh_installation(tmp_path, monkeypatch):
    constrain_pip(monkeypatch)
    # With another HOME, pip would not find the index that this user has configured.
    if (pip_config := Path.home() / ".config/pip/pip.conf").exists():
        monkeypatch.setenv("PIP_CONFIG_FILE", os.environ.get("PIP_CONFIG_FILE", str(pip_config)))
    blocks = [*examples(), ('test "$(command -v worksworn)" = ~/.local/bin/worksworn\n', [])]

    follow_tutorial(blocks, tmp_path, start_in=copy_of_the_project(tmp_path / "clone"))


def test_a_line_that_was_not_printed_is_noticed():
    output = "09:15:00  Export: merged\ntabcdefgh234  Export   review\n"

    assert missing_lines(["10:02:11  Export: merged", "tql473vuhpe5  …  review"], output) == []
    assert missing_lines(["tql473vuhpe5  Export  done"], output) == ["tql473vuhpe5  Export  done"]
    assert missing_lines(["… review", "… merged"], output) == ["… merged"]
