"""Rules about losing work in version control. What the reflog can undo, such as a rebase or an amend, is allowed."""

import re

from worksworn.gate.calls import Call
from worksworn.gate.rules.rule import Rule

# The gate does not read the repository, so it guesses from the name whether `git checkout x` means a branch or a file.
_LOOKS_LIKE_A_PATH = re.compile(r"^\.|^:/|\*|/$|\.[A-Za-z]{2}[A-Za-z0-9]{0,4}$|\.[ch]$|(?:^|/)(?:Make|Docker|Gem)file$")
_BRANCH = re.compile(r"(?:feat|feature|fix|bugfix|hotfix|chore|release|refactor|dependabot|renovate|origin|upstream)/")


def checks_out_paths(call: Call) -> bool:
    names = call.operands[1:]
    if call.dashes_at is not None:
        return len(call.operands) > call.dashes_at
    return len(names) > 1 or any(_LOOKS_LIKE_A_PATH.search(name) and not _BRANCH.match(name) for name in names)


RULES = (
    Rule(
        "git-discard",
        "This command discards changes, and git may not be able to recover them",
        asks=(
            "git reset --hard",
            "git reset --merge",
            "git checkout .",
            "git restore a.py",
            "git stash drop",
            "git worktree remove -f w",
        ),
        allows=(
            "git reset HEAD~1",
            "git reset --keep HEAD~1",
            "git checkout release/1.2",
            "git restore --staged a.py",
            "git clean -nd",
        ),
        patterns=(
            # `--merge` drops staged changes from the files too. `--keep` leaves the files, or refuses.
            "git reset --hard|--merge",
            "git mv -f|--force !-n",
            "git clean !-n|-h",
            "git checkout|switch -f|--force|--discard-changes",
            ("git checkout !-b|-B|--orphan|--ours|--theirs", checks_out_paths),
            "git checkout --ours|--theirs ~.",
            "git checkout -p|--patch|--pathspec-from-file",
            "git restore !-S|--staged|--ours|--theirs|-h",
            "git restore -W|--worktree",
            "git stash drop|clear",
            "git rm -f|--force !--cached|-n",
            "git worktree remove -f|--force",
            "git submodule deinit|update -f|--force",
            "git checkout-index -f|--force !--prefix",
            "git read-tree --reset -u",
            "hg revert|purge|strip",
            "hg update|up -C|--clean",
            "svn revert",
        ),
    ),
    Rule(
        "branch-force-delete",
        "This command deletes or overwrites a branch, even if it has unmerged commits",
        asks=("git branch -D old", "git branch -df old", "git push origin :old", "git push origin --delete old"),
        allows=("git branch -d merged", "git branch -M main", "git push origin main:main"),
        patterns=(
            "git branch -D",
            "git branch -f|--force",
            "git checkout * -B",
            "git switch * -C|--force-create",
            "git worktree add -B",
            "git update-ref -d",
            "git push -d|--delete|--prune !-n",
            "git push ~:?* !-n",
        ),
    ),
    Rule(
        "force-push",
        "This command force-pushes, which overwrites history on the remote",
        asks=("git push -f", "git push --force-with-lease", "git push origin +main", "git push --mirror"),
        allows=("git push --follow-tags", "git push -nf"),
        patterns=("git push -f|--force|--force-with-lease|--mirror !-n", "git push ~+* !-n"),
    ),
    Rule(
        "history-rewrite",
        "This command rewrites git history, or deletes the data needed to recover lost commits",
        asks=("git filter-repo --path a --invert-paths", "git reflog expire --expire=now --all", "git gc --prune=now"),
        allows=("git filter-repo --analyze", "git reflog", "git gc", "git rebase main", "git commit --amend"),
        patterns=(
            "git filter-branch|filter-repo !--analyze|--version",
            "bfg !--analyze|--version",
            "java -jar=*bfg*",
            "git reflog expire|delete|drop !-n",
            "git gc --prune=now|all",
            "git prune !-n",
            "git rebase --root",
            "git lfs migrate import|export",
        ),
    ),
)
