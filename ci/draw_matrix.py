"""Redraws docs/matrix.svg, and the part of docs/matrix.md that lies between its two markers."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

from cordon_conformance import markdown, matrix, report
from cordon_conformance.escaping import terminal
from cordon_conformance.results import ResultsError

BEGIN = "<!-- ci/matrix writes from here -->"
END = "<!-- to here -->"
NEW_PAGE = f"# The measured matrix\n\n{BEGIN}\n{END}\n"


def redraw(runs: matrix.Matrix, docs: Path, commit: str) -> None:
    for column in runs.columns:
        if column.results.selection or not column.results.cases:
            raise ResultsError(f"{column.title} is a partial run; the docs compare whole runs")
    page = docs / "matrix.md"
    before, _, rest = (page.read_text("utf-8") if page.exists() else NEW_PAGE).partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise ResultsError(f"{page} needs the line {BEGIN}, and after it {END}")
    blocks = (
        BEGIN,
        "![Each sandbox's worst verdict for each requirement](matrix.svg)",
        *([f"Every column was measured at commit `{commit}`."] if commit else []),
        markdown.totals_table(runs),
        "A cell shows its worst verdict, and how many of its cases had it. "
        '"Partly run" means that all the cases that ran held.',
        markdown.requirements_table(runs),
        markdown.facts_table(runs),
        END,
    )
    report.write_file(docs / "matrix.svg", report.render("matrix.svg", runs))
    report.write_file(page, before + "\n\n".join(blocks) + after)


def main() -> None:
    parser = argparse.ArgumentParser(prog="ci/matrix", description=__doc__)
    parser.add_argument("results", metavar="RESULTS", type=Path, nargs="+")
    parser.add_argument(
        "--docs", metavar="DIR", type=Path, default=Path(__file__).parents[1] / "docs"
    )
    parser.add_argument("--commit", default="", help="the commit that all the runs tested")
    arguments = parser.parse_args()
    try:
        redraw(matrix.from_files(arguments.results), arguments.docs, arguments.commit)
    except ResultsError as error:
        print(f"ci/matrix: {terminal(str(error))}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
