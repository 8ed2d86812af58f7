"""The ``worktree`` commands."""

from collections.abc import Callable
from shlex import quote
from typing import TypeVar

import click
from click import argument, option

import worksworn as ww
from worksworn.interfaces.cli.context import confirmed, current_actor, open_home, print_json
from worksworn.interfaces.cli.options import flag, json_flag, override_option, yes_flag
from worksworn.interfaces.cli.render.console import (
    console,
    echo,
    grid,
    indented,
    pluralize,
    show_next_commands,
    status_text,
    styled,
)
from worksworn.interfaces.cli.render.job import show_job, show_job_result
from worksworn.interfaces.sanitize import one_line

T = TypeVar("T")

worktree = click.Group("worktree", help="Make, merge and clean up worktrees.")

repo_option = option("--repo", metavar="DIR", help="Only this repository.")

worktree_argument = argument("id_or_path", metavar="ID_OR_PATH")


def _with_confirmation(action: Callable[[bool], T], yes: bool) -> T:
    try:
        return action(yes)
    except ww.Refused as refusal:
        if refusal.code != "unconfirmed":
            raise
        if not confirmed(f"{refusal.message}\nRun them?", yes=False):
            raise ww.Refused(refusal.code, f"{refusal.message}\nConfirm them with --yes") from None
    return action(True)


@worktree.command()
@argument("name")
@option("--repo", metavar="DIR", default=".", help="Default: the current folder.")
@option("--base", metavar="REF", help="Where to start. Default: HEAD.")
@option("--into", metavar="BRANCH", help="Default: worksworn/integration.")
@option("--note", metavar="TEXT", default="", help="What it is for.")
@yes_flag
@json_flag
def create(name: str, repo: str, base: str | None, into: str | None, note: str, yes: bool, as_json: bool) -> None:
    """Make a worktree on a branch of its own, and set it up."""
    with open_home() as engine:
        created = _with_confirmation(
            lambda confirm: engine.worktrees.create(
                name, repo=repo, base=base, into=into, note=note, confirm=confirm, actor=current_actor()
            ),
            yes,
        )
    if as_json:
        return print_json(created)
    echo(styled(created.id, "dim"), f"  {created.branch}, to be merged into {created.integration_branch}")
    return show_next_commands(f"cd {quote(created.path)}", f"worksworn worktree merge {created.id}")


@worktree.command("list")
@repo_option
@json_flag
def list_worktrees(repo: str | None, as_json: bool) -> None:
    """List the worktrees that have not been removed."""
    with open_home() as engine:
        found = engine.worktrees.list(repo=repo)
    if as_json:
        return print_json({"worktrees": found})
    rows = [
        (
            styled(w.id, "dim"),
            status_text(w.state if w.repo_reachable else "repo unreachable"),
            one_line(w.name),
            w.path,
        )
        for w in found
    ]
    return console.print(grid(rows, fixed=2)) if rows else echo("There are no worktrees.")


@worktree.command()
@worktree_argument
@json_flag
def status(id_or_path: str, as_json: bool) -> None:
    """Show what a worktree has changed, and how its merge stands."""
    with open_home() as engine:
        report = engine.worktrees.status(id_or_path)
    if as_json:
        return print_json(report)
    echo(styled(report.id, "dim"), "  ", status_text(report.state), f"  {report.path}")
    if report.head:
        echo(
            f"{pluralize(report.ahead_of_base, 'commit')} ahead of its base"
            + ", and uncommitted changes" * report.dirty
        )
    if report.changes:
        indented(grid((c.kind, f"+{c.insertions} -{c.deletions}", one_line(c.path, 1000)) for c in report.changes))
    return show_job(report.merge) if report.merge else None


@worktree.command()
@worktree_argument
@flag("--no-drain", help="Only queue it.")
@option("--into", metavar="BRANCH", help="Default: the one it was made for.")
@option("--message", metavar="TEXT", help="For the merge commit.")
@option("--commit-message", metavar="TEXT", help="For uncommitted changes.")
@override_option
@yes_flag
@json_flag
def merge(
    id_or_path: str,
    no_drain: bool,
    into: str | None,
    message: str | None,
    commit_message: str | None,
    override_checks: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Commit what is in a worktree, queue it, check it and merge it."""
    with open_home() as engine:
        job = _with_confirmation(
            lambda confirm: engine.worktrees.merge(
                id_or_path,
                into=into,
                message=message,
                commit_message=commit_message,
                override_checks=override_checks,
                drain=not no_drain,
                confirm=confirm,
                actor=current_actor(),
            ),
            yes,
        )
    if job:
        return show_job_result(job, as_json, expect_landing=not no_drain)
    return print_json({"state": "no_changes"}) if as_json else echo("It has no changes to merge.")


@worktree.command()
@worktree_argument
@flag("--force", help="Remove it even if it has unmerged work.")
@flag("--acknowledge", help="Needed with --force.")
@flag("--keep-branch", help="Remove only the folder.")
@json_flag
def cleanup(id_or_path: str, force: bool, acknowledge: bool, keep_branch: bool, as_json: bool) -> None:
    """Remove a worktree. Unmerged work is protected, and even when forced is saved under a rescue ref."""
    with open_home() as engine:
        removed = engine.worktrees.cleanup(
            id_or_path, force=force, acknowledge=acknowledge, keep_branch=keep_branch, actor=current_actor()
        )
    if as_json:
        return print_json(removed)
    return echo(
        f"Removed {removed.id}." + (f" Its work is saved as {removed.rescue_ref}" if removed.rescue_ref else "")
    )
