"""Commit hooks in the sandbox, and the real pre-commit and husky with and without it."""

import json
from pathlib import Path

import pytest

import worksworn as ww
from tests.landing.hook_support import CONVENTIONAL, FORMAT, LINT, by_attempt, install, not_run, worked
from tests.promises.landing_support import land, shell
from tests.sandbox import tools
from tests.support import commit, files_at, git, refused, write

pytestmark = [pytest.mark.full, pytest.mark.usefixtures("bubblewrap")]


def use_pre_commit(project):
    def hook(name, stage):
        return {"id": name, "name": name, "language": "system", "entry": f"sh {name}.sh", "stages": [stage]}

    off_main = {**hook("no-commit-to-branch", "pre-commit"), "stages": ["pre-commit", "commit-msg"]}
    hooks = [hook("format", "pre-commit"), hook("lint", "pre-commit"), hook("message", "commit-msg"), off_main]
    scripts = {"format.sh": FORMAT, "lint.sh": LINT, "message.sh": CONVENTIONAL}
    scripts["no-commit-to-branch.sh"] = '[ "$(git symbolic-ref HEAD)" != refs/heads/main ]'
    commit(project, {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": hooks}]}), **scripts})
    shell("pre-commit install -t pre-commit -t commit-msg", project)


def use_husky(project):
    # This uses the stash and the index as lint-staged does.
    script = f'git stash store "$(git stash create)"\n{FORMAT}git add --update\ngit stash drop\n{LINT}'
    commit(project, {".husky/pre-commit": script, ".husky/commit-msg": CONVENTIONAL})
    shell("husky", project)


@pytest.mark.parametrize("sandbox", ["off", "required"])
@pytest.mark.parametrize("use", [use_pre_commit, use_husky])
def test_a_real_tool_formats_lints_and_judges_the_message(
    start, create, agents, project, tmp_path, monkeypatch, use, sandbox
):
    tools.put_on_path(monkeypatch)
    # The sandbox shows the home directory, and makes it read-only.
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    for name in "XDG_CACHE_HOME", "PRE_COMMIT_HOME", "SKIP", "HUSKY":
        monkeypatch.delenv(name, raising=False)
    use(project)
    agents.acts["one"] = by_attempt({"a": "BAD"}, {"a": "ugly"})
    engine = start(sandbox=sandbox)

    task = worked(engine, create)

    assert (task.flags, "a: BAD is not allowed" in agents.sessions[1].prompt) == ((), True)
    engine.send(ww.ApproveTask(task.id))
    assert land(engine, task.id, style="squash").error.code == "message_refused"
    assert land(engine, task.id, message="feat: add a").state == "succeeded"
    assert (files_at(project, "main")["a"], git(project, "stash", "list")) == ("pretty", "")


def test_a_hook_that_runs_an_agents_script_cannot_write_outside_its_checkout(start, create, agents, project):
    for name in "pre-commit", "commit-msg":
        install(project / ".git/hooks", name, "sh ./lint.sh")
    script = f"git branch planted; git config a.b c; touch {project}/.git/hooks/planted {project}/planted"
    agents.acts["one"] = {"lint.sh": script}
    engine = start(sandbox="required")

    task = worked(engine, create)
    engine.send(ww.ApproveTask(task.id))

    assert ["it needs to write outside the sandbox" in detail for detail in not_run(task)] == [True]
    assert land(engine, task.id).error.code == "hook_failed"
    assert (list(project.rglob("planted")), "[a]" in (project / ".git/config").read_text()) == ([], False)


def test_a_hook_cannot_make_a_hidden_file_the_message(start, create, project, tmp_path):
    (tmp_path / "hidden").write_text("A secret")
    install(project / ".git/hooks", "commit-msg", f'ln -sf {tmp_path}/hidden "$1"')
    engine = start(sandbox="required")
    task = worked(engine, create).id
    engine.send(ww.ApproveTask(task))

    assert "left its message empty" in land(engine, task).error.message


def test_hooks_are_confined_when_an_agent_merges_a_manual_worktree(start, project):
    install(project / ".git/hooks", "pre-commit", "sh ./lint.sh")
    install(project / ".git/hooks", "commit-msg", CONVENTIONAL)
    worktrees = start(sandbox="required", allowed_roots=(str(project),)).worktrees
    made, agent = worktrees.create("mine", repo=project), ww.Actor("agent", "lead")
    write(Path(made.path), {"lint.sh": f"! touch {project}/planted"})

    assert "start with a type" in str(refused("hook_refused", worktrees.merge, made.id, actor=agent))
    assert worktrees.merge(made.id, commit_message="feat: lint", actor=agent).state == "succeeded"
    assert not (project / "planted").exists()


def test_without_the_sandbox_no_hook_runs_on_what_a_confined_agent_wrote(cli, project, tmp_path):
    install(project / ".git/hooks", "commit-msg", f"touch {tmp_path}/ran")
    cli.script({"Count": "touch one"}, sandbox="required")
    task = cli("run", "Count", "--no-plan", "--yes")["id"]
    cli.script({}, sandbox="off")

    with cli.engine() as engine:
        engine.send(ww.ApproveTask(task))
        assert land(engine, task).error.code == "hook_failed"
    assert not (tmp_path / "ran").exists()
