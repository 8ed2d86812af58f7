"""The agent of the board's sample: scripted, and in this process, so that it can ask for permission."""

import asyncio
import shutil
import sys
from itertools import cycle, islice
from pathlib import Path

from worksworn.demo.sample_tasks import STORIES, Part, Story, improvised, noted
from worksworn.domain.aggregates.permission_request import PermissionRequest
from worksworn.domain.value_objects.contract import Criterion
from worksworn.domain.value_objects.evidence import Artifact, Evidence, Verdict, Verification
from worksworn.domain.value_objects.plan import Plan, Step
from worksworn.ports import AgentSession

PAUSE_S = 6
SLOW_NOTES = 100


class ScriptedAgents:
    async def run(self, session: AgentSession) -> None:
        brief = session.brief
        story = STORIES.get(brief.task.title) or improvised(brief.task.id, brief.task.title)
        await session.output(f"This agent is scripted. Its role is {brief.role}.\n")
        if brief.role == "planner":
            await _plan(session, story)
        elif brief.role == "triage":
            await session.tools["submit_triage"].call({"rework_subtask_ids": []})
        elif brief.role == "worker" and brief.subtask:
            scripted = (part for part in story.parts if part.title == brief.subtask.title)
            await _work(session, next(scripted, noted(brief.subtask.id, brief.subtask.title)))
        elif brief.role == "final-check":
            present = await asyncio.to_thread(_present, session.directory, story)
            await _hand_in(session, story.summary, present, story.gap)
        else:
            await session.tools["report_blocker"].call({"reason": "A scripted agent cannot mend a conflict."})


async def _plan(session: AgentSession, story: Story) -> None:
    steps = tuple(Step(part.title, "", (Criterion(part.acceptance),), part.deps) for part in story.parts)
    given = session.brief.acceptance
    acceptance = () if given else tuple(map(Criterion, story.acceptance))
    if given and story.refined:
        acceptance = (Criterion(story.refined, given[0].id),)
    await session.output("".join(f"{number}. {step.title}\n" for number, step in enumerate(steps, 1)))
    await session.tools["submit_plan"].call(Plan(steps, acceptance))


async def _work(session: AgentSession, part: Part) -> None:
    again = bool(session.brief.feedback)
    if part.blocker and not again:
        await session.tools["report_blocker"].call({"reason": part.blocker})
        return
    for note in islice(cycle(part.notes), 0 if again else SLOW_NOTES):
        await session.output(f"{note}\n")
        await session.tools["update_progress"].call({"note": note})
        await asyncio.sleep(PAUSE_S)
    if part.clears:
        await _clear(session, part.clears)
    files = {**part.files, **(part.mended if again else {})} if session.writes else {}
    await asyncio.to_thread(_write, session.directory, files)
    await session.output("".join(f"Wrote {path}\n" for path in files))
    await _hand_in(session, f"Wrote {', '.join(files) or 'nothing, being read-only'}.")


async def _clear(session: AgentSession, folder: str) -> None:
    if await session.ask_permission(PermissionRequest(f"Delete {folder}", f"rm -rf {folder}")):
        await asyncio.to_thread(shutil.rmtree, session.directory / folder, ignore_errors=True)
        await session.output(f"Deleted {folder}\n")
    else:
        await session.output(f"Not allowed to delete {folder}, so it stays\n")


def _write(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def _present(folder: Path, story: Story) -> tuple[Artifact, ...]:
    named = story.artifacts.items()
    return tuple(Artifact(path, about, "saw that it exists") for path, about in named if (folder / path).is_file())


async def _hand_in(
    session: AgentSession, summary: str, artifacts: tuple[Artifact, ...] = (), gap: str | None = None
) -> None:
    verdicts = [Verdict(item.id, "pass") for item in session.brief.acceptance]
    if gap:
        verdicts[-1] = Verdict(verdicts[-1].acceptance_id, "partial", gap)
    seen = await _run_tests(session.directory)
    await session.output(f"$ {seen.label}\n{seen.output}")
    await session.tools["submit_evidence"].call(Evidence(summary, (seen,), tuple(verdicts), artifacts))


async def _run_tests(folder: Path) -> Verification:
    pipe, merged = asyncio.subprocess.PIPE, asyncio.subprocess.STDOUT
    # Only the test that the sample starts with, so that the engine's check has something to find out.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-B", "-S", "-m", "unittest", "test_orders", cwd=folder, stdout=pipe, stderr=merged
    )
    output, _ = await process.communicate()
    return Verification("python -m unittest test_orders", output.decode(errors="replace"), not process.returncode)
