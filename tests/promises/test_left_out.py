"""Whole tasks: only work lands, and the rest is saved and flagged."""

import os
import re
from pathlib import Path

import pytest

from tests.sandbox.install import put_on_path
from tests.support import commit, files_at, git, make_repo, write

TOKEN = "16C7e42F292c6912E7710c838347Ae178B4a"
JUNK = f"""
echo "work = 'ghp_{TOKEN}'" > app.py; echo A=1 > .env; echo key > id_rsa; mkdir -p __pycache__ web/lib node_modules/x
echo pyc > __pycache__/app.pyc; echo util > web/lib/util.js; truncate -s 500M dump.bin
printf '<<<<<<< ours\\na\\n=======\\nb\\n>>>>>>> theirs\\n' > merged.txt
(cd node_modules/x; seq 3000 | xargs touch)
"""


def run(cli, script, config="", sandbox="off"):
    cli.script({"plan": {"Work": []}, **script}, config, sandbox)
    return cli("run", "Do it", "--capability", "feature", "--yes")


def flags(task, code):
    return " ".join(flag["detail"] for flag in task["flags"] if flag["code"] == code)


def saved_in(task):
    return Path(re.search(r"Saved in (/\S+)\.", flags(task, "left_out"))[1])


def transcript(cli, task, role):
    return cli.text("transcript", next(session["id"] for session in task["sessions"] if session["role"] == role))


@pytest.mark.parametrize("sandbox", ["off", pytest.param("required", marks=pytest.mark.full)])
def test_what_is_not_work_is_flagged_and_saved_and_the_worker_is_warned(cli, project, tmp_path, monkeypatch, sandbox):
    if sandbox == "required":
        put_on_path(monkeypatch)
    write(tmp_path, {"config/git/ignore": "lib/\n"})
    cli.env["XDG_CONFIG_HOME"] = str(tmp_path / "config")
    task = run(cli, {"Work": JUNK}, "git_output_bytes = 65536", sandbox)
    names = [".env", "id_rsa", "web/lib/util.js", "dump.bin", "merged.txt", "node_modules/"]
    warning = transcript(cli, task, "worker")
    assert all(name in flags(task, "left_out") and name in warning for name in names)
    assert "app.py:1" in warning
    assert "pyc" not in flags(task, "left_out")
    assert ".env, id_rsa" in flags(task, "secret_added")
    cli("approve", task["id"], "--land")
    cli("archive", task["id"])
    assert files_at(project, "main").keys() == {"README.md", "app.py"}
    assert all((saved_in(task) / name).exists() for name in names)
    cli("verify")


def test_a_worktree_or_a_copy_of_the_checkout_inside_it_does_not_land(cli, project, tmp_path):
    copies = f"cp -r . {tmp_path}/copy; mv {tmp_path}/copy backup; git worktree add -q -b side tries/side"
    task = run(cli, {"Work": f"{copies}; echo idea > tries/side/idea.txt; echo note > tries/note.txt"})
    assert files_at(project, task["commit"]).keys() == {"README.md", "tries/note.txt"}
    assert "backup/, tries/side/" in flags(task, "left_out")
    assert (saved_in(task) / "tries/side/idea.txt").read_text() == "idea\n"


def test_the_flag_goes_once_the_user_lists_the_path_and_a_later_round_delivers_it(cli, project):
    commit(project, {".gitignore": "lib/\n"})
    task = run(cli, {"Work": "mkdir lib; echo util > lib/util.js"})
    assert (task["subtasks"][0]["delivery"], "`work`" in flags(task, "left_out")) == ("nothing_to_merge", True)
    commit(project, {"worksworn.toml": 'work = ["lib"]\n'})
    cli("reject", task["id"], "-m", "Write it again")
    cli("work", "--until-idle")
    task = cli("show", task["id"])
    assert (flags(task, "left_out"), files_at(project, task["commit"])["lib/util.js"]) == ("", "util")


def test_a_cancelled_task_saves_ignored_files_and_keeps_the_copied_file_out_of_its_rescue_ref(cli, project):
    commit(project, {".gitignore": ".env\n", "worksworn.toml": 'copy = [".env"]\n'})
    write(project, {".env": "TOKEN=the user's own\n"})
    work = "echo notes > .gitignore; echo n > notes; echo w > app.py; git add -A; git commit -m all; false"
    cli.script({"plan": {"Work": []}, "Work": work})
    task = cli("run", "Do it", "--capability", "feature", "--yes", code=3)
    cli("cancel", task["id"], "--yes")
    cli("archive", task["id"])
    task = cli("show", task["id"])
    assert files_at(project, task["subtasks"][0]["rescue_ref"])["app.py"] == "w"
    assert git(project, "log", "--all", "--", ".env") == ""
    assert (saved_in(task) / "notes").read_text() == "n\n"


def test_an_untouched_file_does_not_land_and_no_reader_is_blamed_for_it(cli, project):
    (project / "run.bat").write_bytes(b"one\r\n")
    commit(project, {})
    write(project, {".gitattributes": "*.bat text eol=crlf\n"})
    git(project, "add", ".gitattributes")
    git(project, "commit", "-m", "Add a rule")
    os.utime(project / "run.bat", (0, 0))
    touch = "touch -d '1 hour ago' run.bat"
    task = run(cli, {"before planner": touch, "Work": f"{touch}; echo w > app.py", "before final-check": touch})
    assert flags(task, "read_only_wrote") == flags(task, "uncommitted_left_out") == ""
    assert git(project, "diff", "--name-only", "main", task["commit"]) == "app.py"


