"""The board, the inbox and the statistics: finding tasks among many, true figures, and a phone's width."""

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hang, step
from tests.support import eventually, make_repo

pytestmark = pytest.mark.full

FILES = {"README.md": "A project.\n"}
CUT_MENUS = """(menus) => menus.filter((menu) => {
  const style = getComputedStyle(menu);
  const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: style.font });
  const room = menu.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
  return [...menu.options].some((option) => pen.measureText(option.text).width > room + 1);
}).map((menu) => menu.name)"""
COVERED = """() => {
  const boxes = (selector) => [...document.querySelectorAll(selector)].map((one) => [one, one.getBoundingClientRect()]);
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  const notices = boxes("#connection, .toast");
  return boxes("#page :is(h1, a:not(.skip), button, input, select, textarea, summary)")
    .filter(([, box]) => notices.some(([, notice]) => overlap(box, notice)))
    .map(([one]) => one.outerHTML);
}"""
RECORD_NOTIFICATIONS = """window.notified = [];
window.Notification = class extends Notification {
  constructor(title, options) { super(title, options); notified.push(options.body); }
};"""
TOAST = """async () => (await import("/static/dom.js")).toast("It was refused.", { persistent: true })"""


def draft(board, title, **options):
    return board.create(title, auto_decompose=False, **options)


def test_back_and_forward_step_through_searches_and_filters_and_the_controls_follow(board, visit):
    draft(board, "Apples")
    board.engine.send(ww.CancelTask(draft(board, "Apple pie")))
    draft(board, "Pears")
    page = visit("/")
    search, status = page.get_by_label("Search", exact=True), page.get_by_label("Status", exact=True)

    def shows(text, chosen, titles):
        expect(page.locator(".card h3")).to_have_text(titles)
        expect(search).to_have_value(text)
        expect(status).to_have_value(chosen)

    search.press_sequentially("pears")
    search.select_text()
    search.press_sequentially("apple")
    search.press("Enter")
    status.select_option("cancelled")
    page.get_by_role("link", name="Apple pie").click()
    page.wait_for_url("**/tasks/**")

    steps = [
        ("apple", "cancelled", ["Apple pie"]),
        ("apple", "", ["Apples", "Apple pie"]),
        ("pears", "", ["Pears"]),
        ("", "", ["Pears", "Apples", "Apple pie"]),
    ]
    for expected in steps:
        page.go_back()
        shows(*expected)
        page.locator("html[data-live=yes]").wait_for()
    for expected in reversed(steps[:-1]):
        page.go_forward()
        shows(*expected)


def test_among_many_tasks_every_workspace_request_badge_and_title_can_be_found(board, visit, tmp_path):
    async def ask(session):
        await session.ask_permission(ww.PermissionRequest("Push", "git push --force"))

    oldest = draft(board, "Oldest", description="Push it.")
    old, new = (make_repo(tmp_path / age / "shop", FILES) for age in ("old", "new"))
    draft(board, "Send quarterly reminders", workspace=str(old))
    draft(board, "Send invoices", workspace=str(new))
    for number in range(54):
        draft(board, f"Draft {number}", git=False)
    board.agents.acts["Asking"] = ask
    asking = board.create("Asking")
    eventually(lambda: board.engine.inbox(task_id=asking))

    page = visit("/inbox")
    expect(page.locator("#waiting")).to_have_text("58")
    expect(page.get_by_role("main").get_by_role("region").first).to_contain_text("git push --force")

    visit("/")
    expect(page.locator(f"#card-{asking} .badge")).to_have_text("Needs permission")
    expect(page.locator("#column-todo .badge")).to_have_text(["Draft, needs you"] * 20)
    expect(page.locator(".card", has_text="Send")).to_have_count(0)
    menu = page.get_by_label("Workspace")
    expect(menu.locator("option")).to_have_text(["Any workspace", "project", "new/shop", "old/shop"])
    menu.select_option(label="new/shop")
    expect(page.locator(".card h3")).to_have_text(["Send invoices"])
    expect(page.locator(".card footer")).to_contain_text("new/shop")
    expect(menu.locator("option")).to_have_count(4)

    menu.select_option("")
    page.get_by_label("Search", exact=True).fill("Send reminders")
    expect(page.locator(".card h3")).to_have_text(["Send quarterly reminders"])

    page.context.grant_permissions(["notifications"])
    page.add_init_script(RECORD_NOTIFICATIONS)
    visit("/settings").get_by_label("Notify me").check()
    expect(page.locator("#toasts")).to_contain_text("Notifications are on")
    board.agents.acts["Oldest"] = ask
    board.engine.send(ww.StartDecompose(oldest))
    page.wait_for_function("() => notified.some((text) => text.includes('Oldest'))")
    assert len(page.evaluate("notified")) == 1


@pytest.mark.parametrize("board", [{"max_waiting_reviews": 1}], indirect=True)
def test_cancelled_and_held_tasks_count_as_neither_accepted_done_nor_running(board, visit):
    unstarted = board.create("Never started", subtasks=(step("one"),), planner=True, auto_start=False)
    board.engine.send(ww.CancelTask(unstarted))
    board.agents.acts["Running"] = hang
    board.create("Running")
    eventually(lambda: board.agents.of("Running"))
    held = board.create("Held")

    page = visit("/stats")

    def figure(name):
        return page.locator(".figures > div", has=page.get_by_text(name, exact=True)).locator(".figure")

    expect(figure("Plans accepted unchanged")).to_have_text("\N{EN DASH}")
    expect(figure("In progress")).to_have_text("1")
    chart = page.get_by_role("img", name="To do: 0. Held: 1. In progress: 1. Review: 0. Done: 0. Cancelled: 1.")
    expect(chart.locator("rect.good")).to_have_attribute("width", "0.0%")
    expect(chart.locator("rect").last).to_have_class("idle")

    visit("/")
    expect(page.locator(f"#card-{held} .badge")).to_have_text("Held")
    expect(page.locator(".card.busy h3")).to_have_text(["Running"])
    expect(page.locator(".card.good, .card .good")).to_have_count(0)


def test_at_a_phones_width_the_filters_read_whole_and_no_notice_covers_anything(board, visit, tab, tmp_path):
    task = board.in_review("Export the orders of one month as CSV, with a header row and the totals at its end")
    draft(board, "Other", workspace=str(make_repo(tmp_path / "customer-billing-service", FILES)))
    pages = [tab, *(tab.context.new_page() for _ in range(2))]
    for page, path in zip(pages, ("/?select=1", f"/tasks/{task.id}/review", "/new"), strict=True):
        page.set_viewport_size({"width": 390, "height": 844})
        visit(path, page)
    assert tab.locator(".filters select").evaluate_all(CUT_MENUS) == []
    for page in pages:
        page.evaluate(TOAST)

    board.server.end()

    for page in pages:
        expect(page.locator("#connection")).to_contain_text("Disconnected")
        assert page.evaluate(COVERED) == []
        assert page.locator("html").evaluate("(page) => page.scrollWidth - page.clientWidth") == 0
        page.evaluate("scrollTo(0, 400)")
        expect(page.locator("#connection")).to_be_in_viewport(ratio=1)
        page.get_by_role("button", name="Dismiss").click()
        for width in 1000, 1280:
            page.set_viewport_size({"width": width, "height": 800})
            page.evaluate("scrollTo(0, 0)")
            assert page.evaluate(COVERED) == []
