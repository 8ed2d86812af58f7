import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

from tests.storage import subprocess_scripts
from tests.storage.support import results
from worksworn.adapters.clock import AsyncioScheduler, SystemClock


def test_the_clock_tells_unix_time():
    assert time.time() <= SystemClock().now() <= time.time()


def test_the_hosts_default_executor_is_not_used():
    async def main():
        hosts = ThreadPoolExecutor()
        hosts.shutdown()
        asyncio.get_running_loop().set_default_executor(hosts)
        return await AsyncioScheduler().blocking(lambda: 7)

    assert asyncio.run(main()) == 7


def test_no_thread_starts_before_a_call_and_an_idle_one_lets_the_process_exit(home, start):
    assert results(start(subprocess_scripts.block_and_exit, home)) == [1]
