"""Contract tests for the ``Integrator`` port. Crash recovery depends on ``advance`` and ``has_landed``."""

from pathlib import Path

import pytest

from worksworn.ports import Conflicted, Landings
from worksworn.testing.contracts.base import FIRST_FILES, NO_COMMIT, GitContract, refusing
from worksworn.testing.contracts.samples import run_concurrently


class IntegratorContract(GitContract):
    """Tests an ``Integrator`` adapter: merging, resolving conflicts and moving branches.

    Supply the fixtures ``integrator``, which is the adapter, and ``worktrees``, which is the ``Worktrees`` adapter that
    manages its conflict worktrees. You may also override ``git``, a ``drivers.GitDriver`` that defaults to real git.
    """

    @pytest.fixture
    def sides(self, git, repo):
        """A branch tip and a source commit that conflict in ``a.txt``."""
        source = git.commit(repo, "feature", {"a.txt": "theirs\n", "c.txt": "clean\n"})
        return git.commit(repo, "main", {"a.txt": "ours\n"}), source

    @pytest.fixture
    def scene(self, integrator, worktrees, repo, sides):
        """The folder of the conflict worktree for ``sides``."""
        integrator.stage_conflict(repo, "scene", *sides)
        return worktrees.path("scene")

    @pytest.fixture
    def landings(self, integrator):
        """The adapter, if it has the optional methods of ``Landings``. Otherwise the test is skipped."""
        if not isinstance(integrator, Landings):
            pytest.skip("the adapter does not implement Landings")
        return integrator

    def test_a_merge_is_one_commit_of_both_sides_and_moves_no_branch(self, integrator, git, repo):
        source = git.commit(repo, "feature", {"b.txt": None, "c.txt": "theirs\n"})
        tip = git.commit(repo, "main", {"a.txt": "ours\n"})
        merged = integrator.merge(repo, tip, source, "Merge")
        assert git.history(repo, merged)[0] == (merged, (tip, source))
        assert git.files(repo, merged) == {".gitignore": "*.log\n", "a.txt": "ours\n", "c.txt": "theirs\n"}
        assert [git.history(repo, branch)[0][0] for branch in ("main", "feature")] == [tip, source]

    def test_a_merge_is_never_a_fast_forward(self, integrator, git, repo, base):
        source = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        assert git.history(repo, integrator.merge(repo, base, source, "Merge"))[0][1] == (base, source)

    def test_a_tip_that_contains_the_source_is_returned_itself(self, integrator, git, repo, base):
        source = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        merged = integrator.merge(repo, base, source, "Merge")
        assert [integrator.merge(repo, merged, again, "Again") for again in (source, base, merged)] == [merged] * 3

    def test_a_conflict_names_its_files_and_changes_no_checkout(self, integrator, git, repo, sides):
        assert integrator.merge(repo, *sides, "Merge") == Conflicted(("a.txt",))
        assert git.read_files(Path(repo.path)) == {**FIRST_FILES, "a.txt": "ours\n"}

    def test_a_scene_is_a_worktree_with_the_markers_in_place(self, worktrees, git, repo, scene):
        files = git.read_files(scene)
        assert (worktrees.exists(repo, "scene"), files["c.txt"]) == (True, "clean\n")
        assert {"ours", "=======", "theirs"} <= set(files["a.txt"].splitlines())

    def test_staging_it_again_keeps_the_edits(self, integrator, git, repo, sides, scene):
        git.write(scene, {"a.txt": "both\n"})
        integrator.stage_conflict(repo, "scene", *sides)
        assert git.read_files(scene)["a.txt"] == "both\n"

    def test_a_resolution_is_the_merge_of_what_is_in_the_scene(self, integrator, git, repo, sides, scene):
        git.write(scene, {"a.txt": "both\n", "d.txt": "new\n", "setup.txt": "no work\n"})
        commit = integrator.resolution(repo, "scene", *sides, "Merge", ["setup.txt"])
        assert git.files(repo, commit) == {**FIRST_FILES, "a.txt": "both\n", "c.txt": "clean\n", "d.txt": "new\n"}
        assert (git.history(repo, commit)[0][1], git.history(repo, "main")[0][0]) == (sides, sides[0])

    def test_the_scene_stays_open_to_more_edits(self, integrator, git, repo, sides, scene):
        for text in ("both\n", "better\n"):
            git.write(scene, {"a.txt": text})
            commit = integrator.resolution(repo, "scene", *sides, "Merge")
            assert (git.files(repo, commit)["a.txt"], git.history(repo, commit)[0][1]) == (text, sides)

    @pytest.mark.parametrize("added", ["", "edited, with the markers left\n"], ids=["untouched", "edited"])
    def test_a_scene_with_markers_is_refused(self, integrator, git, repo, sides, scene, added):
        git.write(scene, {"a.txt": git.read_files(scene)["a.txt"] + added})
        with refusing("unresolved_conflict"):
            integrator.resolution(repo, "scene", *sides, "Merge")

    def test_a_scene_that_lacks_a_side_is_refused(self, integrator, git, repo, sides, scene):
        git.write(scene, {"a.txt": "both\n"})
        later = git.commit(repo, "feature", {"d.txt": "never merged there\n"})
        with refusing("unresolved_conflict"):
            integrator.resolution(repo, "scene", sides[0], later, "Merge")

    def test_a_branch_moves_only_if_it_is_at_old(self, integrator, git, repo, base):
        tip = git.commit(repo, "target", {"a.txt": "target\n"})
        new = integrator.merge(repo, tip, git.commit(repo, "feature", {"c.txt": "theirs\n"}), "Merge")
        assert integrator.advance(repo, "target", old=base, new=new) is False
        assert git.history(repo, "target")[0][0] == tip
        assert integrator.advance(repo, "target", old=tip, new=new) is True
        assert git.history(repo, "target")[0][0] == new

    def test_repeating_a_move_is_harmless_even_after_a_later_one(self, integrator, git, repo, base):
        new = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        assert [integrator.advance(repo, "main", old=base, new=new) for _ in range(2)] == [True, True]
        later = git.commit(repo, "main", {"a.txt": "later\n"})
        integrator.advance(repo, "main", old=base, new=new)
        assert git.history(repo, "main")[0] == (later, (new,))

    def test_of_racing_moves_exactly_one_happens(self, integrator, git, repo):
        tip = git.commit(repo, "target", {"a.txt": "target\n"})
        rivals = [integrator.merge(repo, tip, git.commit(repo, name, {name: name}), "Merge") for name in "xyz"]
        moved = run_concurrently(3, lambda number: integrator.advance(repo, "target", old=tip, new=rivals[number]))
        assert [rival for rival, won in zip(rivals, moved, strict=True) if won] == [git.history(repo, "target")[0][0]]

    def test_a_branch_that_is_checked_out_moves_there_and_keeps_the_persons_edits(self, integrator, git, repo, base):
        new = git.commit(repo, "feature", {"a.txt": "landed\n"})
        edits = {"b.txt": "the user's\n", "notes.txt": "the user's\n"}
        git.write(Path(repo.path), edits)
        assert integrator.advance(repo, "main", old=base, new=new)
        assert git.read_files(Path(repo.path)) == {**FIRST_FILES, "a.txt": "landed\n", **edits}

    @pytest.mark.parametrize("path", ["a.txt", "untracked.txt"])
    def test_edits_in_the_way_are_a_clash_that_changes_nothing(self, integrator, git, repo, base, path):
        new = git.commit(repo, "feature", {path: "landed\n"})
        git.write(Path(repo.path), {path: "the user's\n"})
        with refusing("checkout_clash"):
            integrator.advance(repo, "main", old=base, new=new)
        assert (git.history(repo, "main")[0][0], git.read_files(Path(repo.path))[path]) == (base, "the user's\n")

    def test_a_merge_has_landed_once_the_branch_has_moved(self, integrator, git, repo, base):
        new = integrator.merge(repo, base, git.commit(repo, "feature", {"c.txt": "theirs\n"}), "Merge")
        assert not integrator.has_landed(repo, new, on="main")
        integrator.advance(repo, "main", old=base, new=new)
        assert [integrator.has_landed(repo, new, on=branch) for branch in ("main", "feature", "gone")] == [
            True,
            False,
            False,
        ]

    def test_what_has_landed_is_answered_from_the_repository(self, integrator, git, repo):
        by_another = git.commit(repo, "main", {"a.txt": "landed by another process\n"})
        git.commit(repo, "main", {"a.txt": "later\n"})
        assert integrator.has_landed(repo, by_another, on="main")
        assert not integrator.has_landed(repo, NO_COMMIT, on="main")

    def test_a_squash_is_one_commit_on_the_tip_with_the_files_of_the_merge(self, landings, git, repo):
        git.commit(repo, "feature", {"b.txt": None, "scratch.txt": ""})
        source = git.commit(repo, "feature", {"c.txt": "theirs\n", "scratch.txt": None})
        tip = git.commit(repo, "main", {"a.txt": "ours\n"})
        squashed = landings.squash(repo, tip, source, "Squash")
        assert git.history(repo, squashed)[0] == (squashed, (tip,))
        assert git.files(repo, squashed) == git.files(repo, landings.merge(repo, tip, source, "Merge"))
        assert [git.history(repo, branch)[0][0] for branch in ("main", "feature")] == [tip, source]

    def test_a_squash_that_would_change_no_file_is_the_tip_itself(self, landings, git, repo, base):
        source = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        squashed = landings.squash(repo, base, source, "Squash")
        assert [landings.squash(repo, squashed, again, "Again") for again in (source, base)] == [squashed] * 2

    def test_a_squash_can_conflict(self, landings, repo, sides):
        assert landings.squash(repo, *sides, "Squash") == Conflicted(("a.txt",))

    def test_a_trial_has_the_merged_files_and_no_parent_and_can_be_repeated(self, landings, git, repo):
        source = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        tip = git.commit(repo, "main", {"a.txt": "ours\n"})
        trial = landings.try_merge(repo, tip, source)
        assert (trial.conflicts, git.history(repo, trial.commit)) == (None, [(trial.commit, ())])
        assert git.files(repo, trial.commit) == {**FIRST_FILES, "a.txt": "ours\n", "c.txt": "theirs\n"}
        assert (landings.try_merge(repo, tip, source), git.history(repo, "main")[0][0]) == (trial, tip)

    def test_a_trial_that_conflicts_names_the_files_and_has_their_markers(self, landings, git, repo, sides):
        trial = landings.try_merge(repo, *sides)
        files = git.files(repo, trial.commit)
        assert (trial.conflicts, files["c.txt"]) == (("a.txt",), "clean\n")
        assert {"ours", "=======", "theirs"} <= set(files["a.txt"].splitlines())
        assert landings.try_merge(repo, *sides) == trial

    def test_a_carried_change_is_one_commit_without_its_base(self, landings, git, repo, base):
        dropped = git.commit(repo, "feature", {"dropped.txt": "dropped\n"})
        source = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        carried = landings.carry(repo, base, dropped, source, "Carry")
        assert git.history(repo, carried)[0] == (carried, (base,))
        assert git.files(repo, carried) == {**FIRST_FILES, "c.txt": "theirs\n"}
        assert landings.carry(repo, carried, dropped, source, "Again") == carried

    def test_carrying_a_change_can_conflict(self, landings, repo, base, sides):
        assert landings.carry(repo, sides[0], base, sides[1], "Carry") == Conflicted(("a.txt",))

    def test_merging_a_graft_removes_what_only_the_base_had(self, landings, git, repo):
        dropped = git.commit(repo, "feature", {"dropped.txt": "dropped\n"})
        source = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        tip = git.commit(repo, "main", {"a.txt": "ours\n"})
        merged = landings.merge(repo, source, landings.graft(repo, tip, dropped), "Merge")
        assert git.files(repo, merged) == {**FIRST_FILES, "a.txt": "ours\n", "c.txt": "theirs\n"}

    def test_a_change_arrives_with_the_first_commit_that_has_all_of_it(self, landings, git, repo, base):
        source = git.commit(repo, "feature", {"c.txt": "theirs\n", "d.txt": "theirs\n"})
        assert landings.arrival(repo, git.commit(repo, "main", {"c.txt": "theirs\n"}), base, source) is None
        whole = git.commit(repo, "main", {"d.txt": "theirs\n", "e.txt": "ours\n"})
        edited = landings.arrival(repo, git.commit(repo, "main", {"c.txt": "ours\n"}), base, source)
        undone = landings.arrival(repo, git.commit(repo, "main", {"c.txt": None, "d.txt": None}), base, source)
        assert [(found.commit, found.reverted) for found in (edited, undone)] == [(whole, False), (whole, True)]

    def test_a_branch_that_never_existed_has_no_new_name(self, landings, repo):
        assert landings.new_name(repo, "no-such-branch") is None

    def test_a_branch_that_only_moved_forward_has_dropped_nothing(self, landings, repo, sides):
        assert sides[1] not in landings.former_tips(repo, "main")
        assert sides[0] not in landings.former_tips(repo, "no-such-branch")

    def test_a_merge_brings_the_commits_since_the_merge_base(self, landings, git, repo, base):
        first, second = (git.commit(repo, "feature", {name: ""}) for name in ("c.txt", "d.txt"))
        tip = git.commit(repo, "main", {"a.txt": "ours\n"})
        assert landings.merge_base(repo, tip, second) == base
        assert list(landings.arriving(repo, tip, [first, second])) == [second, first]

    @pytest.mark.parametrize("branch", ["main", "target"])
    @pytest.mark.parametrize("style", ["merge", "squash"])
    def test_a_vetoed_commit_never_lands_but_its_merge_can_be_repeated(self, landings, git, repo, branch, style):
        source = git.commit(repo, "feature", {"c.txt": "theirs\n"})
        tip = git.commit(repo, branch, {"a.txt": "ours\n"})
        vetoed = getattr(landings, style)(repo, tip, source, "Merge")
        landings.veto(repo, vetoed)
        landings.veto(repo, vetoed)
        assert landings.advance(repo, branch, old=tip, new=vetoed) is False
        assert landings.advance(repo, branch, old=tip, new=getattr(landings, style)(repo, tip, source, "Merge")) is True
