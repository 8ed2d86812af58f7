"""The scripted agent of ``worksworn demo --serve``. It runs in this process, so it can make permission requests."""

import asyncio
import shutil
import sys
from itertools import cycle, islice
from pathlib import Path

from worksworn.demo.sample_tasks import SAMPLES, SampleSubtask, SampleTask, fallback_task, note_subtask
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.evidence import Artifact, Evidence, Verdict, Verification
from worksworn.domain.value_objects.plan import Plan, Step
from worksworn.ports import AgentSession

PAUSE_S = 6
MAX_PROGRESS_NOTES = 100


class ScriptedAgents:
    """An ``Agents`` adapter that plays the scripts in ``sample_tasks``."""

    async def run(self, session: AgentSession) -> None:
        brief = session.brief
        sample = SAMPLES.get(brief.task.title) or fallback_task(brief.task.id, brief.task.title)
        await session.output(f"This agent is scripted. Its role is {brief.role}.\n")
        if brief.role == "planner":
            await _plan(session, sample)
        elif brief.role == "triage":
            await session.tools["submit_triage"].call({"rework_subtask_ids": []})
        elif brief.role == "worker" and brief.subtask:
            scripted = (subtask for subtask in sample.subtasks if subtask.title == brief.subtask.title)
            await _work(session, next(scripted, note_subtask(brief.subtask.id, brief.subtask.title)))
        elif brief.role == "final-check":
            present = await asyncio.to_thread(_existing_artifacts, session.directory, sample)
            await _submit_evidence(session, sample.summary, present, sample.gap, sample.tests)
        else:
            await session.tools["report_blocker"].call({"reason": "A scripted agent cannot fix a conflict."})


async def _plan(session: AgentSession, sample: SampleTask) -> None:
    steps = tuple(
        Step(subtask.title, "", (Criterion(subtask.acceptance),), subtask.deps) for subtask in sample.subtasks
    )
    given = session.brief.acceptance
    acceptance = () if given else tuple(map(Criterion, sample.acceptance))
    if given and sample.refined:
        acceptance = (Criterion(sample.refined, given[0].id),)
    await session.output("".join(f"{number}. {step.title}\n" for number, step in enumerate(steps, 1)))
    await session.tools["submit_plan"].call(Plan(steps, acceptance))


async def _work(session: AgentSession, subtask: SampleSubtask) -> None:
    has_feedback = bool(session.brief.feedback)
    if subtask.blocker and not has_feedback:
        await session.tools["report_blocker"].call({"reason": subtask.blocker})
        return
    for note in islice(cycle(subtask.notes), 0 if has_feedback else MAX_PROGRESS_NOTES):
        await session.output(f"{note}\n")
        await session.tools["update_progress"].call({"note": note})
        await asyncio.sleep(PAUSE_S)
    if subtask.deletes:
        await _delete_if_allowed(session, subtask.deletes)
    files = {**subtask.files, **(subtask.fixed_files if has_feedback else {})} if session.writes else {}
    await asyncio.to_thread(_write, session.directory, files)
    await session.output("".join(f"Wrote {path}\n" for path in files))
    summary = f"Wrote {', '.join(files) or 'nothing, because this session is read-only'}."
    await _submit_evidence(session, summary, excuse="" if has_feedback else subtask.excuse)


async def _delete_if_allowed(session: AgentSession, folder: str) -> None:
    if await session.ask_permission(PermissionRequest(f"Delete {folder}", f"rm -rf {folder}")):
        await asyncio.to_thread(shutil.rmtree, session.directory / folder, ignore_errors=True)
        await session.output(f"Deleted {folder}\n")
    else:
        await session.output(f"Permission to delete {folder} was denied\n")


def _write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def _existing_artifacts(folder: Path, sample: SampleTask) -> tuple[Artifact, ...]:
    named = sample.artifacts.items()
    return tuple(Artifact(path, about, "saw that it exists") for path, about in named if (folder / path).is_file())


async def _submit_evidence(
    session: AgentSession,
    summary: str,
    artifacts: tuple[Artifact, ...] = (),
    gap: str | None = None,
    tests: tuple[str, ...] = (),
    excuse: str = "",
) -> None:
    verdicts = [Verdict(item.id, "pass", tests=tests[at : at + 1]) for at, item in enumerate(session.brief.acceptance)]
    if gap:
        verdicts[-1] = Verdict(verdicts[-1].acceptance_id, "partial", gap)
    verification = await _run_tests(session.directory)
    await session.output(f"$ {verification.label}\n{verification.output}")
    await session.tools["submit_evidence"].call(Evidence(summary, (verification,), tuple(verdicts), artifacts, excuse))


async def _run_tests(folder: Path) -> Verification:
    pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
    # Run only the repository's original test, so that the engine's check is what catches the bug in a new file.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-B", "-S", "-m", "unittest", "test_orders", cwd=folder, stdout=pipe, stderr=merged
    )
    output, _ = await process.communicate()
    return Verification("python -m unittest test_orders", output.decode(errors="replace"), not process.returncode)
