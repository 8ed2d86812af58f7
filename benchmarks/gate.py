"""Measures the gate's CPU time for one command, and how that time grows with the command's length."""

import json
import statistics
import time
from pathlib import Path
from typing import Literal

from worksworn.domain.limits import COMMAND
from worksworn.gate import Gate

Shell = Literal["bash", "pwsh"]

SIZES = (COMMAND // 64, COMMAND // 16, COMMAND // 4, COMMAND)
# Each shape is a shell, a prefix, a part that is repeated to reach the size, and a suffix.
SHAPES: dict[str, tuple[Shell, str, str, str]] = {
    "long pipeline": ("bash", "cat a", " | grep -v b", ""),
    "many statements": ("bash", "", "git add a && touch b\n", ""),
    "nested 20 deep, repeated": ("bash", "", "echo $(" * 20 + "ls" + ")" * 20 + "\n", ""),
    "nested without end": ("bash", "", "$(", ""),
    "one huge word": ("bash", "echo ", "a", ""),
    "heredoc": ("bash", "cat > a <<E\n", "some $words and $(date) ", "\nE"),
    "PowerShell pipeline": ("pwsh", "gci", " | ? { $_.Length -gt 1 }", ""),
}


def cpu_s(text: str, shell: Shell, repeats: int) -> float:
    gate = Gate()
    start = time.process_time()
    for _ in range(repeats):
        gate.command(text, workspace="/srv/project", shell=shell)
    return (time.process_time() - start) / repeats


def main() -> None:
    sets = sorted((Path(__file__).parent.parent / "tests/gate").glob("*.jsonl"))
    rows = [json.loads(line) for path in sets for line in path.read_text().splitlines()]
    for row in rows:
        cpu_s(row["command"], row["shell"], 1)
    times_ms = [cpu_s(row["command"], row["shell"], 20) * 1000 for row in rows]
    median, p99 = statistics.median(times_ms), statistics.quantiles(times_ms, n=100)[-1]
    print(f"{len(rows)} commands, warm: median {median:.3f} ms (target: under 0.3), 99th percentile {p99:.3f} ms\n")

    print("Microseconds per byte, best of three. Constant values along a row mean linear growth.")
    print(f"{'':26}" + "".join(f"{size // 1024:>6} KiB" for size in SIZES) + "  ruling")
    for name, (shell, start, part, end) in SHAPES.items():
        texts = [start + part * ((size - len(start + end)) // len(part)) + end for size in SIZES]
        costs = [min(cpu_s(text, shell, 1) for _ in range(3)) / len(text) * 1e6 for text in texts]
        ruling = Gate().command(texts[-1], workspace="/srv/project", shell=shell)
        print(f"{name:26}" + "".join(f"{cost:10.3f}" for cost in costs) + f"  {ruling.rule or ruling.decision}")


if __name__ == "__main__":
    main()
