"""Everything that a user does on the board, tested in Chromium."""

import re

import pytest
from attrs import evolve
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import evidence, hand_in, hang, step
from tests.support import commit, eventually, git, refused, write

pytestmark = pytest.mark.full

WATCH_FOR_A_CLICK = """(button) => {
  const seen = { clicked: false };
  button.addEventListener("click", () => (seen.clicked = true), { once: true });
  return seen;
}"""


def follow(page, name):
    """Click a link, and wait until the new page has loaded its scripts."""
    with page.expect_navigation():
        page.get_by_role("link", name=name, exact=True).click()


def press(within, name):
    button = within.get_by_role("button", name=name, exact=True)
    button.wait_for()
    button.page.wait_for_load_state()
    click(button)


def click(button):
    """Click again if a live update moved the button in the middle of the click, which the page then ignores."""
    for _ in range(3):
        seen = button.evaluate_handle(WATCH_FOR_A_CLICK)
        button.click()
        try:
            if seen.evaluate("(seen) => seen.clicked"):
                return
        except PlaywrightError:
            return  # The click has led to another page.
    raise AssertionError("The page ignored three clicks.")


def take_up(page, label="Show the new review"):
    """Leave the review that the page has kept."""
    with page.expect_navigation():
        press(page, label)


def hear_of_round(page, number):
    """Wait until a live update has brought this round of the page's task, whether or not the page shows it."""
    wait = """(round) => new Promise((heard) => {
      const check = ({ detail }) => detail.getElementById("tab").dataset.round == round && heard();
      document.addEventListener("rendering", check);
      dispatchEvent(new Event("focus"));
    })"""
    page.evaluate(wait, number)


def accept(page, consequence):
    expect(page.locator("#confirm")).to_contain_text(consequence)
    click(page.locator("#confirm [value=yes]"))


def expand(page, name):
    page.locator("summary", has_text=name).first.click()


def as_displayed(message):
    """Return a message from the engine without the backticks of its code spans."""
    return message.replace("`", "")


def task_on(page):
    page.wait_for_url(re.compile("/tasks/"))
    return re.search(r"/tasks/(\w+)", page.url)[1]


def test_a_task_goes_from_creation_through_a_permission_request_and_a_line_comment_to_landing(board, visit):
    answers = []

    async def work(session):
        if session.brief.round == 1:
            answers.append(await session.ask_permission(ww.PermissionRequest("Clean", "rm -rf build")))
        write(session.directory, {"price.py": f"import math\nPRICE = {session.brief.round}\n"})
        await hand_in(session)

    board.agents.acts["one"] = work
    page = visit("/")
    with page.expect_navigation():
        page.keyboard.press("n")
    page.get_by_label("Title").fill("Set the price")
    press(page, "Add a feature")
    press(page, "Create task")
    task_id = task_on(page)
    expect(page.locator(".callout")).to_contain_text("write files and run commands")
    press(page, "Confirm")

    expect(page.locator(".callout pre")).to_have_text("rm -rf build")
    expect(page.locator("#waiting")).to_have_text("1")
    press(page, "Allow once")
    follow(page, "Open the review")
    follow(page, "Changes")
    page.locator("[data-path='price.py']").get_by_label("Comment on line 1").focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("Make it two.")
    follow(page, "Review")
    expand(page, "1 line comment")
    page.get_by_label("What should change?").fill("Too cheap.")
    press(page, "Reject task")

    task = board.reaches(task_id, "review", 2)
    assert (answers, task.capability, len(task.contract.acceptance) > 1) == ([True], "feature", True)
    assert "Too cheap.\n\nprice.py:2\n> PRICE = 1\nMake it two." in board.agents.of("one")[-1].brief.feedback
    page.wait_for_url(re.compile("/flow"))
    follow(page, "Open the review")
    expect(page.locator("#commit")).to_have_text(task.commit[:8])
    press(page, "Approve and land")
    accept(page, f"approves commit {task.commit[:8]}, and lands it on main")
    expect(page.locator("#status")).to_contain_text("Landed as")
    assert git(board.project, "show", "main:price.py").endswith("PRICE = 2")

    press(page, "Archive")
    accept(page, "read-only")
    expect(page.locator("#status")).to_contain_text("Archived")


