"""Searching the board, its workspaces and badges, the inbox's orders, and what the statistics count."""

import pytest

import worksworn as ww
from tests.engine.agents import finish, step, while_running
from worksworn.interfaces.web.pages.workspace_names import workspace_names
from worksworn.ports import IndexedViews
from worksworn.testing.fakes import MemoryViews


class PlainViews:
    """A store that has none of the optional methods."""

    def __init__(self):
        store = MemoryViews()
        for name in "checkpoint", "reset", "advance", "page", "keys", "positions", "dump", "close":
            setattr(self, name, getattr(store, name))
        assert not isinstance(self, IndexedViews)


@pytest.mark.parametrize("store", [lambda: None, MemoryViews, PlainViews], ids=["sqlite", "fake", "plain"])
def test_every_store_searches_by_words_and_lists_the_workspaces(start, create, project, store):
    engine, inner = start(views=store()), project / "my notes"
    inner.mkdir()
    titles = "Send quarterly reminders", "Reminders: send 100%", "Send a_b to the CAFÉ", "Send axb to the cafe"
    for title in titles:
        create(engine, title=title, git=False, auto_decompose=False)
    notes = create(engine, title="Notes", description="Straße", git=False, auto_decompose=False, workspace=str(inner))

    def found(search="", **options):
        column = engine.board(search=search, **options).columns[0]
        return column.total, [card.title for card in column.cards]

    assert found("Send reminders") == found(" reminders\tSEND send ") == (2, [titles[1], titles[0]])
    assert found("send reminders", limit=1, offset=1) == (2, [titles[0]])
    assert found('"send quarterly rem') == (1, [titles[0]])
    assert found("% send") == found('"send 100" reminders') == (1, [titles[1]])
    assert found("_ send") == found("café to") == (1, [titles[2]])
    assert found("STRASSE notes") == found(workspace=str(inner)) == (1, ["Notes"])
    assert found("send notes") == found('"send reminders"') == found("send to", status="ready") == (0, [])
    assert found(" ".join(map(str, range(2000)))) == (0, [])
    assert found("  ")[0] == 5

    engine.send(ww.CancelTask(notes))
    engine.send(ww.ArchiveTask(notes))
    assert engine.workspaces() == [str(project), str(inner)]


def test_workspaces_are_named_by_as_much_of_their_path_as_tells_them_apart():
    names = workspace_names(["/a/x/shop", "/b/x/shop", "/b/y/shop", "/shop", "/b/Blog", "/", "/b/api", "/b/api/"])

    assert names == {
        "/": "/",
        "/b/api": "/b/api",
        "/b/api/": "/b/api",
        "/b/Blog": "Blog",
        "/shop": "/shop",
        "/a/x/shop": "a/x/shop",
        "/b/x/shop": "b/x/shop",
        "/b/y/shop": "y/shop",
    }


def test_a_permission_request_can_be_listed_before_older_items_and_is_on_its_card(engine, create, agents):
    async def ask(session):
        await session.ask_permission(ww.PermissionRequest("Push", "git push --force"))

    def look():
        assert [item.task_id for item in engine.inbox()] == [*older, asking]
        pages = [engine.inbox(limit=2, offset=offset, requests_first=True) for offset in (0, 2)]
        assert [item.task_id for page in pages for item in page] == [asking, *older]
        kinds = {card.id: card.inbox_kinds for column in engine.board().columns for card in column.cards}
        assert kinds == {asking: ("approval",), **dict.fromkeys(older, ("confirmation",))}

    agents.acts["ask"] = ask
    older = [create(engine, git=False, auto_decompose=False) for _ in range(3)]
    asking = create(engine, step("ask"), git=False)

    while_running(engine, lambda: engine.inbox(task_id=asking), look)


def test_a_plan_counts_once_it_has_started_whatever_happens_to_it_later(engine, create):
    def cancel_and_archive(task):
        for command in ww.CancelTask, ww.ArchiveTask:
            engine.send(command(task))
            yield engine.stats().unedited_plan_rate

    unstarted = create(engine, step("one"), git=False, auto_start=False)
    assert list(cancel_and_archive(unstarted)) == [None, None]

    create(engine, git=False, planner=False, description="Alone.")
    own = create(engine, git=False, planner=False, description="Mine.", open_plan=True)
    engine.send(ww.EditSubtasks(own, add=(step("one"),)))
    assert (engine.stats().unedited_plan_rate, engine.stats().in_progress) == (None, 2)

    begun = create(engine, step("one"), step("two"), git=False)
    finish(engine, engine.claims.take("host", task=begun))
    assert list(cancel_and_archive(begun)) == [1, 1]

    edited = create(engine, step("one"), git=False, auto_start=False)
    engine.send(ww.EditSubtasks(edited, add=(step("two"),)))
    assert engine.stats().unedited_plan_rate == 1
    engine.send(ww.StartImplementation(edited))
    stats = engine.stats()
    assert (stats.unedited_plan_rate, stats.done, stats.first_pass_rate, stats.usage.sessions) == (0.5, 0, None, 1)
