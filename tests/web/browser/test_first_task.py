"""A new user gets from an empty board to a first task by doing what a real `worksworn serve` says, with no restart."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support import ROOT, git, write
from tests.web.browser import install
from tests.web.browser.test_every_page import AUDIT, OVERFLOW

pytestmark = pytest.mark.full


class NewUser:
    """Has no agent program on PATH, and an agent of their own that leaves a mark when it starts."""

    def __init__(self, cli, tab, folder):
        self.cli, self.tab, self.programs, self.mark = cli, tab, folder / "bin", folder / "started"
        self.config = cli.home / "config.toml"
        write(folder, {"script.json": json.dumps({"plan": {"Write": []}, "Write": "echo done > file"})})
        self._agent = shlex.join(
            [sys.executable, "-I", "-S", f"{ROOT}/tests/scripted_agent.py", f"{folder}/script.json"]
        )
        self.programs.mkdir()
        for name in "git", "sh", "cat":
            (self.programs / name).symlink_to(shutil.which(name))
        self._install("worksworn", f'exec {shlex.quote(sys.executable)} -m worksworn "$@"')
        cli.env = {"PATH": str(self.programs), "HOME": str(folder)}

    def serve(self):
        self.served = json.loads(self.cli.start("serve", "--port", "0", "--json").stdout.readline())
        self.tab.goto(self.served["link"])

    def install_agent(self, name):
        self._install(name, f": > {self.mark}; exec {self._agent}")

    def _install(self, name, command):
        (self.programs / name).write_text(f"#!/bin/sh\n{command}\n")
        (self.programs / name).chmod(0o755)

    def run_command_of(self, step, containing):
        command = step.locator("pre", has_text=containing).inner_text()
        variables = {**self.cli.env, "WORKSWORN_HOME": str(self.cli.home)}
        subprocess.run(command, shell=True, cwd=self.cli.folder, env=variables, check=True, capture_output=True)

    def create_task(self):
        self.tab.get_by_role("link", name="Create a task").click()
        self.tab.locator("html[data-live=yes] [name=title]").fill("Export")
        self.tab.get_by_role("button", name="Create").click()
        self.tab.wait_for_url("**/tasks/**")

    def retry(self):
        self.tab.get_by_role("button", name="Retry").press("Enter")

    def confirms_and_gets_a_review(self):
        expect(self.tab.locator("#status")).to_contain_text("Ready")
        self.tab.get_by_role("button", name="Confirm").press("Enter")
        expect(self.tab.locator("#status")).to_contain_text("Review")

    def sees_an_accessible_page(self):
        self.tab.evaluate(install.AXE.read_text())
        self.tab.set_viewport_size({"width": 360, "height": 800})
        assert (self.tab.evaluate(AUDIT, None), self.tab.evaluate(OVERFLOW)) == ([], 0)
        self.tab.set_viewport_size({"width": 1280, "height": 800})


@pytest.fixture
def user(cli, tab, tmp_path):
    return NewUser(cli, tab, tmp_path)


def own_agent(name):
    return f'[agents.{name}]\nkind = "command"\ncommand = ["{name}-agent"]\n'


def test_retry_works_after_each_fix_that_the_screen_asks_for(user, tab):
    user.serve()
    user.create_task()
    main = tab.locator("main")
    expect(main).to_contain_text("no agent is chosen, and none is installed")
    expect(main).to_contain_text(str(user.config))
    expect(tab.locator("#notice-agent")).to_contain_text("No restart is needed")

    user.config.write_text('default_agent = "mine\n')
    expect(tab.locator("#notice-config")).to_contain_text("line 1")
    user.sees_an_accessible_page()

    user.config.write_text(f'default_agent = "mine"\n{own_agent("mine")}')
    expect(tab.locator("#notice-config, #notice-agent")).to_have_count(0)
    user.retry()
    expect(main).to_contain_text("its program 'mine-agent' is missing")

    user.install_agent("mine-agent")
    good = user.config.read_text()
    user.config.write_text(f"max_sessions = 0\n{good}")
    user.retry()
    expect(tab.locator("#notice-config")).to_contain_text("max_sessions")
    user.confirms_and_gets_a_review()

    user.config.write_text(f'permission = "workspace-write"\n{good}')
    expect(tab.locator("#notice-restart")).to_contain_text(f"permission changed in {user.config}")
    expect(tab.locator("#notice-config")).to_have_count(0)


def test_the_empty_board_leads_from_a_plain_folder_to_a_first_plan(user, tab, tmp_path):
    user.cli.folder = tmp_path / "shop"
    write(user.cli.folder, {"Makefile": "test:\n\ttrue\n"})
    write(tmp_path, {".gitconfig": "[user]\nname = Ann\nemail = ann@example.invalid\n"})
    user.cli.env["GIT_CONFIG_GLOBAL"] = str(tmp_path / ".gitconfig")
    user.serve()
    agent, repository, checks = (tab.locator(f"#step-{name}") for name in ("agent", "repository", "checks"))
    expect(agent).to_contain_text("npm install -g @agentclientprotocol/claude-agent-acp")
    user.sees_an_accessible_page()

    user.run_command_of(repository, "git init")
    git(user.cli.folder, "add", "--all")
    user.run_command_of(repository, "git commit")
    expect(repository).to_contain_text("Ready")
    assert not list((user.cli.folder / ".git").glob("worksworn*")), "opening a page wrote in the repository"

    user.run_command_of(checks, "worksworn init")
    write(user.cli.folder, {"worksworn.toml": "[checks\n"})
    expect(checks).to_contain_text("To do")
    write(user.cli.folder, {"worksworn.toml": '[checks]\ntests = "true"\n'})
    user.run_command_of(checks, "git commit")
    expect(checks).to_contain_text("Each change must pass tests")

    user.config.write_text(own_agent("mine") + own_agent("other"))
    user.install_agent("mine-agent")
    agent.get_by_role("button", name="Use mine").press("Enter")
    expect(agent).to_contain_text("Tasks use mine")
    assert user.config.read_text() == f'default_agent = "mine"\n\n{own_agent("mine")}{own_agent("other")}'
    assert not user.mark.exists()

    user.create_task()
    expect(tab.locator("#status")).to_contain_text("Ready")
    assert user.mark.exists()


def test_an_agent_that_is_picked_beside_a_blocked_task_plans_that_task(user, tab):
    write(user.cli.home, {"config.toml": own_agent("mine") + own_agent("other")})
    user.install_agent("other-agent")
    user.serve()
    user.create_task()
    expect(tab.locator("main")).to_contain_text("no agent is chosen")

    expect(tab.locator("#notice-agent").get_by_role("button")).to_have_text(["Use other"])
    tab.get_by_role("button", name="Use other").press("Enter")
    expect(tab.locator("#notice-agent")).to_have_count(0)
    user.retry()

    expect(tab.locator("#status")).to_contain_text("Ready")
    assert user.mark.exists()
