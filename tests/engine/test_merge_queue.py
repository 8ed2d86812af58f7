"""Worktrees and the merge queue with no task, on real repositories."""

import shutil
from pathlib import Path

import pytest

import worksworn as ww
from tests.engine.agents import settle
from tests.support import commit, files_at, git, make_repo, refused, write

TARGET = "worksworn/integration"
AGENT = ww.Actor("agent", "helper")


@pytest.fixture
def make(engine, project):
    def make(name, files=None, **options):
        worktree = engine.worktrees.create(name, **{"repo": project, "confirm": True, **options})
        write(worktree.path, {name: name} if files is None else files)
        return worktree

    return make


@pytest.fixture
def queue(engine, make):
    def queue(name, files=None, **options):
        return engine.worktrees.merge(make(name, files, **options).id, drain=False, confirm=True).job_id

    return queue


@pytest.fixture
def conflict(engine, queue):
    """The second of two jobs that write one file, with a third behind it."""
    _, second, _ = queue("first", {"same": "first\n"}), queue("second", {"same": "second\n"}), queue("third")
    engine.queue.drain()
    return engine.queue.job(second)


def states(engine):
    return {job.title.removeprefix("Merge "): job.state for job in engine.queue.list().jobs}


def with_check(project, run, more=""):
    commit(project, {"worksworn.toml": f"{more}\n[checks.tests]\nrun = '''{run}'''\n"})


def test_a_worktree_is_made_merged_and_cleaned_up_with_its_hosts_marks(engine, make, project):
    worktree = make("Größe 漢字", origin="host", correlation_id="17")
    assert engine.worktrees.named("Größe 漢字", repo=project) == worktree
    report = engine.worktrees.status(Path(worktree.path, "deep/inside"))
    assert (report.dirty, report.ahead_of_base, [c.path for c in report.changes]) == (True, 0, ["Größe 漢字"])

    job = engine.worktrees.merge(worktree.id)

    assert (job.state, job.origin, job.correlation_id) == ("succeeded", "host", "17")
    assert git(project, "rev-parse", TARGET) == job.integrated_commit
    assert engine.worktrees.merge(worktree.id) is None
    assert engine.worktrees.cleanup(worktree.path).rescue_ref is None
    assert engine.worktrees.named("Größe 漢字", repo=project) is None
    assert git(project, "branch", "--format=%(refname:short)").split() == ["main", TARGET]


def test_names_and_numbers_of_worktrees_are_limited_with_stable_codes(start, project):
    create = start(max_worktrees=2).worktrees.create
    create("one", repo=project)

    refused("branch_exists", create, "one", repo=project)
    refused("invalid_task_slug", create, " ", repo=project)
    refused("invalid_base_ref", create, "two", repo=project, base="nowhere")
    refused("invalid_branch", create, "two", repo=project, into="a..b")
    refused("repo_unknown", create, "two", repo=project / "missing")
    refused("not_a_git_repo", create, "two", repo=project.parent)
    create("two", repo=project)
    refused("max_worktrees_reached", create, "three", repo=project)


def test_an_agent_reaches_only_its_own_folder_and_the_allowed_roots(start, project, tmp_path, monkeypatch):
    other = make_repo(tmp_path / "elsewhere/other", {"a": "a"})
    (project / "link").symlink_to(other)
    monkeypatch.chdir(project)
    desk = start().worktrees
    theirs = desk.create("theirs", repo=other)

    desk.create("here", actor=AGENT)
    refused("repo_not_registered", desk.create, "there", repo="link", actor=AGENT)
    refused("repo_not_registered", desk.merge, theirs.id, actor=AGENT)
    refused("repo_not_registered", desk.cleanup, theirs.id, actor=AGENT)
    refused("forbidden", desk.create, "main", into="main", actor=AGENT)
    start(allowed_roots=(str(other.parent),)).worktrees.create("there", repo="link", actor=AGENT)


