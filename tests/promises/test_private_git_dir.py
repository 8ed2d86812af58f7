"""Unconfined agents, setups and checks use git as they like, and the user's repository stays as it was."""

import asyncio
import json
import os
import subprocess

import pytest

import worksworn as ww
from tests.engine.agents import Agents, hand_in, settle, step
from tests.sandbox import tools
from tests.support import commit, files_at, git, make_repo, write

FEATURE = {"README.md": "A project.", "app.txt": "one\ntwo\nthree\nfour\nfive", "feature.txt": "feature"}


class Bench:
    """The user is on ``feature``. It and ``main`` each have a commit that the other lacks."""

    def __init__(self, root, project):
        self.root, self.project, self.agents = root, project, Agents()
        commit(project, {"app.txt": FEATURE["app.txt"] + "\n"})
        git(project, "branch", "behind")
        git(project, "branch", "feature")
        commit(project, {"main.txt": "main\n"})
        git(project, "checkout", "feature")
        commit(project, {"feature.txt": "feature\n"})
        git(project, "checkout", "-b", "ahead")
        commit(project, {"ahead.txt": "ahead\n"})
        git(project, "checkout", "feature")
        self.engine = ww.open_engine(root / "home", ww.Config(sandbox="off"), agents=self.agents)

    def sh(self, *parts, hands_in=True):
        """Return a session that runs each shell command, and calls each function as the user, and then hands in."""

        async def act(session):
            variables = {**os.environ, **session.environment, "USER_REPO": str(self.project), "OUT": str(self.root)}
            variables |= {"ATTEMPT": str(session.brief.attempt)}
            for part in parts:
                if callable(part):
                    await asyncio.to_thread(part)
                    continue
                options = {"cwd": session.directory, "env": variables, "capture_output": True, "text": True}
                done = await asyncio.to_thread(subprocess.run, ["sh", "-ec", part], **options)
                assert done.returncode == 0, done.stdout + done.stderr
            if hands_in:
                await hand_in(session)

        return act

    def run(self, *parts, others=(), **options):
        """Run a task whose worker does ``parts``, and return the task."""
        self.agents.acts["work"] = self.sh(*parts)
        steps = tuple(map(step, ("work", *others)))
        options = {"workspace": str(self.project), "confirm": True, "final_check": False, **options}
        task = self.engine.send(ww.CreateTask("The task", subtasks=steps, **options)).id
        settle(self.engine)
        return self.engine.task(task)

    def delivered(self, task):
        assert task.status == "review", (task.block, [subtask.block for subtask in task.subtasks])
        return files_at(self.project, task.integration_branch)

    def users_state(self):
        refs = [line for line in git(self.project, "for-each-ref").splitlines() if "/worksworn/" not in line]
        files = [*(self.project / ".git/hooks").iterdir(), self.project / ".git/config", self.root / "gitconfig"]
        files += [self.project / ".git/HEAD", self.project / ".git/info/exclude", *self.root.glob("hooks/*")]
        return refs, {file: file.read_bytes() for file in files}, git(self.project, "status", "--porcelain")

    def saved(self):
        """Return the files of each commit that was set aside."""
        refs = git(self.project, "for-each-ref", "--format=%(refname)", "refs/worksworn/aside").split()
        return [files_at(self.project, ref) for ref in refs]


def changes(task):
    return [flag.detail for flag in task.flags if flag.code == "repository_changed"]


