import os
import shutil
from subprocess import PIPE, Popen

import pytest

from tests.git.support import LINES, commit, fault, git, new_repository, refused, wait_until, write
from worksworn.domain.value_objects.git_facts import Change
from worksworn.ports import WorktreeStatus


def test_opening_again_keeps_the_work_and_an_existing_branch_is_used_as_it_is(project):
    ahead = project.side({"c": "c"})
    project.git("branch", "worksworn/w", ahead)
    project.git("tag", "worksworn/w")
    write(project.open(), {"draft": "d"})
    assert (project.open() / "draft").exists()
    assert git(project.open(), "rev-parse", "HEAD") == ahead
    assert git(project.open(), "symbolic-ref", "HEAD") == "refs/heads/worksworn/w"


def test_a_readers_checkout_is_discarded_without_a_trace(project):
    folder = project.worktrees.open(project.repo, "r", project.base, None)
    write(folder, {"sealed/x": "x"})
    (folder / "sealed").chmod(0o500)
    for _ in range(2):
        project.worktrees.discard(project.repo, "r")
    assert not project.worktrees.exists(project.repo, "r")
    assert os.listdir(folder.parent) == []
    assert (project.worktree_count(), project.git("for-each-ref", "--format=%(refname)")) == (1, "refs/heads/main")


@pytest.mark.parametrize("name", ["", "..", "../../repo", "/tmp", "a/b", "-x"])
def test_a_name_that_could_lead_elsewhere_is_refused(project, name):
    with refused("invalid_name"):
        project.worktrees.discard(project.repo, name)


def test_a_sparse_user_can_ask_for_whole_worktrees(project):
    project.base = project.commit({"in/x": "x", "out/y": "y"})
    project.git("sparse-checkout", "set", "in")
    assert not (project.open("sparse") / "out").exists()
    assert (project.limited(full_checkouts=True).open() / "out/y").exists()
    assert project.collect() == project.base


def test_collecting_commits_all_but_the_ignored_and_excluded_once(project):
    folder = project.open()
    write(folder, {"new": "n", "b.txt": None, ".env": "s", "[x]": "s", "x": "x", "out/log": "l"})
    git(folder, "add", "-f", ".env")
    exclude = [".env", "[x]", "out", "absent"]
    head = project.collect(exclude=exclude)
    assert project.files(head) == {".gitignore", "a.txt", "new", "x"}
    assert project.collect(exclude=exclude) == head == project.git("rev-parse", "worksworn/w")
    assert "[x]" in project.files(project.collect())


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_behind_an_index_flag_is_collected(project, flag):
    git(project.open(), "update-index", flag, "b.txt")
    write(project.open(), {"b.txt": "hidden"})
    assert project.show(project.collect(), "b.txt") == "hidden"


def test_files_that_an_agents_sparse_checkout_leaves_out_are_not_deletions(project):
    project.base = project.commit({"in/x": "x", "out/y": "y"})
    git(project.open(), "sparse-checkout", "set", "in")
    assert project.collect() == project.base


def test_a_repository_made_inside_is_collected_as_its_files(project):
    folder = project.open()
    new_repository(folder / "app", {"main.py": "m", ".gitignore": "cache\n", "cache": "c"})
    git(folder, "init", "-q", "app/lib")
    write(folder, {"app/lib/lib.py": "l"})
    added = project.files(project.collect()) - project.files(project.base)
    assert added == {"app/.gitignore", "app/main.py", "app/lib/lib.py"}


def test_a_long_list_of_files_does_not_count_towards_the_output_cap(project):
    small = project.limited(git_output_bytes=1024)
    write(small.open(), {f"file-{number}": "x" for number in range(300)})
    assert small.collect() == small.collect() != small.base


def test_a_status_tells_commits_and_edits_and_changes_nothing(project):
    folder = project.open()
    assert project.status() == WorktreeStatus(project.base, False, 0, (), None)
    head = commit(folder, {"c": "1\n2\n"})
    write(folder, {"b.txt": None})
    changes = (Change("b.txt", "deleted", 0, 1), Change("c", "added", 2))
    assert project.status() == WorktreeStatus(head, True, 1, changes, "1 unmerged commit, uncommitted changes")
    assert project.status(kept_in=head).unmerged == "uncommitted changes"
    assert git(folder, "status", "--porcelain") == " D b.txt"


def test_a_clean_merge_in_keeps_the_edits_that_were_there(project):
    write(project.open(), {"a.txt": "first\n" + LINES})
    tip = project.commit({"a.txt": LINES + "last\n"})
    assert project.worktrees.merge_in(project.repo, "w", tip) == ()
    head = project.git("rev-parse", "worksworn/w")
    assert project.show(head, "a.txt") == f"first\n{LINES}last"
    assert project.worktrees.merge_in(project.repo, "w", tip) == ()
    assert project.collect() == head


@pytest.mark.parametrize("agent", [(), ("add", "-A"), ("commit", "-qam", "done")])
def test_markers_from_a_merge_in_are_not_collected_however_they_were_staged(project, agent):
    folder = project.open()
    write(folder, {"b.txt": "mine\n"})
    tip = project.commit({"b.txt": "theirs\n"})
    assert project.worktrees.merge_in(project.repo, "w", tip) == ("b.txt",)
    git(folder, *agent or ["status"])
    assert project.worktrees.merge_in(project.repo, "w", project.commit({"later": "l"})) == ("b.txt",)
    assert not (folder / "later").exists()
    with refused("unresolved_conflict", "b.txt", "markers"):
        project.collect()
    write(folder, {"b.txt": "both\n"})
    head = project.collect()
    assert project.repositories.contains(project.repo, head, tip)
    assert project.show(head, "b.txt") == "both"