def test_an_approval_is_of_the_commit_that_was_on_screen(board, visit):
    task = board.in_review()
    page = visit(f"/tasks/{task.id}/review")
    press(page, "Approve and land")

    board.engine.send(ww.RejectTask(task.id, "From another window."))
    newer = board.reaches(task.id, "review", 2)
    expect(page.locator("#superseded")).to_contain_text(newer.commit[:8])
    accept(page, task.commit[:8])

    stale = refused("stale_approval", board.engine.send, ww.ApproveTask(task.id, commit=task.commit))
    expect(page.locator("#toasts")).to_contain_text(as_displayed(stale), ignore_case=True)
    assert board.engine.task(task.id).status == "review"

    take_up(page, "Show round 2")
    with page.expect_navigation():
        press(page, "Approve and follow up")
    page.get_by_label("Title").fill("More")
    page.get_by_label("Search finished tasks").fill("nothing like it")
    press(page, "Create task")
    assert board.engine.task(task_on(page)).parents == (task.id,)


def test_every_way_to_approve_a_flagged_task_lists_its_flags_and_an_unflagged_one_takes_one_click(board, visit):
    commit(board.project, {"test_<img>.py": "pass\n"})
    board.agents.acts["Flagged"] = {"test_<img>.py": None}
    flagged, clean = board.in_review("Flagged"), board.in_review("Clean")
    flag = "Test files were deleted: test_<img>.py"

    for tab, button in ("review", "Approve"), ("changes", "Approve and land"), ("artifacts", "Approve and follow up"):
        page = visit(f"/tasks/{flagged.id}/{tab}")
        press(page, button)
        expect(page.locator("#confirm")).to_contain_text("despite 1 flag?")
        expect(page.locator("#confirm").get_by_text(flag)).to_be_visible()
        press(page, "Go back")
    press(page, "Cancel task")
    expect(page.locator("#confirm")).not_to_contain_text(flag)
    press(visit(f"/tasks/{clean.id}/review"), "Approve")
    board.reaches(clean.id, "done")
    assert board.engine.task(flagged.id).status == "review"

    visit("/?select=1").get_by_label("Select Flagged").check()
    press(page, "Approve 1")
    accept(page, flag)
    board.reaches(flagged.id, "done")


@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_yes_does_not_approve_a_commit_that_was_flagged_during_the_question(board, visit, in_a_batch):
    task = board.in_review()
    page = visit("/?select=1" if in_a_batch else f"/tasks/{task.id}/review")
    if in_a_batch:
        page.get_by_label("Select Export").check()
    button = "Approve 1" if in_a_batch else "Approve and land"
    press(page, button)

    async def doubt(session):
        failed = (ww.Verification("by hand", "It crashes.", False),)
        await session.tools["submit_evidence"].call(evolve(evidence(session.brief), verification=failed))

    board.agents.acts["final-check"] = doubt
    board.engine.send(ww.GenerateTaskEvidence(task.id))
    eventually(lambda: "verification_failed" in [flag.code for flag in board.engine.task(task.id).flags])
    assert board.reaches(task.id, "review").commit == task.commit
    accept(page, task.commit[:8])

    expect(page.get_by_text("has changed since you read it")).to_be_visible()
    assert board.engine.task(task.id).status == "review"
    if in_a_batch:
        expect(page.locator(".card")).to_contain_text("1 flag")
        page.get_by_label("Select Export").check()
    else:
        take_up(page)
    press(page, button)
    accept(page, "It crashes.")
    board.reaches(task.id, "done")


