"""A fetch from the exchange waits while a worktree is being added, because git fetch fails on a partly written one."""

from concurrent.futures import ThreadPoolExecutor, wait

import worksworn as ww
from tests.support import commit, git, make_repo
from worksworn.adapters.git import Git, GitRepositories
from worksworn.adapters.git.exchange import COMMITS, Exchange
from worksworn.adapters.git.locks import repository_lock
from worksworn.adapters.git.repo_context import context_at


def test_a_commit_is_obtained_once_a_half_made_worktree_is_whole(tmp_path):
    project = make_repo(tmp_path / "exchange", {"old": ""})
    git(tmp_path, "clone", str(project), "clone")
    clone, ours = tmp_path / "clone", Git(tmp_path / "home", ww.Config())
    commit(project, {"new": ""})
    wanted = git(project, "rev-parse", "HEAD")
    git(project, "update-ref", COMMITS + wanted, wanted)
    exchange = Exchange(ours, "here", {"project": ww.Clone(path=str(clone), exchange=str(project))})
    repo = exchange.with_shared_id(GitRepositories(ours).find(clone))
    git(clone, "worktree", "add", "--detach", "../tree")
    head = clone / ".git/worktrees/tree/HEAD"
    whole = head.read_text()

    with ThreadPoolExecutor() as pool, repository_lock(context_at(ours, clone)):
        head.write_text("0" * 40 + "\n")
        obtained = pool.submit(exchange.fetch_commit, repo, wanted)
        wait([obtained], timeout=0.3)
        head.write_text(whole)

    obtained.result()
    assert git(clone, "rev-parse", COMMITS + wanted) == wanted
