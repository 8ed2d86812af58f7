"""Real git says where a branch got a change, however it got there."""

import pytest

import worksworn as ww
from tests.promises.landing_support import shell
from tests.support import commit, git
from worksworn.adapters.git import Git, GitIntegrator, GitRepositories
from worksworn.adapters.git.merge import arrival

APP = "".join(f"line {number}\n" for number in range(1, 10))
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
    "on another branch": f"git switch -c side; {SQUASH}; git switch main; {OTHER}",
}


@pytest.fixture
def find(project, tmp_path):
    """Put a change of two commits on the branch ``work``, and return a function that looks for it after a script."""
    base = commit(project, {"app": APP, "log": "old\n", "run": ""})
    git(project, "switch", "--create", "work")
    commit(project, {"app": APP.replace("line 2", "changed").replace("line 6\n", ""), "new": "new\n"})
    shell("chmod +x run; sed -i '1i ours' log; git commit -am More; git switch main", project)
    source, adapter = git(project, "rev-parse", "work"), Git(tmp_path / "home", ww.Config())

    def find(script):
        shell(script, project)
        repo = GitRepositories(adapter).find(project)
        return GitIntegrator(adapter).arrival(repo, git(project, "rev-parse", "main"), base, source)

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


def test_other_commits_to_the_same_file_use_up_no_trials(find, project, monkeypatch):
    monkeypatch.setattr(arrival, "MOST_TRIALS", 1)
    busy = "for n in 1 2 3; do echo $n >>app; git commit -am Busy; done"
    assert find(f"{busy}; {SQUASH}; git tag here; {EDIT}; {busy}").commit == git(project, "rev-parse", "here")
