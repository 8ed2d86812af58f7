"""Contract tests for the ``Repositories`` port."""

import os
from pathlib import Path

import pytest

from worksworn.domain.value_objects.git_facts import Change
from worksworn.ports import CommitFiles, CommitMessages, MixedCommits, Start
from worksworn.testing.contracts.base import NO_COMMIT, GitContract, refusing


class RepositoriesContract(GitContract):
    """Tests a ``Repositories`` adapter: finding repositories, managing branches, and reading files and diffs.

    Supply the fixture ``repositories``, which is the adapter. You may also override ``git``, a ``drivers.GitDriver``
    that defaults to real git. The tests of ``CommitFiles``, ``MixedCommits`` and ``CommitMessages`` are skipped if the
    adapter does not implement them.
    """

    @pytest.fixture
    def repo(self, repositories, git, tmp_path):
        (tmp_path / "project").mkdir()
        git.init(tmp_path / "project", {"a.txt": "one\n", "b.txt": "two\n", "docs/c.txt": "naïve\n"})
        return repositories.find(tmp_path / "project")

    @pytest.fixture
    def parted(self, git, repo):
        """Two commits that have diverged, each with changes of its own."""
        new = git.commit(repo, "feature", {"a.txt": "one\nmore\n", "b.txt": None, "d.txt": "four\nfive\n"})
        return git.commit(repo, "main", {"theirs.txt": "not the feature's\n"}), new

    @pytest.fixture
    def commit_files(self, repositories):
        if not isinstance(repositories, CommitFiles):
            pytest.skip("this adapter does not offer CommitFiles, which is optional")
        return repositories

    @pytest.fixture
    def mixed_commits(self, repositories):
        if not isinstance(repositories, MixedCommits):
            pytest.skip("this adapter does not offer MixedCommits, which is optional")
        return repositories

    @pytest.fixture
    def commit_messages(self, repositories):
        if not isinstance(repositories, CommitMessages):
            pytest.skip("this adapter does not offer CommitMessages, which is optional")
        return repositories

    def test_a_repository_is_found_from_any_folder_in_it(self, repositories, repo, tmp_path):
        assert repo.path == str(tmp_path / "project")
        assert repositories.find(tmp_path / "project" / "docs") == repo

    def test_two_repositories_differ_in_id(self, repositories, git, repo, tmp_path):
        (tmp_path / "other").mkdir()
        git.init(tmp_path / "other", {"a.txt": "one\n"})
        assert repositories.find(tmp_path / "other").id != repo.id

    def test_a_folder_in_no_repository_is_refused(self, repositories, repo, tmp_path):
        with refusing("not_a_git_repo"):
            repositories.find(tmp_path)

    def test_a_repository_in_which_nobody_can_commit_is_refused(self, repositories, real_git, repo, monkeypatch):
        for name in ("GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"):
            monkeypatch.delenv(name, raising=False)
        real_git.run(repo.path, "config", "user.name", "")
        with refusing("no_identity"):
            repositories.find(Path(repo.path))

    def test_the_start_is_head_and_says_whether_there_are_edits(self, repositories, git, repo, base):
        assert repositories.start(repo, None) == Start(base, "main", False)
        git.write(Path(repo.path), {"a.txt": "edited\n"})
        assert repositories.start(repo, None) == repositories.start(repo, "main") == Start(base, "main", True)

    def test_a_ref_is_a_branch_or_a_commit(self, repositories, git, repo):
        commit = git.commit(repo, "feature", {"a.txt": "new\n"})
        assert repositories.start(repo, "feature") == Start(commit, "feature", False)
        assert repositories.start(repo, commit) == Start(commit, None, False)

    def test_a_ref_that_names_no_commit_is_refused(self, repositories, repo):
        for ref in ("missing", NO_COMMIT, "--all"):
            with refusing("invalid_base_ref"):
                repositories.start(repo, ref)

    def test_a_head_without_a_commit_is_refused(self, repositories, real_git, repo):
        real_git.run(repo.path, "update-ref", "-d", "refs/heads/main")
        with refusing("no_commit"):
            repositories.start(repo, None)

    def test_a_tip_is_where_the_branch_is_now(self, repositories, git, repo, base):
        assert (repositories.tip(repo, "main"), repositories.tip(repo, "missing")) == (base, None)
        commit = git.commit(repo, "main", {"a.txt": "new\n"})
        assert repositories.tip(repo, "main") == commit

    def test_a_missing_branch_is_created_and_one_that_exists_stays(self, repositories, git, repo, base):
        later = git.commit(repo, "main", {"a.txt": "new\n"})
        assert repositories.ensure_branch(repo, "worksworn/x", base) == base
        assert repositories.ensure_branch(repo, "worksworn/x", later) == base == repositories.tip(repo, "worksworn/x")

    def test_a_name_that_no_branch_can_have_is_refused(self, repositories, repo, base):
        for name in ("a b", "a..b", "-a", "a.lock", "HEAD", "main/below"):
            with refusing("invalid_branch"):
                repositories.ensure_branch(repo, name, base)

    def test_a_branch_of_ours_is_deleted_only_once_its_commits_are_kept(self, repositories, git, repo, base):
        work = git.commit(repo, "worksworn/x", {"a.txt": "work\n"})
        repositories.delete_branch(repo, "worksworn/x", base)
        assert repositories.tip(repo, "worksworn/x") == work
        for _ in range(2):
            repositories.delete_branch(repo, "worksworn/x", work)
        assert repositories.tip(repo, "worksworn/x") is None

    def test_a_branch_that_is_not_ours_is_never_deleted(self, repositories, git, repo):
        work = git.commit(repo, "feature", {"a.txt": "work\n"})
        repositories.delete_branch(repo, "feature", work)
        assert repositories.tip(repo, "feature") == work

    def test_a_branch_that_is_checked_out_is_not_deleted(self, repositories, repo, base, worktrees):
        worktrees.open(repo, "w1", base, "worksworn/x")
        repositories.delete_branch(repo, "worksworn/x", base)
        assert repositories.tip(repo, "worksworn/x") == base

    def test_a_commit_contains_itself_and_its_ancestors_but_nothing_missing(self, repositories, repo, base, parted):
        old, new = parted
        found = [repositories.contains(repo, new, other) for other in (new, base, old, NO_COMMIT)]
        assert found == [True, True, False, False]
        assert not repositories.contains(repo, base, new)

    def test_a_file_is_read_from_the_commit_and_not_from_the_checkout(self, repositories, git, repo, base):
        git.write(Path(repo.path), {"docs/c.txt": "edited\n", "new.txt": "new\n"})
        found = [repositories.read(repo, base, path) for path in ("docs/c.txt", "new.txt", "docs")]
        assert found == ["naïve\n".encode(), None, None]

    def test_a_file_is_read_through_symlinks_only_within_the_commit(self, repositories, real_git, repo, tmp_path):
        (tmp_path / "secret").write_text("not in the commit")
        os.symlink("a.txt", Path(repo.path, "inner"))
        os.symlink(tmp_path / "secret", Path(repo.path, "outer"))
        real_git.run(repo.path, "add", "--all")
        commit = real_git.commit(repo, "main", {"b.txt": "linked\n"})
        assert [repositories.read(repo, commit, path) for path in ("inner", "outer")] == [b"one\n", None]

    def test_the_wanted_files_of_a_commit_are_listed_at_any_depth(self, commit_files, git, repo, base):
        git.write(Path(repo.path), {"docs/new.txt": "not in the commit\n"})
        assert commit_files.list_files(repo, base, lambda path: path != "b.txt") == {"a.txt": None, "docs/c.txt": None}

    def test_many_files_are_read_from_the_commit_each_up_to_a_limit(self, commit_files, git, repo, base):
        git.write(Path(repo.path), {"a.txt": "edited\n"})
        paths = ["missing\nfile", "a.txt", "docs", "../a.txt", "a.txt/below", "nul\0", "docs/c.txt"]
        assert commit_files.read_many(repo, base, paths, 5) == {"a.txt": b"one\n", "docs/c.txt": "naïv".encode()}
        assert commit_files.read_many(repo, base, [], 5) == {}

    def test_a_huge_file_crowds_out_no_other(self, commit_files, git, repo):
        commit = git.commit(repo, "feature", {"huge.txt": "x" * 9_000_000})
        found = commit_files.read_many(repo, commit, ["a.txt", "huge.txt", "b.txt"], 4)
        assert found == {"a.txt": b"one\n", "huge.txt": b"xxxx", "b.txt": b"two\n"}

    def test_symlinks_are_listed_with_their_targets_and_read_within_the_commit(self, commit_files, real_git, repo):
        links = {"outer": "../secret", "loop": "loop", "broken": "missing", "folder": "docs", "inner": "a.txt"}
        Path(repo.path, "../secret").write_text("not in the commit")
        for name, target in links.items():
            os.symlink(target, Path(repo.path, name))
        real_git.run(repo.path, "add", "--all")
        commit = real_git.commit(repo, "main", {"b.txt": "linked\n"})
        assert commit_files.list_files(repo, commit, lambda path: "." not in path) == links
        found = commit_files.read_many(repo, commit, [*links, "folder/c.txt"], 99)
        assert found == {"inner": b"one\n", "folder/c.txt": "naïve\n".encode()}

    def test_a_mixed_commit_has_the_named_paths_from_the_source(self, mixed_commits, git, repo, base):
        new = git.commit(repo, "feature", {"a.txt": "new\n", "b.txt": None, "*.txt": "star\n", "d.txt": "four\n"})
        paths = ["b.txt", "*.txt", "in neither"]
        forward, back = mixed_commits.mix(repo, base, new, paths), mixed_commits.mix(repo, new, base, paths)
        assert git.files(repo, forward) == {"a.txt": "one\n", "*.txt": "star\n", "docs/c.txt": "naïve\n"}
        assert git.files(repo, back) == git.files(repo, base) | {"a.txt": "new\n", "d.txt": "four\n"}

    def test_a_named_path_replaces_a_file_or_a_folder_in_its_way(self, mixed_commits, git, repo, base):
        new = git.commit(repo, "feature", {"a.txt": None, "docs/c.txt": None, "a.txt/in": "in\n", "docs": "file\n"})
        mixed = mixed_commits.mix(repo, base, new, ["a.txt/in", "docs"])
        assert git.files(repo, mixed) == {"a.txt/in": "in\n", "b.txt": "two\n", "docs": "file\n"}

    def test_mixing_again_gives_the_same_commit_and_moves_no_branch(self, mixed_commits, git, repo, base):
        new = git.commit(repo, "feature", {"a.txt": "new\n", "b.txt": "new\n"})
        assert mixed_commits.mix(repo, base, new, ["a.txt"]) == mixed_commits.mix(repo, base, new, ["a.txt"])
        assert (mixed_commits.tip(repo, "main"), mixed_commits.tip(repo, "feature")) == (base, new)

    def test_the_changes_are_those_since_the_two_parted(self, repositories, repo, parted):
        assert set(repositories.changes(repo, *parted)) == {
            Change("a.txt", "modified", 1, 0),
            Change("b.txt", "deleted", 0, 1),
            Change("d.txt", "added", 2, 0),
        }

    def test_the_diff_shows_those_changes(self, repositories, repo, parted):
        diff = repositories.diff(repo, *parted)
        assert {"+more", "-two", "+four", "+five"} <= set(diff.splitlines())
        assert "theirs.txt" not in diff

    def test_the_diff_of_some_files_is_their_part_of_the_whole(self, repositories, repo, parted):
        added = [change for change in repositories.changes(repo, *parted) if change.path == "d.txt"]
        part = repositories.diff_of(repo, *parted, added)
        assert part in repositories.diff(repo, *parted)
        assert ("+four" in part, "a.txt" in part) == (True, False)
        assert repositories.diff_of(repo, *parted, []) == ""

    def test_a_huge_diff_is_cut_says_so_and_crowds_out_no_other(self, repositories, git, repo, base):
        new = git.commit(repo, "feature", {"huge.txt": f"{'x' * 999}\n" * 2000, "small.txt": "small\n"})
        diff = repositories.diff_of(repo, base, new, repositories.changes(repo, base, new))
        assert (len(diff) < 2_000_000, "cut" in diff, "\n+small\n" in diff) == (True, True, True)

    def test_a_revision_gives_its_commit_and_message_or_nothing(self, commit_messages, git, repo, tmp_path):
        new = git.commit(repo, "feature", {"a.txt": "new\n"})
        commit, message = commit_messages.named_commit(Path(repo.path, "docs"), "feature")
        assert (commit, "feature" in message) == (new, True)
        assert commit_messages.named_commit(Path(repo.path), "no-such-branch") is None
        assert commit_messages.named_commit(tmp_path, "feature") is None

    def test_the_style_has_the_newest_twenty_subjects_of_a_commit(self, commit_messages, git, repo, base):
        *_, tip = (git.commit(repo, "feature", {"a.txt": f"{number}\n"}) for number in range(21))
        subjects = commit_messages.commit_style(repo, tip).subjects
        assert ["feature" in subject for subject in subjects] == [True] * 20
        assert len(commit_messages.commit_style(repo, base).subjects) == 1
