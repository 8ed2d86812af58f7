"""The user's commit hooks, on an agent's work and on the message that lands."""

import os
import venv
from pathlib import Path

import pytest

import worksworn as ww
from tests.engine.agents import hand_in, settle, step
from tests.landing.hook_support import CONVENTIONAL, FORMAT, LINT, by_attempt, install, not_run, worked
from tests.promises.landing_support import advice, approved, land, shell
from tests.support import commit, files_at, git, write
from worksworn.adapters.checks import ShellChecks
from worksworn.adapters.git import Git, GitCheckouts, GitWorktrees
from worksworn.adapters.processes import LocalProcesses


@pytest.fixture
def hook(project):
    return lambda name, script, **options: install(project / ".git/hooks", name, script, **options)


def test_a_refusal_goes_to_the_worker_and_a_retry_starts_an_agent(start, create, agents, project, hook):
    hook("pre-commit", LINT)
    agents.acts["one"] = by_attempt({"a": "BAD", "kept": "fine"}, {}, {"a": "good"})
    engine = start(max_attempts=2)

    task = worked(engine, create)
    assert task.subtasks[0].blocked_code == "no_attempts_left"
    assert "a: BAD is not allowed" in agents.of("one")[1].prompt
    engine.send(ww.RetryBlocked(task.id, note="Say good"))
    settle(engine)

    task = engine.task(task.id)
    assert (task.status, task.flags, len(agents.of("one"))) == ("review", (), 3)
    assert files_at(project, task.commit) == {"README.md": "A project.", "a": "good", "kept": "fine"}
    assert "BAD" not in git(project, "log", "--patch", task.commit)


@pytest.mark.parametrize("then", ['[ -z "$fixed" ]', 'git add a; [ -z "$fixed" ]', "true"])
def test_a_formatters_fixes_are_committed_without_another_session(engine, create, agents, project, hook, then):
    hook("pre-commit", f"echo ran >>hook.log; {FORMAT}{then}")
    agents.acts["one"] = {"a": "ugly"}

    task = worked(engine, create)

    assert (files_at(project, task.commit), task.flags) == ({"README.md": "A project.", "a": "pretty"}, ())
    assert (len(agents.sessions), "ugly" in git(project, "log", "--patch", task.commit)) == (1, False)


def test_a_formatter_costs_no_file_outside_a_sparse_checkout(engine, create, agents, project, hook):
    commit(project, {"in/a": "old", "out/a": "old"})
    git(project, "sparse-checkout", "set", "--sparse-index", "in")
    hook("pre-commit", f'{FORMAT}[ -z "$fixed" ]')
    agents.acts["one"] = {"in/a": "ugly", "new/a": "ugly", "new/b": "fine"}

    files = files_at(project, worked(engine, create).commit)

    assert [files[path] for path in ("in/a", "out/a", "new/a", "new/b")] == ["pretty", "old", "pretty", "fine"]


def test_of_other_files_only_those_that_a_hook_stages_and_that_are_work_count(engine, create, agents, project, hook):
    commit(project, {"old": "ugly", "stale": "x"})
    hook("pre-commit", "echo pretty >old; git rm -q stale; echo made | tee made >id_rsa; git add made id_rsa")

    task = worked(engine, create)

    assert files_at(project, task.commit) == {
        "one.txt": "round 1",
        "old": "ugly",
        "made": "made",
        "README.md": "A project.",
    }


@pytest.mark.parametrize("script", ["git stash -q; exit 1", "echo more >>a; exit 1"], ids=["stashes", "never-done"])
def test_a_hook_that_keeps_failing_takes_no_work_away(start, create, agents, hook, script):
    hook("pre-commit", script)
    agents.acts["one"] = {"a": "work\n"}

    task = worked(start(max_attempts=1), create)

    assert "pre-commit hook refused" in task.blocked_reason
    assert (agents.sessions[0].directory / "a").read_text().startswith("work\n")


def test_the_hook_judges_what_the_worker_committed_itself_and_not_what_it_merged(engine, create, agents, project, hook):
    async def worker(session):
        if session.brief.attempt == 1:
            shell("echo BAD >mine; git add mine; git commit --no-verify -qm Mine", session.directory)
            shell("git merge -q --no-edit theirs", session.directory)
        else:
            write(session.directory, {"mine": "good"})
        await hand_in(session)

    shell("git switch -qc theirs; echo BAD >a; git add a; git commit -qm Theirs; git switch -q main", project)
    hook("pre-commit", LINT)
    agents.acts["one"] = worker

    task = worked(engine, create)

    assert (task.status, [s.brief.feedback[-1].splitlines()[-1] for s in agents.sessions[1:]]) == (
        "review",
        ["mine: BAD is not allowed"],
    )


