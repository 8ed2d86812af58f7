"""``worktree`` and ``queue``: parallel work and its merges, for people who run their agents by hand."""

from collections.abc import Callable
from shlex import quote
from typing import TypeVar

import click
from click import argument, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import FAILED, NEEDS_A_PERSON
from worksworn.interfaces.cli.context import actor, confirmed, open_home, print_json, send
from worksworn.interfaces.cli.options import (
    flag,
    json_flag,
    override_option,
    yes_flag,
)
from worksworn.interfaces.cli.render.console import console, counted, grid, indented, next_steps, say, state, styled
from worksworn.interfaces.cli.render.task import show_checks
from worksworn.interfaces.sanitize import line

T = TypeVar("T")

worktree = click.Group("worktree", help="Make, merge and clean up worktrees.")
queue = click.Group("queue", help="See and steer the merge queue.")

repo_option = option("--repo", metavar="DIR", help="Only this repository.")
into_option = option("--into", metavar="BRANCH", help="Only this branch.")
worktree_argument = argument("which", metavar="ID_OR_PATH")
job_argument = argument("job")


def _confirming(act: Callable[[bool], T], yes: bool) -> T:
    try:
        return act(yes)
    except ww.Refused as refusal:
        if refusal.code != "unconfirmed":
            raise
        if not confirmed(f"{refusal.message}\nRun them?", yes=False):
            raise ww.Refused(refusal.code, f"{refusal.message}\nConfirm them with --yes") from None
    return act(True)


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
        made = _confirming(
            lambda confirm: engine.worktrees.create(
                name, repo=repo, base=base, into=into, note=note, confirm=confirm, actor=actor()
            ),
            yes,
        )
    if as_json:
        return print_json(made)
    say(styled(made.id, "dim"), f"  {made.branch}, to be merged into {made.integration_branch}")
    return next_steps(f"cd {quote(made.path)}", f"worksworn worktree merge {made.id}")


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
        (styled(w.id, "dim"), state(w.state if w.repo_reachable else "repo unreachable"), line(w.name), w.path)
        for w in found
    ]
    return console.print(grid(rows, fixed=2)) if rows else say("There are no worktrees.")


@worktree.command()
@worktree_argument
@json_flag
def status(which: str, as_json: bool) -> None:
    """Show what a worktree has changed, and how its merge stands."""
    with open_home() as engine:
        report = engine.worktrees.status(which)
    if as_json:
        return print_json(report)
    say(styled(report.id, "dim"), "  ", state(report.state), f"  {report.path}")
    if report.head:
        say(f"{counted(report.ahead_of_base, 'commit')} ahead of its base" + ", and uncommitted changes" * report.dirty)
    if report.changes:
        indented(grid((c.kind, f"+{c.insertions} -{c.deletions}", line(c.path, 1000)) for c in report.changes))
    return _show_job(report.merge) if report.merge else None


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
    which: str,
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
        job = _confirming(
            lambda confirm: engine.worktrees.merge(
                which,
                into=into,
                message=message,
                commit_message=commit_message,
                override_checks=override_checks,
                drain=not no_drain,
                confirm=confirm,
                actor=actor(),
            ),
            yes,
        )
    if job:
        return _answer(job, as_json, meant_to_land=not no_drain)
    return print_json({"state": "no_changes"}) if as_json else say("It has no changes to merge.")


@worktree.command()
@worktree_argument
@flag("--force", help="Remove it even if it has unmerged work.")
@flag("--acknowledge", help="Needed with --force.")
@flag("--keep-branch", help="Remove only the folder.")
@json_flag
def cleanup(which: str, force: bool, acknowledge: bool, keep_branch: bool, as_json: bool) -> None:
    """Remove a worktree. Unmerged work is protected, and even when forced is saved under a rescue ref."""
    with open_home() as engine:
        gone = engine.worktrees.cleanup(
            which, force=force, acknowledge=acknowledge, keep_branch=keep_branch, actor=actor()
        )
    if as_json:
        return print_json(gone)
    return say(f"Removed {gone.id}." + (f" Its work is saved as {gone.rescue_ref}" if gone.rescue_ref else ""))


@queue.command("list")
@repo_option
@into_option
@json_flag
def list_jobs(repo: str | None, into: str | None, as_json: bool) -> None:
    """List the jobs that wait, after the latest that have ended."""
    with open_home() as engine:
        _show_queue(engine.queue.list(repo=repo, into=into), as_json)


