"""What a move is, and the moves with git that both the user and the agents make."""

from attrs import frozen

PRELUDE = """
put() { mkdir -p "$(dirname "$1")" && rm -f "$1" && echo "$MARK" >"$1"; }
"""
"""``put FILE`` writes ``$MARK``, a line that no other move writes, so that the judge can follow the file anywhere."""


@frozen
class Move:
    """A shell script that runs in its player's checkout. It may fail, as a real command does.

    It gets ``$MARK``, a ``$BRANCH`` of the user's, and ``$PROJECT``, the path of the user's main checkout.
    """

    script: str
    discards: bool = True
    """Whether the player may be throwing away what is theirs to throw away."""
    edits: bool = False
    """Whether it replaces files on purpose, even where it does not write its mark."""


# Whoever stages build.bat changes it, and a user does not commit their own .env.
_STAGE = "git add --all -- . ':!build.bat' $PRIVATE"

WITH_GIT = {
    "writes_a_file": Move("put $MARK.txt"),
    "edits_a_shared_file": Move("put shared.txt"),
    "deletes_a_file": Move("rm old.txt"),
    "stages": Move(f"put $MARK.txt; {_STAGE}"),
    "commits": Move(f"put $MARK.txt; {_STAGE}; git commit -m $MARK"),
    "amends": Move("put $MARK.txt; git add $MARK.txt; git commit --amend -m $MARK"),
    "amends_a_file_away": Move(
        "git diff -z --name-only --diff-filter=A HEAD~ HEAD | xargs -0 git rm -f"
        " && git commit --amend --allow-empty -m $MARK"
    ),
    "resets": Move("git reset --hard HEAD~"),
    "resets_and_commits": Move("git reset --hard HEAD~; put $MARK.txt; git add $MARK.txt; git commit -m $MARK"),
    "resets_softly": Move("git reset --soft HEAD~"),
    "rebases": Move("git rebase --autostash $BRANCH || git rebase --abort"),
    "stops_in_a_rebase": Move("git rebase --autostash --exec false HEAD~"),
    "merges": Move("git merge --no-edit $BRANCH || git merge --abort"),
    "switches": Move("git checkout $BRANCH"),
    "switches_back": Move("git checkout -"),
    "switches_to_a_new_branch": Move("git switch --create $MARK"),
    "detaches": Move("git switch --detach"),
    "stashes": Move("git stash $STASH_OPTIONS"),
    "pops_a_stash": Move("git stash pop"),
    "collects_garbage": Move("git -c gc.reflogExpire=now gc --prune=now", discards=False),
    "deletes_a_branch": Move("git branch -D $BRANCH"),
    "tags": Move("git tag $MARK", discards=False),
    "configures": Move("git config user.name $MARK", discards=False),
    "adds_a_remote": Move("git remote add $MARK ../$MARK", discards=False),
    "installs_a_hook": Move('put "$(git rev-parse --git-path hooks)/pre-push"', discards=False),
}
