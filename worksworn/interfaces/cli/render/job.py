"""Prints merge jobs and the merge queue."""

from shlex import quote

from click.exceptions import Exit

import worksworn as ww
from worksworn.interfaces.check_failures import shortened
from worksworn.interfaces.cli import FAILED, NEEDS_USER
from worksworn.interfaces.cli.context import print_json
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
from worksworn.interfaces.cli.render.failures import rest_in
from worksworn.interfaces.cli.render.task import show_checks
from worksworn.interfaces.wording import opening
from worksworn.projections.sanitize import one_line


def show_job_result(job: ww.JobView, as_json: bool, *, expect_landing: bool, engine: ww.Engine | None = None) -> None:
    """Print the job. If it was expected to land and did not, exit with 1 if it failed and with 3 otherwise."""
    print_json(job) if as_json else show_job(job, engine)
    if expect_landing and job.integrated_commit is None:
        raise Exit(FAILED if job.state == "failed" else NEEDS_USER)


def show_job(job: ww.JobView, engine: ww.Engine | None = None) -> None:
    landed = f" as {job.integrated_commit[:12]}" if job.integrated_commit else ""
    behind = f", behind {pluralize(job.queued_ahead, 'job')}" if job.queued_ahead else ""
    echo(styled(job.job_id, "dim"), "  ", status_text(job.state), f"  into {job.integration_branch}{landed}{behind}")
    rest = rest_in("worksworn queue list --json")
    if job.error:
        message = job.error.message
        indented(opening(message, "") if job.checks else shortened(None, message, None, rest))
    show_checks(job.checks, engine, rest)
    if job.state == "conflicted":
        indented("\n".join(("These files conflict:", *(f"  {one_line(path, 1000)}" for path in job.conflict_files))))
    if job.repair_session_id:
        indented("An agent is repairing the conflict.")
        show_next_commands(f"worksworn watch {job.task_id}")
    elif job.awaits_repair:
        indented("An agent will repair the conflict as soon as its task can start a session.")
        show_next_commands(f"worksworn show {job.task_id}", f"worksworn queue abandon {job.job_id}")
    elif job.state == "conflicted":
        folder = job.integration_worktree
        fix = (
            f"cd {quote(folder)}  # fix the conflicts here" if folder else "# fix the conflicts on the primary machine"
        )
        show_next_commands(fix, f"worksworn queue resolve {job.job_id}", f"worksworn queue abandon {job.job_id}")
    elif job.state == "queued":
        show_next_commands("worksworn queue drain")
    elif job.integrated_commit and job.worktree_id and not job.task_id:
        show_next_commands(f"worksworn worktree cleanup {job.worktree_id}")


def show_queue(view: ww.Queue, as_json: bool, engine: ww.Engine | None = None) -> None:
    if as_json:
        return print_json(view)
    if not view.jobs:
        return echo("There are no merge jobs.")
    rows = [
        (styled(j.job_id, "dim"), status_text(j.state), j.integration_branch, one_line(j.title, 80)) for j in view.jobs
    ]
    console.print(grid(rows, fixed=2))
    for job in (job for job in view.jobs if job.state == "conflicted"):
        echo("\nThis job has a conflict, which blocks later merges into its branch:")
        show_job(job, engine)
    return None