def test_the_hook_judges_and_formats_the_repair_of_a_conflict(engine, create, agents, project, hook):
    agents.acts |= {"one": {"log": "ours\n"}, "repair": by_attempt({"log": "BAD\n"}, {"log": "ugly\n"})}
    task = worked(engine, create).id
    commit(project, {"log": "theirs\n", "a": "BAD"})
    hook("pre-commit", f'{LINT}{FORMAT}[ -z "$fixed" ]')

    engine.send(ww.UpdateTask(task))
    settle(engine)

    assert "log: BAD is not allowed" in agents.of("repair")[1].prompt
    assert files_at(project, engine.task(task).commit)["log"] == "pretty"


@pytest.mark.parametrize(
    ("script", "why"),
    [
        ("no-such-linter", "a program that it needs is missing"),
        ("exec </dev/tty", "it needs a terminal"),
        ("git rm -qf one.txt; sleep 600", "`git_merge_timeout_s`"),
    ],
)
def test_a_hook_that_gives_no_verdict_costs_no_attempt_and_is_flagged(start, create, project, hook, script, why):
    hook("pre-commit", script)

    task = worked(start(git_merge_timeout_s=3 if "sleep" in script else 120), create)

    assert (len(task.sessions), "one.txt" in files_at(project, task.commit)) == (1, True)
    assert [why in detail for detail in not_run(task)] == [True]


@pytest.mark.parametrize("script", [f"no-such-linter; {LINT}", "git diff --cached | grep '^+BAD'; no-such-linter"])
def test_a_missing_program_does_not_hide_a_complaint_about_the_work(engine, create, agents, project, hook, script):
    hook("pre-commit", script)
    agents.acts["one"] = by_attempt({"a": "BAD"}, {"a": "good"})

    assert files_at(project, worked(engine, create).commit)["a"] == "good"


def test_a_retry_goes_past_a_fault_that_the_base_has_but_not_past_a_new_one(engine, create, agents, project, hook):
    commit(project, {"old": "BAD\n"})
    hook("pre-commit", "! git grep -n BAD")
    agents.acts["one"] = by_attempt({"a": "BAD"}, {"a": "good"}, {"a": "BAD"}, {"a": "good", "old": "moved\nBAD\n"})
    task = create(engine, step("one"), step("two", "one"), final_check=False)
    settle(engine)
    assert "fails in the same way without the work" in engine.task(task).blocked_reason

    engine.send(ww.RetryBlocked(task))
    settle(engine)

    task = engine.task(task)
    assert (task.status, len(agents.of("one")), len(agents.of("two"))) == ("review", 4, 1)
    assert ["without the work" in detail and "old:2:BAD" in detail for detail in not_run(task)] == [True]


def test_a_hook_finds_the_tools_that_are_installed_in_the_users_checkout(engine, create, agents, project, hook):
    commit(project, {".gitignore": ".venv/\nnode_modules/\n"})
    venv.create(project / ".venv", symlinks=True)
    install(project / ".venv/bin", "lint", LINT)
    install(project / "node_modules/.bin", "format", f"mkdir node_modules/.cache; {FORMAT}")
    hook("pre-commit", "set -e; .venv/bin/python -V; .venv/bin/lint; node_modules/.bin/format; git add -A")
    agents.acts["one"] = by_attempt({"a": "BAD"}, {"a": "ugly"})

    task = worked(engine, create)

    files = files_at(project, task.commit)
    assert (task.flags, files["a"], sorted(files)) == ((), "pretty", [".gitignore", "README.md", "a"])
    assert os.listdir(project / "node_modules") == [".bin"]


def test_a_hook_sees_what_it_does_for_the_user(engine, create, agents, project, tmp_path, monkeypatch):
    install(tmp_path / "bin", "tool", "echo found")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    facts = "$(tool) $LC_ALL [$GIT_CONFIG_COUNT$GIT_DIR] $GIT_AUTHOR_NAME $GIT_EDITOR $(git config core.quotePath)"
    script = f'echo "{facts}" $(git status --porcelain) $(git rev-parse --show-prefix) >>{tmp_path}/seen'
    install(project / "scripts", "check", f"{script}\ngit branch --show-current >{tmp_path}/branch", first_line="")
    (project / "hooks").mkdir()
    (project / "hooks/pre-commit").symlink_to("../scripts/check")
    shell("git add .; git commit -qm Hooks; git config core.hooksPath hooks", project)
    agents.acts["one"] = {"scripts/check": "exit 0"}

    worked(engine, create)
    assert (tmp_path / "branch").read_text().startswith("worksworn/")
    shell("echo >>scripts/check; git add .; git commit -qm Mine", project)

    ours, users = (tmp_path / "seen").read_text().splitlines()
    assert ours == users


def test_a_shared_hook_can_pass_on_to_the_repositorys_own(start, create, agents, project, tmp_path, hook):
    install(tmp_path / "shared", "pre-commit", 'exec "$(git rev-parse --git-common-dir)/hooks/pre-commit"')
    git(project, "config", "core.hooksPath", tmp_path / "shared")
    hook("pre-commit", LINT)
    agents.acts["one"] = {"a": "BAD"}

    assert "a: BAD is not allowed" in worked(start(max_attempts=1), create).blocked_reason


