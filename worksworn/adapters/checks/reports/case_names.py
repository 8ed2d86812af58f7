"""Gives each test in a report an id that a user would recognize, and that is the same in every checkout."""

import os
import re
from collections import Counter
from pathlib import Path

from attrs import evolve

from worksworn.adapters.checks.reports.junit_xml import NAME_CHARACTERS, OUTPUT_CHARACTERS, STAND_IN, Entry
from worksworn.adapters.checks.state_files import digest
from worksworn.domain.value_objects.case_results import CaseResult

FAILURES_WITH_OUTPUT = 1_000

_SCRIPT = re.compile(r"[^\n]+\.[cm]?[jt]sx?")
_DOTTED_NAME = re.compile(r"[\w-]+(\.[\w-]+){0,20}")
_MODULE_NOT_RUN = re.compile(r"\Aunittest\.loader\.(_FailedTest|ModuleSkipped)\.?")
_COLOUR = re.compile(f"{STAND_IN}\\[[0-9;]*m")


class CaseList:
    """The results of one run, in ``checkout``, of a check whose folder is ``folder``."""

    def __init__(self, checkout: Path, folder: Path) -> None:
        self.cases: list[CaseResult] = []
        self._checkout, self._checkout_url = str(checkout), checkout.as_uri()
        self._folder = folder
        self._ids: Counter[str] = Counter()
        self._failures = 0

    def add(self, entry: Entry) -> None:
        name, classname, file = map(self._portable, (entry.name, entry.classname, entry.file))
        case = self._named(evolve(entry, name=name, classname=classname, file=file))
        if case.id == case.file and case.outcome == "error" and self.cases and self.cases[-1].id == case.id:
            # jest-junit reports a file that does not load twice.
            return
        self._failures += case.failed
        output = self._output(entry) if case.failed and self._failures <= FAILURES_WITH_OUTPUT else ""
        short_file = _shortened(case.file) if case.file else None
        self.cases.append(CaseResult(self._unique(case.id), _shortened(case.name), case.outcome, short_file, output))

    def _named(self, entry: Entry) -> CaseResult:
        if entry.runner == "worksworn-pytest":
            return _python_case(entry, entry.file, entry.name)
        if entry.runner == "worksworn-node":
            return _case(entry, entry.file, entry.classname, entry.name)
        return self._from_python_runner(entry) or self._from_other_runner(entry)

    def _from_python_runner(self, entry: Entry) -> CaseResult | None:
        """Python's runners give a module and a class as one dotted name, which only the files can split."""
        if _MODULE_NOT_RUN.match(entry.classname):
            module = f"{_MODULE_NOT_RUN.sub('', entry.classname)}.{entry.name}".lstrip(".")
            return _python_case(entry, f"{module.replace('.', '/')}.py", "")
        dotted = entry.classname or entry.name
        parts = dotted.split(".") if _DOTTED_NAME.fullmatch(dotted) else []
        for length in range(len(parts), 0, -1):
            if os.path.isfile(self._folder / (file := "/".join(parts[:length]) + ".py")):
                return _python_case(entry, file, "::".join([*parts[length:], entry.name]) if entry.classname else "")
        return None

    def _from_other_runner(self, entry: Entry) -> CaseResult:
        suites = [self._portable(suite) for suite in entry.suites]
        file = entry.file or next((each for each in (entry.classname, *suites) if self._is_script(each)), "")
        if file and entry.name == file and entry.outcome in ("failed", "error"):
            return CaseResult(file, file, "error", file)
        if (entry.classname, entry.name, entry.outcome) == ("", "TestMain", "failed"):
            # This is how gotestsum reports a package that does not build.
            entry = evolve(entry, outcome="error")
        # Node.js calls every class "test", and has the suites as elements.
        groups = suites if entry.classname in ("", "test") else [entry.classname]
        return _case(entry, file, *(group for group in groups if group not in (file, entry.name)), entry.name)

    def _is_script(self, name: str) -> bool:
        return bool(_SCRIPT.fullmatch(name)) and ("/" in name or os.path.isfile(self._folder / name))

    def _unique(self, name: str) -> str:
        first = unique = _shortened(name)
        while unique in self._ids:
            self._ids[first] += 1
            unique = f"{first} #{self._ids[first]}"
        self._ids[unique] = 1
        return unique

    def _output(self, entry: Entry) -> str:
        text = entry.text if entry.message[:100] in entry.text else f"{entry.message}\n{entry.text}"
        return self._portable(_COLOUR.sub("", text)).strip()[:OUTPUT_CHARACTERS]

    def _portable(self, text: str) -> str:
        """Remove the checkout's own path."""
        for prefix in (f"{self._checkout_url}/", f"{self._checkout}/"):
            text = text.replace(prefix, "")
        return text.replace(self._checkout, ".")


def _python_case(entry: Entry, file: str, inner: str) -> CaseResult:
    """``inner`` is what follows the file in pytest's id. It is empty for a file or folder that was not collected."""
    names, bracket, parameters = inner.partition("[")
    name = names.rpartition("::")[2] + bracket + parameters
    return CaseResult(f"{file}::{inner}" if inner else file, name or file, entry.outcome, file)


def _case(entry: Entry, file: str, *names: str) -> CaseResult:
    name = entry.name if entry.runner else entry.name.rpartition(" > ")[2].strip()
    whole = " > ".join(filter(None, map(str.strip, (file, *names))))
    return CaseResult(whole or "(no name)", name or file, entry.outcome, file)


def _shortened(name: str) -> str:
    return name if len(name) <= NAME_CHARACTERS else f"{name[: NAME_CHARACTERS - 15]}...{digest(name)[:12]}"
