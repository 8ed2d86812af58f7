"""A pytest plugin that writes each test's result, as JUnit XML, into the folder ``$WORKSWORN_REPORTS``.

Importing this module makes any pytest in the same process load it. An option in ``PYTEST_ADDOPTS`` would do harm:
``--junitxml`` replaces the project's own report and is an error with ``-p no:junitxml``, and ``-p`` is an error in a
Python that cannot import the plugin. The project's Python and pytest may be old, and most processes never use pytest,
so the module imports very little.
"""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = "WORKSWORN_REPORTS"
_OUTPUT_CHARACTERS = 2_000


class _PluginInstaller:
    """An import hook that finds nothing. While pytest is imported, it adds this module to pytest's own plugins."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        config: Any = sys.modules.get("_pytest.config") if name.startswith("_pytest.") else None
        if __name__ not in getattr(config, "default_plugins", (__name__,)):
            config.default_plugins = (*config.default_plugins, __name__)


class _Recorder:
    """Collects the results of one run of pytest. With xdist, it runs in the controller."""

    def __init__(self, folder: str, root: str) -> None:
        self._folder = folder
        self._root = root
        self._cases: dict[tuple[str, str], tuple[str, str]] = {}

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report, "error" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self._record(report, "failure" if report.when == "call" else "error")
        elif report.skipped or (report.passed and report.when == "call"):
            self._record(report, "skipped" if report.skipped or hasattr(report, "wasxfail") else "passed")

    def pytest_sessionfinish(self) -> None:
        from contextlib import suppress
        from xml.etree.ElementTree import Element, SubElement, tostring

        suite = Element("testsuite", runner="worksworn-pytest")
        for (file, name), (outcome, output) in self._cases.items():
            case = SubElement(suite, "testcase", file=file, name=name)
            if outcome != "passed":
                SubElement(case, outcome).text = output
        path = os.path.join(self._folder, f"{time.time_ns()}-{os.getpid()}.xml")
        # A report that cannot be written is missing, which the review says. It must not fail the tests.
        with suppress(OSError), open(path, "w", encoding="utf-8", errors="replace") as report:
            report.write(tostring(suite, encoding="unicode"))

    def pytest_unconfigure(self) -> None:
        os.environ[_FOLDER] = self._folder

    def _record(self, report: Any, outcome: str) -> None:
        path, _, name = report.nodeid.partition("::")
        # For a file outside the root folder, only the location has the whole path.
        if report.when != "collect" and not os.path.isfile(os.path.join(self._root, path)):
            path = report.location[0]
        key = os.path.normpath(os.path.join(self._root, path)), name
        # A test has several reports: its phases and its subtests. The first failure stands.
        if self._cases.get(key, ("",))[0] not in ("failure", "error"):
            self._cases[key] = outcome, str(report.longrepr)[-_OUTPUT_CHARACTERS:] if report.failed else ""


def pytest_configure(config: Any) -> None:
    # While the variable is gone, a runner that a test starts writes no report.
    folder = None if config.option.collectonly else os.environ.pop(_FOLDER, None)
    if folder:
        # The run fails either way, but one file that cannot be imported no longer hides the other tests.
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(_Recorder(folder, str(getattr(config, "rootpath", None) or config.rootdir)))


if getattr(sys, "orig_argv", [])[1:3] == ["-m", "unittest"]:
    # Any pytest below this process was started by a test.
    os.environ.pop(_FOLDER, None)
elif _FOLDER in os.environ:
    sys.meta_path.insert(0, _PluginInstaller())
