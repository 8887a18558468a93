"""Runs the cases, in several processes if there are many, and gathers the results."""

from __future__ import annotations

import argparse
import contextlib
import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from . import __version__, environment, expectations, plugin, report, results, specification, suite
from .anonymous import anonymous
from .errors import SuiteError
from .escaping import terminal
from .expectations.update import updated
from .results import Case, Results, Verdict
from .session import Collector, Runner
from .system import SYSTEM

_MOST_WORKERS = 4
_FEWEST_CASES_TO_SHARE = 400  # A worker takes a second or more to start.
_SLOW = "--skip-slow leaves out the slow tools"


class _Worker(Collector):
    """Has a scratch folder of its own, and so a sandbox state that no other worker disturbs."""

    def __init__(self, options: argparse.Namespace, opened: suite.Suite) -> None:
        super().__init__(suite.case_folders(options), options.selection, SYSTEM)
        self.options, self.suite = options, opened

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        session.config.stash[plugin.SUITE] = self.suite

    def take_out_slow(self, session: pytest.Session) -> list[pytest.Item]:
        """Out of the session too, from which cases that share a launch learn of one another."""
        slow = [item for item in session.items if item.get_closest_marker("slow")]
        if not self.options.skip_slow:
            return []
        session.items[:] = [item for item in session.items if item not in slow]
        return slow


class _Extra(_Worker):
    runner: Runner
    backwards: bool

    def run_cases(self, session: pytest.Session) -> None:
        self.take_out_slow(session)
        self.runner.run(session, self.backwards)


def _work(options: argparse.Namespace, taken: Path, number: int, pipe: Any) -> None:
    """The life of an extra worker's process."""
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            with suite.opened(options) as opened:
                worker = _Extra(options, opened)
                # From both ends, so that no long group is left for last.
                worker.runner, worker.backwards = Runner(taken, pipe.send), number % 2 == 1
                worker.start()
        except SuiteError as error:
            pipe.send(error)


class _Main(_Worker):
    """Starts the other workers, keeps every verdict, and shows progress."""

    def __init__(self, options: argparse.Namespace, opened: suite.Suite) -> None:
        super().__init__(options, opened)
        self.cases: dict[str, Case] = {}
        self._areas: set[str] = set()
        self._lock = threading.Lock()

    def run_cases(self, session: pytest.Session) -> None:
        for pattern in expectations.unmatched(self.suite.gaps, self.names):
            raise SuiteError(f"{self.suite.gaps_file}: no case matches {pattern}; see `list`")
        for item in self.take_out_slow(session):
            name, cited = plugin.case_id(item), plugin.requirement_of(item) or ""
            self.cases[name] = Case(name, cited, Verdict.NOT_RUN, _SLOW)
        taken = self.suite.scratch.root / "taken"
        taken.mkdir()
        many = len(session.items) >= _FEWEST_CASES_TO_SHARE
        count = self.options.jobs or (min(os.cpu_count() or 1, _MOST_WORKERS) if many else 1)
        with contextlib.ExitStack() as workers:
            workers.callback(self._show, "")
            for number in range(1, count):
                workers.callback(self._start_worker(taken, number))
            try:
                Runner(taken, self._record).run(session, backwards=False)
            except BaseException:
                taken.rename(taken.with_name("interrupted"))  # The others then take no more.
                raise

    def _start_worker(self, taken: Path, number: int) -> Callable[[], None]:
        """Returns what waits for its end."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_work, args=(self.options, taken, number, theirs))
        process.start()
        theirs.close()

        def receive() -> None:
            with ours, contextlib.suppress(EOFError, OSError):
                while isinstance(message := ours.recv(), Case):
                    self._record(message)
                self.error = message
            process.join()

        thread = threading.Thread(target=receive)
        thread.start()
        return thread.join

    def _record(self, case: Case) -> None:
        """Progress is a counter on a terminal, and else a line for each area."""
        with self._lock:
            self.cases[case.id] = case
            area, counter = case.id.partition("/")[0], f"[{len(self.cases)}/{len(self.selected)}]"
            self._show(f"{counter} {case.id}")
            if not sys.stderr.isatty() and area not in self._areas:
                print(counter, terminal(area), file=sys.stderr, flush=True)
            self._areas.add(area)

    def _show(self, line: str) -> None:
        if sys.stderr.isatty():
            print(terminal(line)[:79].ljust(79), end="\r", file=sys.stderr, flush=True)

    def verdicts(self) -> tuple[Case, ...]:
        names = [plugin.case_id(item) for item in self.selected]
        if missing := [name for name in names if name not in self.cases]:
            raise SuiteError(f"a worker ended before it had run {missing[0]}")
        return tuple(self.cases[name] for name in names)


def run(options: argparse.Namespace) -> Results:
    started, clock = datetime.now(UTC), time.monotonic()
    entries = specification.with_own(suite.case_folders(options))
    with suite.opened(options) as opened, opened.sandbox() as box, ThreadPoolExecutor() as pool:
        target, variables = opened.target, box.environment()
        record = pool.submit(environment.record, opened.scratch.root, variables)
        version = environment.version_of(target.program, variables) if target.program else ""
        main = _Main(options, opened)
        main.start()
        cases = main.verdicts()
    if options.write_expectations:
        text = updated(opened.gaps, opened.machine, cases, main.names)
        report.write_file(options.write_expectations, text)
    found = Results(
        suite_version=__version__,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.monotonic() - clock, 1),
        target=results.Target(options.name or target.name, version, target.describe()),
        environment=record.result(),
        requirements=tuple(entry.requirement for entry in entries.values()),
        cases=cases,
        selection=options.selection,
    )
    return anonymous(found, options) if options.anonymous else found


def listing(options: argparse.Namespace) -> list[tuple[str, str, str]]:
    """Each selected case's name, requirement and level."""
    folders = suite.case_folders(options)
    entries = specification.with_own(folders)
    collector = Collector(folders, options.selection, options.system)
    collector.start()
    cited = {plugin.case_id(item): plugin.requirement_of(item) or "" for item in collector.selected}
    return [(name, rule, entries[rule].requirement.level.value) for name, rule in cited.items()]
