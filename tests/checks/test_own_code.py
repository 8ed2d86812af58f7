"""A check runs the commit's code, whatever in the user's environment leads to another checkout."""

import json
import os
import subprocess

import pytest

from tests.checks.support import git, write
from tests.checks.test_python_environments import FINDER, make_environment, package
from worksworn.domain.value_objects.git_facts import Repo

SHOW = "import shop.prices as prices; print(prices.VALUE)"


def start_from(bench, checkout):
    bench.repo = Repo(bench.repo.id, str(checkout))


def add_worktree(bench, path):
    git(bench.user, "worktree", "add", "-q", "--detach", path)
    return path


def script(environment, name, code):
    write(
        environment, {f"bin/{name}": f"#!/bin/sh\n'''exec' \"{environment}/bin/python\" \"$0\" \"$@\"\n' '''\n{code}\n"}
    )
    (environment / "bin" / name).chmod(0o755)


def assert_that_the_commit_counts(bench, *commands, **recipe):
    changed = bench.commit({"src/shop/prices.py": "VALUE = 2"})
    deleted = bench.commit({"src/shop/prices.py": None})
    write(bench.user, {"src/shop/prices.py": "VALUE = 1"})
    assert [result.output for result in bench.run(*commands, at=changed, **recipe)] == ["2\n"] * len(commands)
    assert "ModuleNotFoundError" in bench.check(commands[0], at=deleted, **recipe).output


@pytest.mark.parametrize("style", ["pth", "finder"])
@pytest.mark.parametrize(
    ("installed", "started"), [("main", "second"), ("second", "main"), ("nested", "main"), ("main", "nested")]
)
def test_an_editable_install_of_any_checkout_is_redirected(bench, monkeypatch, style, installed, started):
    bench.commit({**package("src/shop"), ".gitignore": ".venv\n.trees\n__pycache__\n"})
    second, nested = add_worktree(bench, bench.root / "second"), add_worktree(bench, bench.user / ".trees/nested")
    checkouts = {"main": bench.user, "second": second, "nested": nested}
    source = checkouts[installed] / "src"
    finder = {"shop.pth": "import finder", "finder.py": FINDER.format(init=str(source / "shop/__init__.py"))}
    write(make_environment(bench.root / "active"), {"shop.pth": str(source)} if style == "pth" else finder)
    monkeypatch.setenv("VIRTUAL_ENV", str(bench.root / "active"))
    start_from(bench, checkouts[started])
    assert_that_the_commit_counts(bench, f"python -c '{SHOW}'")


def test_an_editable_install_of_one_of_our_worktrees_is_redirected(bench):
    bench.commit(package("src/shop"))
    write(make_environment(bench.user / ".venv"), {"shop.pth": str(bench.worktree("w1") / "src")})
    assert_that_the_commit_counts(bench, f"python -c '{SHOW}'")


def install_with_a_finder(packages, name, project, init):
    origin = json.dumps({"url": project.as_uri(), "dir_info": {"editable": True}})
    finder = FINDER.format(init=str(init)).replace('"shop":', f'"shop" and os.path.exists({str(init)!r}):')
    files = {"shop.pth": "import finder", "finder.py": f"import os{finder}"}
    write(packages, {**files, f"{name}-1.dist-info/direct_url.json": origin})


@pytest.mark.parametrize("source", ["a clone", "one of ours", "another project"])
def test_an_editable_install_is_redirected_if_it_is_of_the_same_project(bench, source):
    bench.commit({**package("shop"), "pyproject.toml": '[project]\nname = "My-Shop"'})
    git(bench.root, "clone", "-q", bench.user, "clone")
    project = bench.worktree("w1") if source == "one of ours" else bench.root / "clone"
    name, value = ("shop", "1\n") if source == "another project" else ("my_shop", "2\n")
    install_with_a_finder(make_environment(bench.user / ".venv"), name, project, project / "shop/__init__.py")
    bench.commit(package("shop", "2"))
    assert bench.passes(f"python -I -c '{SHOW}'").output == value


def test_no_way_of_starting_python_loses_the_redirection(bench):
    bench.commit(package("src/shop"))
    write(make_environment(bench.user / ".venv"), {"shop.pth": str(bench.user / "src")})
    script(bench.user / ".venv", "show", SHOW)
    pythons = ("python -I", "python3 -E", "PYTHONPATH=tests python", 'env -i "$VIRTUAL_ENV/bin/python"')
    scripts = ("show", "PYTHONPATH=tests show", f'"{bench.user}/.venv/bin/show"', '. "$VIRTUAL_ENV/bin/activate"; show')
    assert_that_the_commit_counts(bench, *(f"{python} -c '{SHOW}'" for python in pythons), *scripts)


