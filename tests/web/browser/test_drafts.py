"""Forms keep a draft whole, mark it as unsaved, and report only what happened."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hang, step
from tests.web.browser.test_workflows import accept, expand, follow, press, task_on
from worksworn.domain.commands import StepEdit

pytestmark = pytest.mark.full

FIELDS = """(form) => [...form.querySelectorAll("input, textarea, select")].map((f) => [f.name, f.value, f.checked])"""
FORBID_STORAGE = """for (const name of ["sessionStorage", "localStorage"]) {
  Object.defineProperty(window, name, { get() { throw new DOMException("Denied", "SecurityError"); } });
}"""
FILL_STORAGE = """() => {
  for (let size = 2 ** 23, count = 0; size >= 1; ) {
    try { sessionStorage.setItem(count++, "x".repeat(size)); } catch { size /= 2; }
  }
}"""


def reload(page):
    page.reload()
    page.locator("html[data-live=yes]").wait_for()


def lose_the_answer(page, button, *, arrives=True):
    page.route("**/api/action", lambda route: (arrives and route.fetch(), route.abort()), times=1)
    press(page, button)
    expect(page.get_by_role("alert")).to_contain_text("did not respond")


def titles(board):
    return sorted(card.title for column in board.engine.board().columns for card in column.cards)


def ready(board):
    board.agents.acts |= {"one": hang, "two": hang}
    return board.reaches(board.create(subtasks=(step("one"), step("two")), auto_start=False), "ready")


@pytest.mark.parametrize(
    "board", [{"agents": {"mine": ww.AgentConfig(kind="command", command=("true",))}}], indirect=True
)
def test_a_new_task_is_kept_whole_until_it_is_discarded_or_created(board, visit):
    page = visit("/new")
    form = page.locator("#new")
    blank = form.evaluate(FIELDS)
    expect(form.get_by_text("Unsaved")).to_have_count(0)
    page.get_by_label("Title").fill("Look around")
    page.get_by_label("Research").check()
    page.get_by_label("Agents may").select_option("read-only")
    page.locator("[name=agent]").select_option("mine")
    expand(page, "Limits and workflow")
    page.get_by_label("Keep it as a draft").check()
    page.get_by_label("Final check").uncheck()
    filled = form.evaluate(FIELDS)

    reload(page)
    assert form.evaluate(FIELDS) == filled
    expect(page.get_by_label("Keep it as a draft")).to_be_visible()
    expect(form.get_by_text("Unsaved")).to_be_visible()
    press(page, "Discard")
    assert form.evaluate(FIELDS) == blank
    press(page, "Undo")
    board.create("Another", auto_decompose=False)
    expect(page.locator("#waiting")).to_have_text("1")
    assert form.evaluate(FIELDS) == filled

    press(page, "Create task")
    task = board.engine.task(task_on(page))
    pins = task.contract.pins
    assert (task.status, task.capability, pins.permission, pins.agent) == ("draft", "research", "read-only", "mine")
    page.go_back()
    expect(page.get_by_label("Title")).to_have_value("")
    assert form.evaluate(FIELDS) == blank


def test_a_lost_answer_and_a_reload_make_no_second_task(board, visit):
    def fill_in(title):
        visit("/new").get_by_label("Title").fill(title)

    page = visit("/new")
    fill_in("Once")
    lose_the_answer(page, "Create task")
    reload(page)
    expect(page.locator("#new")).to_contain_text("no answer came")
    press(page, "Create task")
    task_on(page)
    assert titles(board) == ["Once"]

    fill_in("Arrived")
    lose_the_answer(page, "Create task")
    reload(page)
    page.get_by_label("Title").fill("Arrived, and edited")
    press(page, "Create task")
    expect(page.get_by_role("alert")).to_contain_text("earlier attempt created the task, without the changes")
    follow(page, "Open the task")
    expect(page.get_by_role("heading", level=1)).to_have_text("Arrived")
    expect(visit("/new").get_by_label("Title")).to_have_value("Arrived, and edited")

    lose_the_answer(page, "Create task", arrives=False)
    page.get_by_label("Title").fill("Second try")
    press(page, "Create task")
    task_on(page)
    assert titles(board) == ["Arrived", "Once", "Second try"]


def test_a_subtask_whose_answer_was_lost_is_added_once(board, visit):
    task = ready(board)
    page = visit(f"/tasks/{task.id}/plan")
    form = page.locator("#add-subtask")

    def fill_in(title):
        expand(page, "Add a subtask")
        form.get_by_label("Title").fill(title)
        form.get_by_label("Acceptance").fill("it ends")

    fill_in("three")
    lose_the_answer(page, "Add subtask")
    reload(page)

    expect(form).to_contain_text("no answer came")
    assert "task changed" not in form.text_content()
    press(page, "Add subtask")

    expect(page.locator("#toasts")).to_contain_text("The plan is saved.")
    expect(page.locator("#tab h2")).to_have_text(["one", "two", "three"])

    # This one never arrives, and the plan changes. To send it again is not to agree to the new plan.
    fill_in("four")
    lose_the_answer(page, "Add subtask", arrives=False)
    board.engine.send(ww.EditSubtasks(task.id, remove=(task.subtasks[0].id,)))
    expect(page.locator("#tab h2")).to_have_text(["two", "three"])
    press(page, "Add subtask")
    expect(form.get_by_role("alert")).to_contain_text("has changed since you read it")
    press(page, "Add subtask")
    accept(page, "before the task changed")
    expect(page.locator("#tab h2")).to_have_text(["two", "three", "four"])


def test_plan_and_contract_drafts_are_kept_whole_and_not_sent_against_a_newer_version(board, visit):
    task = ready(board)
    page = visit(f"/tasks/{task.id}/contract")
    expand(page, "Edit the contract")
    page.get_by_label("Risky commands").select_option("allow")
    follow(page, "Plan")
    two = page.locator(f"#{task.subtasks[1].id}")
    expand(two, "Edit")
    two.get_by_role("checkbox", name="one").check()
    two.get_by_label("Detail").fill("Mine")
    reload(page)
    expect(two.get_by_role("checkbox", name="one")).to_be_checked()

    board.engine.send(ww.EditSubtasks(task.id, change=(StepEdit(task.subtasks[1].id, "second", "Theirs"),)))
    expect(two).to_contain_text("You began this before the subtask “second” changed")
    expect(two.get_by_label("Title")).to_have_value("second")
    press(two, "Save subtask")
    press(page, "Go back")
    assert board.engine.task(task.id).subtasks[1].detail == "Theirs"
    board.engine.send(ww.EditSubtasks(task.id, remove=(task.subtasks[0].id,)))
    expect(two).to_contain_text("no longer offers “one: yes”")
    press(two, "Save subtask")
    accept(page, "Mine")
    expect(page.locator("#toasts")).to_contain_text("The plan is saved.")
    assert [(s.title, s.detail, s.deps) for s in board.engine.task(task.id).subtasks] == [("second", "Mine", ())]

    follow(page, "Contract")
    expect(page.get_by_label("Risky commands")).to_be_visible()
    expect(page.get_by_label("Risky commands")).to_have_value("allow")
    expect(page.locator("#edit-contract")).to_contain_text("You began this before")


@pytest.mark.parametrize("leaves", [True, False])
def test_an_answer_is_shown_and_not_reused_once_its_question_has_gone(board, visit, leaves):
    questions = iter(["Which port?", "Which host?"])

    async def ask(session):
        await session.tools["report_blocker"].call({"reason": next(questions)})

    board.agents.acts["Export"] = ask
    task_id = board.create()
    page = visit("/inbox")
    page.get_by_label("Your answer").fill("Port 587.")
    if leaves:
        follow(page, "Stats")
    board.engine.send(ww.RetryBlocked(task_id, note="Port 25."))

    if leaves:
        page.get_by_role("link", name="Inbox").click()

    expect(page.locator("#main")).to_contain_text("Which host?")
    expect(page.get_by_label("Your answer")).to_have_value("")
    expect(page.locator("#toasts pre")).to_have_text("Port 587.")


def test_settings_show_what_is_in_force_beside_unsaved_values(board, visit):
    cap = board.engine.settings().max_sessions
    page = visit("/settings")
    form = page.locator("#running")
    press(page, "Save settings")
    expect(page.get_by_role("alert")).to_contain_text("nothing to save")
    page.get_by_label("Parallel sessions").fill(str(cap + 3))
    reload(page)

    expect(form.get_by_text("Unsaved")).to_be_visible()
    expect(form.locator(".in-force")).to_have_text([f"In force: {cap}"])
    board.engine.send(ww.ChangeSettings(max_sessions=cap + 1))
    expect(form.locator(".in-force")).to_have_text([f"In force: {cap + 1}"])
    press(page, "Save settings")
    accept(page, "before the settings changed")
    expect(page.locator("#toasts")).to_contain_text("in effect")
    expect(form.locator(".in-force, .draft-mark")).to_have_count(0)

    page.get_by_label("Parallel sessions").fill("1")
    press(page, "Discard")
    reload(page)
    expect(page.get_by_label("Parallel sessions")).to_have_value(str(cap + 3))
    assert board.engine.settings().max_sessions == cap + 3


@pytest.mark.parametrize("storage", ["full", "forbidden"])
def test_a_form_works_without_storage_and_says_that_it_is_not_kept(board, visit, tab, storage):
    if storage == "forbidden":
        tab.add_init_script(FORBID_STORAGE)
    page = visit("/new")
    if storage == "full":
        page.evaluate(FILL_STORAGE)
    page.get_by_label("Title").fill("In memory")
    expect(page.locator("#new")).to_contain_text("lost if you leave the page")

    lose_the_answer(page, "Create task")
    press(page, "Create task")

    task_on(page)
    assert titles(board) == ["In memory"]
    visit("/settings").locator("#theme").get_by_text("Dark").click()
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")


def test_a_bad_value_in_a_closed_fold_is_shown(board, visit):
    page = visit("/new")
    page.get_by_label("Title").fill("Limited")
    expand(page, "Limits and workflow")
    page.get_by_label("Round limit").fill("0")
    expand(page, "Limits and workflow")

    press(page, "Create task")

    expect(page.get_by_role("alert")).to_contain_text("Round limit: ")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.get_by_label("Round limit")).to_be_focused()
    page.get_by_label("Round limit").fill("2")
    expect(page.get_by_role("alert")).to_have_count(0)
    press(page, "Create task")
    assert board.engine.task(task_on(page)).max_rounds == 2


def test_a_raise_or_a_save_that_changes_nothing_says_so(board, visit):
    task = board.reaches(board.create(budget=ww.Budget(sessions=1), subtasks=(step("one"), step("two"))), "blocked")
    page = visit(f"/tasks/{task.id}/contract")
    sent = []
    page.on("request", lambda request: request.method == "POST" and sent.append(request.post_data))
    card, budget = page.locator(".callout").first, page.locator("#spent")

    for too_low in "", "1":
        card.get_by_label("Sessions").fill(too_low)
        press(card, "Raise the limit and continue")
        expect(card.get_by_role("alert")).to_have_text(
            "Sessions: Enter a whole number above the 1 that the task has used."
        )
    expand(page, "Change the budget")
    for unchanged in "", "1":
        budget.get_by_label("Sessions").fill(unchanged)
        press(budget, "Save the budget")
        expect(budget.get_by_role("alert")).to_contain_text("nothing to save")
    expand(page, "Edit the contract")
    page.get_by_role("textbox", name="Acceptance").press("Control+End")
    page.keyboard.press("Enter")
    expect(page.locator("#edit-contract").get_by_text("Unsaved")).to_be_visible()
    press(page, "Save the contract")

    expect(page.locator("#edit-contract").get_by_role("alert")).to_contain_text("nothing to save")
    expect(page.locator("#toasts")).to_be_empty()
    assert not sent


def test_start_asks_before_it_drops_an_unsaved_edit(board, visit):
    task = ready(board)
    page = visit(f"/tasks/{task.id}/plan")
    one = page.locator(f"#{task.subtasks[0].id}")
    expand(one, "Edit")
    one.get_by_label("Detail").fill("Use tabs.")

    for path in f"/tasks/{task.id}/flow", "/inbox", f"/tasks/{task.id}/plan":
        press(visit(path), "Start")
        expect(page.locator("#confirm")).to_contain_text("Your changes to the subtask “one”")
        press(page, "Go back")
    assert board.engine.task(task.id).status == "ready"
    press(page, "Start")
    accept(page, "Use tabs.")

    assert board.reaches(task.id, "in-progress").subtasks[0].detail != "Use tabs."
    expect(page.locator("#toasts pre")).to_have_text("Use tabs.")


def test_the_other_ways_to_go_on_ask_too_and_only_about_their_own_task(board, visit):
    board.agents.acts["one"] = hang
    draft = {"description": "Export it.", "auto_decompose": False}
    tasks = {
        "Start planning": board.create(**draft),
        "Confirm": board.create(confirm=False),
        "Close the plan": board.create(subtasks=(step("one"),), open_plan=True),
    }
    for button, task_id in tasks.items():
        page = visit(f"/tasks/{task_id}/contract")
        expand(page, "Change the budget")
        page.locator("#spent").get_by_label("Tokens").fill("5000")
        follow(page, "Plan")
        press(page, button)
        expect(page.locator("#confirm")).to_contain_text(f"{button} without your unsaved changes?")
        expect(page.locator("#confirm pre")).to_have_text(["Tokens: 5000"])
        press(page, "Go back")


def test_no_field_name_breaks_the_plan_tab(board, visit):
    task = ready(board)
    page = visit(f"/tasks/{task.id}/plan")
    names = page.evaluate(
        "() => { const all = []; for (const name in document.createElement('form')) all.push(name); return all; }"
    )
    assert {"remove", "id", "action", "elements", "reset", "dataset", "append", "submit", "childNodes"} < {*names}
    fields = "".join(f'<input name="{name}" hidden disabled>' for name in names if name != "title")

    def add_fields(route):
        response = route.fetch()
        route.fulfill(response=response, body=response.text().replace("</form>", f"{fields}</form>"))

    page.route("**/plan", add_fields)
    reload(page)
    one, two = (page.locator(f"#{subtask.id}") for subtask in task.subtasks)
    expand(one, "Edit")
    one.get_by_label("Detail").fill("Use tabs.")
    press(one, "Save subtask")
    expect(one.locator("> p")).to_have_text("Use tabs.")
    press(two, "Remove")
    accept(page, "no agent will do it")
    expect(two).to_have_count(0)
    press(page, "Start")
    expect(one.get_by_role("link", name="Timeline")).to_be_visible()

    page.unroute_all(behavior="wait")
    visit(f"/tasks/{ready(board).id}/plan")
    press(page, "Cancel task")
    accept(page, "sessions stop")
    expect(page.locator("#status")).to_contain_text("Cancelled")
    expect(page.get_by_role("button", name="Remove")).to_have_count(0)
    expect(page.locator("#connection")).to_be_empty()