def test_no_command_of_the_repository_runs_until_the_user_confirms_that_exact_list(
    engine, project, tmp_path, monkeypatch
):
    monkeypatch.chdir(project)
    with_check(project, "true", f'setup = ["touch {tmp_path}/ran"]')

    assert "touch" in refused("unconfirmed", engine.worktrees.create, "one")
    refused("forbidden", engine.worktrees.create, "one", confirm=True, actor=AGENT)
    assert not (tmp_path / "ran").exists()
    engine.worktrees.create("one", confirm=True)
    engine.worktrees.create("two", actor=AGENT)
    with_check(project, "true # changed", f'setup = ["touch {tmp_path}/ran"]')
    refused("unconfirmed", engine.worktrees.create, "three")


def test_commands_that_reach_the_target_while_a_job_waits_are_not_run_unconfirmed(start, queue, tmp_path):
    engine = start(check_batch_size=1)
    queue("recipe", {"worksworn.toml": f'[checks]\nt = "touch {tmp_path}/ran"'})
    later = queue("later")
    engine.queue.drain()
    assert (engine.queue.job(later).error.code, (tmp_path / "ran").exists()) == ("unconfirmed", False)

    job = engine.worktrees.merge(engine.queue.job(later).worktree_id, confirm=True)

    assert (job.state, (tmp_path / "ran").exists()) == ("succeeded", True)


def test_a_setup_that_fails_leaves_no_worktree_and_frees_the_name(engine, make, project):
    with_check(project, "true", 'setup = ["echo no network; false"]')

    with pytest.raises(ww.Fault, match="no network") as fault:
        make("one")

    assert fault.value.code == "worktree_creation_failed"
    assert (engine.worktrees.list(), engine.worktrees.named("one", repo=project)) == ([], None)


def test_uncommitted_changes_are_refused_when_collecting_is_off(start, make):
    refused("dirty_not_collected", start(auto_collect=False).worktrees.merge, make("one").id)


def test_only_the_queued_commit_is_merged(engine, make, project):
    worktree = make("one")
    job = engine.worktrees.merge(worktree.id, drain=False)
    assert engine.worktrees.merge(worktree.id, drain=False) == job
    commit(worktree.path, {"late": "late"})
    refused("active_job_exists", engine.worktrees.merge, worktree.id)

    engine.queue.drain()

    assert sorted(files_at(project, TARGET)) == ["README.md", "one"]
    refused("cleanup_protected", engine.worktrees.cleanup, worktree.id)


def test_a_worktree_whose_job_is_queued_is_protected_even_from_force(engine, queue):
    worktree = engine.queue.job(queue("one")).worktree_id

    assert "a merge job is using it" in refused(
        "cleanup_protected", engine.worktrees.cleanup, worktree, force=True, acknowledge=True
    )


def _detached(path):
    git(path, "switch", "--detach")
    commit(path, {"precious": "work"})


def _switched(path):
    git(path, "switch", "--create", "elsewhere")
    commit(path, {"precious": "work"})


def _rebasing(path):
    commit(path, {"precious": "work"})
    git(path, "-c", "sequence.editor=sed -i 1ibreak", "rebase", "--interactive", "HEAD~1")


def _hidden(path):
    git(path, "config", "status.showUntrackedFiles", "no")
    write(path, {"precious": "work"})


def _nested(path):
    make_repo(Path(path, "inner"), {"precious": "work"})


@pytest.mark.parametrize("leave", [_detached, _switched, _rebasing, _hidden, _nested])
def test_cleanup_protects_hidden_work_and_saves_it_when_forced(engine, make, project, leave):
    worktree = make("one", {})
    leave(worktree.path)
    for half in {}, {"force": True}, {"acknowledge": True}:
        refused("cleanup_protected", engine.worktrees.cleanup, worktree.id, **half)

    gone = engine.worktrees.cleanup(worktree.id, force=True, acknowledge=True)

    assert not Path(worktree.path).exists()
    assert "precious" in git(project, "log", "--format=", "--name-only", gone.rescue_ref)
    assert engine.worktrees.cleanup(worktree.id) == gone


