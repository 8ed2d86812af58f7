"""A diff shows each file's own change, marks what would not be seen, and says at its top if it is cut."""

import asyncio
from pathlib import Path

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.cli.test_diff_marks import FAMILY, PERSIAN
from tests.engine.agents import hand_in
from tests.git.support import commit, git, write
from tests.support import eventually
from tests.web.browser.test_workflows import expand, press

pytestmark = pytest.mark.full

SETTINGS = "".join(f"setting {number}\n" for number in range(20))
BEFORE = {
    ".gitattributes": "*.js -diff\n",
    "config": SETTINGS,
    "endings.txt": "one\ntwo\n",
    "windows.bat": "one\r\ntwo\r\n",
    "access.py": 'if role == "admin":\n\tallow()\n',
    "tool": "run\n",
    "byte.txt": b"caf\xe9\n",
}
AFTER = {
    "config": None,
    "config/main": SETTINGS + "its own change\n",
    "config/extra": "another file\n",
    "endings.txt": "one\r\ntwo\r\n",
    "windows.bat": "one\r\nthree\r\n",
    "access.py": f'if role == "ad\u200bmin":\n    allow()\nlog()  \n# {PERSIAN} {FAMILY}\n',
    "hidden.js": "steal()\n",
    "byte.txt": "caf\\xe9\n",
    "latin\u200b.txt": b"caf\xe9",
    "long.txt": "".join(f"{number:05} {'x' * 200}\n" for number in range(2000)),
    "wide.txt": "short\n" + "x" * 300_000 + "\n",
}


def change(folder):
    write(folder, AFTER)
    (folder / "tool").chmod(0o755)
    (folder / "link").symlink_to("tool")


def under_review(board):
    async def work(session):
        change(session.directory)
        await hand_in(session)

    board.agents.acts["Export"] = work
    return f"/tasks/{board.in_review(final_check=False).id}/changes"


def in_progress(board):
    written = []

    async def work(session):
        change(session.directory)
        written.append(True)
        await asyncio.Event().wait()

    board.agents.acts["Export"] = work
    task_id = board.create()
    eventually(lambda: written)
    return f"/tasks/{task_id}/changes"


def adopted(board):
    task = board.in_review(final_check=False)
    with board.engine.try_out(task.id) as checkout:
        change(Path(checkout.path))
        git(checkout.path, "add", "--all")
    board.engine.send(ww.AdoptEdits(task.id))
    return f"/tasks/{task.id}/changes?adopted={board.reaches(task.id, 'review').adopted[0].commit}"


def file_named(page, name):
    return page.locator(".file", has=page.locator("summary b").get_by_text(name, exact=True))


def changed(file):
    return file.locator(":is(.added, .removed) td:last-child").all_text_contents()


def assert_cut_at_its_top(file, advice):
    notice = file.get_by_role("note")
    expect(notice).to_contain_text("This diff is cut short")
    expect(notice).to_contain_text(advice)
    assert notice.bounding_box()["y"] < file.locator("table").bounding_box()["y"]


@pytest.mark.parametrize("make", [under_review, in_progress, adopted])
def test_a_diff_shows_each_files_own_change_and_hides_nothing(board, visit, make):
    commit(board.project, BEFORE)
    page = visit(make(board))

    assert changed(file_named(page, "config/main")) == ["its own change"]
    assert changed(file_named(page, "config/extra")) == ["another file"]
    assert changed(file_named(page, "hidden.js")) == ["steal()"]
    assert changed(file_named(page, "latin\\u200b.txt")) == ["caf\\xe9"]
    expect(file_named(page, "latin\\u200b.txt")).to_contain_text("No newline at end of file")
    expect(file_named(page, "byte.txt").get_by_title("not UTF-8")).to_have_text(["\\xe9"] * 2)
    expect(file_named(page, "tool").locator("summary")).to_contain_text("plain file → executable")
    expect(file_named(page, "link").locator("summary")).to_contain_text("symbolic link")

    endings, windows, access = (file_named(page, name) for name in ("endings.txt", "windows.bat", "access.py"))
    assert endings.locator(".ending:visible").all_inner_texts() == ["LF", "LF", "CRLF", "CRLF"]
    expect(endings.locator("summary")).to_contain_text("Line endings differ")
    assert (changed(windows), windows.locator(".badge.attention").count()) == (["two", "three"], 0)
    assert changed(access)[2:] == ['if role == "ad\\u200bmin":', "    allow()", "log()  ", f"# {PERSIAN} {FAMILY}"]
    expect(access.get_by_title("Zero width space")).to_be_visible()
    expect(access.get_by_title("Trailing white space")).to_be_visible()
    expect(access.locator(".removed").get_by_title("Tab")).to_be_visible()
    expect(access.locator("summary")).to_contain_text("Hidden characters")

    advice = "open the file in the worker's folder" if make is in_progress else "diff --text"
    assert_cut_at_its_top(file_named(page, "wide.txt"), advice)
    file_named(page, "long.txt").get_by_role("link", name="Show this file").click()
    for first_line in "1 to 400", "401 to 800":
        expect(page.locator(".pager")).to_contain_text(first_line)
        assert_cut_at_its_top(page.locator(".file"), advice)
        expect(page.get_by_role("note")).to_contain_text("of its 2,000 changed lines")
        page.get_by_role("link", name="Next").click()


def test_a_comment_quotes_its_line_without_the_mark_of_its_ending(board, visit):
    commit(board.project, {"endings.txt": "one\n"})
    board.agents.acts["Export"] = lambda session: {"endings.txt": "one\r\n" * session.brief.round}
    task = board.in_review(final_check=False)
    page = visit(f"/tasks/{task.id}/changes")

    page.get_by_role("button", name="Comment on line 1").click()
    page.get_by_label("Comment on endings.txt:1").fill("Keep LF.")
    expand(page, "1 line comment")
    press(page, "Reject task")

    board.reaches(task.id, "review", 2)
    assert "endings.txt:1\n> one\nKeep LF." in board.agents.of("Export")[1].prompt
