"""The queue offers only what is safe to do with a job, and says what each button does."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import worksworn as ww
from tests.engine.agents import hang, step
from tests.support import commit, eventually, files_at, refused, write
from tests.web.browser.test_workflows import accept, expand, press

pytestmark = pytest.mark.full

SIDE = "worksworn/side"


def worktree(board, name):
    return board.engine.worktrees.create(name, repo=board.project, into=SIDE, confirm=True)


def merge(board, tree, files, state):
    write(tree.path, files)
    job = board.engine.worktrees.merge(tree.id, drain=False, confirm=True).job_id
    eventually(lambda: board.engine.queue.job(job).state == state)
    return job


def test_a_failed_job_that_a_later_one_replaced_cannot_be_retried(board, visit):
    commit(board.project, {"worksworn.toml": '[checks]\ntests = "test ! -e discarded.txt"\n'})
    tree = worktree(board, "cart")
    old = merge(board, tree, {"cart.txt": "cart", "discarded.txt": "oops"}, "failed")
    page = visit("/queue")
    expand(page, "Why it failed")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()

    Path(tree.path, "discarded.txt").unlink()
    new = merge(board, tree, {}, "succeeded")

    row = page.locator(f"#{old}")
    expect(row).to_contain_text(f"at commit {board.engine.queue.job(new).source_commit[:8]} (merged)")
    assert row.get_by_role("link", name="a later merge").get_attribute("href") == f"#{new}"
    expect(row.locator("form")).to_have_count(0)
    refused("invalid_job_state", board.engine.send, ww.RetryJob(old, "merge it anyway"))
    assert "discarded.txt" not in files_at(board.project, SIDE)


def test_a_retry_asks_before_it_sets_a_resolution_aside_and_finished_jobs_are_in_order_of_ending(board, visit):
    a, b, c = (worktree(board, name) for name in "abc")
    first = merge(board, a, {"same.txt": "a"}, "succeeded")
    held = merge(board, b, {"same.txt": "b"}, "conflicted")
    last = merge(board, c, {"c.txt": "c"}, "queued")
    folder = board.engine.queue.job(held).integration_worktree
    write(folder, {"same.txt": "a and b"})
    page = visit("/queue")

    press(page, "Retry at the end of the queue")
    expect(page.locator("#confirm")).to_contain_text(f"The files stay in {folder}")
    press(page, "Go back")
    assert board.engine.queue.job(held).state == "conflicted"
    press(page, "Retry at the end of the queue")
    accept(page, "Set your resolution aside")
    expect(page.locator(f"#{held}")).to_contain_text(f"set its earlier conflict worktree aside, in {folder}")
    eventually(lambda: board.engine.queue.job(held).state == "conflicted")
    assert Path(folder, "same.txt").read_text() == "a and b"

    removed = merge(board, c, {"c.txt": "more"}, "queued")
    page = visit("/queue")
    press(page.locator(f"#{removed}"), "Remove from the queue")
    expect(page.locator("#confirm button")).to_have_text(["Go back", "Remove from the queue"])
    accept(page, "will not land")
    expect(page.locator("#ended .job")).to_have_count(3)
    press(page, "Abandon")
    accept(page, "never land")
    expect(page.locator("#ended .job")).to_have_count(4)
    assert [row.get_attribute("id") for row in page.locator("#ended .job").all()] == [held, removed, last, first]


def test_a_conflict_that_an_agent_is_repairing_links_its_transcript_and_not_its_folder(board, visit):
    board.agents.acts |= {"left": {"same.txt": "left"}, "right": {"same.txt": "right"}, "repair": hang}
    task = board.create(subtasks=(step("left"), step("right")))
    eventually(lambda: board.agents.of("repair"))
    page = visit("/queue")

    row = page.locator(".job", has_text="An agent is repairing the conflict")
    expect(row.locator(".badge")).to_have_text("Repairing")
    assert str(board.agents.of("repair")[0].directory) not in page.content()
    expect(row.get_by_role("button")).to_have_text(["Abandon"])
    (session,) = (session for session in board.engine.task(task).sessions if session.role == "repair")
    row.get_by_role("link", name="View the repair's transcript").click()
    expect(page).to_have_url(f"{board.url}/sessions/{session.id}")

    card = visit("/").locator(f"#card-{task}", has_text="An agent is repairing a conflict")
    card.get_by_role("link", name="Transcript").click()
    expect(page).to_have_url(f"{board.url}/sessions/{session.id}")