def test_a_missing_worktree_is_vanished_and_its_commits_are_still_protected(engine, make, project):
    worktree, empty = make("one"), make("empty", {})
    commit(worktree.path, {})
    for each in worktree, empty:
        shutil.rmtree(each.path)
    settle(engine)

    assert [e.data["status"] for e in engine.events(worktree.id) if e.type == "worktree.marked"] == ["vanished"]
    refused("invalid_worktree_state", engine.worktrees.merge, worktree.id)
    refused("cleanup_protected", engine.worktrees.cleanup, worktree.id)
    assert "one" in files_at(project, engine.worktrees.cleanup(worktree.id, force=True, acknowledge=True).rescue_ref)
    assert engine.worktrees.cleanup(empty.id).removed


def test_a_repository_out_of_reach_is_marked_so_and_nothing_is_given_up(engine, make, project):
    make("one")
    project.rename(project.with_name("unmounted"))
    settle(engine)
    assert [(w.state, w.repo_reachable) for w in engine.worktrees.list()] == [("active", False)]

    project.with_name("unmounted").rename(project)

    assert engine.worktrees.merge(engine.worktrees.list()[0].id).state == "succeeded"


def test_a_conflict_holds_its_lane_and_no_other(engine, conflict, queue):
    queue("elsewhere", into="worksworn/other")
    engine.queue.drain()

    assert states(engine) == {"first": "succeeded", "second": "conflicted", "third": "queued", "elsewhere": "succeeded"}
    assert [holder.job_id for holder in engine.queue.list().holders] == [conflict.job_id]
    assert [(item.kind, item.id) for item in engine.inbox()] == [("conflict", conflict.job_id)]
    assert conflict.conflict_files == ("same",)
    assert "<<<<<<<" in Path(conflict.integration_worktree, "same").read_text()
    refused("cleanup_protected", engine.worktrees.cleanup, conflict.integration_worktree, force=True, acknowledge=True)


def test_a_resolution_lands_and_the_jobs_after_it_follow(engine, conflict, queue, project):
    write(conflict.integration_worktree, {"same": "both\n"})
    engine.send(ww.ResolveJob(conflict.job_id))
    queue("fourth")
    engine.queue.drain()
    engine.send(ww.ResolveJob(conflict.job_id))

    assert list(states(engine).values()) == ["succeeded", "resolved", "succeeded", "succeeded"]
    assert files_at(project, TARGET)["same"] == "both"
    assert not Path(conflict.integration_worktree).exists()
    assert engine.worktrees.cleanup(conflict.worktree_id).rescue_ref is None


def test_a_resolution_lands_on_a_target_that_somebody_moved_meanwhile(engine, conflict, project):
    git(project, "switch", TARGET)
    commit(project, {"theirs": "theirs"})
    write(conflict.integration_worktree, {"same": "both\n"})

    assert engine.queue.finish(engine.send(ww.ResolveJob(conflict.job_id)).id).state == "resolved"
    assert ((project / "same").read_text(), (project / "theirs").exists()) == ("both\n", True)


def test_resolve_is_refused_with_markers_left_in_or_after_an_abort(engine, conflict):
    assert "markers" in refused("unresolved_conflict", engine.send, ww.ResolveJob(conflict.job_id))
    git(conflict.integration_worktree, "merge", "--abort")

    assert "aborted" in refused("unresolved_conflict", engine.send, ww.ResolveJob(conflict.job_id))
    assert engine.queue.job(conflict.job_id) == conflict


def test_a_retried_conflict_goes_to_the_tail_and_keeps_its_old_worktree(engine, conflict):
    for _ in range(2):
        engine.send(ww.RetryJob(conflict.job_id))
    engine.queue.drain()

    again = engine.queue.job(conflict.job_id)
    assert states(engine) == {"first": "succeeded", "third": "succeeded", "second": "conflicted"}
    assert again.integration_worktree != conflict.integration_worktree
    assert Path(conflict.integration_worktree).exists()
    assert engine.worktrees.cleanup(conflict.integration_worktree).removed


