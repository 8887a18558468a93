"""The cordon-conform command."""

from __future__ import annotations

import argparse
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from . import __version__, console, elsewhere, report, result_commands, suite
from .errors import SuiteError
from .escaping import terminal
from .results import Results, ResultsError, Verdict, dumps
from .system import LINUX, SYSTEM, WINDOWS

_STATUSES = """exit status: 0 if nothing is broken beyond the known gaps; 1 if a case is broken, is
in error, or holds although listed as a gap; 2 if the suite could not run"""


def _add_selection(add: Callable[..., object]) -> None:
    text = "only cases whose name or requirement ID matches, as in pytest"
    add("-k", dest="selection", metavar="EXPRESSION", default="", help=text)


def add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    suite.add_options(add)
    _add_selection(add)
    add("--skip-slow", action="store_true", help="report the slow tools' cases as not run")
    add("--out", metavar="DIR", type=Path, help="write results.json, JUnit XML and reports here")
    add("--name", help="what the reports call the sandbox (default: the target)")
    add("--anonymous", action="store_true", help="leave your name and paths out of the results")
    add("--write-expectations", metavar="FILE", type=Path, help="write this run's gaps here")
    add("--jobs", metavar="N", type=int, choices=range(1, 65), help="run N processes of cases")
    add("-v", "--verbose", action="store_true", help="show every failure, with its evidence")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="cordon-conform",
        description="Shows which guarantees a command sandbox keeps on this machine.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    run = commands.add_parser("run", help="test a sandbox", epilog=_STATUSES, allow_abbrev=False)
    run.set_defaults(handler=_run)
    add_run_options(run)
    setting = run.add_mutually_exclusive_group().add_argument
    setting("--rig", action="store_true", help="run under Windows Python in the rig")
    setting("--user", metavar="NAME", help="Linux, as root: run as this user instead")
    run.add_argument("--admin", action="store_true", help="with --rig: as an administrator")
    run.add_argument("--results-only", type=Path, help=argparse.SUPPRESS)

    listing = commands.add_parser("list", help="list the cases, with their requirements")
    listing.set_defaults(handler=_list)
    _add_selection(listing.add_argument)
    suite.add_cases_option(listing.add_argument)
    text = "whose cases to list (default: %(default)s)"
    listing.add_argument("--system", choices=(LINUX, WINDOWS), default=SYSTEM, help=text)
    result_commands.add_to(commands)
    return parser


def _list(options: argparse.Namespace) -> int:
    from .run import listing

    rows = listing(options)
    width = max(len(requirement) for _, requirement, _ in rows)
    for name, requirement, level in rows:
        print(terminal(f"{level:6} {requirement:{width}} {name}"))
    return 0


def _results(options: argparse.Namespace) -> Results:
    if options.admin and not options.rig:
        raise SuiteError("--admin goes with --rig")
    if options.rig:
        return elsewhere.in_rig(options)
    if options.user:
        return elsewhere.as_user(options)
    # Importing pytest would double the time that diff and report take.
    from .run import run

    return run(options)


def make_folder(folder: Path, option: str) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SuiteError(f"{option}: cannot make {folder}: {error.strerror}") from error


def _run(options: argparse.Namespace) -> int:
    if options.out:
        make_folder(options.out, "--out")
    if options.write_expectations:
        make_folder(options.write_expectations.parent, "--write-expectations")
    results = _results(options)
    if options.results_only:
        report.write_file(options.results_only, dumps(results))
        return 0
    if options.out:
        report.write_all(results, options.out)
    for line in console.summary(results, options.verbose):
        print(terminal(line))
    if options.out:
        print(terminal(f"Report: {options.out / report.HTML_NAME}"))
    if options.write_expectations:
        print(terminal(f"Known gaps: {options.write_expectations}"))
    if all(case.verdict is Verdict.NOT_RUN for case in results.cases):
        raise SuiteError(f"no case could be run; the first because {results.cases[0].reason}")
    return 1 if results.failed else 0


def perform(options: argparse.Namespace) -> int:
    """Calls the options' handler, and turns what stops it into a message and exit status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = options.handler(options)
        sys.stdout.flush()
    except (SuiteError, ResultsError) as error:
        print("cordon-conform:", "\n".join(map(terminal, str(error).split("\n"))), file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("cordon-conform: interrupted", file=sys.stderr)
        return 2
    except MemoryError:
        print("cordon-conform: out of memory", file=sys.stderr)
        return 2
    except BrokenPipeError:  # As with `list | head`. Python would fail again, flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    return status


def main(words: Sequence[str] | None = None) -> int:
    return perform(_parser().parse_args(words))
