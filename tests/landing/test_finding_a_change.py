"""Real git says where a branch got a change, however it got there."""

import pytest

import worksworn as ww
from tests.promises.landing_support import shell
from tests.support import commit, git
from worksworn.adapters.git import Git, GitIntegrator, GitRepositories
from worksworn.adapters.git.merge import arrival

APP = "".join(f"line {number}\n" for number in range(1, 10))
MOST = "git checkout work .; git checkout main app"
OURS = "echo 'app merge=ours' >.gitattributes; git add .; git config merge.ours.driver true"
UNION = "mkdir -p .git/info; echo 'app merge=union' >.git/info/attributes"
SQUASH = "git merge --squash work; git commit -m Squash"
OTHER = "echo more >>other; git add other; git commit -m Other"
EDIT = "sed -i s/changed/edited/ app; git commit -am Edit"
REVERT = "git revert --no-edit"

# In each script, the tag `here` marks where the change has arrived.
ARRIVALS = {
    "fast-forward": f"git merge work; git tag here; {EDIT}",
    "merge": f"{OTHER}; git merge work; git tag here; {OTHER}",
    "rebase": f"{OTHER}; git rebase main work; git switch main; git merge work; git tag here; {EDIT}",
    "picks with a gap": f"git cherry-pick work~1; {OTHER}; git cherry-pick work; git tag here",
    "patch in a bigger commit": "git diff main work | git apply; echo x >>app; git add .; git commit -mx; git tag here",
    "beside another entry": "git checkout work .; sed -i '1a theirs' log; git commit -am Both; git tag here",
    "pulled after an edit": f"git switch -c up; {SQUASH}; git tag here; {EDIT}; git switch -; {OTHER}; git merge up",
    "into a renamed file": f"git mv app moved; git commit -m Move; {SQUASH}; git tag here",
    "beside an edited line": "git checkout work .; sed -i 's/line 3/theirs/' app; git commit -am Both; git tag here",
    "with a merge driver": f"{OURS}; git checkout work .; echo x >>app; git commit -am Both; git tag here",
    "again after a revert": f"{SQUASH}; {REVERT} HEAD; {REVERT} HEAD; git tag here; {EDIT}",
}
REVERTS = {
    "squash": f"{SQUASH}; {REVERT} HEAD",
    "merge": f"git merge --no-ff work; {REVERT} -m 1 HEAD",
    "discarding merge": "git merge -s ours work",
    "and edited": f"{SQUASH}; {REVERT} HEAD; sed -i 's/line 2/other/' app; git commit -am Edit",
}
PARTS = {
    "one of two commits": "git cherry-pick work~1",
    "another wording": f"git checkout work .; {EDIT}",
    "a line edited, not deleted": "git checkout work .; sed -i '/line 5/a edited 6' app; git commit -am Edit",
    "without the mode": "git checkout work .; chmod -x run; git commit -am Most",
    "hidden by a merge driver": f"{MOST}; {OURS}; echo x >>app; git commit -am Most",
    "hidden by a union": f"git checkout work .; {UNION}; sed -i '/line 5/a edited 6' app; git commit -am Most",
    "the same line further on": "git checkout work .; printf 'a\\nb\\nours\\n' >log; git commit -am Most",
    "on another branch": f"git switch -c side; {SQUASH}; git switch main; {OTHER}",
}


def look_for(project, tmp_path, base, source):
    adapter, commits = Git(tmp_path / "home", ww.Config()), git(project, "rev-parse", "main", base, source).split()
    return GitIntegrator(adapter).arrival(GitRepositories(adapter).find(project), *commits)


@pytest.fixture
def find(project, tmp_path):
    """Put a change of two commits on the branch ``work``, and return a function that looks for it after a script."""
    base = commit(project, {"app": APP, "log": "old\n", "run": ""})
    git(project, "switch", "--create", "work")
    commit(project, {"app": APP.replace("line 2", "changed").replace("line 6\n", ""), "new": "new\n"})
    shell("chmod +x run; sed -i '1i ours' log; git commit -am More; git switch main", project)
    source = git(project, "rev-parse", "work")

    def find(script):
        shell(script, project)
        return look_for(project, tmp_path, base, source)

    return find


@pytest.mark.parametrize("way", ARRIVALS)
def test_a_change_is_found_where_it_arrived(find, project, way):
    found = find(ARRIVALS[way])
    assert (found.commit, found.reverted) == (git(project, "rev-parse", "here"), False)


@pytest.mark.parametrize("way", REVERTS)
def test_a_revert_is_seen(find, way):
    assert find(REVERTS[way]).reverted


@pytest.mark.parametrize("way", PARTS)
def test_a_part_of_a_change_is_no_arrival(find, way):
    assert find(PARTS[way]) is None


def test_a_file_that_was_renamed_was_not_deleted(project, tmp_path):
    without, added = git(project, "rev-parse", "HEAD"), commit(project, {"app": APP})
    shell("git switch -c gone; git rm app; git commit -m Delete; git switch main", project)
    shell("git mv app moved; git commit -m Move", project)

    assert look_for(project, tmp_path, added, "gone") is None
    assert not look_for(project, tmp_path, without, added).reverted


def test_one_line_does_not_stand_for_two(project, tmp_path):
    base = commit(project, {"app": "a\nb\nc\n"})
    shell("git switch -c work; sed -i '1,2a x' app; git commit -am Two; git switch main", project)
    commit(project, {"app": "a\nx\nc\n"})
    assert look_for(project, tmp_path, base, "work") is None


def test_a_partial_clone_is_searched_without_its_server(find, project, tmp_path):
    find(f"echo a >>app; git commit -am A; {SQUASH}; git config uploadpack.allowFilter true")
    clone, base = tmp_path / "clone", git(project, "merge-base", "main", "work")
    git(
        tmp_path,
        "clone",
        "--filter=blob:none",
        "-cuser.name=Me",
        "-cuser.email=me@example.org",
        f"file://{project}",
        clone,
    )
    shell(f"git diff {base} origin/work; git remote set-url origin {tmp_path}/gone", clone)

    assert look_for(clone, tmp_path, base, "origin/work").commit == git(clone, "rev-parse", "main")


def test_other_commits_to_the_same_file_use_up_no_trials(find, project, monkeypatch):
    monkeypatch.setattr(arrival, "MOST_TRIALS", 1)
    busy = "for n in 1 2 3; do echo $n >>app; git commit -am Busy; done"
    assert find(f"{busy}; {SQUASH}; git tag here; {EDIT}; {busy}").commit == git(project, "rev-parse", "here")
