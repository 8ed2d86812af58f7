"""The ``queue`` commands, which inspect and control the merge queue."""

from collections.abc import Callable

import click
from click import argument, option
from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.cli import FAILED, NEEDS_USER
from worksworn.interfaces.cli.context import open_home, send
from worksworn.interfaces.cli.id_argument import ids_for
from worksworn.interfaces.cli.options import json_flag, override_option, repo_filter_option
from worksworn.interfaces.cli.render.console import echo
from worksworn.interfaces.cli.render.job import show_job_result, show_queue


@click.group
def queue() -> None:
    """Inspect and control the merge queue.

    Every merge, from a task or from `worksworn worktree merge`, is a job in this queue. The jobs for one branch of one
    repository form a lane, and land in order. A job with a conflict blocks its lane until you resolve, retry or abandon
    it.
    """


into_option = option("--into", metavar="BRANCH", help="Only jobs that merge into this branch. Default: all.")


@queue.command("list")
@repo_filter_option
@into_option
@json_flag
def list_jobs(repo: str | None, into: str | None, as_json: bool) -> None:
    """List the 50 latest finished merge jobs, followed by all unfinished ones."""
    with open_home() as engine:
        show_queue(engine.queue.list(repo=repo, into=into), as_json, engine)


@queue.command()
@repo_filter_option
@into_option
@json_flag
def drain(repo: str | None, into: str | None, as_json: bool) -> None:
    """Run the queued merge jobs now.

    Each job is merged, checked and landed in order, until every lane is empty or blocked by a conflict. A runner, such
    as `worksworn work`, does this by itself.

    Exits with 3 if a conflict blocks a lane, and otherwise with 1 if a job failed.
    """
    with open_home() as engine:
        waiting = engine.queue.list(repo=repo, into=into, ended=0).jobs
        engine.queue.drain(repo=repo, into=into)
        view = engine.queue.list(repo=repo, into=into, ended=max(50, len(waiting)))
        show_queue(view, as_json, engine)
    if any(holder.state == "conflicted" for holder in view.holders):
        raise Exit(NEEDS_USER)
    if {job.job_id for job in waiting} & {job.job_id for job in view.jobs if job.state == "failed"}:
        raise Exit(FAILED)


@queue.command()
@argument("job", shell_complete=ids_for("queue cancel", "job"))
@json_flag
def cancel(job: str, as_json: bool) -> None:
    """Remove a queued job from the queue.

    JOB is a merge job's id, which `worksworn queue list` shows. For a job with a conflict, use `worksworn queue
    abandon`.
    """
    _send_job_command(job, ww.CancelJob, as_json, apply=False)


@queue.command()
@argument("job", shell_complete=ids_for("queue retry", "job"))
@override_option
@json_flag
def retry(job: str, override_checks: str | None, as_json: bool) -> None:
    """Put a failed or conflicted job back at the end of the queue.

    JOB is a merge job's id, which `worksworn queue list` shows. A runner or `worksworn queue drain` then runs it.
    """
    _send_job_command(job, lambda job_id: ww.RetryJob(job_id, override_checks), as_json, apply=False)


@queue.command()
@argument("job", shell_complete=ids_for("queue resolve", "job"))
@override_option
@json_flag
def resolve(job: str, override_checks: str | None, as_json: bool) -> None:
    """Land a job whose conflict you have fixed.

    JOB is a merge job's id, which `worksworn queue list` shows. First edit the conflicting files in the job's conflict
    worktree, whose path that command also shows. This command verifies that no conflict markers remain, runs the
    checks, and lands the job.

    Exits with 1 if the job fails, and with 3 if it has not landed for another reason.
    """
    _send_job_command(job, lambda job_id: ww.ResolveJob(job_id, override_checks), as_json, apply=True)


@queue.command()
@argument("job", shell_complete=ids_for("queue abandon", "job"))
@json_flag
def abandon(job: str, as_json: bool) -> None:
    """Give up on a conflicted job, so that the jobs behind it can run.

    JOB is a merge job's id, which `worksworn queue list` shows. Its work is not merged.
    """
    _send_job_command(job, ww.AbandonJob, as_json, apply=False)


def _send_job_command(prefix: str, make_command: Callable[[str], ww.Command], as_json: bool, *, apply: bool) -> None:
    """Send a command for the job with this id prefix, and show the job. With ``apply``, run the job first."""
    with open_home() as engine:
        job_id = send(engine, make_command(engine.find("job", prefix)))
        job = engine.queue.finish(job_id) if apply else engine.queue.job(job_id)
        waiting = engine.queue.list(into=job.integration_branch, ended=0).jobs
        due = any(other.state == "queued" and other.repo == job.repo for other in waiting) and engine.needs_runner()
        if due and job.state != "queued" and not as_json:
            echo(
                "Other jobs are queued for this branch, but no runner is active. To merge them, run: worksworn queue"
                " drain"
            )
        show_job_result(job, as_json, expect_landing=apply, engine=engine)
