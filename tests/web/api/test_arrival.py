"""With no runner, the board notices work that arrived another way, and shows it after its own commits are gone."""

from tests.landing.test_arrival import squash_by_hand
from tests.promises.landing_support import approved, land
from tests.promises.test_archiving import archive, collect_garbage
from tests.support import git
from tests.web.browser.board import TABS
from worksworn.interfaces.web import pages


def test_the_board_follows_a_task_that_the_user_squashed(serve, engine, create, project, tmp_path):
    task = approved(engine, create)
    api = serve(engine, tmp_path, pages=pages.routes(engine, tmp_path))
    arrived = squash_by_hand(engine, project, task)

    assert b"Not landed" not in api.open("GET", "/").read()
    assert engine.task(task).landed_commit == arrived

    archive(engine, task)
    collect_garbage(project)
    shown = {tab: api.open("GET", f"/tasks/{task}/{tab}") for tab in TABS}
    assert {response.status for response in shown.values()} == {200}
    assert b"one.txt" in shown["changes"].read()
    assert engine.changes(task).new == arrived


def test_a_lost_landing_is_repeated_on_the_branch_that_lost_it(serve, engine, create, project, tmp_path):
    task = approved(engine, create)
    api = serve(engine, tmp_path, pages=pages.routes(engine, tmp_path))
    git(project, "branch", "release")
    land(engine, task, into="release", style="squash")
    git(project, "branch", "--force", "release", "main")

    for path in "/inbox", f"/tasks/{task}/review":
        page = api.open("GET", path).read().decode()
        assert "It lands on <code>release</code>" in page
        assert 'name="into" value="&#34;release&#34;"' in page
    assert "Up to date with release" in page
