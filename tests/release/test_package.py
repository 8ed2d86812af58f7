"""The examples, the import of the library, and the demo work as they do for a user who installed the package."""

import json
import subprocess
from importlib import import_module

import pytest

from tests.release.packages import constrain_pip, copy_of_the_project, install, python
from tests.support import ROOT, Cli, git


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("ledger_alone", "done\n"),
        ("merge_queue_alone", "succeeded for my-host\nresolved for my-host\n"),
        ("whole_runner", "review [('test -s NOTICE', True)]\ndiff --git a/NOTICE b/NOTICE\n"),
    ],
)
def test_each_way_to_embed_runs_and_fits_one_screen(project, name, output):
    example = ROOT / "examples" / f"{name}.py"

    assert python(example, cwd=project).startswith(output)
    assert len(example.read_text().splitlines()) <= 40


def test_using_the_library_loads_no_interface_and_starts_nothing(tmp_path):
    program = f"""
import logging, signal, sys, threading
handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
from worksworn import *
open_engine({str(tmp_path / "home")!r}).board()
assert not {{"click", "rich", "starlette", "uvicorn", "acp", "mcp"}} & set(sys.modules)
assert threading.active_count() == 1 and not logging.root.handlers
assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
"""
    python("-c", program)


def test_the_demo_catches_a_bent_test_as_the_readme_shows_and_lands_a_proven_second_round(cli, tmp_path):
    cli.env = {"TMPDIR": str(tmp_path)}

    first, second = cli.text("demo").split("$ worksworn reject")

    assert (ROOT / "README.md").read_text().partition("```text\n")[2].partition("```")[0] in first
    assert ("✗" in second, "Warnings" in second, "✓ Old tests" in second, "✓ New tests" in second) == (
        False,
        False,
        True,
        True,
    )
    (home,) = tmp_path.glob("worksworn-demo-*/home")
    task = Cli(home, tmp_path)("show", "t")
    assert (task["status"], task["round"], task["subtasks"][0]["attempt"]) == ("done", 2, 2)
    assert '"Cups, blue",24.00' in python("-B", "export.py", cwd=task["contract"]["pins"]["workspace"])
    assert git(task["contract"]["pins"]["workspace"], "log", "--format=%s").splitlines() == [
        "Export orders as CSV",
        "Keep a list of orders",
    ]
    assert not cli.home.exists()


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_passes_when_installed_outside_the_checkout(tmp_path, source, monkeypatch):
    constrain_pip(monkeypatch)
    copy = copy_of_the_project(tmp_path / "source")
    target = f"git+{copy.as_uri()}"
    if source == "wheel":
        python("-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", copy)
        (target,) = (tmp_path / "dist").glob("*.whl")
    install(target, tmp_path / "env")
    monkeypatch.setenv("TMPDIR", str(tmp_path))

    done = subprocess.run([tmp_path / "env/bin/worksworn", "demo", "--json"], cwd=tmp_path, capture_output=True)

    assert done.returncode == 0, done
    assert json.loads(done.stdout)["status"] == "done"
    assert list((tmp_path / "env").rglob("worksworn/py.typed"))


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "benchmarks").glob("[!_]*.py")))
def test_each_benchmark_can_be_imported(name):
    assert import_module(f"benchmarks.{name}").__doc__
