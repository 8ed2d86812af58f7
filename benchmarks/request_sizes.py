"""Measures what a worker's second round sends to its model, when it resumes its context and when it starts afresh.

Real agent programs run against a scripted model, so the script decides how much is read again. In the first round the
worker reads every file, one in each request, and writes a note. In the second it reads some, and changes the note.
Sizes are bytes of the tools, the system prompt and the messages. There is no target, and nothing is timed.
"""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import worksworn as ww
from benchmarks.measuring import make_repo
from tests.agents.test_whole_flow import evidence
from tests.real_agents import install, namespace
from tests.real_agents.model_protocols import Request
from tests.real_agents.programs import PROGRAMS
from tests.real_agents.scripted_model import LAST_WORDS, model_that_says

FILES, LINES = 12, 200
WAYS = (("resumed", 1), ("afresh", FILES), ("afresh", 4), ("afresh", 1))
"""How the second round starts, and how many files it reads."""
_PARTS = ("tools", "system", "systemInstruction", "instructions", "messages", "input", "contents")
"""The keys of a request's body, in the order in which providers cache them."""


def main() -> None:
    if namespace.is_inside():
        print("program   second round  files read  requests  all bytes  uncached: warm    cold")
        for name in install.chosen():
            for way, files in WAYS:
                first, second = (list(map(_cached_form, each)) for each in _two_rounds(name, way == "resumed", files))
                sizes = f"{sum(map(len, second)):10,} {_uncached(second, first):15,} {_uncached(second, []):7,}"
                print(f"{name:<9} {way:<13} {files:>10} {len(second):>9} {sizes}")
        return
    for name in install.chosen():
        install.install(name)
    inner = namespace.run_module("benchmarks", "request_sizes")
    print(inner.stdout.partition("== request_sizes\n")[2], end="")
    if inner.returncode:
        sys.exit(inner.stderr)


def _two_rounds(name: str, resumes: bool, files: int) -> tuple[list[Request], list[Request]]:
    """Return the requests of each round."""
    program, steps = PROGRAMS[name], list[Any]()
    with tempfile.TemporaryDirectory() as scratch, model_that_says(steps) as model:
        repo = _repository(Path(scratch, "repo"))
        agents = {name: program.set_up(model)}
        config = ww.Config(agents=agents, default_agent=name, sandbox="off", resume_sessions=resumes)
        with ww.open_engine(Path(scratch, "home"), config) as engine:
            options: dict[str, Any] = {"planner": False, "final_check": False, "confirm": True}
            task = engine.send(ww.CreateTask("Describe the code", acceptance=("a",), workspace=str(repo), **options)).id

            def work(files: int, note: str) -> list[Request]:
                def read(number: int) -> Any:
                    return lambda _: program.read(Path(engine.worktrees.list()[0].path or "", f"module{number}.py"))

                steps.extend([*map(read, range(files)), program.run(f"echo {note} > NOTES.md")])
                steps.extend([lambda _: evidence(program, engine.task(task).subtasks[0].acceptance[0].id), LAST_WORDS])
                before = len(model.requests)
                asyncio.run(_settle(engine))
                assert (engine.task(task).status, steps) == ("review", [])
                return list(model.requests[before:])

            first = work(FILES, "first")
            engine.send(ww.RejectTask(task, "Say more."))
            second = work(files, "second")
            assert bool(engine.task(task).sessions[-1].resumed) == resumes
            assert sum("compute(" in result for result in second[-1].results) == files + FILES * resumes
            return first, second


def _repository(path: Path) -> Path:
    path.mkdir()
    for number in range(FILES):
        lines = (f"value_{number}_{line} = compute({line}, scale={number})\n" for line in range(LINES))
        (path / f"module{number}.py").write_text("".join(lines))
    return make_repo(path, 0)


async def _settle(engine: ww.Engine) -> None:
    async with engine.runner() as runner:
        await runner.until_idle()


def _cached_form(request: Request) -> str:
    """Return the request as a provider's cache sees it: without cache markers, and with one spelling of plain text."""

    def plain(table: dict[str, Any]) -> Any:
        table.pop("cache_control", None)
        if isinstance(table.get("content"), str):
            table["content"] = [{"type": "text", "text": table["content"]}]
        return table

    body = json.loads(request.whole, object_hook=plain)
    return json.dumps([body[key] for key in _PARTS if key in body], sort_keys=True, separators=(",", ":"))


def _uncached(requests: Sequence[str], earlier: Sequence[str]) -> int:
    """Return the bytes that follow the longest prefix which each request shares with one before it."""
    return sum(
        len(request) - max((_shared(request, old) for old in (*earlier, *requests[:number])), default=0)
        for number, request in enumerate(requests)
    )


def _shared(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071
