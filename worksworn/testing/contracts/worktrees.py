"""Contract tests for the ``Worktrees`` port."""

from pathlib import Path

import pytest

from worksworn.domain.value_objects.git_facts import Change
from worksworn.ports import HandIns, WorkRules, WorktreeStatus
from worksworn.testing.contracts.base import FIRST_FILES, GitContract, refusing

BRANCH = "worksworn/w1"


class WorktreesContract(GitContract):
    """Tests a ``Worktrees`` adapter: creating, committing and removing worktrees without ever losing work.

    Supply the fixture ``worktrees``, which is the adapter. You may also override ``git``, a ``drivers.GitDriver`` that
    defaults to real git.
    """

    @pytest.fixture
    def worktrees(self):
        """Replace the inherited default, so that the suite cannot test the built-in adapter by accident."""
        pytest.fail("Supply your adapter as the fixture `worktrees`.")

    @pytest.fixture
    def folder(self, worktrees, repo, base):
        return worktrees.open(repo, "w1", base, BRANCH)

    @pytest.fixture
    def hand_ins(self, worktrees, repo, base, folder):
        """The adapter, with rules for ``folder``, if it has the optional methods of ``HandIns``."""
        if not isinstance(worktrees, HandIns):
            pytest.skip("this adapter does not offer HandIns, which is optional")
        worktrees.set_rules(repo, "w1", WorkRules(work=("wanted.log",)), [base])
        return worktrees

    @pytest.fixture
    def conflicting(self, worktrees, git, repo, folder):
        """A commit whose merge into the worktree has left conflict markers in ``a.txt``."""
        theirs = git.commit(repo, "theirs", {"a.txt": "theirs\n", "c.txt": "clean\n"})
        git.write(folder, {"a.txt": "ours\n"})
        assert worktrees.merge_in(repo, "w1", theirs) == ("a.txt",)
        return theirs

    def test_a_worktree_is_made_at_the_commit_and_on_the_branch(self, worktrees, git, repo, base):
        git.commit(repo, "main", {"a.txt": "later\n"})
        assert not worktrees.exists(repo, "w1")
        folder = worktrees.open(repo, "w1", base, BRANCH)
        assert (folder, worktrees.exists(repo, "w1")) == (worktrees.path("w1"), True)
        assert (git.read_files(folder), git.history(repo, BRANCH)[0][0]) == (FIRST_FILES, base)

    def test_work_in_one_touches_no_other_checkout(self, worktrees, git, repo, base, folder):
        git.write(Path(repo.path), {"mine.txt": "the user's\n"})
        detached = worktrees.open(repo, "w2", base, None)
        git.write(detached, {"a.txt": "work\n"})
        assert git.files(repo, worktrees.collect(repo, "w2", "Work"))["a.txt"] == "work\n"
        worktrees.remove(repo, "w2", None, base)
        assert git.read_files(folder) == git.files(repo, "main") == FIRST_FILES
        assert git.read_files(Path(repo.path)) == {**FIRST_FILES, "mine.txt": "the user's\n"}

    def test_it_is_no_worktree_of_another_repository(self, worktrees, git, folder, tmp_path):
        (tmp_path / "other").mkdir()
        assert not worktrees.exists(git.init(tmp_path / "other", FIRST_FILES), "w1")

    def test_opening_a_whole_one_leaves_it_as_it_is(self, worktrees, git, repo, folder):
        git.write(folder, {"a.txt": "work\n"})
        assert worktrees.open(repo, "w1", git.commit(repo, "main", {"b.txt": "later\n"}), BRANCH) == folder
        assert git.read_files(folder) == {**FIRST_FILES, "a.txt": "work\n"}

    def test_one_that_is_not_whole_is_made_again(self, worktrees, git, repo, base, folder):
        git.delete(folder)
        assert not worktrees.exists(repo, "w1")
        assert git.read_files(worktrees.open(repo, "w1", base, BRANCH)) == FIRST_FILES
        assert worktrees.exists(repo, "w1")

    def test_a_branch_that_exists_is_used_as_it_is(self, worktrees, git, repo, base):
        earlier = git.commit(repo, BRANCH, {"a.txt": "earlier work\n"})
        assert git.read_files(worktrees.open(repo, "w1", base, BRANCH))["a.txt"] == "earlier work\n"
        assert git.history(repo, BRANCH)[0][0] == earlier

    def test_merging_in_first_collects_what_is_there(self, worktrees, git, repo, folder):
        theirs = git.commit(repo, "theirs", {"b.txt": "theirs\n"})
        git.write(folder, {"a.txt": "ours\n", "setup.txt": "no work\n"})
        assert worktrees.merge_in(repo, "w1", theirs, ["setup.txt"]) == ()
        merged = {**FIRST_FILES, "a.txt": "ours\n", "b.txt": "theirs\n"}
        assert (git.files(repo, BRANCH), git.read_files(folder)) == (merged, {**merged, "setup.txt": "no work\n"})
        assert theirs in git.history(repo, BRANCH)[0][1]

    def test_a_conflict_leaves_its_markers_in_place(self, git, folder, conflicting):
        files = git.read_files(folder)
        assert [line[:7] for line in files["a.txt"].splitlines() if line[0] in "<>"] == ["<<<<<<<", ">>>>>>>"]
        assert {"ours", "theirs"} <= set(files["a.txt"].splitlines())
        assert files["c.txt"] == "clean\n"

    def test_while_a_merge_is_unresolved_another_changes_nothing(self, worktrees, git, repo, folder, conflicting):
        before = git.read_files(folder), git.history(repo, BRANCH)
        assert worktrees.merge_in(repo, "w1", git.commit(repo, "third", {"d.txt": "third\n"})) == ("a.txt",)
        assert (git.read_files(folder), git.history(repo, BRANCH)) == before

    def test_markers_are_never_collected_but_their_resolution_is(self, worktrees, git, repo, folder, conflicting):
        git.write(folder, {"a.txt": git.read_files(folder)["a.txt"] + "edited, with the markers left\n"})
        with refusing("unresolved_conflict"):
            worktrees.collect(repo, "w1", "Work")
        git.write(folder, {"a.txt": "both\n"})
        head = worktrees.collect(repo, "w1", "Work")
        assert git.files(repo, head) == {**FIRST_FILES, "a.txt": "both\n", "c.txt": "clean\n"}
        assert conflicting in git.history(repo, BRANCH)[0][1]

    def test_collecting_commits_all_that_is_not_ignored_or_excluded(self, worktrees, git, repo, base, folder):
        git.write(folder, {"a.txt": "work\n", "b.txt": None, "new/c.txt": "new\n", "run.log": "", "deps/d.txt": ""})
        head = worktrees.collect(repo, "w1", "Work", ["deps"])
        assert git.history(repo, BRANCH)[0] == (head, (base,))
        assert git.files(repo, head) == {".gitignore": "*.log\n", "a.txt": "work\n", "new/c.txt": "new\n"}
        assert {"run.log", "deps/d.txt"} <= git.read_files(folder).keys()

    def test_what_is_not_work_is_announced_left_out_and_listed_after_removal(self, hand_ins, git, repo, folder):
        git.write(folder, {"setup.log/made.py": ""})
        hand_ins.record_setup(repo, "w1", ())
        git.write(folder, {"id_rsa": "key\n", "audit.log/view.py": "", "wanted.log": "work\n", "a.pyc": ""})
        hand_ins.record_setup(repo, "w1", ())
        expected = {("id_rsa", "credential"), ("audit.log/view.py", "ignored")}
        assert {(item.path, item.reason) for item in hand_ins.preview(repo, "w1", ()).left_out} == expected
        head = hand_ins.collect(repo, "w1", "Work")
        assert git.files(repo, head) == {**FIRST_FILES, "wanted.log": "work\n"}
        hand_ins.remove(repo, "w1", BRANCH, head)
        assert {(item.path, item.reason) for item in hand_ins.left_out(repo, "w1") if item.saved} == expected
        assert git.read_files(hand_ins.rescue_folder("w1"))["id_rsa"] == "key\n"

    def test_collecting_again_makes_no_commit(self, worktrees, git, repo, base, folder):
        assert worktrees.collect(repo, "w1", "Nothing") == base
        git.write(folder, {"a.txt": "work\n"})
        assert worktrees.collect(repo, "w1", "Work") == worktrees.collect(repo, "w1", "Again") != base

    def test_collecting_one_that_vanished_is_refused(self, worktrees, git, repo, folder):
        git.delete(folder)
        with refusing("worktree_vanished"):
            worktrees.collect(repo, "w1", "Work")

    def test_the_status_says_what_would_be_lost(self, worktrees, git, repo, base, folder):
        assert worktrees.status(repo, "w1", base, None) == WorktreeStatus(base, False, 0, (), None)
        git.write(folder, {"c.txt": "work\n"})
        changes = (Change("c.txt", "added", 1, 0),)
        edited = worktrees.status(repo, "w1", base, None)
        assert (edited.head, edited.dirty, edited.changes, bool(edited.unmerged)) == (base, True, changes, True)
        head = worktrees.collect(repo, "w1", "Work")
        assert worktrees.status(repo, "w1", base, base).unmerged
        assert worktrees.status(repo, "w1", base, head) == WorktreeStatus(head, False, 1, changes, None)

    def test_one_whose_work_is_kept_goes_with_its_branch_and_needs_no_ref(self, worktrees, git, repo, base, folder):
        git.write(folder, {"a.txt": "work\n", "run.log": "ignored\n"})
        head = worktrees.collect(repo, "w1", "Work")
        assert [worktrees.remove(repo, "w1", BRANCH, head) for _ in range(2)] == [None, None]
        assert (worktrees.exists(repo, "w1"), git.worktrees(repo)) == (False, [])
        # This shows that the branch was deleted: otherwise the new worktree would have its files.
        assert git.read_files(worktrees.open(repo, "w2", base, BRANCH)) == FIRST_FILES

    def test_the_branch_can_be_kept(self, worktrees, git, repo, folder):
        git.write(folder, {"a.txt": "work\n"})
        head = worktrees.collect(repo, "w1", "Work")
        worktrees.remove(repo, "w1", BRANCH, head, keep_branch=True)
        assert (worktrees.exists(repo, "w1"), git.history(repo, BRANCH)[0][0]) == (False, head)

    @pytest.mark.parametrize("collected", [True, False])
    def test_work_that_is_not_kept_is_saved_under_the_same_ref_each_time(
        self, worktrees, git, repo, base, folder, collected
    ):
        git.write(folder, {"c.txt": "work\n"})
        if collected:
            worktrees.collect(repo, "w1", "Work")
        ref = worktrees.remove(repo, "w1", BRANCH, base)
        assert ref is not None
        assert (worktrees.remove(repo, "w1", BRANCH, base), worktrees.exists(repo, "w1")) == (ref, False)
        assert git.files(repo, ref) == {**FIRST_FILES, "c.txt": "work\n"}

    def test_a_removal_that_finds_the_folder_gone_still_saves_the_branch(self, worktrees, git, repo, base, folder):
        git.write(folder, {"c.txt": "work\n"})
        worktrees.collect(repo, "w1", "Work")
        git.delete(folder)
        assert git.files(repo, worktrees.remove(repo, "w1", BRANCH, base))["c.txt"] == "work\n"

    def test_showing_makes_a_checkout_and_then_moves_it_to_any_commit(self, worktrees, git, repo, base, folder):
        git.write(folder, {"c.txt": "work\n"})
        later = worktrees.collect(repo, "w1", "Work")
        git.write(worktrees.show(repo, "c1", later), {"c.txt": "unexpected\n"})
        assert worktrees.show(repo, "c1", base) == worktrees.path("c1")
        status = worktrees.status(repo, "c1", base, None)
        assert (status.head, status.changes) == (base, ())

    def test_discarding_throws_a_checkout_away_if_it_is_there(self, worktrees, git, repo, base):
        git.write(worktrees.open(repo, "x1", base, None), {"unexpected.txt": "unexpected\n"})
        for _ in range(2):
            worktrees.discard(repo, "x1")
        assert (worktrees.exists(repo, "x1"), git.worktrees(repo)) == (False, [])
