"""Prints a task on one screen, keeping what the engine observed separate from what agents claim."""

from collections.abc import Iterator, Sequence

from rich.text import Text

import worksworn as ww
from worksworn.domain.confirmation import Question
from worksworn.domain.limits import NOTE
from worksworn.domain.proof.summary import counts_text
from worksworn.domain.value_objects.proof import Proof
from worksworn.interfaces.check_failures import Rest, failure_lines, last_lines
from worksworn.interfaces.cli.render.activity import show_running
from worksworn.interfaces.cli.render.changes import stat_text
from worksworn.interfaces.cli.render.console import (
    echo,
    format_time,
    grid,
    heading,
    indented,
    pluralize,
    review_mark,
    show_message,
    show_next_commands,
    status_text,
    styled,
)
from worksworn.interfaces.cli.render.failures import rest_in, rest_of_task, with_short_failures
from worksworn.interfaces.cli.render.landing import show_landing, show_update
from worksworn.interfaces.cli.render.proof import cited_text, show_proof
from worksworn.interfaces.cli.render.pull_request import show_pull_request, show_review_feedback
from worksworn.interfaces.edits_text import adopted_text, pending_text
from worksworn.interfaces.landing_review import carried_text
from worksworn.interfaces.pull_request_text import push_obstacle
from worksworn.interfaces.usage_text import clock_text, usage_text
from worksworn.interfaces.wording import opening
from worksworn.projections.activity import Activity
from worksworn.projections.landing import Mergeability
from worksworn.projections.proof_review import cited_lines
from worksworn.projections.sanitize import exact_line, one_line
from worksworn.projections.tasks import CheckView, readable_wait


def show_task(
    task: ww.TaskView, inbox: Sequence[ww.InboxItem], *, engine: ww.Engine | None = None, with_next: bool = True
) -> None:
    """Print the task. With an ``engine``, add what only git knows: what an update changed, and how it would land."""
    activity = engine.activity(task.id) if engine else None
    task = with_short_failures(engine, task)
    show_headline(task)
    description = "" if task.description.strip() == task.title else task.description.strip()
    if description and not task.proof:
        indented(description)
    if task.blocked_reason:
        heading("Blocked")
        show_message(task.blocked_reason)
    show_wait(task)
    show_hold(task)
    adopt = show_edits(engine, task.id) if engine else ()
    if task.confirmation:
        heading("Waiting for your confirmation")
        indented(confirmation_text(task))
    show_settings_question(task)
    for request in (item for item in inbox if item.kind == "approval"):
        heading("Permission request")
        indented(request.summary)
    if activity:
        show_running(activity)
    if engine:
        show_update(engine, task)
    show_proof(task.proof, task.flags)
    if description and task.proof:
        heading("Description")
        indented(description)
    _show_acceptance(task)
    # The reason for that block has already said why they fail.
    show_checks(task.checks, engine, rest_of_task(task.id), with_failures=task.blocked_code != "base_failing")
    if task.unconfined:
        heading("Sandbox")
        indented(f"This work ran unconfined, with access to all your files: {', '.join(task.unconfined)}.")
    _show_evidence(task)
    if task.subtasks:
        heading("Subtasks")
        indented(grid((subtask_row(subtask, task.proof) for subtask in task.subtasks), fixed=2))
    for stopped in (each for each in activity.subtasks if each.state == "blocked") if activity else ():
        if stopped.folder:
            echo(styled(f"  The files of {stopped.id} are in {exact_line(stopped.folder)}", "dim"))
    _show_instructions(task)
    show_review_feedback(task)
    _show_allowed_commands(task)
    _show_adopted(task)
    if (spent := activity.spent if activity else task.spent).sessions:
        heading("Usage")
        indented(spent_text(spent))
    commands = _show_way_to_land(engine, task, inbox)
    if with_next:
        show_next_commands(*adopt, *commands, *_commands_while_running(task, activity))


def _show_way_to_land(engine: ww.Engine | None, task: ww.TaskView, inbox: Sequence[ww.InboxItem]) -> list[str]:
    """Print the task's pull request or else how it would land, and return the commands that answer its inbox items."""
    landing = engine.landing(task.id) if engine and not _follows_pull_request(engine, task) else None
    show_landing(landing, carried_text(engine, landing) if engine else None)
    show_pull_request(task.pull_request)
    return list(next_commands_for(task, inbox, landing, engine))


def _follows_pull_request(engine: ww.Engine | None, task: ww.TaskView) -> bool:
    """Return whether the task has a pull request, or builds on one. The user's own branch may then be behind."""
    parents = map(engine.task, task.parents[:1]) if engine else ()
    return any(each.pull_request for each in (task, *parents))