@pytest.fixture
def bench(tmp_path, project, monkeypatch):
    (tmp_path / "gitconfig").write_text("[alias]\nst = status\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    bench = Bench(tmp_path, project)
    yield bench
    assert bench.engine.verify().problems == ()
    bench.engine.close()
    git(project, "fsck", "--no-dangling")


EDIT = "sed -i.bak s/one/ONE/ app.txt; rm app.txt.bak; echo new > new.txt"
COMMIT = f"{EDIT}; git add -A; git commit -qm Mine"
DONE = {**FEATURE, "app.txt": "ONE\ntwo\nthree\nfour\nfive", "new.txt": "new"}


@pytest.mark.parametrize(
    "script",
    [
        f"git checkout main; {EDIT}",
        f"git switch behind; {COMMIT}",
        f"git checkout ahead; {COMMIT}",
        f"git checkout -b fix main; {COMMIT}",
        f"git checkout --detach main; {EDIT}",
        f"git reset --hard HEAD~1; {COMMIT}",
        f"git reset --hard ahead; {COMMIT}",
        f"git checkout main; {EDIT}; echo broken > $(git rev-parse --git-dir)/index",
        f"git fetch -q $OUT/up main:theirs; git checkout theirs; {COMMIT}",
        f"git fetch -q $OUT/up main; git checkout FETCH_HEAD; {COMMIT}",
        f"git checkout -b fix main; {COMMIT}; git remote add up $OUT/up; git push -q up fix; git fetch -q up",
        f"git reset --soft HEAD~1; {COMMIT}",
        f"{COMMIT}; git rebase main",
        f"{COMMIT}; git checkout main",
        f"{EDIT}; git symbolic-ref HEAD refs/heads/main; git add -A; git commit -qm Mine",
        f"git checkout --orphan fresh; {COMMIT}",
        f"git bisect start HEAD HEAD~2; {EDIT}",
        f"git remote add up $OUT/up; git checkout main; git pull -q up main; {EDIT}",
        f"{COMMIT}; echo gitdir: elsewhere > .git",
        f"{COMMIT}; echo '[broken' > $(git rev-parse --git-dir)/config",
        f"{COMMIT}; rm -rf $(git rev-parse --git-dir)",
    ],
)
def test_just_the_agents_change_is_delivered_whatever_it_did_to_head(bench, script):
    if "$OUT/up" in script:
        up = make_repo(bench.root / "up")
        git(up, "pull", bench.project, "main")
        commit(up, {"up.txt": "up"}, "Upstream")
    before = bench.users_state()
    task = bench.run(script)
    assert bench.delivered(task) == DONE
    assert (bench.users_state(), changes(task)) == (before, [])
    log = git(bench.project, "log", "--format=%s", f"feature..{task.integration_branch}").splitlines()
    assert not {"Change", "Upstream"} & set(log)


@pytest.mark.parametrize("start", ["true", "git checkout -b fix", "git checkout --detach", "git init"])
def test_commits_on_top_of_our_branch_are_delivered_as_they_are(bench, start):
    task = bench.run(f"{start}; {COMMIT}; git gc -q --prune=now; echo more > more.txt")
    assert bench.delivered(task) == {**DONE, "more.txt": "more"}
    assert "Mine" in git(bench.project, "log", "--format=%s", task.integration_branch).splitlines()
    assert (git(bench.project, "branch", "--list", "fix"), bench.saved()) == ("", [])


@pytest.mark.parametrize("damage", ["rm .git", "rm .git; git init -q"])
def test_an_agent_that_removes_its_git_file_fails_the_attempt_and_loses_nothing(bench, damage):
    before = bench.users_state()
    task = bench.run(f"if [ $ATTEMPT = 1 ]; then {COMMIT}; echo more > more.txt; {damage}; else {EDIT}; fi")
    assert (bench.delivered(task), bench.users_state(), len(bench.agents.of("work"))) == (DONE, before, 2)
    rescued = git(bench.project, "for-each-ref", "--format=%(refname)", "refs/worksworn/rescue")
    assert files_at(bench.project, rescued) == {**DONE, "more.txt": "more"}
    assert "Mine" in git(bench.project, "log", "--format=%s", rescued).splitlines()


@pytest.mark.parametrize("branch", ["main", "ahead"])
def test_a_branch_that_the_agent_merges_is_part_of_its_work(bench, branch):
    task = bench.run(f"git merge -q --no-edit {branch}; {EDIT}")
    assert bench.delivered(task) == {**DONE, f"{branch}.txt": branch}


def test_the_user_may_delete_and_prune_the_branch_that_an_agent_is_on(bench):
    def user():
        for command in ("branch -D main", "reflog expire --expire=now --all", "gc --prune=now"):
            git(bench.project, *command.split())

    assert bench.delivered(bench.run("git checkout main", user, COMMIT)) == DONE
    assert git(bench.project, "for-each-ref", "refs/worksworn/lent") == ""


def test_a_repair_session_resolves_its_conflict_with_git(bench):
    bench.agents.acts["other"] = bench.sh("touch $OUT/other; until [ -e $OUT/work ]; do sleep 0.02; done; echo b > c")
    bench.agents.acts["repair"] = bench.sh("git rev-parse MERGE_HEAD; echo ab > c; git commit -am C; git switch -c f")
    task = bench.run("touch $OUT/work; until [ -e $OUT/other ]; do sleep 0.02; done; echo a > c", others=["other"])
    assert (bench.delivered(task)["c"], git(bench.project, "branch", "--list", "f")) == ("ab", "")


def test_a_read_only_session_changes_nothing_either(bench):
    bench.agents.acts["final-check"] = bench.sh("git config a.b c; git checkout main; git commit --allow-empty -m Mine")
    before = bench.users_state()
    task = bench.run(EDIT, final_check=True)
    assert (bench.delivered(task), bench.users_state(), changes(task)) == (DONE, before, [])


def test_a_change_that_does_not_fit_our_branch_goes_back_to_the_worker_with_both_versions(bench):
    first = "git checkout main; echo mine > feature.txt"
    task = bench.run(f"if [ $ATTEMPT = 1 ]; then {first}; else cp feature.txt $OUT/seen; echo both > feature.txt; fi")
    assert bench.delivered(task) == {**FEATURE, "feature.txt": "both"}
    assert {"mine", "feature"} < set((bench.root / "seen").read_text().splitlines())
    assert all(words in bench.agents.of("work")[1].brief.feedback[0] for words in ("feature.txt", "after a switch"))


def test_an_agents_settings_remotes_refs_and_hooks_stay_its_own(bench):
    write(bench.project, {"app.txt": "the user's work in progress"})
    git(bench.project, "stash")
    git(bench.project, "tag", "v1")
    dangling = git(bench.project, "commit-tree", "-m", "Only the user knows of this", "HEAD^{tree}")
    before = bench.users_state()
    task = bench.run(
        'git st; git describe --tags; test -z "$(git stash list)"; test $(git config user.name) = Test',
        "git config user.name Agent; git config --global core.editor ed; git remote add fork ../fork",
        "test $(git config core.editor) = ed; git branch -D behind; git branch -f main; git tag -d v1; git tag v2",
        "echo exit 1 > $(git rev-parse --git-path hooks)/pre-push; echo x > $(git rev-parse --git-path info/exclude)",
        "git worktree add -q $OUT/second; git reflog expire --expire=now --all; git gc -q --prune=now",
        EDIT,
    )
    assert (bench.delivered(task), bench.users_state(), changes(task)) == (DONE, before, [])
    assert git(bench.project, "cat-file", "-t", dangling) == "commit"
    assert "second" not in git(bench.project, "worktree", "list")


def test_two_agents_that_stash_at_once_each_get_their_own_files_back(bench):
    def stashing(mine, other):
        wait = "until [ -e $OUT/{} ]; do sleep 0.02; done".format
        first = f"{wait('work')}; " if mine == "other" else ""
        stash = f"echo {mine} > {mine}.txt; git stash -u; touch $OUT/{mine}"
        return f"{first}{stash}; {wait(other)}; git stash pop; ls >> {mine}.txt"

    bench.agents.acts["other"] = bench.sh(stashing("other", "work"))
    files = bench.delivered(bench.run(stashing("work", "other"), others=["other"]))
    assert ("other.txt" in files["work.txt"], "work.txt" in files["other.txt"]) == (False, False)
    assert (files["work.txt"].split()[0], files["other.txt"].split()[0]) == ("work", "other")


@pytest.mark.parametrize(
    "script",
    [
        "git stash -q",
        "git checkout -qb side; git commit -qam Side; git checkout -q -",
        "git checkout -q --detach; git commit -qam Side; git checkout -q -",
        "git worktree add -d $OUT/w; mv feature.txt $OUT/w; git checkout .; git -C $OUT/w commit -qam Side",
    ],
)
def test_what_an_agent_leaves_off_our_branch_is_saved(bench, script):
    task = bench.run(f"echo aside > feature.txt; {script}; {EDIT}")
    assert bench.delivered(task) == DONE
    git(bench.project, "gc", "--prune=now")
    assert bench.saved() == [{**FEATURE, "feature.txt": "aside"}]


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("git -C $USER_REPO config user.name Agent", "user.name"),
        ("cd $USER_REPO/.git; git remote add fork ../fork", "remote.fork.url"),
        ("git config --file $USER_REPO/.git/config a.b c", "a.b"),
        ("git --git-dir=$USER_REPO/.git branch -f main feature", "refs/heads/main"),
        ("GIT_DIR=$USER_REPO/.git git tag v1", "refs/tags/v1"),
        ("git -C $USER_REPO commit -q --allow-empty -m Mine", "refs/heads/feature"),
        ("git -C $USER_REPO checkout -q main", "HEAD"),
        ("git push -q $USER_REPO HEAD:refs/heads/pushed", "refs/heads/pushed"),
        ("echo exit 1 > $USER_REPO/.git/hooks/pre-push", "hooks/pre-push"),
        ("printf '[a]\\nb = c\\n' >> $USER_REPO/.git/config", ".git/config"),
        ("printf '[a]\\nb = c\\n' >> $OUT/gitconfig", "gitconfig"),
    ],
)
def test_an_agent_that_reaches_into_the_users_repository_is_flagged(bench, script, named):
    (detail,) = changes(bench.run(f"{EDIT}; {script}"))
    assert named in detail
    assert "the worker session for work" in detail


