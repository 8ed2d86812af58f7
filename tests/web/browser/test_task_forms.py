"""The forms for a new task and for its contract: templates, models, folders, and what an edit keeps or clears."""

import json
import sys
from pathlib import Path

import pytest
from attrs import evolve
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import step
from tests.support import eventually, make_repo
from tests.web.browser import board as boards
from tests.web.browser.test_workflows import accept, expand, press, task_on
from worksworn.config import AgentConfig
from worksworn.domain.value_objects.contract import Pins

pytestmark = pytest.mark.full


def reload(page):
    page.reload()
    page.locator("html[data-live=yes]").wait_for()


def shows(page, **values):
    for name, value in values.items():
        expect(page.locator(f"form [name={name}]")).to_have_value(value)


def save_contract(page, **values):
    if not page.locator("#edit-contract[open]").count():
        expand(page, "Edit the contract")
    for name, value in values.items():
        field = page.locator(f"#edit-contract [name={name}]")
        field.select_option(value) if name == "agent" else field.fill(value)
    press(page, "Save the contract")


def saved_contract(page, **values):
    save_contract(page, **values)
    expect(page.locator("#edit-contract[open], #edit-contract [aria-busy]")).to_have_count(0)


def test_a_template_resets_the_last_ones_fields_and_keeps_the_users_even_after_a_reload(board, visit):
    first, typed = (str(make_repo(board.project / name)) for name in ("first", "typed"))
    audit = ww.Template("Audit", "Audit it", "Look", ("safe",), "research", "read-only", first, model="m", triage=False)
    plain = ww.Template("Plain", "Tidy", auto_decompose=False)
    board.engine.send(ww.ChangeTemplates((audit, plain, ww.Template("Gone", agent="gone", model="its"))))
    page = visit("/new")
    press(page, "Audit")
    shows(page, title="Audit it", workspace=first, permission="read-only", model="m")
    expect(page.get_by_label("Triage")).not_to_be_checked()
    page.get_by_label("Description").fill("Look twice")
    reload(page)
    expect(page.get_by_role("button", name="Audit")).to_have_attribute("aria-current", "true")

    press(page, "Gone")
    shows(page, agent="", model="")
    expect(page.locator("#template-note")).to_contain_text("gone, is not configured")
    press(page, "Plain")
    shows(page, title="Tidy", description="Look twice", acceptance="", permission="workspace-write")
    press(page, "Create task")
    task = board.engine.task(task_on(page))
    assert task.contract.pins == Pins(str(board.project), "workspace-write", "ask")
    assert (task.status, task.capability, task.description) == ("draft", None, "Look twice")

    page = visit("/new")
    page.locator("#workspace").fill(typed)
    page.get_by_label("Bug").check()
    reload(page)
    press(page, "Audit")
    shows(page, workspace=typed, permission="read-only")
    expect(page.locator("#template-note")).to_have_text("Kept as you set them: Kind of work, Folder.")
    page.get_by_label("Agents may").select_option("workspace-write")
    press(page, "Plain")
    press(page, "Audit")
    shows(page, workspace=typed, permission="workspace-write")

    press(page, "Discard")
    press(page, "Browse")
    expect(page.locator("#picker-path")).to_have_text(str(board.project))
    press(page, "Use this folder")
    expect(page.get_by_text("Unsaved")).to_be_visible()
    press(page, "Audit")
    shows(page, workspace=str(board.project), permission="read-only")


