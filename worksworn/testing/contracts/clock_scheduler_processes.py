"""Contract tests for the ``Clock``, ``Scheduler`` and ``Processes`` ports."""

import asyncio
import threading

import pytest
from attrs import evolve

from worksworn.domain.aggregates.work_claim import Owner
from worksworn.testing.contracts.base import Contract


class ClockContract(Contract):
    """Tests that a ``Clock`` adapter returns Unix time. Supply the adapter as the fixture ``clock``."""

    def test_it_counts_seconds_since_1970(self, clock):
        # This range is the years 2001 to 2286, which rules out milliseconds and the time since boot.
        assert 1e9 < clock.now() < 1e10


class SchedulerContract(Contract):
    """Tests a ``Scheduler`` adapter: neither a sleep nor a blocking call may delay other work.

    Supply the adapter as the fixture ``scheduler``.
    """

    def test_a_sleep_lasts_and_lets_other_work_run(self, scheduler):
        async def main():
            sleeper = asyncio.ensure_future(scheduler.sleep(3600))
            await self.result_of(asyncio.ensure_future(scheduler.sleep(0.001)))
            assert sleeper.cancel()

        asyncio.run(main())

    def test_a_blocking_call_gives_its_result_or_its_error_on_any_loop(self, scheduler):
        assert asyncio.run(scheduler.blocking(lambda: 7)) == 7
        with pytest.raises(ZeroDivisionError):
            asyncio.run(scheduler.blocking(lambda: 1 / 0))

    def test_a_blocked_call_holds_up_neither_the_loop_nor_its_own_cancelling(self, scheduler):
        entered, release, left = threading.Event(), threading.Event(), threading.Event()

        def block():
            entered.set()
            release.wait(self.patience_s)
            left.set()

        async def main():
            call = asyncio.ensure_future(scheduler.blocking(block))
            await self.until(entered.is_set)
            call.cancel()
            await asyncio.wait([call])
            held_up = left.is_set()
            release.set()
            assert not held_up

        asyncio.run(main())

    def test_no_number_of_blocked_calls_holds_up_another(self, scheduler):
        barrier = threading.Barrier(100, timeout=self.patience_s)

        async def main():
            calls = [scheduler.blocking(barrier.wait) for _ in range(100)]
            return await asyncio.gather(*calls, return_exceptions=True)

        assert set(asyncio.run(main())) == set(range(100))


class ProcessesContract(Contract):
    """Tests a ``Processes`` adapter: detecting that a process has ended, and ending processes by tag.

    Supply the fixtures ``processes``, which is the adapter, and ``host``, which is a ``drivers.HostDriver``.
    """

    def test_this_process_is_always_the_same_and_not_gone(self, processes):
        assert processes.me() == processes.me()
        assert not processes.is_gone(processes.me())

    def test_another_process_is_gone_once_it_has_ended_and_only_if_it_is_of_this_machine(self, processes, host):
        runner = host.start_runner()
        assert runner != processes.me()
        assert not processes.is_gone(runner)
        host.kill(runner)
        assert processes.is_gone(runner)
        assert not processes.is_gone(evolve(runner, host="another machine"))

    def test_a_host_that_is_known_only_by_name_is_never_gone(self, processes):
        assert not processes.is_gone(Owner("a host"))

    def test_an_earlier_process_whose_pid_was_reused_is_gone(self, processes):
        me = processes.me()
        assert processes.is_gone(evolve(me, started=me.started - 100))

    def test_ending_a_tag_ends_what_anyone_started_under_it_and_nothing_else(self, processes, host):
        running = [host.start_under(tag) for tag in ("x1", "x1", "x12", "x")]
        assert processes.end("x1") is True
        assert [is_running() for is_running in running] == [False, False, True, True]

    def test_ending_a_tag_with_nothing_under_it_leaves_none(self, processes):
        assert processes.end("x1") is True