def show_edits(engine: ww.Engine, task_id: str) -> tuple[str, ...]:
    """Print the user's edits that the task lacks, if there are any. Return the command that adopts them, if it can."""
    if (edits := engine.edits(task_id)) is None:
        return ()
    heading("Edits to adopt")
    echo("  ", styled(pending_text(task_id, edits), "yellow"))
    return () if edits.obstacle else (f"worksworn adopt {task_id}",)


def _commands_while_running(task: ww.TaskView, activity: Activity | None) -> Iterator[str]:
    if activity and activity.running:
        yield f"worksworn watch {task.id}"
        if any(work.kind == "worker" for work in activity.running):
            yield from [f"worksworn diff {task.id} --in-progress"] * bool(task.base_commit)
            yield f'worksworn tell {task.id} -m "what to do differently"'


def spent_text(spent: ww.Usage) -> str:
    time = clock_text(spent.agent_time_s)
    return f"{pluralize(spent.sessions, 'agent session')}, {time} of agent time, {usage_text(spent)}"


def show_hold(task: ww.TaskView) -> None:
    if task.hold_reason:
        echo(f"It does not start yet: {task.hold_reason}.")


def _show_instructions(task: ww.TaskView) -> None:
    """Print the user's messages, rejections and answers, each with whom it was for and whether they have read it."""
    if task.instructions:
        heading("Your comments")
    for each in task.instructions:
        indented(each.text)
        meant = [subtask for subtask in task.subtasks if not each.subtask_ids or subtask.id in each.subtask_ids]
        notes = [f"for {', '.join(each.subtask_ids)}"] * bool(each.subtask_ids)
        readers = {
            "read by": [s.id for s in meant if s.status == "in-progress" and s.id not in each.unread_by],
            "not yet read by": each.unread_by,
            "goes to the next session of": [s.id for s in meant if s.status in ("pending", "blocked")],
        }
        notes += [f"{how} {', '.join(ids)}" for how, ids in readers.items() if ids]
        if notes:
            indented(styled("; ".join(notes), "dim"), 4)


def _show_allowed_commands(task: ww.TaskView) -> None:
    if task.allowed_commands:
        heading("Commands that you allowed", "for the rest of this task")
    for each in task.allowed_commands:
        where = f"  in {exact_line(each.folder)}" * (each.folder not in ("", "."))
        echo(f"  | {exact_line(each.command, len(each.command))}", styled(where, "dim"))


def _show_adopted(task: ww.TaskView) -> None:
    if task.adopted:
        title = "Edits by people" if any(each.by_reviewers for each in task.adopted) else "Your own edits"
        heading(title, "adopted into the task, and not written by an agent")
    for each in task.adopted:
        indented(adopted_text(each))


def show_updated_task(task: ww.TaskView, inbox: Sequence[ww.InboxItem], *, engine: ww.Engine) -> None:
    """Print only what is new in the review of a task that an update has returned."""
    show_headline(task)
    adopt = show_edits(engine, task.id)
    show_update(engine, task, with_patch=True)
    _show_adopted(task)
    show_proof(None, with_short_failures(engine, task).flags)
    show_checks(task.checks, engine, rest_of_task(task.id))
    show_next_commands(*adopt, f"worksworn show {task.id}", *_show_way_to_land(engine, task, inbox))


def show_headline(task: ww.TaskView) -> None:
    mark = review_mark([flag.code for flag in task.flags if task.status == "review"])
    echo(styled(task.id, "dim"), "  ", styled(one_line(task.title), "bold"), "  ", status_text(task.status), mark)
    facts = [f"round {task.round}" + (f" of {task.max_rounds}" if task.max_rounds else "")]
    if task.issue:
        facts.append(f"issue {one_line(task.issue.url, NOTE)}")
    if task.folder:
        facts.append(f"folder {one_line(task.folder)}")
    if task.commit:
        facts.append(f"commit {task.commit[:12]} on {task.integration_branch}")
    if task.stat:
        facts.append(stat_text(task.stat))
    if task.landed_commit:
        facts.append(f"landed as {task.landed_commit[:12]}")
    echo(styled(" | ".join(facts), "dim"))


def show_wait(task: ww.TaskView) -> None:
    """Print the task's wait for its provider, unless the task is blocked: a block's reason already covers it."""
    if task.wait and not task.blocked_reason:
        until = format_time(task.wait.until, date=True)
        heading(
            f"Waiting for {one_line(task.wait.agent or 'its agent')} until {until}",
            "because of a usage limit or an outage",
        )
        if task.sessions and task.sessions[-1].ending in ("usage_limit", "outage"):
            indented(task.sessions[-1].detail)
        indented(f"To try now: worksworn retry {task.id}\nTo switch agents: worksworn edit {task.id} --agent NAME")