@pytest.mark.parametrize("with_environment", [True, False])
def test_the_users_pythonpath_is_redirected(bench, monkeypatch, with_environment):
    bench.commit(package("src/shop"))
    monkeypatch.setenv("PYTHONPATH", str(add_worktree(bench, bench.root / "second") / "src"))
    if with_environment:
        make_environment(bench.user / ".venv")
    assert_that_the_commit_counts(bench, f"python3 -c '{SHOW}'")


@pytest.mark.parametrize("link", [False, True], ids=["no .venv", "a link"])
def test_a_second_worktree_shares_the_main_checkouts_environment(bench, link):
    bench.commit(package("src/shop"))
    write(make_environment(bench.user / ".venv"), {"shop.pth": str(bench.user / "src")})
    start_from(bench, second := add_worktree(bench, bench.root / "second"))
    if link:
        (second / ".venv").symlink_to(bench.user / ".venv")
    assert_that_the_commit_counts(bench, f"python -I -c '{SHOW}'")


@pytest.mark.parametrize("link", [False, True], ids=["a folder", "a link"])
def test_a_copied_environment_has_commands_that_run_in_the_copy(bench, link):
    bench.commit(package("src/shop"))
    environment = bench.root / "elsewhere" if link else bench.user / ".venv"
    write(make_environment(environment), {"shop.pth": str(bench.user / "src")})
    script(environment, "show", SHOW)
    script(environment, "prefix", "import os, sys; print(os.path.relpath(sys.prefix))")
    if link:
        (bench.user / ".venv").symlink_to(environment)
    assert bench.passes(".venv/bin/prefix", copy=(".venv",)).output == ".venv\n"
    assert_that_the_commit_counts(bench, "PYTHONPATH= .venv/bin/show", copy=(".venv",))


def test_a_namespace_package_that_a_finder_maps_has_the_commits_modules(bench):
    bench.commit({"src/shop/prices.py": "VALUE = 1"})
    namespace = "import sys, types; sys.modules['shop'] = m = types.ModuleType('shop'); m.__path__ = "
    write(make_environment(bench.user / ".venv"), {"shop-nspkg.pth": namespace + repr([str(bench.user / "src/shop")])})
    added = bench.commit({"src/shop/new.py": ""})
    write(bench.user, {"src/shop/new.py": None})
    bench.passes("python -c 'import shop.new'", at=added)
    assert_that_the_commit_counts(bench, f"python -c '{SHOW}'")


def test_a_package_that_is_checked_out_inside_the_environment_is_not_taken_for_the_projects_code(bench):
    write(make_environment(bench.user / ".venv"), {"lib.pth": str(bench.user / ".venv/src/lib")})
    write(bench.user, {".venv/src/lib/dependency.py": ""})
    bench.passes("python -c 'import dependency'")


def test_a_script_that_path_finds_in_the_users_checkout_is_the_commits(bench, monkeypatch):
    write(bench.user, {"bin/tool": "#!/bin/sh\necho 2"})
    (bench.user / "bin/tool").chmod(0o755)
    commit = bench.commit({})
    write(bench.user, {"bin/tool": "#!/bin/sh\necho 1"})
    monkeypatch.setenv("PATH", f"{bench.user / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert bench.passes("tool", at=commit).output == "2\n"
    assert "PATH" not in bench.set_up(bench.worktree("w1"))


@pytest.mark.full
@pytest.mark.parametrize("way", ["copy", "absolute link", "linked by the user", "linked by setup"])
def test_a_node_workspace_package_is_the_commits(bench, way):
    files = {
        ".gitignore": "node_modules\npackage-lock.json\n",
        "package.json": json.dumps({"workspaces": ["packages/*"]}),
        "packages/lib/package.json": json.dumps({"name": "@shop/lib", "version": "1.0.0", "bin": {"lib": "cli.js"}}),
        "packages/lib/cli.js": "#!/usr/bin/env node\nconsole.log('old')",
        "packages/lib/index.js": "console.log('old')",
    }
    bench.commit(files)
    subprocess.run(["npm", "install", "--offline", "--no-audit", "--silent"], cwd=bench.user, check=True)
    old = bench.commit({"node_modules/other/index.js": ""})
    changed = bench.commit({name: text.replace("old", "new") for name, text in files.items()})
    git(bench.user, "reset", "-q", "--hard", old)
    recipe = {"copy": ("node_modules",)}
    if way == "absolute link":
        (bench.user / "node_modules/@shop/lib").unlink()
        (bench.user / "node_modules/@shop/lib").symlink_to(bench.user / "packages/lib")
    elif way == "linked by the user":
        start_from(bench, second := add_worktree(bench, bench.root / "second"))
        (second / "node_modules").symlink_to(bench.user / "node_modules")
    elif way == "linked by setup":
        recipe = {"setup": (f'ln -s "{bench.user}/node_modules"',)}
    command = """node -e 'require("other"); require("@shop/lib")' && node_modules/.bin/lib"""
    assert bench.passes(command, at=changed, **recipe).output == "new\nnew\n"
