"""Contract tests for the ``Views`` port."""

import pytest

from worksworn.projections.rows import Query, ViewUpdate
from worksworn.storage_ports import IndexedViews
from worksworn.testing.contracts.base import StoreContract
from worksworn.testing.contracts.samples import TRICKY_STRINGS, apply, catch_up, row, run_concurrently


class ViewsContract(StoreContract):
    """Tests a ``Views`` adapter: checkpoints, atomic updates, paging, search and timelines.

    Supply the fixture ``open_store``, which is a function. Each ``open_store(name)`` call must return an adapter for
    the store with that name. Every store must be empty when a test begins.
    """

    @pytest.fixture
    def views(self, handle):
        return handle()

    @pytest.fixture
    def indexed(self, views):
        if not isinstance(views, IndexedViews):
            pytest.skip("The adapter does not have the optional methods of IndexedViews.")
        return views

    def test_an_empty_store_came_from_no_log(self, views):
        assert views.checkpoint() == ("", 0)
        assert (views.page(Query("v")), views.keys("v", "", 9), views.positions("t", 0, 9)) == ((0, []), [], [])

    def test_the_checkpoint_names_the_log_and_the_position(self, handle, views):
        views.reset("log")
        assert views.advance(("log", 0), 7, ViewUpdate({}, []))
        assert handle().checkpoint() == ("log", 7)

    def test_a_reset_drops_everything(self, handle, views):
        apply(views, {"s": [row("a")]}, [("t", 1)])
        views.reset("other")
        assert (views.checkpoint(), views.page(Query("v"))) == (("other", 0), (0, []))
        fresh = handle("fresh")
        fresh.reset("other")
        assert list(views.dump()) == list(fresh.dump())

    @pytest.mark.parametrize("old", [("log", 0), ("log", 2), ("other", 1)])
    def test_an_update_from_another_checkpoint_changes_nothing(self, views, old):
        views.reset("log")
        apply(views, {"s": [row("a")]})
        before = list(views.dump())
        assert views.advance(old, 9, ViewUpdate({"s": [row("b")]}, [("t", 9)])) is False
        assert list(views.dump()) == before

    def test_racing_updates_apply_once_each(self, views):
        assert sum(run_concurrently(20, lambda _: catch_up(views, 30))) == 30
        assert views.positions("t", 0, 99) == list(range(1, 31))

    def test_a_reader_never_sees_half_an_update(self, views):
        def work(number):
            for turn in range(1, 60):
                if number == 0:
                    apply(views, {"s": [row(f"{turn}-{n}", document=turn) for n in range(turn)]})
                total, documents = views.page(Query("v"))
                assert documents == [total] * total

        run_concurrently(3, work)

    def test_a_streams_rows_replace_all_that_it_had_in_every_view(self, views):
        apply(views, {"s": [row("a"), row("b"), row("c", view="w")], "other": [row("d")]})
        apply(views, {"s": [row("b", bucket="moved")]})
        assert views.page(Query("v")) == (1, ["d"])
        assert views.page(Query("v", "moved")) == (1, ["b"])
        assert views.page(Query("w")) == (0, [])

    def test_no_rows_delete_a_streams_rows(self, views):
        apply(views, {"s": [row("a")]})
        apply(views, {"s": []})
        assert (views.page(Query("v")), views.keys("v", "", 9)) == ((0, []), [])

    def test_a_key_is_unique_within_its_view_and_belongs_to_its_last_writer(self, views):
        apply(views, {"s": [row("a", document="old"), row("a", view="w")]})
        apply(views, {"other": [row("a", document="new")]})
        assert (views.page(Query("v")), views.page(Query("w"))) == ((1, ["new"]), (1, ["a"]))
        apply(views, {"s": []})
        assert views.page(Query("v")) == (1, ["new"])

    def test_a_key_can_pass_between_streams_in_one_update(self, views):
        apply(views, {"s": [row("a")]})
        apply(views, {"other": [row("a")], "s": []})
        assert views.page(Query("v")) == (1, ["a"])

    @pytest.mark.parametrize("search", ["", "x"])
    @pytest.mark.parametrize(
        ("window", "expected"),
        [
            ({}, "dbca"),
            ({"newest_first": True}, "acbd"),
            ({"limit": 2, "offset": 1}, "bc"),
            ({"limit": 3, "newest_first": True}, "acb"),
            ({"offset": 3}, "a"),
            ({"limit": 0}, ""),
            ({"limit": 10**30, "offset": 10**30}, ""),
        ],
    )
    def test_a_page_is_sorted_by_rank_then_key_and_counts_all_matches(self, views, window, expected, search):
        ranks = {"a": 10, "c": 2.5, "b": 2.5, "d": -1}
        apply(views, {key: [row(key, rank=rank, text="x")] for key, rank in ranks.items()})
        apply(views, {"elsewhere": [row("e", bucket="other", text="x")]})
        assert views.page(Query("v", search=search, **window)) == (4, list(expected))

    @pytest.mark.parametrize(
        ("search", "expected"), [("STRAßE", "a"), ("%", "b"), ("_", ""), ("0% d", "b"), ("e", "ab"), ("\0z", "c")]
    )
    def test_a_search_is_literal_and_ignores_case(self, views, search, expected):
        apply(views, {"s": [row("a", text="hauptstrasse"), row("b", text="100% done"), row("c", text="y\0z")]})
        assert views.page(Query("v", search=search)) == (len(expected), list(expected))

    def test_a_search_for_several_terms_finds_the_rows_that_have_them_all(self, indexed):
        texts = {"a": "100% strasse", "b": "strasse, 100%", "c": "1000 strasse", "d": "100%"}
        apply(indexed, {"s": [row(key, text=text) for key, text in texts.items()]})
        assert indexed.page_with_all(Query("v"), ["STRAßE", "0%"]) == (2, ["a", "b"])
        assert indexed.page_with_all(Query("v", limit=1, newest_first=True), ["e", "%"] * 50) == (2, ["b"])
        assert indexed.page_with_all(Query("v", search=","), ["%"]) == (1, ["b"])
        assert indexed.page_with_all(Query("v"), []) == indexed.page(Query("v"))

    def test_a_bucket_is_listed_while_it_has_a_row(self, indexed):
        apply(indexed, {"s": [row("a", bucket="y"), row("b", bucket="x")], "r": [row("c", bucket="y")]})
        apply(indexed, {"other": [row("d", view="w", bucket="z")]})
        assert indexed.buckets("v") == ["x", "y"]
        apply(indexed, {"s": []})
        assert indexed.buckets("v") == ["y"]

    def test_a_filter_compares_whole_top_level_fields(self, views):
        wanted = {"status": "done", "a.b": "/w", "cost": float("inf")}
        others = [{"status": "done!"}, {"inner": wanted}, {"status": "done", "a.b": "/x"}, [wanted], {"status": None}]
        apply(views, {"s": [row(str(n), document=d, text="x") for n, d in enumerate([wanted, *others])]})
        assert views.page(Query("v", where=(("status", "done"),))) == (2, [wanted, others[2]])
        assert views.page(Query("v", where=(("status", "done"), ("a.b", "/w")), search="x")) == (1, [wanted])
        assert views.page(Query("v", where=(("status", "done"),), search="y")) == (0, [])

    def test_keys_are_found_by_literal_prefix_in_every_bucket(self, views):
        apply(views, {"s": [row("ab😀"), row("ab", bucket="x"), row("abc"), row("ac"), row("a"), row("abd", view="w")]})
        assert views.keys("v", "ab", 9) == ["ab", "abc", "ab😀"]
        assert views.keys("v", "", 2) == ["a", "ab"]
        assert views.keys("v", "a%", 9) == views.keys("v", "AB", 9) == []

    def test_a_timeline_is_in_order_and_outlives_the_rows(self, views):
        apply(views, {"t": [row("a")]}, [("t", 10), ("t", 2), ("u", 3), ("t", 2)])
        apply(views, {"t": []}, [("t", 11)])
        assert views.positions("t", 0, 9) == [2, 10, 11]
        assert views.positions("t", 2, 1) == [10]

    def test_any_string_is_kept_as_it_is_and_apart_from_any_other(self, views):
        for text in TRICKY_STRINGS:
            rows = [row(text, view=text, bucket=text, text=text.casefold(), document={text: text}), row(text)]
            apply(views, {text: rows}, [(text, 1)])
        for text in TRICKY_STRINGS:
            assert views.page(Query(text, text, search=text, where=((text, text),))) == (1, [{text: text}])
            assert views.positions(text, 0, 9) == [1]
        assert views.keys("v", "", 99) == sorted(TRICKY_STRINGS)

    def test_a_dump_depends_only_on_the_content(self, handle):
        stepwise, at_once = handle("one"), handle("other")
        apply(stepwise, {"s": [row("gone", bucket="emptied")], "r": [row("b")]}, [("u", 2)])
        apply(stepwise, {"s": [row("a")]}, [("t", 1)])
        at_once.advance(("", 0), 2, ViewUpdate({"s": [row("a")], "r": [row("b")]}, [("t", 1), ("u", 2)]))
        assert list(stepwise.dump()) == list(at_once.dump())

    @pytest.mark.parametrize(
        ("rows", "timeline"),
        [
            *[({"s": [row("a", **{field: "x"})]}, []) for field in ("view", "document", "bucket", "text")],
            ({"s": [row("a", rank=1)]}, []),
            ({"s": [row("b", document="a")]}, []),
            ({"other": [row("a")]}, []),
            ({"s": [row("a")]}, [("t", 1)]),
        ],
    )
    def test_a_dump_shows_any_difference(self, handle, rows, timeline):
        one, other = handle("one"), handle("other")
        apply(one, {"s": [row("a")]})
        apply(other, rows, timeline)
        assert list(one.dump()) != list(other.dump())
