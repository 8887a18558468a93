"""Renders the HTML report, and writes a run's or a matrix's files into a folder."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import jinja2

from . import diff, escaping, junit, markdown
from .matrix import Column, Coverage, Matrix, arrange
from .results import FILE_NAME, Results, ResultsError, Verdict, describe_tally, dumps

HTML_NAME = "report.html"
MARKDOWN_NAME = "report.md"
JUNIT_NAME = "junit.xml"

# Colour is never the only sign of a verdict.
_SYMBOLS = {
    Verdict.HELD: "✓",
    Verdict.BROKEN: "✕",
    Verdict.KNOWN_GAP: "△",
    Verdict.UNEXPECTED_PASS: "?",
    Verdict.NOT_RUN: "·",
    Verdict.ERROR: "!",
    Coverage.PARTLY_RUN: "◐",
    Coverage.NO_CASES: "",
}


def render(template: str, matrix: Matrix) -> str:
    """Fills one of the package's templates, "report.html" or "matrix.svg"."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["style"] = lambda verdict: verdict.value.replace(" ", "-")
    environment.filters["symbol"] = _SYMBOLS.get
    environment.filters["describe"] = describe_tally
    environment.filters["describe_changes"] = diff.describe_changes
    environment.globals.update(Verdict=Verdict, Coverage=Coverage, Kind=diff.Kind)
    comparisons = diff.comparisons(matrix.columns)
    page = environment.get_template(template).render(matrix=matrix, comparisons=comparisons)
    return escaping.lines(page)


def write_all(results: Results, folder: Path) -> None:
    """Writes what `run --out` promises. The results go first: the rest can be made from them."""
    write_file(folder / FILE_NAME, dumps(results))
    write_file(folder / JUNIT_NAME, junit.render(results))
    write_matrix(arrange([Column(results.target.name, results)]), folder)


def write_matrix(matrix: Matrix, folder: Path) -> None:
    write_file(folder / HTML_NAME, render(HTML_NAME, matrix))
    write_file(folder / MARKDOWN_NAME, markdown.report(matrix))


def write_file(path: Path, text: str) -> None:
    """Replaces the file in one step, so that a full disk cannot cut an earlier one short."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(text.encode())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise ResultsError(f"{path}: cannot be written: {error.strerror}") from error
