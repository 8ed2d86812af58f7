"""What the user does in their own checkouts. What they tell worksworn is in ``run.py``."""

from tests.real_git.moves import WITH_GIT, Move

VARIABLES = {"PRIVATE": ":!.env :!.venv", "STASH_OPTIONS": ""}

MOVES = WITH_GIT | {
    "commits_a_shared_file": Move("put shared.txt; git commit -m $MARK shared.txt"),
    # This passes the checks, and so does an agent's `right`. Only a landing sees the two together.
    "commits_half_of_a_clash": Move("put left; git add left; git commit -m $MARK left"),
    "deletes_a_branch_of_ours": Move(
        "git branch -D $(git for-each-ref --count=1 --format='%(refname:short)' refs/heads/worksworn)"
    ),
}

ADD_A_WORKTREE = Move('git worktree add -b second "$PROJECT/../second"', discards=False)
CLEAR_THE_WAY = Move("git rebase --abort; git merge --abort; git reset; git stash")
