"""Code that the benchmarks share: scratch repositories, timing, and reporting a result against its target."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

WORKSWORN = str(Path(sys.executable).with_name("worksworn"))
MISSED: list[str] = []


def git(folder: Path | str, *arguments: str) -> str:
    return subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=True).stdout.strip()


def make_repo(path: Path, files: int) -> Path:
    """Create a repository with files of about 1 KB, 50 per folder, and pack it like a fresh clone."""
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    for number in range(files):
        file = path / source_file(number)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("".join(f"value_{number}_{line} = compute({line})\n" for line in range(40)))
    git(path, "init", "--initial-branch=main")
    for key, value in ("user.name", "Benchmark"), ("user.email", "benchmark@example.invalid"), ("gc.auto", "0"):
        git(path, "config", key, value)
    git(path, "add", "--all")
    git(path, "commit", "--message", "Begin")
    git(path, "repack", "-adq")
    return path


def source_file(number: int) -> str:
    return f"src/part{number // 500}/module{number // 50}/file{number}.py"


def seconds(action: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    began = clock()
    action()
    return clock() - began


def interleaved(rounds: int, *measurements: Callable[[], float]) -> list[tuple[float, ...]]:
    """Return each function's results. The calls alternate, so that background load affects all of them equally."""
    return list(zip(*([measure() for measure in measurements] for _ in range(rounds)), strict=True))


def report(what: str, ratio: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    met = (at_least is None or ratio >= at_least) and (at_most is None or ratio <= at_most)
    MISSED.extend([] if met else [what])
    target = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{what:<76} {ratio:8.2f}   {target}: {'met' if met else 'NOT MET'}", flush=True)