def confirmation_text(task: ww.TaskView) -> str:
    """Describe what the user allows by confirming the task."""
    assert task.confirmation is not None
    pins = task.confirmation.pins
    where = f"worktrees of {pins.workspace}" if task.base_commit else pins.workspace
    may = "write files and run commands" if pins.permission == "workspace-write" else "read files"
    lines = [f"Agents may {may} in {where}."]
    if pins.approval_policy == "allow":
        lines.append("All their permission requests will be allowed without asking you.")
    if task.confirmation.commands:
        lines += ["These commands from worksworn.toml will run:", *(f"  {c}" for c in task.confirmation.commands)]
    if task.confirmation.agent_settings:
        lines.append(settings_text(task.confirmation))
    return "\n".join(lines)


def settings_text(question: Question) -> str:
    lines = (f"  {each}" for each in question.agent_settings)
    return "\n".join(("Agents will load these from the repository. They can run code:", *lines))


def show_settings_question(task: ww.TaskView) -> None:
    if task.settings_question:
        heading("Agents work without the repository's servers, hooks and skills", "until you confirm them")
        indented(f"{settings_text(task.settings_question)}\nTo confirm: worksworn start {task.id} --yes")


def _show_acceptance(task: ww.TaskView) -> None:
    if not task.contract.acceptance:
        return
    verdicts = {verdict.acceptance_id: verdict for verdict in task.evidence.self_check} if task.evidence else {}
    origin = {"human": "", "ai-drafted": "drafted by the planner", "ai-refined": "refined by the planner"}
    when = ", before the update" if task.update and task.update.earlier_verdicts else ""
    notes = origin[task.contract.acceptance_origin], f"verdicts by the final check agent{when}" if verdicts else ""
    heading("Acceptance", "; ".join(filter(None, notes)))
    rows, reworded = [], any(flag.code == "reworded" for flag in task.flags)
    for item in task.contract.acceptance:
        verdict, text = verdicts.get(item.id), styled(item.text if reworded else item.original or item.text)
        if item.original:
            other = (
                f"you wrote: {item.original}"
                if reworded
                else f"the planner's wording, which is not used for the verdict: {item.text}"
            )
            text.append_text(styled(f"\n{other}", "dim"))
        if item.id in task.contract.planner_items and task.contract.acceptance_origin != "ai-drafted":
            text.append_text(styled("\nadded by the planner", "dim"))
        if verdict and verdict.note:
            text.append_text(styled(f"\nagent: {one_line(verdict.note, NOTE)}", "dim"))
        cited = [cited_text(line) for line in cited_lines(task.proof, item.id)]
        if not cited and verdict and task.proof and task.proof.checks:
            cited = [styled("engine: no test was named for it", "dim")]
        text = Text("\n").join((text, *cited))
        rows.append((styled(item.id, "dim"), status_text(verdict.verdict if verdict else "-"), text))
    indented(grid(rows, fixed=2))


def show_checks(
    checks: Sequence[CheckView],
    engine: ww.Engine | None = None,
    rest: Rest | None = None,
    *,
    with_failures: bool = True,
) -> None:
    """Print each check's outcome, and why it failed. Only an ``engine`` can look up the failing tests."""
    if not checks:
        return
    commit = checks[0].commit
    heading("Checks", "run by the engine" + (f" on {commit[:12]}" if commit else ""))
    for check in checks:
        how = "in an earlier run on these same files" if check.reused else f"in {check.duration_s:.1f} s"
        how += ", in a sparse checkout (`full_checkouts = true` in config.toml gives it every file)" * check.sparse
        if check.report and check.report.state == "read":
            how = f"{counts_text(check.report.counts)}, {how}"
        echo(
            "  ",
            status_text("flaky" if check.flaky else check.outcome),
            f"  {one_line(check.name)}  ",
            styled(how, "dim"),
        )
        if with_failures and not check.passed:
            for line in failure_lines(engine, check, rest or rest_in("run the command again with --json")):
                echo("    ", styled(line, "dim"))


def _show_evidence(task: ww.TaskView) -> None:
    if task.evidence is None:
        return
    heading("Final check report", "written by an agent, not verified by the engine")
    indented(task.evidence.changes_summary.strip())
    rows = [_verification_row(task.id, record) for record in task.evidence.verification]
    rows += [(styled("artifact"), styled(one_line(f"{a.path}  {a.description}"))) for a in task.evidence.artifacts]
    indented(grid(rows))


def _verification_row(task_id: str, record: ww.Verification) -> tuple[Text, Text]:
    text = styled(one_line(record.label))
    if not record.passed:
        text.append_text(
            styled("".join(f"\n{line}" for line in last_lines(record.output, rest_of_task(task_id)(None))))
        )
    return status_text("passed" if record.passed else "failed"), text


