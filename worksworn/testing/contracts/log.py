"""Contract tests for the ``EventLog`` port."""

import pytest
from attrs import evolve

from worksworn.domain.aggregates.session_slots import Slots
from worksworn.domain.events import Actor
from worksworn.ports import Request, Snapshot
from worksworn.testing.contracts.base import StoreContract
from worksworn.testing.contracts.samples import (
    END,
    TRICKY_STRINGS,
    append_up_to_shared_limit,
    append_with_retry,
    note,
    put,
    request,
    run_concurrently,
    version,
)


def texts(records):
    return [record.event.note for record in records]


class EventLogContract(StoreContract):
    """Tests an ``EventLog`` adapter: atomic appends, conflict detection, idempotent requests, reads and snapshots.

    Supply the fixture ``open_store``, which is a function. Each ``open_store(name)`` call must return an adapter for
    the log with that name. Every log must be empty when a test begins.
    """

    @pytest.fixture
    def log(self, handle):
        return handle()

    def test_two_logs_differ_in_identity(self, handle):
        assert handle("one").identity != handle("other").identity

    def test_the_identity_never_changes(self, handle, log):
        identity = log.identity
        put(log, "r", note("a", 1))
        assert identity == log.identity == handle().identity

    def test_a_new_log_is_empty_and_sound(self, log):
        assert (log.head(), list(log.records(0, END, 10)), list(log.problems())) == (0, [], [])

    def test_an_append_returns_the_new_head(self, handle, log):
        other = handle()
        first = put(log, "r1", note("a", 1))
        assert 0 < first == other.head()
        assert first < put(log, "r2", note("a", 2)) == other.head()

    def test_the_head_is_always_the_end_of_a_whole_transaction(self, handle, log):
        def work(number):
            if number == 0:
                return [append_with_retry(log, f"r{n}") for n in range(40)]
            reader = handle()
            while version(reader, "a", head := reader.head()) < 40:
                assert version(reader, "a", head) == version(reader, "b", head)
            return head

        assert all(run_concurrently(2, work)[0])

    def test_a_record_comes_back_whole_after_reopening(self, handle, log):
        record = evolve(note("a", 1, "text"), at=1767225600.123456, actor=Actor("human", "me"), task_id="t1")
        put(log, "r", record)
        log.close()
        (found,) = handle().records(0, END, 10)
        assert found.position > 0
        assert evolve(found, position=0) == record

    @pytest.mark.parametrize("actor", [Actor("system"), Actor("system", "runner"), Actor("agent")])
    def test_each_record_keeps_its_own_actor(self, log, actor):
        put(log, "r", note("a", 1), evolve(note("a", 2), actor=actor))
        assert [record.actor for record in log.records(0, END, 10)] == [Actor("system"), actor]

    def test_the_request_takes_a_position_after_its_records(self, log):
        head = put(log, "r", note("a", 1), note("b", 1))
        first, second = log.records(0, END, 10)
        assert first.position < second.position < head

    def test_a_request_needs_no_records(self, log):
        head = put(log, "r")
        assert head == log.head() > 0
        assert log.request("r") == (request("r"), head)
        assert not log.records(0, END, 10)
        assert not log.stream("request/r", 0, END)

    def test_an_accepted_request_is_found_with_its_position(self, log):
        head = put(log, "r1", note("a", 1))
        put(log, "r2", note("a", 2))
        assert log.request("r1") == (request("r1"), head)
        assert log.request("r3") is None

    def test_a_taken_request_id_stores_nothing(self, log):
        head = put(log, "r", note("a", 1))
        assert log.append(Request("r", "other", "other"), [note("b", 1)], {}, head) is None
        assert (log.head(), version(log, "b"), log.request("r")) == (head, 0, (request("r"), head))

    def test_a_written_stream_that_moved_stores_nothing(self, log):
        head = put(log, "r1", note("a", 1))
        assert put(log, "r2", note("b", 1), note("a", 1), read={"session/a": 0, "session/b": 0}, seen=0) is None
        assert (log.head(), version(log, "b"), log.request("r2")) == (head, 0, None)

    @pytest.mark.parametrize("known", [0, 1])
    def test_a_stream_that_was_only_read_and_moved_stores_nothing(self, log, known):
        seen = put(log, "r1", *[note("a", 1)][:known])
        head = put(log, "r2", note("a", known + 1))
        assert put(log, "r3", note("b", 1), read={"session/a": known}, seen=seen) is None
        assert put(log, "r4", read={"session/a": known}, seen=seen) is None
        assert (log.head(), version(log, "b"), log.request("r3")) == (head, 0, None)

    def test_a_move_of_any_other_stream_is_no_conflict(self, log):
        seen = put(log, "r1", note("a", 1), note("b", 1))
        put(log, "r2", note("other", 1))
        read = {"session/a": 1, "session/b": 1, "session/new": 0, "session/absent": 0}
        assert put(log, "r3", note("a", 2), note("a", 3), note("new", 1), read=read, seen=seen) == log.head()

    def test_a_request_that_met_a_conflict_can_be_sent_again(self, log):
        put(log, "r1", note("a", 1))
        assert put(log, "r2", note("b", 1), read={"session/a": 0}, seen=0) is None
        assert put(log, "r2", note("b", 1), read={"session/a": 1}) == log.head()

    def test_records_are_the_first_of_their_range(self, log):
        for number in range(1, 6):
            put(log, f"r{number}", note("a", number, str(number)))
        at = [record.position for record in log.records(0, END, 10)]
        assert texts(log.records(at[0], at[3], 10)) == ["2", "3", "4"]
        assert texts(log.records(at[0], at[3], 2)) == ["2", "3"]
        assert texts(log.records(at[0], at[3], 0)) == texts(log.records(at[4], END, 10)) == []
        assert len(log.records(-1, 10**30, 10**30)) == 5

    def test_no_record_appears_behind_a_head_already_seen(self, handle, log):
        def work(number):
            if number:
                writer = handle()
                return [
                    put(writer, f"{number}-{n}", note(str(number), n + 1), note(f"{number}-{n}", 1)) for n in range(15)
                ]
            followed, after = [], 0
            while len(followed) < 90:
                head = log.head()
                followed += log.records(after, head, 1000)
                after = head
            return followed

        assert run_concurrently(4, work)[0] == list(log.records(0, END, 1000))

    def test_a_stream_is_read_after_a_version_and_up_to_a_position(self, log):
        put(log, "r1", note("a", 1, "1"), note("ab", 1, "other"), note("a", 2, "2"))
        head = put(log, "r2", note("a", 3, "3"))
        put(log, "r3", note("a", 4, "4"))
        assert texts(log.stream("session/a", 0, END)) == ["1", "2", "3", "4"]
        assert texts(log.stream("session/a", 1, head)) == ["2", "3"]
        assert texts(log.stream("session/absent", 0, END)) == []

    def test_any_string_is_kept_as_it_is_and_apart_from_any_other(self, log):
        for text in TRICKY_STRINGS:
            record = evolve(note(text, 1, text, text), actor=Actor("human", text), cause=text, task_id=text)
            head = log.append(Request(text, text, text), [record], {f"session/{text}": 0}, 0)
            assert log.request(text) == (Request(text, text, text), head)
            assert [evolve(found, position=0) for found in log.stream(f"session/{text}", 0, END)] == [record]
            assert put(log, "skewed", read={f"session/{text}": 0}, seen=0) is None

    def test_the_newest_snapshot_is_kept(self, handle, log):
        assert log.snapshot("slots/all") is None
        for number in (1, 3, 2):
            log.save_snapshot("slots/all", Snapshot(Slots((str(number),)), number, number * 10))
        assert handle().snapshot("slots/all") == Snapshot(Slots(("3",)), 3, 30)
        assert log.snapshot("slots/other") is None

    def test_a_snapshot_is_no_part_of_the_history(self, log):
        head = put(log, "r", note("a", 1))
        log.save_snapshot("slots/all", Snapshot(Slots(), 1, head))
        assert (log.head(), len(log.records(0, END, 10)), list(log.problems())) == (head, 1, [])

    def test_many_threads_that_send_the_same_requests_have_each_effect_once(self, log):
        won = run_concurrently(32, lambda _: sum(append_with_retry(log, f"r{number}") for number in range(10)))
        assert sum(won) == version(log, "a") == version(log, "b") == 10

    def test_a_limit_over_streams_that_are_only_read_holds_among_threads(self, log):
        run_concurrently(6, lambda number: append_up_to_shared_limit(log, "abcdef"[number], "abcdef", 20))
        assert sum(version(log, id) for id in "abcdef") == 20

    def test_closing_twice_is_harmless(self, handle, log):
        head = put(log, "r")
        log.close()
        log.close()
        assert handle().head() == head
