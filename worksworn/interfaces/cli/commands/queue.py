"""The ``queue`` commands."""

from collections.abc import Callable

import click
from click import argument, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import FAILED, NEEDS_USER
from worksworn.interfaces.cli.context import open_home, send
from worksworn.interfaces.cli.options import json_flag, override_option
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.job import show_job_result, show_queue

queue = click.Group("queue", help="See and steer the merge queue.")

repo_option = option("--repo", metavar="DIR", help="Only this repository.")

into_option = option("--into", metavar="BRANCH", help="Only this branch.")

job_argument = argument("job")


@queue.command("list")
@repo_option
@into_option
@json_flag
def list_jobs(repo: str | None, into: str | None, as_json: bool) -> None:
    """List the jobs that wait, after the latest that have ended."""
    with open_home() as engine:
        show_queue(engine.queue.list(repo=repo, into=into), as_json)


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
    show_queue(view, as_json)
    if any(holder.state == "conflicted" for holder in view.holders):
        raise Exit(NEEDS_USER)
    if {job.job_id for job in waiting} & {job.job_id for job in view.jobs if job.state == "failed"}:
        raise Exit(FAILED)


@queue.command()
@job_argument
@json_flag
def cancel(job: str, as_json: bool) -> None:
    """Take a queued job out of its lane."""
    _send_job_command(job, ww.CancelJob, as_json, apply=False)


@queue.command()
@job_argument
@override_option
@json_flag
def retry(job: str, override_checks: str | None, as_json: bool) -> None:
    """Queue a failed or conflicted job again, at the tail."""
    _send_job_command(job, lambda job_id: ww.RetryJob(job_id, override_checks), as_json, apply=False)


@queue.command()
@job_argument
@override_option
@json_flag
def resolve(job: str, override_checks: str | None, as_json: bool) -> None:
    """Verify, check and land a conflict that you have mended in its worktree."""
    _send_job_command(job, lambda job_id: ww.ResolveJob(job_id, override_checks), as_json, apply=True)


@queue.command()
@job_argument
@json_flag
def abandon(job: str, as_json: bool) -> None:
    """Give up a conflicted job, and free its lane."""
    _send_job_command(job, ww.AbandonJob, as_json, apply=False)


def _send_job_command(prefix: str, make_command: Callable[[str], ww.Command], as_json: bool, *, apply: bool) -> None:
    with open_home() as engine:
        job_id = send(engine, make_command(engine.find("job", prefix)))
        job = engine.queue.finish(job_id) if apply else engine.queue.job(job_id)
        waiting = engine.queue.list(into=job.integration_branch, ended=0).jobs
        due = any(other.state == "queued" for other in waiting) and engine.needs_runner()
    if due and job.state != "queued" and not as_json:
        echo("Other jobs wait in this lane, and no runner is alive: worksworn queue drain")
    show_job_result(job, as_json, expect_landing=apply)