@pytest.mark.parametrize("operation", ["merge", "cherry-pick", "rebase"])
def test_markers_from_an_agents_own_operation_are_not_collected(project, operation):
    commit(project.open(), {"b.txt": "mine\n"})
    git(project.open(), operation, project.commit({"b.txt": "theirs\n"}), check=False)
    git(project.open(), "add", "-A")
    with refused("unresolved_conflict"):
        project.collect()


def _delete_link(folder):
    (folder / ".git").unlink()


def _point_link_at_the_user(folder):
    (folder / ".git").write_text(f"gitdir: {folder.parents[2] / '.git'}\n")


def _swap_for_a_symlink(folder):
    shutil.rmtree(folder)
    folder.symlink_to(folder.parents[2])


@pytest.mark.parametrize("damage", [shutil.rmtree, _delete_link, _point_link_at_the_user, _swap_for_a_symlink])
def test_a_damaged_worktree_is_named_and_the_checkout_around_it_is_not_touched(project, damage):
    inside = type(project)(project.path, project.path / "build")
    write(project.path, {"b.txt": "the user's edit"})
    damage(inside.open())
    assert not inside.worktrees.exists(inside.repo, "w")
    with refused("worktree_vanished"):
        inside.collect()
    assert inside.status().unmerged is None
    assert inside.remove() is None
    assert (project.git("status", "--porcelain"), project.git("rev-parse", "HEAD")) == (" M b.txt", project.base)
    assert (project.worktree_count(), project.branches()) == (1, {"main"})


def test_a_deleted_folder_is_opened_again_with_its_commits(project):
    head = commit(project.open(), {"c": "c"})
    shutil.rmtree(project.open())
    assert (project.open() / "c").exists()
    assert project.remove(kept_in=head) is None


def test_opening_over_a_damaged_worktree_saves_its_files_first(project):
    write(project.open(), {"draft": "d", ".git": None})
    assert not (project.open() / "draft").exists()
    assert project.show(project.remove(), "draft") == "d"


def test_a_hook_that_fails_and_says_conflict_is_a_fault_and_the_work_stays(project):
    newer = project.commit({"newer": "n"})
    project.hook("pre-commit", "echo 'CONFLICT (content): lint says no'; exit 1")
    write(project.open(), {"new": "n"})
    for call in (project.collect, lambda: project.worktrees.merge_in(project.repo, "w", newer)):
        with fault("lint says no"):
            call()
    assert project.show(project.remove(), "new") == "n"


def test_hooks_come_from_the_users_checkout_and_not_from_the_agent(project, tmp_path):
    project.base = project.commit({".hooks/pre-commit": f"#!/bin/sh\necho user >>{tmp_path}/ran\n"})
    project.git("config", "core.hooksPath", ".hooks")
    script = f"#!/bin/sh\necho agent >>{tmp_path}/ran\n"
    write(project.open(), {".hooks/pre-commit": script, ".hooks/post-index-change": script})
    project.status()
    project.collect()
    assert (tmp_path / "ran").read_text() == "user\n"


def _require_filter(project, smudge, clean):
    project.base = project.commit({".gitattributes": "*.txt filter=vault\n"})
    for key, value in {"smudge": smudge, "clean": clean, "required": "true"}.items():
        project.git("config", f"filter.vault.{key}", value)


def test_a_filter_that_fails_the_checkout_leaves_nothing_to_be_taken_for_deletions(project):
    _require_filter(project, smudge="echo vault is sealed >&2; false", clean="cat")
    with fault("vault is sealed"):
        project.open()
    with refused("worktree_vanished"):
        project.collect()
    assert (project.worktree_count(), project.branches()) == (1, {"main"})


def test_a_filter_that_fails_on_the_way_in_commits_nothing_and_deletes_nothing(project):
    _require_filter(project, smudge="cat", clean="cat")
    write(project.open(), {"b.txt": "work"})
    project.git("config", "filter.vault.clean", "echo vault is sealed >&2; false")
    for call in (project.collect, project.remove):
        with fault("vault is sealed"):
            call()
    assert (project.open() / "b.txt").read_text() == "work"
    assert project.git("rev-parse", "worksworn/w") == project.base


def test_the_locks_of_a_git_that_was_killed_do_not_stop_a_collection(project):
    write(project.open(), {"new": "n"})
    for lock in ("worktrees/w/index.lock", "worktrees/w/HEAD.lock", "refs/heads/worksworn/w.lock"):
        (project.path / ".git" / lock).touch()
        os.utime(project.path / ".git" / lock, (0, 0))
    assert "new" in project.files(project.collect())


def test_the_lock_of_a_git_that_still_runs_is_left(project, tmp_path):
    write(project.open(), {"b.txt": "mine"})
    editor = f"touch {tmp_path}/editing; read line; echo by hand >"
    with Popen(["git", "-c", f"core.editor={editor}", "commit", "-qa"], cwd=project.open(), stdin=PIPE) as user:
        wait_until((tmp_path / "editing").exists)
        os.utime(project.path / ".git/worktrees/w/index.lock", (0, 0))
        with fault(f"process {user.pid}"):
            project.limited(git_timeout_s=0.5).collect()
    assert project.git("log", "-1", "--format=%s", "worksworn/w") == "by hand"
