"""The file lock that the log, the views, git and the checks share."""

import fcntl
import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE, Popen

import pytest

from worksworn.adapters.file_lock import FileLock

HOLD_WITH_PLAIN_FLOCK = "import fcntl, sys; fcntl.flock(f := open(sys.argv[1], 'a'), fcntl.LOCK_EX); print(); input()"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "lock"


def is_free(lock, timeout_s=0):
    try:
        with lock.hold(timeout_s):
            return True
    except TimeoutError:
        return False


@pytest.mark.parametrize("same_object", [True, False])
@pytest.mark.parametrize("timeout_s", [0, 0.01])
def test_another_thread_times_out_while_the_lock_is_held(path, same_object, timeout_s):
    lock = FileLock(path)
    other = lock if same_object else FileLock(path)
    with ThreadPoolExecutor() as threads:
        with lock.hold(0):
            waiting = threads.submit(is_free, other, math.inf)
            assert not threads.submit(is_free, other, timeout_s).result()
            assert not waiting.done()
        assert waiting.result()


def test_a_process_that_uses_plain_flock_holds_the_lock_until_it_is_killed(path):
    with Popen([sys.executable, "-uc", HOLD_WITH_PLAIN_FLOCK, path], stdin=PIPE, stdout=PIPE) as holder:
        holder.stdout.readline()
        assert not is_free(FileLock(path))
        holder.kill()
    assert is_free(FileLock(path))


def test_plain_flock_is_excluded_while_the_lock_is_held(path):
    with FileLock(path).hold(0), path.open() as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_the_lock_is_released_although_a_copy_of_the_descriptor_stays_open(path):
    with FileLock(path).hold(0) as descriptor:
        copy = os.dup(descriptor)
    assert is_free(FileLock(path))
    os.close(copy)


def test_an_exception_releases_the_lock(path):
    lock = FileLock(path)
    with pytest.raises(KeyError), lock.hold(0):
        raise KeyError
    assert is_free(lock)


def test_the_lock_file_is_private_and_keeps_its_content(path):
    with FileLock(path).hold(0) as descriptor:
        os.write(descriptor, b"tag")
    assert is_free(FileLock(path))
    assert (path.stat().st_mode & 0o777, path.read_text()) == (0o600, "tag")
