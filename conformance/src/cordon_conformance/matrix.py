"""Arranges runs as a matrix: a row for each requirement, a column for each run."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .results import FILE_NAME, Case, Platform, Requirement, Results, Verdict, load, tally

# A cell shows the first of these that any of its cases has.
WORST_FIRST = (
    Verdict.BROKEN,
    Verdict.ERROR,
    Verdict.UNEXPECTED_PASS,
    Verdict.KNOWN_GAP,
    Verdict.HELD,
    Verdict.NOT_RUN,
)
_PLACES = {Platform.WINDOWS: "Windows", Platform.RIG: "Wine rig", Platform.LINUX: "Linux"}


class Coverage(enum.Enum):
    """What a cell shows when no verdict describes it fairly."""

    PARTLY_RUN = "partly run"  # Those that ran held.
    NO_CASES = "no cases"  # They are for the other system, or -k left them out.


@dataclass(frozen=True)
class Cell:
    """One requirement's cases in one run."""

    cases: Sequence[Case]

    @property
    def counts(self) -> Counter[Verdict]:
        return tally(self.cases)

    @property
    def verdict(self) -> Verdict:
        counts = self.counts
        return next((verdict for verdict in WORST_FIRST if counts[verdict]), Verdict.NOT_RUN)

    @property
    def shown(self) -> Verdict | Coverage:
        if not self.cases:
            return Coverage.NO_CASES
        partly = self.verdict is Verdict.HELD and self.not_run
        return Coverage.PARTLY_RUN if partly else self.verdict

    @property
    def share(self) -> str:
        """How many of the cases have the cell's verdict. Those not run stay in the total."""
        if self.verdict is Verdict.NOT_RUN:
            return ""
        return f"{self.counts[self.verdict]}/{len(self.cases)}"

    @property
    def findings(self) -> list[Case]:
        """The cases that ran and did not simply hold, worst first."""
        found = (case for case in self.cases if case.verdict not in (Verdict.HELD, Verdict.NOT_RUN))
        return sorted(found, key=lambda case: WORST_FIRST.index(case.verdict))

    @property
    def not_run(self) -> dict[str, list[Case]]:
        """The cases that were not run, by reason."""
        by_reason: dict[str, list[Case]] = {}
        for case in self.cases:
            if case.verdict is Verdict.NOT_RUN:
                by_reason.setdefault(case.reason, []).append(case)
        return by_reason


@dataclass(frozen=True)
class Row:
    requirement: Requirement
    cells: Sequence[Cell]

    @property
    def area(self) -> str:
        return self.requirement.id.partition("-")[0]


@dataclass(frozen=True)
class Column:
    title: str
    results: Results

    @property
    def system(self) -> str:
        return _PLACES[self.results.environment.platform]

    @property
    def place(self) -> str:
        environment = self.results.environment
        place = self.system
        # The build that Wine claims to be says nothing about Windows.
        if environment.platform is not Platform.RIG:
            place += f" {environment.full_build}"
        return f"{place}, elevated" if environment.elevated else place

    @property
    def counts(self) -> Counter[Verdict]:
        return tally(self.results.cases)


@dataclass(frozen=True)
class Matrix:
    columns: Sequence[Column]
    rows: Sequence[Row]

    @property
    def has_rig(self) -> bool:
        return any(column.results.environment.platform is Platform.RIG for column in self.columns)

    @property
    def requirements(self) -> dict[str, Requirement]:
        return {row.requirement.id: row.requirement for row in self.rows}

    def facts(self) -> dict[str, list[str]]:
        """Each fact that any run records, with its value in every column."""
        runs = [run_facts(column.results) for column in self.columns]
        names = dict.fromkeys(name for run in runs for name, value in run.items() if value)
        return {name: [run.get(name, "") for run in runs] for name in names}


def run_facts(results: Results) -> dict[str, str]:
    """What was tested and where, by the names that reports and diffs show."""
    environment = results.environment
    return {
        "Target": results.target.name,
        "Target version": results.target.version,
        "Target command": results.target.command,
        "Ran on": _PLACES[environment.platform],
        "Operating system": environment.os,
        "Build": environment.build,
        "Patch level": environment.patch_level,
        "Updates": ", ".join(sorted(environment.updates)),
        "Architecture": environment.architecture,
        "File system": environment.file_system,
        "Elevated": "yes" if environment.elevated else "no",
        "Suite version": results.suite_version,
        "Selection": results.selection,
        **{f"Tool {name}": version for name, version in sorted(environment.tools.items())},
    }


def arrange(columns: Sequence[Column]) -> Matrix:
    """A row needs a case in some run. Where runs word it differently, the last one's is shown."""
    requirements = {
        requirement.id: requirement
        for column in columns
        for requirement in column.results.requirements
    }
    runs = [column.results.cases_by_requirement() for column in columns]
    rows = [
        Row(requirement, [Cell(run.get(requirement.id, [])) for run in runs])
        for requirement in requirements.values()
        if any(run.get(requirement.id) for run in runs)
    ]
    return Matrix(columns, rows)


def from_files(paths: Sequence[Path]) -> Matrix:
    """Columns whose headings would read alike are told apart by their files' names."""
    columns = [Column(results.target.name, results) for results in map(load, paths)]
    headings = Counter((column.title, column.place) for column in columns)
    for index, (column, path) in enumerate(zip(columns, paths, strict=True)):
        if headings[column.title, column.place] > 1:
            source = path.absolute().parent if path.name == FILE_NAME else path.absolute()
            columns[index] = Column(f"{column.title} ({source.name})", column.results)
    return arrange(columns)