@queue.command()
@repo_option
@into_option
@json_flag
def drain(repo: str | None, into: str | None, as_json: bool) -> None:
    """Apply waiting jobs, until each lane is empty or held by a conflict."""
    with open_home() as engine:
        waiting = engine.queue.list(repo=repo, into=into, ended=0).jobs
        engine.queue.drain(repo=repo, into=into)
        view = engine.queue.list(repo=repo, into=into, ended=max(50, len(waiting)))
    _show_queue(view, as_json)
    if any(holder.state == "conflicted" for holder in view.holders):
        raise Exit(NEEDS_A_PERSON)
    if {job.job_id for job in waiting} & {job.job_id for job in view.jobs if job.state == "failed"}:
        raise Exit(FAILED)


@queue.command()
@job_argument
@json_flag
def cancel(job: str, as_json: bool) -> None:
    """Take a queued job out of its lane."""
    _steer(job, ww.CancelJob, as_json, apply=False)


@queue.command()
@job_argument
@override_option
@json_flag
def retry(job: str, override_checks: str | None, as_json: bool) -> None:
    """Queue a failed or conflicted job again, at the tail."""
    _steer(job, lambda job_id: ww.RetryJob(job_id, override_checks), as_json, apply=False)


@queue.command()
@job_argument
@override_option
@json_flag
def resolve(job: str, override_checks: str | None, as_json: bool) -> None:
    """Verify, check and land a conflict that you have mended in its worktree."""
    _steer(job, lambda job_id: ww.ResolveJob(job_id, override_checks), as_json, apply=True)


@queue.command()
@job_argument
@json_flag
def abandon(job: str, as_json: bool) -> None:
    """Give up a conflicted job, and free its lane."""
    _steer(job, ww.AbandonJob, as_json, apply=False)


def _steer(prefix: str, move: Callable[[str], ww.Command], as_json: bool, *, apply: bool) -> None:
    with open_home() as engine:
        job_id = send(engine, move(engine.find("job", prefix)))
        job = engine.queue.finish(job_id) if apply else engine.queue.job(job_id)
        waiting = engine.queue.list(into=job.integration_branch, ended=0).jobs
        due = any(other.state == "queued" for other in waiting) and engine.needs_runner()
    if due and job.state != "queued" and not as_json:
        say("Other jobs wait in this lane, and no runner is alive: worksworn queue drain")
    _answer(job, as_json, meant_to_land=apply)


def _answer(job: ww.JobView, as_json: bool, *, meant_to_land: bool) -> None:
    print_json(job) if as_json else _show_job(job)
    if meant_to_land and job.integrated_commit is None:
        raise Exit(FAILED if job.state == "failed" else NEEDS_A_PERSON)


def _show_job(job: ww.JobView) -> None:
    landed = f" as {job.integrated_commit[:12]}" if job.integrated_commit else ""
    behind = f", behind {counted(job.queued_ahead, 'job')}" if job.queued_ahead else ""
    say(styled(job.job_id, "dim"), "  ", state(job.state), f"  into {job.integration_branch}{landed}{behind}")
    if job.error:
        indented(job.error.message.partition("\n")[0] if job.checks else job.error.message)
    show_checks(job.checks)
    if job.state == "conflicted":
        indented("\n".join(("These files conflict:", *(f"  {line(path, 1000)}" for path in job.conflict_files))))
        folder = job.integration_worktree
        mend = f"cd {quote(folder)}  # and mend them" if folder else "# mend them at the repository's home"
        next_steps(mend, f"worksworn queue resolve {job.job_id}", f"worksworn queue abandon {job.job_id}")
    elif job.state == "queued":
        next_steps("worksworn queue drain")
    elif job.integrated_commit and job.worktree_id and not job.task_id:
        next_steps(f"worksworn worktree cleanup {job.worktree_id}")


def _show_queue(view: ww.Queue, as_json: bool) -> None:
    if as_json:
        return print_json(view)
    if not view.jobs:
        return say("There are no jobs.")
    rows = [(styled(j.job_id, "dim"), state(j.state), j.integration_branch, line(j.title, 80)) for j in view.jobs]
    console.print(grid(rows, fixed=2))
    for job in (job for job in view.jobs if job.state == "conflicted"):
        say("\nThis job holds its lane:")
        _show_job(job)
    return None