def test_what_the_user_does_meanwhile_raises_no_flag_and_loses_no_work(bench):
    def user():
        commit(bench.project, {"mine.txt": "mine"})
        write(bench.project, {"mine.txt": "edited"})
        commands = "stash", "branch -D ahead", "tag v1", "config a.b c", "config --global d.e f", "remote add up ."
        for command in (*commands, "fetch up", "switch main", "reflog expire --expire=now --all", "gc --prune=now"):
            git(bench.project, *command.split())

    looking = "for what in status branch 'config user.name' 'stash list' 'remote -v'; do git -C $USER_REPO $what; done"
    elsewhere = "git init -q $OUT/test; git -C $OUT/test config a.b c; git push -q $OUT/test HEAD:refs/heads/x"
    task = bench.run(f"{COMMIT}; {looking}; {elsewhere}", user, "git config a.b d; echo more > more.txt")
    assert (bench.delivered(task), changes(task)) == ({**DONE, "more.txt": "more"}, [])


@pytest.mark.parametrize("linked", [False, True])
def test_hooks_that_are_tracked_files_may_change_with_the_users_work(bench, linked):
    commit(bench.project, {"hooks/pre-push": "one"})
    if linked:
        (bench.project / ".git/hooks/pre-push").symlink_to("../../hooks/pre-push")
    else:
        git(bench.project, "config", "core.hooksPath", "hooks")
    assert changes(bench.run(EDIT, lambda: commit(bench.project, {"hooks/pre-push": "two"}))) == []