def test_the_form_sends_its_folder_model_and_limits_and_shows_a_refusal_in_place(board, visit):
    (board.project / "notes").mkdir()
    page = visit("/new")
    page.get_by_label("Title").fill("Tidy")
    press(page, "Browse")
    press(page, "notes")
    expect(page.locator("#picker-path")).to_contain_text("notes")
    press(page, "Use this folder")
    page.get_by_label("Model").fill("small")
    expand(page, "Limits and workflow")
    page.get_by_label("Use git").uncheck()
    page.get_by_label("Keep it as a draft").check()
    page.get_by_label("Tokens").fill("5000")
    page.get_by_label("Round limit").fill("100")
    press(page, "Create task")

    too_many = ww.CreateTask("Tidy", workspace=str(board.project), max_rounds=100)
    message = refused("invalid_task", board.engine.send, too_many)
    expect(page.get_by_role("alert")).to_contain_text(as_displayed(message), ignore_case=True)
    page.get_by_label("Round limit").fill("3")
    press(page, "Create task")

    task = board.engine.task(task_on(page))
    assert (task.status, task.max_rounds, task.budget.tokens, task.base_commit) == ("draft", 3, 5000, None)
    assert (task.contract.pins.workspace, task.contract.pins.model) == (str(board.project / "notes"), "small")


def test_a_contract_and_a_plan_are_edited_and_started_and_the_task_cancelled(board, visit):
    board.agents.acts["first"] = hang
    task = board.reaches(board.create(subtasks=(step("one"), step("two")), auto_start=False), "ready")
    page = visit(f"/tasks/{task.id}/contract")
    expand(page, "Edit the contract")
    page.get_by_role("textbox", name="Acceptance").fill("it is quick\nit is right")
    press(page, "Save the contract")
    expect(page.locator("#acceptance li")).to_have_text(["it is quick", "it is right"])
    expand(page, "Change the budget")
    page.get_by_role("spinbutton", name="Sessions").fill("7")
    press(page, "Save the budget")
    expect(page.locator("#spent")).to_contain_text("0 of 7")

    follow(page, "Plan")
    one, two, new = (page.locator(f"#{name}") for name in (*(s.id for s in task.subtasks), "add-subtask"))
    expand(one, "Edit")
    one.get_by_label("Title").fill("first")
    press(one, "Save subtask")
    expect(one.get_by_role("heading")).to_have_text("first")
    press(two, "Remove")
    accept(page, "no agent will do it")
    expand(page, "Add a subtask")
    new.get_by_label("Title").fill("last")
    new.get_by_label("Acceptance").fill("it ends")
    new.get_by_label("first").check()
    press(new, "Add subtask")
    expect(page.locator("#tab h2")).to_have_text(["first", "last"])
    press(page, "Start")
    first, last = board.reaches(task.id, "in-progress").subtasks
    assert last.deps == (first.id,)

    press(page, "Cancel task")
    page.keyboard.press("Enter")
    expect(page.locator("#confirm")).to_be_hidden()
    assert board.engine.task(task.id).status == "in-progress"
    press(page, "Cancel task")
    accept(page, "sessions stop")
    expect(page.locator("#status")).to_contain_text("Cancelled")


def test_each_kind_of_block_and_a_question_is_answered_in_the_inbox(board, visit):
    answers = []

    async def stuck(session):
        if "Use port 25." in session.brief.feedback:
            await hand_in(session)
        else:
            await session.tools["report_blocker"].call({"reason": "Which port?"})

    async def ask(session):
        answers.append(await session.ask_permission(ww.PermissionRequest("Push", "git push --force")))
        await hand_in(session)

    board.agents.acts |= {"Noted": stuck, "Waived": stuck, "Asking": ask}
    tasks = {title: board.create(title) for title in ("Noted", "Waived", "Asking")}
    tasks["Spent"] = board.create("Spent", budget=ww.Budget(sessions=1), planner=True)
    tasks["Limited"] = board.in_review("Limited", max_rounds=1).id
    board.engine.send(ww.RejectTask(tasks["Limited"], "Once more."))
    commit(board.project, {"worksworn.toml": '[checks]\nmade = "test -e Goal.txt"\n'})
    tasks["Goal"] = board.create("Goal")
    page = visit("/inbox")
    noted, waived, asking, spent, limited, goal = (page.get_by_role("region", name=title) for title in tasks)

    press(asking, "Deny")
    noted.get_by_label("Your answer").fill("Use port 25.")
    page.keyboard.press("Control+Enter")
    expand(waived, "Continue without")
    waived.get_by_label("Reason for waiving").fill("Not needed.")
    press(waived, "Waive")
    accept(page, "left out")
    spent.get_by_label("Sessions").fill("20")
    press(spent, "Raise the limit and continue")
    press(limited, "Raise the limit and continue")
    goal.get_by_role("checkbox", name="made").check()
    press(goal, "Retry")

    expect(page.get_by_role("link", name="Open the review")).to_have_count(6)
    found = {title: board.engine.task(task_id) for title, task_id in tasks.items()}
    assert (answers, found["Limited"].round) == ([False], 2)
    assert [(check.name, check.passed) for check in found["Goal"].checks] == [("made", True)]
    assert found["Waived"].subtasks[0].delivery == "waived"


