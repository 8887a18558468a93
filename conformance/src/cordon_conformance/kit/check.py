"""Runs the suite on the kit's Cordon, keeps the results beside it, and says what changed."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import sys
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from .. import cli, console, diff, report, windows
from ..anonymous import anonymous
from ..errors import SuiteError
from ..escaping import terminal
from ..matrix import Column, arrange
from ..results import Platform, Results, ResultsError, Verdict, load
from ..run import run
from . import rig_model

KIT = Path(sys.prefix).parent
_MODEL = "rig-model"
_TIME = "%Y%m%d-%H%M%S"
_NO_ERROR_DIALOGS = 0x8003  # For SetErrorMode, which children inherit


def _folder_for(results: Results) -> Path:
    where = results.environment
    build = f"rig-{where.full_build}" if where.platform is Platform.RIG else where.full_build
    return KIT / f"results-{build}-{datetime.fromisoformat(results.started):{_TIME}}"


def _earlier_runs(part: str) -> Iterator[tuple[Path, Results]]:
    """The newest first."""
    folders = sorted(KIT.glob("results-*"), key=lambda folder: folder.name.split("-")[-2:])
    for folder in (each for each in reversed(folders) if (each / part).is_dir()):
        try:
            yield folder, load(folder / part)
        except ResultsError as error:
            print(terminal(f"Passing over {error}"))


def _last_run(new: Results, part: str) -> tuple[Path, Results] | None:
    """Of the same sandbox. One that has all of these cases is better than a later one."""
    partial = None
    for folder, old in _earlier_runs(part):
        if old.target.name == new.target.name:
            if old.selection in ("", new.selection):
                return folder, old
            partial = partial or (folder, old)
    return partial


def _changes(since: Path, changes: diff.Diff) -> Iterator[str]:
    yield f"Since {since.name}: {changes.summary if changes.changed else 'no change'}."
    yield from (f"  {fact.name}: {fact.old} -> {fact.new}" for fact in changes.facts)
    for kind in diff.Kind:
        for requirement, changed in changes.by_requirement(kind).items():
            more = f", and {len(changed) - 1} more" if len(changed) > 1 else ""
            counts = diff.describe_changes(changed)
            yield f"  {kind.value}: {requirement}: {counts} ({changed[0].case.id}{more})"


def _keep(new: Results, folder: Path, part: str, options: argparse.Namespace) -> bool:
    """Writes the results and their report, and prints the changes. True if one is a regression."""
    last = _last_run(new, part)
    report.write_all(new, folder / part)
    if not last:
        print("There is no earlier run to compare with.")
        return False
    old = anonymous(last[1], options) if options.anonymous else last[1]
    columns = [Column(f"{old.target.name}, last run", old), Column(new.target.name, new)]
    report.write_matrix(arrange(columns), folder / part)
    changes = diff.compare_selected(old, new)
    for line in _changes(last[0], changes):
        print(terminal(line))
    return changes.regressed


def _check(options: argparse.Namespace) -> int:
    try:
        (trial := KIT / f"writable-{os.getpid()}").mkdir()
        trial.rmdir()
    except OSError as error:
        raise SuiteError(f"cannot write in {KIT}; extract the kit to a folder of yours") from error
    other = options.template is not None or options.target_file
    if not other and (options.target or "cordon").startswith("cordon"):
        options.program = options.program or KIT / "cordon.exe"
    options.probe = options.probe or KIT / "cordon-probe.exe"
    print("Testing the sandbox on this PC. A whole run takes a few minutes.", flush=True)
    results = run(options)
    folder = _folder_for(results)
    for line in console.summary(results, options.verbose):
        print(terminal(line))
    regressed = _keep(results, folder, "", options)
    if options.out:
        report.write_all(results, options.out)

    print("\nComparing this PC with the rig, the model of Windows that Cordon is built against.")
    model = rig_model.run(KIT / "rig-tests", results, options)
    for line in rig_model.summary(model):
        print(terminal(line))
    _keep(model, folder, _MODEL, options)
    print(f"\nReport: {terminal(str(folder / report.HTML_NAME))}")
    if all(case.verdict is Verdict.NOT_RUN for case in results.cases):
        raise SuiteError("no case could be run")
    return 1 if results.failed or regressed else 0


def _window_closes_with_us() -> bool:
    """After a double click, the console has only cmd.exe and this process."""
    room = (ctypes.c_ulong * 4)()
    attached: int = windows.library("kernel32").GetConsoleProcessList(room, len(room))
    return 0 < attached <= 2 and os.isatty(0) and os.isatty(1)


def main(words: Sequence[str]) -> int:
    if words and words[0] in ("list", "diff", "report"):
        return cli.main(words)
    parser = argparse.ArgumentParser(
        prog="check.cmd",
        description="Tests Cordon on this PC, leaves the results beside check.cmd, and compares "
        "them with the last run's. `check.cmd list`, `diff` and `report` are cordon-conform's.",
        epilog="exit status: 0 if all is well; 1 if a case fails or has regressed; 2 if the suite "
        "could not run",
        allow_abbrev=False,
    )
    cli.add_run_options(parser)
    parser.set_defaults(handler=_check)
    options = parser.parse_args(words)
    windows.library("kernel32").SetErrorMode(_NO_ERROR_DIALOGS)
    status = cli.perform(options)
    if not words and _window_closes_with_us():
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            input("Press Enter to close this window.")
    return status
