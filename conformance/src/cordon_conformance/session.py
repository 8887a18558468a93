"""One pytest session over the cases: which there are, and the verdict on each that it runs."""

from __future__ import annotations

import contextlib
import io
import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from . import plugin
from .errors import SuiteError
from .results import Case, Verdict

CASES = Path(__file__).with_name("cases")


class Collector:
    """A pytest plugin that finds the cases, and refuses any that could not be reported."""

    def __init__(self, folders: Sequence[Path], selection: str, system: str) -> None:
        self.folders, self.selection, self.system = folders, selection, system
        self.everything: list[pytest.Item] = []  # Of both systems, selected or not
        self.selected: list[pytest.Item] = []
        self.error: SuiteError | None = None

    @property
    def names(self) -> list[str]:
        return [plugin.case_id(item) for item in self.everything]

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[plugin.LISTED_SYSTEM] = self.system

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.everything.append(item)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise session.Interrupted("a file of cases cannot be loaded")
        self.selected = list(session.items)
        try:
            self._check()
            self.run_cases(session)
        except SuiteError as error:
            self.error = error
        return True

    def _check(self) -> None:
        for name, count in Counter(self.names).items():
            if count > 1:
                raise SuiteError(f"{count} cases are named {name}; rename a file or a function")
        for item in self.everything:
            if not plugin.requirement_of(item):
                raise SuiteError(f'{item.path}: {item.name} needs @requirement("ID")')
        for folder in self.folders:
            if not any(item.path.is_relative_to(folder) for item in self.everything):
                raise SuiteError(f"--cases: {folder} has no test_*.py with a test_* function")
        if not self.selected:
            raise SuiteError(f"no case on this system matches -k {self.selection!r}")

    def run_cases(self, session: pytest.Session) -> None:
        """A collector runs none."""

    def start(self) -> None:
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        words = [*map(str, (CASES, *self.folders)), "-k", self.selection]
        words += [f"--cases={folder}" for folder in self.folders]
        words += [
            "-c",
            str(CASES / "pytest.ini"),
            f"--confcutdir={CASES}",
            "-p",
            "no:cacheprovider",
        ]
        words += ["-qq", "--capture=no", "--tb=native", "--color=no"]
        with contextlib.redirect_stdout(io.StringIO()) as output:
            status = pytest.main(words, plugins=[plugin, self])
        if self.error:
            raise self.error
        if status == pytest.ExitCode.INTERRUPTED and self.selected:
            raise KeyboardInterrupt
        if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
            shown = output.getvalue()[-2000:]
            raise SuiteError(f"the cases did not run to their end\n{shown}".strip())


def _groups(items: Sequence[pytest.Item]) -> list[list[pytest.Item]]:
    """Cases that share launches must run together: those of one stage, or else of one file."""
    groups: dict[object, list[pytest.Item]] = {}
    for item in items:
        trial = plugin.trial_of(item)
        groups.setdefault(trial.stage if trial else item.path, []).append(item)
    return sorted(groups.values(), key=lambda group: min(map(plugin.case_id, group)))


class Runner:
    """A pytest plugin that runs the groups of cases that no other worker has taken."""

    def __init__(self, taken: Path, record: Callable[[Case], None]) -> None:
        self._taken, self._record = taken, record
        self._seconds = 0.0  # Of the present case, with its fixtures

    def run(self, session: pytest.Session, backwards: bool) -> None:
        session.config.pluginmanager.register(self)
        groups = list(enumerate(_groups(session.items)))
        for number, group in reversed(groups) if backwards else groups:
            try:
                (self._taken / str(number)).mkdir()
            except FileExistsError:
                continue
            except FileNotFoundError:  # The run has been interrupted.
                return
            for item, following in zip(group, [*group[1:], None], strict=True):
                session.config.hook.pytest_runtest_protocol(item=item, nextitem=following)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._seconds = report.duration + (0 if report.when == "setup" else self._seconds)
        if hasattr(report, "case"):
            name, cited, verdict, reason, command, evidence = report.case
            seconds = round(self._seconds, 3)
            self._record(Case(name, cited, Verdict(verdict), reason, command, evidence, seconds))