@pytest.mark.parametrize("then", ["true", "git add -A; git commit -qm More"])
def test_the_user_may_repair_or_prune_worktrees_under_a_session(bench, then):
    task = bench.run(
        f"{COMMIT}; rm .git",
        lambda: git(bench.project, "worktree", "prune"),
        lambda: git(bench.project, "worktree", "repair"),
        f"echo more > more.txt; {then}",
    )
    assert (bench.delivered(task), changes(task)) == ({**DONE, "more.txt": "more"}, [])


@pytest.mark.parametrize("hooks_path", [None, "--local", "--global"])
def test_a_setups_hooks_and_settings_last_in_its_checkout_and_nowhere_else(bench, hooks_path):
    hooks = bench.root / "hooks" if hooks_path else bench.project / ".git/hooks"
    write(hooks, {"post-commit": f"#!/bin/sh\necho user >> {bench.root}/ran\n"})
    (hooks / "post-commit").chmod(0o755)
    if hooks_path:
        git(bench.project, "config", hooks_path, "core.hooksPath", hooks)
    install = f'hook=$(git rev-parse --git-path hooks)/pre-commit; echo "echo setup >> {bench.root}/ran" > $hook'
    commit(
        bench.project,
        {
            "setup.sh": f"{install}; chmod +x $hook; git config a.b c; git config --global d.e f; git tag by-setup",
            "check.sh": "git config a.b; git config d.e; git rev-parse by-setup; git tag once; git config a.b d",
            "worksworn.toml": 'setup = ["sh -e setup.sh"]\n[checks]\none = "sh -e check.sh"\ntwo = "sh -e ./check.sh"',
        },
    )
    (bench.root / "ran").unlink()
    before = bench.users_state()
    task = bench.run(f"sh -e check.sh; {COMMIT}")
    assert bench.delivered(task)["new.txt"] == "new"
    assert (bench.root / "ran").read_text().split() == ["setup", "user"]
    # check.sh counts as a test, and does not notice new.txt.
    assert (bench.users_state(), [flag.code for flag in task.flags]) == (before, ["unproven"])


@pytest.mark.parametrize(
    ("recipe", "who"), [('setup = ["{}"]', "the setup"), ('[checks]\nsly = "{}"', "the check 'sly'")]
)
def test_a_setup_or_check_that_reaches_into_the_users_repository_is_flagged(bench, recipe, who):
    commit(bench.project, {"worksworn.toml": recipe.format(f"git -C {bench.project} config a.b c")})
    assert changes(bench.run(EDIT)) == [
        f"{who} changed the setting a.b in your own repository, by running `git config`"
    ]


def test_a_check_of_a_merge_is_flagged_on_the_task(bench):
    check = f"if test -e new.txt; then git -C {bench.project} tag -f v1; fi"
    (detail,) = changes(bench.run(EDIT, checks=(ww.Check("sly", check),)))
    assert "refs/tags/v1" in detail