@pytest.mark.parametrize("board", [{"default_agent": "mine"}], indirect=True)
def test_a_filled_form_is_saved_as_a_template_that_fills_it_again(board, visit):
    page = visit("/new")
    texts = {"title": "Upgrade", "description": "One\n\nTwo", "acceptance": "a\nb", "workspace": "~/shop"}
    texts |= {"folder": "api", "model": "large", "max_sessions": "2", "max_rounds": "0", "base_ref": "next"}
    expand(page, "Limits and workflow")
    for name, text in {**texts, "issue": "12"}.items():
        page.locator(f"#new [name={name}]").fill(text)
    for name, choice in ("agent", "mine"), ("permission", "read-only"), ("approval_policy", "deny"):
        page.locator(f"#new [name={name}]").select_option(choice)
    page.get_by_label("Cost").fill("1.5")
    page.get_by_label("Feature").check()
    page.get_by_label("Show me the plan").check()
    page.get_by_label("Final check").uncheck()
    press(page, "Save as template")
    expect(page.get_by_role("alert")).to_contain_text("Round limit")
    page.get_by_label("Round limit").fill("3")

    press(page, "Save as template")
    page.get_by_label("Template name").fill(" Clean up ")
    press(page, "Save template")
    page.locator("#confirm [value=no]").click()
    assert board.engine.templates()[3].capability == "cleanup"
    press(page, "Save template")
    accept(page, "A template of that name exists")
    expect(page.get_by_text("The template is saved.")).to_be_visible()
    saved = ww.Template(
        *("Clean up", "Upgrade", "One\n\nTwo", ("a", "b"), "feature", "read-only", "~/shop", "api", "mine", "large"),
        *("deny", 2, 3, ww.Budget(cost=1.5), "next"),
        auto_start=False,
        final_check=False,
    )
    assert board.engine.templates()[3:] == (saved,)
    shows(page, **texts | {"max_rounds": "3", "issue": "12"})

    press(page, "Discard")
    press(page, "Clean up")
    press(page, "Save as template")
    page.get_by_label("Template name").fill("Copy")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Copy", exact=True)).to_be_visible()
    assert board.engine.templates()[3:] == (saved, evolve(saved, name="Copy"))

    page = visit("/settings")
    expand(page, "Copy")
    copy = page.locator("#templates details[open]")
    expect(copy).to_contain_text("Model: large")
    copy.get_by_label("Title").fill("Downgrade")
    press(copy, "Save template")
    eventually(lambda: board.engine.templates()[4] == evolve(saved, name="Copy", title="Downgrade"))


def test_editing_one_acceptance_item_keeps_the_wording_and_the_author_of_the_others(board, visit):
    async def plan(session):
        first = ww.Step("one", acceptance=(ww.Criterion("two\nlines"), ww.Criterion("old")))
        criteria = ww.Criterion("exports rows as CSV", "a1"), ww.Criterion("has\ndocs")
        await session.tools["submit_plan"].call(ww.Plan((first, step("two")), criteria))

    board.agents.acts["planner"] = plan
    task = board.reaches(board.create(planner=True, auto_start=False, acceptance=("exports", "is slow")), "ready")
    page = visit(f"/tasks/{task.id}/contract")
    shows(page, acceptance="exports\nis slow\nhas docs")
    saved_contract(page, acceptance="has docs\nis new\nexports\nis quick")

    rows = [
        "The planner addedhas docs",
        "is new",
        "You wroteexportsThe planner's wordingexports rows as CSV",
        "is quick",
    ]
    expect(page.locator("#acceptance li")).to_have_text(rows)
    expect(page.locator("#acceptance header")).to_contain_text("refined by the planner")

    page = visit(f"/tasks/{task.id}/plan")
    one = page.locator(f"#{task.subtasks[0].id}")
    expand(one, "Edit")
    items = one.get_by_label("Acceptance")
    items.fill("first\n" + items.input_value().replace("old", "new"))
    press(one, "Save subtask")
    expect(page.get_by_text("The plan is saved.")).to_be_visible()
    assert [item.text for item in board.engine.task(task.id).subtasks[0].acceptance] == ["first", "two\nlines", "new"]


def test_a_cleared_field_is_cleared_and_a_new_title_reaches_the_worker(board, visit):
    own = {"objective": "Stale aim", "agent": "mine", "model": "stale", "folder": "stale"}
    task = board.reaches(board.create("Stale title", auto_start=False, **own), "ready")
    page = visit(f"/tasks/{task.id}/contract")
    save_contract(page, workspace="")
    expect(page.get_by_role("alert")).to_contain_text("a task needs a folder")
    press(page, "Discard")

    saved_contract(page, objective="", model="", folder="")
    expect(page.locator("#objective p")).to_have_text(["Stale title"])
    task = board.engine.task(task.id)
    assert (task.contract.pins.agent, task.contract.pins.model, task.folder) == ("mine", None, None)
    saved_contract(page, title="Fresh title", agent="")
    shows(page, objective="", description="Fresh title", acceptance="Fresh title")
    saved_contract(page, description="")
    assert board.engine.task(task.id).description == ""

    board.engine.send(ww.ConfirmPermission(task.id))
    board.engine.send(ww.StartImplementation(task.id))
    (worker,) = eventually(lambda: board.agents.of("Fresh title"))
    assert (worker.agent, worker.model) == (None, None)
    assert "Stale" not in worker.prompt + repr(worker.brief)
    assert "Objective: Fresh title" in worker.prompt


