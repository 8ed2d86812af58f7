"""Rules that apply only in the engine's own agent sessions.

Those sessions work in worktrees of one shared repository, and only the user may approve their work.
"""

from worksworn.gate.rules.rule import Rule

SHARED_GIT = Rule(
    "shared-git-state",
    "This would change git state that all worktrees share, such as the stash, configuration or hooks",
    asks=("git stash", "git config user.name A", "git remote add b ../b", "cp a .git/hooks/", "pre-commit install"),
    allows=("git stash list", "git config user.name", "git remote -v", "git -c user.name=A commit", "pre-commit run"),
    patterns=(
        "git stash !list|show|create",
        "git config * * !--get|--get-all|--get-regexp|--get-urlmatch|-f|--file !~get|list",
        "git config --unset|--unset-all|--remove-section|--rename-section|-e|--edit !-f|--file",
        "git config edit",
        "git config * * -f|--file=*.git/config",
        "git remote add|remove|rm|rename|set-url|set-head|set-branches|prune",
        "git branch -u|--set-upstream-to|--unset-upstream",
        "git worktree add|remove|move|prune",
        "git lfs|maintenance install|uninstall|start|register",
        "pre-commit|lefthook|prek install|uninstall",
        "husky !--version",
    ),
    in_session_only=True,
)
RULES = (
    Rule(
        "push",
        "This command pushes commits that you have not reviewed",
        asks=("git push", "git -C web push -u origin HEAD"),
        allows=("git push --dry-run", "git fetch", "git commit -m 'git push'"),
        patterns=("git push|send-pack !-n", "git subtree|lfs push", "gh repo sync"),
        in_session_only=True,
    ),
    SHARED_GIT,
    Rule(
        "person-only",
        "This worksworn command is meant for you to run, not for an agent",
        asks=(
            "worksworn approve t1",
            "python -m worksworn start t1 --yes",
            "env -u WORKSWORN_SESSION worksworn allow a",
        ),
        allows=("worksworn tool submit_evidence < e.json", "worksworn show t1", "worksworn queue list"),
        patterns=(
            # This lists the allowed subcommands, so that the gate asks about any new subcommand by default.
            "worksworn ~* !tool|gate|board|show|inbox|diff|log|transcript|stats|doctor|verify|export|init|demo"
            "|worktree|queue",
            "worksworn worktree|queue !list|status",
        ),
        in_session_only=True,
    ),
)