def subtask_row(subtask: ww.SubtaskView, proof: Proof | None = None) -> tuple[Text, Text, Text]:
    status = subtask.status
    word = subtask.delivery or ("merging" if status == "review" else status)
    notes = [f"round {subtask.round}"] if subtask.round > 1 else []
    # A stopped subtask's attempt can be the next one, which never ran.
    if subtask.attempt > 1 and word not in ("blocked", "waived", "cancelled"):
        notes.append(f"attempt {subtask.attempt}")
    if subtask.waiting_for:
        notes.append(f"waiting for {readable_wait(subtask.waiting_for)}")
    if subtask.blocked_reason:
        notes.append(opening(subtask.blocked_reason, ""))
    if subtask.rescue_ref and subtask.delivery in ("merged", "nothing_to_merge"):
        # The ref may only say where a nested repository's history was saved.
        notes.append(f"for what was left over, run `git show {subtask.rescue_ref}`")
    elif subtask.rescue_ref:
        notes.append(f"saved as {subtask.rescue_ref}")
    title = styled(one_line(subtask.title)).append_text(styled(f"  {one_line(', '.join(notes))}".rstrip(), "dim"))
    return styled(subtask.id, "dim"), status_text(word), Text("\n").join((title, *_cited_items(subtask, proof)))


def _cited_items(subtask: ww.SubtaskView, proof: Proof | None) -> Iterator[Text]:
    """Yield the subtask's acceptance items for which its worker named tests, each with what the engine confirmed."""
    for item in subtask.acceptance:
        if lines := cited_lines(proof, item.id, subtask.id):
            yield styled(f"{item.id}  {one_line(item.text)}", "dim")
            yield from (Text("    ") + cited_text(line) for line in lines)


def next_commands_for(
    task: ww.TaskView, inbox: Sequence[ww.InboxItem], landing: ww.LandingPreview | None, engine: ww.Engine | None = None
) -> Iterator[str]:
    """Yield the commands that answer the task's inbox items."""
    by_pull_request = _follows_pull_request(engine, task)
    state = landing.state if landing and not by_pull_request else None
    for item in inbox:
        if item.kind == "review":
            yield from _review_commands(task, state, lands=not (by_pull_request or task.issue))
        elif item.kind == "unlanded" and state == "conflicts" and not task.landing_job_id:
            yield f"worksworn update {task.id}"
        elif item.kind == "unlanded" and state == "missing":
            yield f"worksworn land {task.id} --into BRANCH"
        else:
            yield item.next
            if item.kind == "unlanded" and item.next.endswith("-m MESSAGE"):
                yield f"worksworn land {task.id} --edit"
            if item.kind == "approval":
                yield from [f"{item.next} --for-task"] * bool(item.request and item.request.can_allow_for_task)
                yield f"worksworn deny {item.id}"
        if item.kind == "unlanded" and not task.pull_request:
            yield from _other_way_to_land(engine, task, item)
    yield from _other_answers(task)


def _other_way_to_land(engine: ww.Engine | None, task: ww.TaskView, item: ww.InboxItem) -> Iterator[str]:
    if item.next == (by_pull_request := f"worksworn pr open {task.id}"):
        yield f"worksworn land {task.id}"
    elif engine and not push_obstacle(engine, task.id):
        yield by_pull_request


def _review_commands(task: ww.TaskView, state: Mergeability | None, *, lands: bool) -> Iterator[str]:
    """Yield diff, try, approve and reject. Work that conflicts cannot land, so it gets update instead of approve."""
    yield from [f"worksworn diff {task.id} --since-rejection"] * bool(task.commit and task.pull_request_feedback)
    yield from [f"worksworn diff {task.id}", f"worksworn try {task.id}"] * bool(task.commit)
    if state == "conflicts":
        yield f"worksworn update {task.id}"
    else:
        land = " --land" if task.target_branch and state != "missing" else " --land --into BRANCH"
        land = land if lands else ""
        yield f"worksworn approve {task.id}" + (f" --commit {task.commit[:12]}{land}" if task.commit else "")
    yield f'worksworn reject {task.id} -m "what to change"'


def _other_answers(task: ww.TaskView) -> Iterator[str]:
    """Yield the alternatives to trying the same thing again."""
    if task.blocked_code == "round_limit":
        yield f"worksworn approve {task.id}"
    if task.blocked_code == "planning_failed" and task.sessions:
        yield f"worksworn transcript {task.sessions[-1].id}"
    for subtask in task.subtasks if task.status == "blocked" else ():
        if subtask.blocked_code == "no_attempts_left":
            yield f"worksworn transcript {subtask.session_ids[-1]}"
            yield f"worksworn waive {subtask.id} -m REASON"