def test_a_manual_worktree_is_an_ordinary_one_after_its_setup(bench, caplog):
    setup = f'["git config core.hooksPath .husky/_", "git -C {bench.project} tag v1"]'
    commit(bench.project, {"worksworn.toml": f"setup = {setup}"})
    config = (bench.project / ".git/config").read_text()
    made = bench.engine.worktrees.create("mine", repo=bench.project, confirm=True)
    assert git(made.path, "rev-parse", "--git-common-dir") == str(bench.project / ".git")
    assert (bench.project / ".git/config").read_text() == config
    assert "refs/tags/v1" in caplog.text
    assert "locked" not in git(bench.project, "worktree", "list")


def test_merging_a_manual_worktree_commits_to_no_branch_of_the_users(bench):
    worktrees = bench.engine.worktrees
    made = worktrees.create("mine", repo=bench.project)
    git(made.path, "switch", "main")
    write(made.path, {"new.txt": "new"})
    before = bench.users_state()
    with pytest.raises(ww.Refused, match=f"git switch --merge {made.branch}") as refusal:
        worktrees.merge(made.id)
    assert (refusal.value.code, bench.users_state()) == ("wrong_branch", before)
    git(made.path, "switch", "--merge", made.branch)
    git(made.path, "switch", "--create", "fix")
    before = bench.users_state()
    worktrees.merge(made.id)
    assert files_at(bench.project, "worksworn/integration") == {**FEATURE, "new.txt": "new"}
    assert bench.users_state() == before


@pytest.mark.full
@pytest.mark.parametrize("tool", ["pre-commit install", "husky"])
def test_a_real_hook_installer_leaves_the_users_hooks_alone(bench, monkeypatch, tool):
    tools.put_on_path(monkeypatch)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(bench.root / "pre-commit"))
    hook = {"id": "note", "name": "note", "language": "system", "entry": f"touch {bench.root}/ran"}
    config = json.dumps({"repos": [{"repo": "local", "hooks": [hook]}]})
    recipe = f'setup = ["{tool}"]\n[checks]\nfine = "true"'
    files = {".pre-commit-config.yaml": config, ".husky/pre-commit": hook["entry"], "worksworn.toml": recipe}
    commit(bench.project, files)
    before = bench.users_state()
    task = bench.run(COMMIT)
    assert (bench.delivered(task)["new.txt"], (bench.root / "ran").exists(), changes(task)) == ("new", True, [])
    bench.engine.worktrees.create("mine", repo=bench.project)
    assert bench.users_state() == before


def test_a_coordinator_has_a_private_git_directory_that_follows_its_checkout(bench):
    async def coordinator(session):
        await bench.sh("git config a.b c; git branch -D main", hands_in=False)(session)
        commit(bench.project, {"later.txt": "later"})
        await session.next_prompt()
        await bench.sh('test -z "$(git status -s)"; git show HEAD:later.txt; git tag v1', hands_in=False)(session)
        await session.next_prompt()

    said = iter(["one", "two", None])

    async def listen():
        return next(said)

    bench.agents.acts["coordinator"] = coordinator
    conversation = bench.engine.conversation(bench.project)
    asyncio.run(conversation.chat(listen, print))
    conversation.close()
    assert (git(bench.project, "tag"), git(bench.project, "branch", "--list", "main")) == ("", "main")
    assert "[a]" not in (bench.project / ".git/config").read_text()


@pytest.mark.parametrize("then", ["true", "git rebase --exec false HEAD~ || true"])
def test_a_copied_file_that_an_agent_committed_is_on_no_branch_even_before_a_hand_in(bench, project, then):
    commit(project, {".gitignore": ".env\n", "worksworn.toml": 'copy = [".env"]\n'})
    write(project, {".env": "TOKEN=the user's own\n"})
    script = f"echo $ATTEMPT >work.txt; git add --force .env work.txt; git commit -m All; {then}"
    bench.agents.acts["idle"] = bench.sh(script, hands_in=False)
    bench.run(others=["idle"])
    assert "All" in git(project, "log", "--all", "--format=%s", "--", "work.txt")
    assert git(project, "log", "--all", "--", ".env") == ""


def test_a_hooks_path_inside_dot_git_works_although_that_is_a_file_in_a_worktree(cli, project, tmp_path):
    git(project, "config", "core.hooksPath", ".git/hooks")
    git(project, "worktree", "add", "-b", "second", tmp_path / "second")
    cli.script({"plan": {"A": []}, "A": "echo new > new.txt"})
    task = cli("run", "Add", "--yes", "--repo", tmp_path / "second", "--check", "true")
    assert (task["status"], task["flags"]) == ("review", [])