@pytest.mark.parametrize("style", ["squash", "merge"])
def test_the_commit_msg_hook_judges_only_the_message_that_lands(engine, create, project, hook, style):
    hook("commit-msg", CONVENTIONAL)
    task, tip = approved(engine, create), git(project, "rev-parse", "main")

    error = land(engine, task, style=style).error

    assert (error.code, "must start with a type" in error.message) == ("message_refused", True)
    assert (engine.task(task).status, git(project, "rev-parse", "main")) == ("done", tip)
    assert [item.next for item in engine.inbox()] == [f"worksworn land {task} -m MESSAGE"]
    assert land(engine, task, message="feat: add one").state == "succeeded"
    assert git(project, "log", "-1", "--format=%s") == "feat: add one"


def test_the_way_out_of_a_refusal_keeps_the_branch(engine, create, project, hook):
    hook("commit-msg", CONVENTIONAL)
    git(project, "branch", "release")
    task = approved(engine, create)
    error = land(engine, task, into="release").error
    assert advice(error.message) == engine.inbox()[0].next == f"worksworn land {task} --into release -m MESSAGE"


def test_hooks_edit_the_message_in_a_set_up_checkout_of_what_lands(engine, create, project, hook):
    commit(project, {"worksworn.toml": "setup = ['echo I1 >id']"})
    task = approved(engine, create)
    hook("prepare-commit-msg", 'sed -i "1s/^/[$(git branch --show-current) $2 $(git diff --cached --name-only)] /" $1')
    hook("commit-msg", 'git interpret-trailers --in-place --trailer "Change-Id: $(cat id)" "$1"')

    land(engine, task, style="squash", message="Add one")

    assert git(project, "log", "-1", "--format=%B").splitlines() == [
        "[main message one.txt] Add one",
        "",
        f"Worksworn-Task: {task}",
        "Change-Id: I1",
    ]


def test_a_hook_that_replaces_the_message_does_not_remove_the_tasks_name(engine, create, project, hook):
    task = approved(engine, create)
    hook("prepare-commit-msg", 'echo "Made by $2" >"$1"')
    land(engine, task, style="merge")
    assert git(project, "log", "-1", "--format=%B") == f"Made by merge\n\nWorksworn-Task: {task}"


def test_only_an_override_lands_past_a_broken_hook(engine, create, hook):
    task = approved(engine, create)
    hook("commit-msg", "no-such-linter")
    assert land(engine, task).error.code == "hook_failed"
    hook("commit-msg", ': >"$1"')
    assert land(engine, task).error.code == "message_refused"
    assert land(engine, task, override_checks="The hook is broken").state == "succeeded"


def test_without_commit_hooks_no_checkout_is_made_and_no_other_hook_runs(engine, create, project, tmp_path, hook):
    for name in "post-commit", "post-checkout", "pre-commit":
        hook(name, f"touch {tmp_path}/ran")
    (project / ".git/hooks/pre-commit").chmod(0o644)

    assert land(engine, approved(engine, create), style="squash").state == "succeeded"
    assert [*tmp_path.glob("home/checkouts/*"), *tmp_path.glob("ran")] == []


@pytest.fixture
def hosts(start, tmp_path):
    """Return a function that opens an engine with a host's own adapter for one port."""
    home, config = tmp_path / "home", ww.Config(sandbox="off")
    checks = ShellChecks(tmp_path / "host", config, GitCheckouts(Git(tmp_path / "host", config)), LocalProcesses(home))
    adapters = {"checks": checks, "worktrees": GitWorktrees(Git(home, config))}
    return lambda port: start(**{port: adapters[port]})


def test_with_a_hosts_own_worktrees_git_runs_the_hook(hosts, create, agents, project, hook):
    hook("pre-commit", f'{FORMAT}[ -z "$fixed" ]')
    agents.acts["one"] = {"a": "ugly"}

    assert files_at(project, worked(hosts("worktrees"), create).commit)["a"] == "pretty"


@pytest.mark.parametrize(("port", "flags"), [("checks", 0), ("worktrees", 1)])
def test_with_a_hosts_own_adapter_the_commit_msg_hook_judges_only_the_landing(
    hosts, create, project, hook, port, flags
):
    hook("pre-commit", LINT)
    hook("commit-msg", CONVENTIONAL)
    engine = hosts(port)
    task = approved(engine, create)

    assert len(not_run(engine.task(task))) == flags
    assert land(engine, task).error.code == "message_refused"
    assert land(engine, task, message="feat: add one").state == "succeeded"
    engine.send(ww.ArchiveTask(task))
    settle(engine)
    assert len(git(project, "worktree", "list").splitlines()) == 1


def test_a_manual_worktree_is_committed_again_after_a_formatter(engine, project, tmp_path, hook):
    hook("pre-commit", f'{FORMAT}[ -z "$fixed" ]')
    hook("post-commit", f"touch {tmp_path}/ran")
    made = engine.worktrees.create("mine", repo=project)
    write(Path(made.path), {"a": "ugly"})

    engine.worktrees.merge(made.id)

    assert (files_at(project, "worksworn/integration")["a"], (tmp_path / "ran").exists()) == ("pretty", True)