def test_abandon_and_cancel_are_repeatable_and_only_for_their_states(engine, conflict, queue):
    fourth = queue("fourth")
    refused("invalid_job_state", engine.send, ww.CancelJob(conflict.job_id))
    for command in ww.AbandonJob, ww.RetryJob, ww.ResolveJob:
        refused("invalid_job_state", engine.send, command(fourth))

    for command in (ww.AbandonJob(conflict.job_id), ww.CancelJob(fourth)) * 2:
        engine.send(command)
    engine.queue.drain()

    assert list(states(engine).values()) == ["succeeded", "abandoned", "succeeded", "cancelled"]
    assert Path(conflict.integration_worktree).exists()


def test_a_resolution_that_keeps_one_side_does_not_land_past_a_check_of_the_other(engine, queue, project):
    with_check(project, "test ! -e same || grep -q first same")
    queue("first", {"same": "first\n"})
    second = queue("second", {"same": "second\n"})
    engine.queue.drain()
    write(engine.queue.job(second).integration_worktree, {"same": "second\n"})

    job = engine.queue.finish(engine.send(ww.ResolveJob(second)).id)

    assert (job.state, job.error.code, files_at(project, TARGET)["same"]) == ("conflicted", "checks_failed", "first")


def test_a_target_that_moves_while_checks_run_is_merged_and_checked_again(engine, make, project, tmp_path):
    move = (
        f"mkdir {tmp_path}/once && touch {project}/mine && git -C {project} add mine && git -C {project} commit -m Mine"
    )
    with_check(project, f"ls >> {tmp_path}/seen; {move}; true")

    job = engine.worktrees.merge(make("one", into="main").id, confirm=True)

    assert job.state == "succeeded"
    assert {"mine", "one"} <= set(files_at(project, "main"))
    assert [(tmp_path / "seen").read_text().split().count(name) for name in ("one", "mine")] == [2, 1]


def test_landing_on_a_checkout_keeps_edits_or_fails_and_frees_the_lane(engine, make, project):
    write(project, {"README.md": "Edited.", "clash": "mine"})

    clashing = engine.worktrees.merge(make("clash", into="main").id)
    apart = engine.worktrees.merge(make("apart", into="main").id)

    assert (clashing.state, clashing.error.code, apart.state) == ("failed", "checkout_clash", "succeeded")
    assert [(project / name).read_text() for name in ("README.md", "clash", "apart")] == ["Edited.", "mine", "apart"]


def test_a_check_that_hangs_times_out_and_the_lane_moves(engine, queue, project):
    commit(project, {"worksworn.toml": "[checks]\nt = { run = 'test ! -e hangs || sleep 600', timeout_s = 1 }"})
    hangs, _ = queue("hangs"), queue("fine")
    engine.queue.drain()

    assert states(engine) == {"hangs": "failed", "fine": "succeeded"}
    assert engine.queue.job(hangs).checks[0].outcome == "timed_out"


def test_a_check_that_fails_once_is_recorded_as_flaky(engine, make, project, tmp_path):
    with_check(project, f"! mkdir {tmp_path}/once")

    job = engine.worktrees.merge(make("one").id, confirm=True)

    assert (job.state, job.checks[0].passed, job.checks[0].flaky) == ("succeeded", True, True)


def test_a_failing_target_is_named_as_the_cause_and_only_the_user_merges_past_it(engine, make, project, monkeypatch):
    monkeypatch.chdir(project)
    with_check(project, "false")
    worktree = make("one")

    assert "even without this merge" in engine.worktrees.merge(worktree.id, confirm=True).error.message
    refused("forbidden", engine.worktrees.merge, worktree.id, override_checks="I know", actor=AGENT)
    job = engine.worktrees.merge(worktree.id, override_checks="The server is down")

    assert (job.state, job.override_checks, job.checks[0].passed) == ("succeeded", "The server is down", False)


