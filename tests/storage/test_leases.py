import shutil
import time

import pytest

from tests.storage import subprocess_scripts
from tests.storage.support import results
from worksworn.adapters.leases import KEEP_EXPIRED_S, FileLeases
from worksworn.domain.errors import StorageFault


class TestFileLeases:
    def test_processes_renew_heartbeats_concurrently(self, home, start):
        results(start(subprocess_scripts.renew_heartbeats, home, 100, copies=3))
        assert list(FileLeases(home).expiries("own/").values()) == [1099] * 3

    def test_a_lost_folder_comes_back_with_the_next_heartbeat(self, home):
        leases = FileLeases(home)
        leases.renew(["a"], 100)
        shutil.rmtree(home)
        assert leases.expiries() == {}
        leases.renew(["a"], 200)
        assert leases.expiries() == {"a": 200}

    def test_only_a_heartbeat_long_expired_is_pruned(self, home, monkeypatch):
        leases, now = FileLeases(home), int(time.time())
        leases.renew(["old"], now)
        leases.renew(["long"], now + 3 * KEEP_EXPIRED_S)
        monkeypatch.setattr(time, "time", lambda: now + 2 * KEEP_EXPIRED_S)
        assert set(leases.expiries()) == {"long"}
        assert len(list((home / "leases").iterdir())) == 1

    def test_files_are_private_and_stay_in_their_folder(self, home):
        FileLeases(home).renew(["..", "../../a"], 100)
        assert [path.stat().st_mode & 0o777 for path in (home, *home.rglob("*"))] == [0o700, 0o700, 0o600, 0o600]
        assert set(FileLeases(home).expiries()) == {"..", "../../a"}

    def test_an_unusable_folder_is_a_fault_that_names_it(self, home):
        home.write_text("a file")
        with pytest.raises(StorageFault, match=str(home)):
            FileLeases(home).renew(["a"], 100)
