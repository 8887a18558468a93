"""Markdown for a CI job's summary: a matrix with its failures, or a diff."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from . import escaping
from .diff import Diff, Kind, comparisons, describe_changes
from .matrix import Cell, Coverage, Matrix
from .results import Verdict, describe_tally

# GitHub drops a summary of over 1 MiB whole. The HTML report and the text diff omit nothing.
MAX_FAILURES = 30
MAX_CHANGES = 100
MAX_CHARACTERS = 1000

_MARKS = {
    Verdict.HELD: "✅",
    Verdict.BROKEN: "❌",
    Verdict.KNOWN_GAP: "🟡",
    Verdict.UNEXPECTED_PASS: "❗",
    Verdict.NOT_RUN: "⚪",
    Verdict.ERROR: "💥",
    Coverage.PARTLY_RUN: "🔘",
}


def report(matrix: Matrix) -> str:
    tables = (totals_table(matrix), requirements_table(matrix))
    return _document("## Sandbox conformance", *_what_changed(matrix), *tables, *_failures(matrix))


def _what_changed(matrix: Matrix) -> list[str]:
    blocks = []
    for each in comparisons(matrix.columns):
        old, new = (f"{column.title}, {column.place}" for column in (each.old, each.new))
        blocks += [f"### What changed from {_text(old)} to {_text(new)}", each.diff.summary]
        rows = [
            (kind.value, requirement, describe_changes(changed))
            for kind in Kind
            for requirement, changed in each.diff.by_requirement(kind).items()
        ]
        if rows:
            blocks.append(_table(("", "Requirement", "Cases"), rows[:MAX_CHANGES]))
        if len(rows) > MAX_CHANGES:
            blocks.append(f"The HTML report has {len(rows) - MAX_CHANGES} more.")
    return [*blocks, "### Each run"] if blocks else []


def totals_table(matrix: Matrix) -> str:
    rows = []
    for column in matrix.columns:
        cases = describe_tally(column.counts)
        if column.results.selection:
            cases += f" (only those that match {column.results.selection})"
        rows.append((column.title, column.results.target.version, column.place, cases))
    return _table(("Target", "Version", "Ran on", "Cases"), rows)


def requirements_table(matrix: Matrix) -> str:
    headings = [f"{column.title}, {column.place}" for column in matrix.columns]
    rows = [
        (row.requirement.id, row.requirement.level.value, *map(_cell, row.cells))
        for row in matrix.rows
    ]
    return _table(("Requirement", "Level", *headings), rows)


def facts_table(matrix: Matrix) -> str:
    rows = [(name, *values) for name, values in matrix.facts().items() if name != "Target command"]
    return _table(("", *(column.title for column in matrix.columns)), rows)


def changes(diff: Diff) -> str:
    blocks = ["## Changes since the earlier run", diff.summary, "### Environment"]
    facts = [(fact.name, fact.old, fact.new) for fact in diff.facts]
    blocks.append(_table(("", "Old", "New"), facts) if facts else "Unchanged.")
    for kind, cases in diff.cases.items():
        rows = [
            (change.case.requirement, change.case.id, change.transition, change.reason)
            for change in cases[:MAX_CHANGES]
        ]
        if rows:
            headings = ("Requirement", "Case", "Verdict", "Reason")
            blocks += [f"### {kind.value}", _table(headings, rows)]
        if len(cases) > MAX_CHANGES:
            blocks.append(f"`cordon-conform diff` prints {len(cases) - MAX_CHANGES} more.")
    return _document(*blocks)


def _failures(matrix: Matrix) -> list[str]:
    failures = [
        (column, case)
        for column in matrix.columns
        for case in column.results.cases
        if case.verdict.fails
    ]
    blocks = ["### Failures"] if failures else []
    for column, case in failures[:MAX_FAILURES]:
        heading = f"{case.requirement}: {case.id} ({column.title}, {column.place})"
        blocks.append(f"#### {_text(heading)}")
        blocks.append(f"{_MARKS[case.verdict]} **{case.verdict.value}** {_text(case.reason)}")
        if case.transcript:
            blocks.append(escaping.markdown_block(_shorten(case.transcript)))
    if len(failures) > MAX_FAILURES:
        blocks.append(f"The HTML report has {len(failures) - MAX_FAILURES} more.")
    return blocks


def _cell(cell: Cell) -> str:
    return f"{_MARKS.get(cell.shown, '')} {cell.shown.value} {cell.share}".strip()


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(_text, line))} |" for line in lines)


def _text(text: str) -> str:
    return escaping.markdown(_shorten(text))


def _shorten(text: str) -> str:
    return text if len(text) <= MAX_CHARACTERS else text[:MAX_CHARACTERS] + "…"


def _document(*blocks: str) -> str:
    return "\n\n".join(blocks) + "\n"