@pytest.mark.parametrize(("bad", "most_runs"), [(None, 4), (0, 10), (7, 10), (13, 10), (31, 10)])
def test_thirty_two_jobs_take_few_check_runs(start, project, tmp_path, bad, most_runs):
    engine = start(max_worktrees=32)
    with_check(project, f"echo run >> {tmp_path}/runs; test ! -e {bad}")
    for number in range(32):
        worktree = engine.worktrees.create(str(number), repo=project)
        write(worktree.path, {str(number): "x"})
        engine.worktrees.merge(worktree.id, drain=False, confirm=True)

    engine.queue.drain()

    assert len((tmp_path / "runs").read_text().split()) <= most_runs
    assert states(engine) == {str(n): "failed" if n == bad else "succeeded" for n in range(32)}
    merged = git(project, "log", "--first-parent", "--reverse", "--format=%s", f"main..{TARGET}").splitlines()
    assert merged == [f"Merge {n}" for n in range(32) if n != bad]


def test_a_signer_that_hangs_fails_the_job_with_its_name_and_keeps_the_work(start, queue, project, tmp_path):
    job = queue("one")
    (tmp_path / "slow-signer").write_text("#!/bin/sh\nsleep 600\n")
    (tmp_path / "slow-signer").chmod(0o755)
    git(project, "config", "gpg.program", str(tmp_path / "slow-signer"))
    git(project, "config", "commit.gpgsign", "true")
    engine = start(git_timeout_s=2, git_merge_timeout_s=2)

    assert "slow-signer" in engine.queue.finish(job).error.message
    git(project, "config", "commit.gpgsign", "false")
    assert engine.queue.finish(engine.send(ww.RetryJob(job)).id).state == "succeeded"


def test_an_agent_cannot_steer_a_job_for_a_branch_that_is_not_open_to_it(start, engine, queue):
    _, job = (queue(name, {"same": name}, into="main") for name in ("first", "second"))
    engine.queue.drain()
    write(engine.queue.job(job).integration_worktree, {"same": "both"})

    for command in ww.ResolveJob, ww.RetryJob, ww.AbandonJob, ww.CancelJob:
        refused("forbidden", engine.send, command(job), actor=AGENT)
    start(agent_branches=("main",)).send(ww.ResolveJob(job), actor=AGENT)


def test_the_default_target_catches_up_with_head_unless_it_has_work_of_its_own(engine, make, project):
    make("early")
    with_check(project, "test ! -e broken")
    assert engine.worktrees.merge(make("broken").id, confirm=True).state == "failed"
    landed = engine.worktrees.merge(make("fine").id).integrated_commit
    commit(project, {"later": ""})

    assert engine.worktrees.merge(make("untouched", {}).id) is None
    assert git(project, "rev-parse", TARGET) == landed


def test_a_failed_job_is_in_the_inbox_until_its_worktree_is_merged(engine, queue, project):
    with_check(project, "test ! -e broken")
    worktree = engine.queue.job(queue("broken")).worktree_id
    engine.queue.drain()
    assert [item.next for item in engine.inbox()] == [f"worksworn worktree merge {worktree}"]

    write(engine.worktrees.status(worktree).path, {"broken": None, "mended": ""})
    engine.worktrees.merge(worktree)

    assert engine.inbox() == []


def test_a_refusal_makes_no_branch_and_no_commit(engine, make, project):
    refused("invalid_task_slug", make, "", into="typo")
    worktree = make("one")
    job = engine.worktrees.merge(worktree.id, drain=False)
    write(worktree.path, {"more": ""})
    refused("active_job_exists", engine.worktrees.merge, worktree.id)

    assert (git(project, "branch", "--list", "typo"), git(worktree.path, "rev-parse", "HEAD")) == (
        "",
        job.source_commit,
    )