def test_a_stash_and_a_submodules_commit_are_saved_and_no_pointer_dangles(cli, project, tmp_path):
    library = make_repo(tmp_path / "library", {"lib.txt": "lib\n"})
    git(project, "-c", "protocol.file.allow=always", "submodule", "add", library, "sub")
    commit(project, {".gitignore": ".env\n", "worksworn.toml": 'copy = [".env"]\n'})
    write(project, {".env": "TOKEN=the user's own\n"})
    work = f"""
        echo draft > draft.txt; git stash --all; git -c protocol.file.allow=always submodule add {library} second
        echo precious > sub/lib.txt; git -C sub -c user.name=A -c user.email=a@b commit -am edit; git commit -am bump
    """
    task = run(cli, {"Work": work})
    assert git(project, "diff", "--name-only", "main", task["commit"]).split() == [".gitmodules", "second"]
    stash = re.search(r"refs/worksworn/aside/[\w/-]+", flags(task, "left_out"))[0]
    assert files_at(project, f"{stash}^3") == {"draft.txt": "draft"}
    assert git(saved_in(task) / "sub", "show", "HEAD:lib.txt") == "precious"


def test_what_a_repair_leaves_out_is_flagged_too(cli, project):
    script = {"A": "echo a > same", "B": "echo b > same", "before repair": "echo both > same; echo key > id_rsa"}
    wait = 'touch "{0}/$$"; until [ "$(ls "{0}" | wc -l)" -ge 2 ]; do sleep 0.1; done'.format(cli.home / "met")
    (cli.home / "met").mkdir(parents=True)
    task = run(cli, {"plan": {"A": [], "B": []}, **script, **{name: f"{wait}; {script[name]}" for name in "AB"}})
    assert files_at(project, task["commit"]) == {"README.md": "A project.", "same": "both"}
    assert (saved_in(task) / "id_rsa").read_text() == "key\n"
    # The conflict worktree's cleanup may come after the review, or fail.
    events = [event["type"] for event in cli("log")["events"]]
    assert events.index("worktree.files_left_out") < events.index("job.resolved")


def test_the_cleanup_of_a_manual_worktree_saves_the_ignored_files_that_its_user_wrote(cli, project):
    commit(project, {".gitignore": "lib/\ndist/\n", "worksworn.toml": 'setup = ["mkdir lib; echo s > lib/made"]\n'})
    made = cli("worktree", "create", "mine", "--yes")
    write(Path(made["path"]), {"lib/util.js": "util", "dist/app.js": "built"})
    saved = cli.home / "rescued" / made["id"]
    assert f"are saved in {saved}" in cli.text("worktree", "cleanup", made["id"])
    assert {file.name: file.read_text() for file in saved.glob("*/*")} == {"util.js": "util"}


def test_no_guess_from_a_name_destroys_a_file_and_archive_says_where_it_is(cli, project):
    commit(project, {".gitignore": "build/\ndist/\n"})
    work = """
        mkdir -p build/lib dist .cache tests/data; echo w | tee app.py build/lib/app.py; echo zip > dist/app-1-any.whl
        echo FROM > build/Dockerfile; seq 100000 > build/data.csv; truncate -s 200M build/image
        echo notes > .cache/notes.md; echo sample > tests/data/sample.o
    """
    task = run(cli, {"Work": work})
    assert (".cache/, tests/data/sample.o" in flags(task, "left_out"), "build/" in flags(task, "left_out")) == (1, 0)
    cli("approve", task["id"], "--land")
    saved = saved_in(task)
    assert str(saved) in cli.text("archive", task["id"])
    kept = {str(file.relative_to(saved)) for file in saved.rglob("*") if file.is_file()}
    assert kept == {"build/Dockerfile", "build/data.csv", ".cache/notes.md", "tests/data/sample.o"}


def test_cancel_and_archive_name_what_a_blocked_task_saved_without_a_flag(cli, project):
    commit(project, {".gitignore": "build/\n"})
    cli.script({"plan": {"Work": []}, "Work": "mkdir -p build; echo a > build/data.csv; echo w > app.py; false"})
    task = cli("run", "Do it", "--capability", "feature", "--yes", code=3)
    worktree = task["subtasks"][0]["worktree_id"]
    assert str(cli.home / "worktrees" / worktree) in cli.text("cancel", task["id"], "--yes")
    said = cli.text("archive", task["id"])
    assert all(text in said for text in (str(cli.home / "rescued" / worktree), f"rescue/{worktree}", "Delete these"))


def test_a_secret_of_a_copied_file_is_in_no_commit_under_any_name(cli, project):
    commit(project, {".gitignore": ".env\n", "worksworn.toml": 'copy = [".env"]\n', "ci.yml": "known1234"})
    write(project, {".env": "DEBUG=true\nPORT=8080\nDB_PASSWORD=tr0ub4dor\nTEST_KEY=known1234\n"})
    work = """
        echo 'p = "tr0ub4dor"' > app.py; git add app.py; git commit -m first; echo w > app.py; git commit -am second
        cp .env .env.example; echo NEW=1 >> .env.example; grep -v PASSWORD .env > settings.txt
    """
    task = run(cli, {"Work": work})
    assert git(project, "diff", "--name-only", "main", task["commit"]).split() == ["app.py", "settings.txt"]
    assert git(project, "log", "--all", "-Str0ub4dor") == ""
    assert ".env.example" in flags(task, "secret_added")
    assert ".env.example (holding a secret" in transcript(cli, task, "worker")


def test_a_delivered_subtask_points_to_the_history_of_its_nested_repository(cli, project):
    work = "git init app; cd app; echo m > main.py; git add .; git -c user.name=A -c user.email=a@b commit -m one"
    task = run(cli, {"Work": work})
    cli("work", "--until-idle")
    ref = re.search(r"left\s+over,\s+run\s+`git\s+show\s+(\S+)`", cli.text("show", task["id"]))[1]
    assert str(cli.home / "rescued") in git(project, "show", ref)
