import os

import pytest

from tests.checks.support import Bench
from tests.sandbox.install import put_on_path
from worksworn.adapters import processes


@pytest.fixture(params=["off", pytest.param("required", marks=pytest.mark.full)], ids=["unconfined", "confined"])
def bench(request, tmp_path, monkeypatch):
    if request.param == "required":
        put_on_path(monkeypatch)
    monkeypatch.setenv("OUT", str(tmp_path))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for name in ("VIRTUAL_ENV", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(processes, "TERM_GRACE_S", 0.2)
    return Bench(tmp_path, request.param)
