"""A user reviews a real agent program's work in a real browser, on a real `worksworn serve`."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.agents.test_whole_flow import CliUser, evidence
from tests.real_agents.install import chosen
from tests.real_agents.model_protocols import TOKENS
from tests.real_agents.namespace import isolated
from tests.real_agents.programs import PROGRAMS
from tests.real_agents.scripted_model import model_that_says
from tests.web.browser import install
from tests.web.client import Client

# The board does the same for every program, so one is enough.
pytestmark = pytest.mark.parametrize("program", [PROGRAMS[name] for name in chosen()[:1]], ids=chosen()[:1])

COMMENTS = {1: "Name the currency.", 2: 'Make it two, as in "<b>2</b>".'}
QUOTED = "price.py:1\n> # Prices\nName the currency.", 'price.py:2\n> PRICE = 1\nMake it two, as in "<b>2</b>".'
FIRST_WORDS, SECOND_WORDS = "The price is set.", "Both comments are answered."


def comment_and_reject(tab):
    tab.get_by_role("link", name="Changes").click()
    for line, text in COMMENTS.items():
        tab.locator("html[data-live=yes] [data-path='price.py']").get_by_label(f"Comment on line {line}").press("Enter")
        tab.keyboard.insert_text(text)
    tab.locator("summary", has_text="2 line comments").press("Enter")
    tab.get_by_label("What should change?").fill("Too cheap.")
    tab.get_by_role("button", name="Reject task").press("Enter")


@isolated
def test_line_comments_reach_the_model_and_its_tokens_and_transcript_reach_the_board(
    tmp_path, project, monkeypatch, program
):
    def round_of_work(lines, words):
        return [program.run(f"printf '{lines}' > price.py"), evidence(program, "a1"), words]

    steps = round_of_work(r"# Prices\nPRICE = 1\n", FIRST_WORDS)
    with model_that_says(steps) as model, sync_playwright() as playwright:
        user = CliUser(project, tmp_path / "home", program.set_up(model), monkeypatch)
        with user.start_cli("serve", "--port", "0") as server:
            served, thrown = json.loads(server.stdout.readline()), []
            api = Client(served["url"], served["token"])
            tab = playwright.chromium.launch(
                executable_path=install.chromium(), args=install.CHROMIUM_OFFLINE
            ).new_page()
            tab.on("pageerror", lambda error: thrown.append(error))
            tab.set_default_timeout(120_000)
            expect.set_options(timeout=60_000)

            options = {"acceptance": ["it has a price"], "planner": False, "final_check": False, "confirm": True}
            task_id = api.act("create_task", title="Set the price", **options)["task_id"]
            tab.goto(served["link"])
            tab.locator("#column-review").get_by_role("link", name="Set the price").click()
            first_round = len(model.requests)
            steps += round_of_work(r"# Prices in euros\nPRICE = 2\n", SECOND_WORDS)
            comment_and_reject(tab)
            tab.get_by_role("link", name="Open the review").click()

            told = model.requests[first_round].prompts[-1]
            assert [text for text in ("Too cheap.", *QUOTED) if text not in told] == []
            tab.get_by_role("link", name="Changes").click()
            expect(tab.locator("[data-path='price.py']")).to_contain_text("PRICE = 2")

            sessions = api.get(f"/api/tasks/{task_id}")["sessions"]
            assert (len(sessions), steps) == (2, [])
            # Each session made three requests in one turn. OpenCode reports only the last request of a turn.
            tokens = TOKENS * (1 if program.name == "opencode" else 3)
            for session, words in zip(sessions, (FIRST_WORDS, SECOND_WORDS), strict=True):
                tab.goto(f"{served['url']}/sessions/{session['id']}")
                for shown in "> price.py", words, f" {tokens} tokens":
                    expect(tab.locator("main")).to_contain_text(shown, use_inner_text=True)
            tab.goto(f"{served['url']}/tasks/{task_id}/contract")
            expect(tab.locator("dt:text-is('Tokens') + dd")).to_have_text(str(2 * tokens))
            api.close()
    assert not thrown