def test_a_batch_acts_on_the_cards_that_it_fits(board, visit):
    tasks = {title: board.create(title, final_check=False) for title in ("Good", "Fine", "Poor", "Old")}
    for task_id in tasks.values():
        board.reaches(task_id, "review")
    board.engine.send(ww.CancelTask(tasks["Old"]))
    page = visit("/")
    follow(page, "Select")

    for title in "Good", "Fine", "Old":
        page.get_by_label(f"Select {title}").check()
    press(page, "Approve 2")
    accept(page, board.engine.task(tasks["Good"]).commit[:8])
    expect(page.locator("#column-done .card")).to_have_count(3)
    page.get_by_label("Select Poor").check()
    press(page, "Reject 1")
    expect(page.get_by_role("alert")).to_contain_text("Write a comment")
    page.get_by_label("Comment for a rejection").fill("Try harder.")
    press(page, "Reject 1")
    accept(page, "another round")
    expect(page.get_by_label("Comment for a rejection")).to_have_value("")
    press(page, "Archive 1")
    accept(page, "read-only")

    expect(page.locator("#column-done .card")).to_have_count(2)
    assert board.reaches(tasks["Poor"], "review", 2).comments == ("Try harder.",)
    assert [board.engine.task(tasks[title]).status for title in ("Good", "Fine", "Old")] == ["done", "done", "archived"]


def test_the_queue_is_moved_past_a_conflict(board, visit):
    engine = board.engine
    worktrees = [engine.worktrees.create(name, repo=board.project, into="worksworn/side") for name in "abcd"]
    for worktree in worktrees:
        write(worktree.path, {"same.txt": worktree.name})
        engine.worktrees.merge(worktree.id, drain=False)
    _, b, c, d = (engine.worktrees.status(worktree.id).merge.job_id for worktree in worktrees)
    page = visit("/queue")

    expect(page.locator(f"#{b}")).to_contain_text("blocking the jobs behind it")
    press(page.locator(f"#{d}"), "Remove from the queue")
    accept(page, "will not land")
    press(page.locator(f"#{b}"), "Abandon")
    accept(page, "never land")
    expect(page.locator(f"#{c}")).to_contain_text("Conflicts in same.txt")
    press(page, "Resolve")
    expect(page.locator("#toasts")).to_contain_text("same.txt")
    write(engine.queue.job(c).integration_worktree, {"same.txt": "a and c"})
    press(page, "Resolve")

    expect(page.get_by_text("No merges are waiting")).to_be_visible()
    assert [engine.queue.job(job).state for job in (b, c, d)] == ["abandoned", "resolved", "cancelled"]


def test_settings_templates_and_the_theme_are_changed(board, visit):
    page = visit("/settings")
    page.get_by_label("Parallel sessions").fill("2")
    page.get_by_label("Planner model").fill("large")
    press(page, "Save settings")
    expect(page.locator("#toasts")).to_contain_text("in effect")
    assert (board.engine.settings().max_sessions, board.engine.settings().roles["planner"].model) == (2, "large")

    expand(page, "New template")
    page.locator("#template-new").get_by_label("Name").fill("Release")
    press(page, "Add template")
    expect(page.locator("summary", has_text="Release")).to_be_visible()
    expand(page, "Clean up")
    press(page, "Delete")
    accept(page, "no longer be offered")
    eventually(
        lambda: [template.name for template in board.engine.templates()][2:] == ["Research a question", "Release"]
    )
    press(page, "Restore built-in templates")
    accept(page, "replace this list")
    expect(page.locator("summary", has_text="Clean up")).to_be_visible()

    page.get_by_label("Dark").check()
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 17, 19)")