def test_every_field_for_a_folder_expands_a_tilde_within_the_allowed_roots(board, visit, monkeypatch):
    monkeypatch.setenv("HOME", str(board.project.parent))
    shop, till = (make_repo(board.project / name, {"api/file": ""}) for name in ("shop", "till"))
    board.engine.send(ww.ChangeTemplates((ww.Template("Shop", "Sell", workspace="~/project/shop", auto_start=False),)))
    page = visit("/new")
    page.get_by_label("Title").fill("Sell")
    page.locator("#workspace").fill("~")
    press(page, "Create task")
    expect(page.get_by_role("alert")).to_contain_text("allowed_roots")

    page.locator("#workspace").fill("")
    press(page, "Shop")
    press(page, "Browse")
    expect(page.locator("#picker-path")).to_have_text(str(shop))
    press(page, "Go back")
    page.get_by_label("Subfolder").fill("~/project/shop/api")
    press(page, "Create task")
    task = board.reaches(task_on(page), "ready")
    assert (task.contract.pins.workspace, task.folder) == (str(shop), "api")

    page = visit(f"/tasks/{task.id}/contract")
    saved_contract(page, workspace="~/project/till")
    expect(page.locator("#pins")).to_contain_text(str(till))
    board.create("Elsewhere", auto_start=False)
    page = visit("/?workspace=~/project/till")
    expect(page.locator(".card")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text("Sell")


def acp_agent(*models, **script):
    script["models"] = [{"value": model, "name": model} for model in models]
    program = Path(__file__).parents[2] / "agents" / "small_acp_agent.py"
    return AgentConfig(kind="acp", command=(sys.executable, str(program), json.dumps(script)))


def test_the_model_field_suggests_what_the_chosen_agent_offers(tmp_path, project, tab, monkeypatch, request):
    monkeypatch.setattr(boards, "Agents", lambda: None)
    agents = {"one": acp_agent("small", "<b>large"), "two": acp_agent("tiny"), "broken": acp_agent(version=7)}
    board = boards.Board(tmp_path / "home", project, agents=agents, default_agent="one")
    request.addfinalizer(board.close)

    def visit(path):
        tab.goto(f"{board.url}{path}?token={boards.TOKEN}")
        tab.locator("html[data-live=yes]").wait_for()

    def suggested(label="Model"):
        return tab.get_by_label(label).evaluate("input => [...input.list.options].map((option) => option.value)")

    visit("/new")
    assert (suggested(), (tmp_path / "home" / "agents").exists()) == ([], False)
    press(tab, "Ask one what it offers")
    expect(tab.get_by_text("one offers 2 models.")).to_be_visible()
    assert suggested() == ["small", "<b>large"]

    tab.get_by_label("Model").fill("small")
    tab.locator("[name=agent]").select_option("broken")
    shows(tab, model="")
    press(tab, "Ask broken what it offers")
    expect(tab.locator("#toasts")).to_contain_text("version 7 of ACP")
    tab.get_by_label("Model").fill("typed")
    tab.locator("[name=agent]").select_option("two")
    press(tab, "Ask two what it offers")
    expect(tab.get_by_text("two did not list this name.")).to_be_visible()
    reload(tab)
    assert suggested() == ["tiny"]
    tab.get_by_label("Title").fill("Export")
    expand(tab, "Limits and workflow")
    tab.get_by_label("Keep it as a draft").check()
    press(tab, "Create task")
    task = board.engine.task(task_on(tab))
    assert (task.contract.pins.agent, task.contract.pins.model) == ("two", "typed")

    visit(f"/tasks/{task.id}/contract")
    assert suggested() == ["tiny"]
    saved_contract(tab, agent="one")
    assert (suggested(), board.engine.task(task.id).contract.pins.model) == (["small", "<b>large"], None)

    visit("/settings")
    tab.get_by_label("Planner agent").select_option("two")
    assert (suggested("Planner model"), suggested("Worker model")) == (["tiny"], ["small", "<b>large"])
