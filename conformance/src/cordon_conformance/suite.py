"""One run of the suite: its options, its target and its scratch folder."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from . import environment, expectations, probe, targets
from .errors import NoAnswer, SuiteError
from .running import soon
from .sandbox import Sandbox
from .system import SYSTEM, reset_inherited_signals
from .tree import Scratch, Tree, remove


def add_cases_option(add: Callable[..., object]) -> None:
    text = "add the cases in this folder (repeatable)"
    add("--cases", metavar="DIR", type=Path, action="append", default=[], help=text)


def add_options(add: Callable[..., object]) -> None:
    """The options that `cordon-conform run` and plain pytest share."""
    add("--target", choices=targets.NAMES, help="the sandbox to test (default: cordon)")
    add(
        "--command",
        dest="template",
        metavar="TEMPLATE",
        help="any other sandbox, by its command line, with {workspace}, {temp} and {command}",
    )
    for name, metavar, text in (
        ("--target-file", "FILE", "any other sandbox, by a file that maps the policy to its flags"),
        ("--program", "FILE", "the target's program (default: found on PATH)"),
        ("--probe", "FILE", "a built cordon-probe (default: built on first use)"),
        ("--expectations", "FILE", "the known gaps (default: a built-in target's own)"),
        ("--scratch", "DIR", "where to make the scratch folder (default: /var/tmp or TEMP)"),
        ("--fat-folder", "DIR", "Windows: a folder on a volume with no ACLs, for its cases"),
    ):
        add(name, metavar=metavar, type=Path, help=text)
    add("--keep", action="store_true", help="keep the scratch folder, to run a command again")
    add_cases_option(add)


def case_folders(options: argparse.Namespace) -> list[Path]:
    for folder in options.cases:
        if not folder.is_dir():
            raise SuiteError(f"--cases: {folder} is not a folder")
    return list(dict.fromkeys(folder.resolve() for folder in options.cases))


@dataclass(frozen=True)
class Suite:
    target: targets.Target
    scratch: Scratch
    gaps: list[expectations.Gap]
    gaps_file: Path | None
    machine: expectations.Machine

    def known_gaps(self, case: str) -> list[expectations.Gap]:
        return [gap for gap in self.gaps if gap.covers(case) and gap.applies_on(self.machine)]

    @contextlib.contextmanager
    def sandbox(self) -> Iterator[Sandbox]:
        with Tree(self.scratch) as tree:
            yield Sandbox(self.target, tree)


def _target(options: argparse.Namespace) -> tuple[targets.Target, Path | None]:
    """The target, and the file of its known gaps if it is a built-in one."""
    if options.template is not None:
        if options.target or options.target_file or options.program:
            others = "--target, --target-file and --program"
            raise SuiteError(f"--command names the sandbox, so leave out {others}")
        return targets.CommandTarget(options.template), None
    if options.target_file:
        if options.target:
            raise SuiteError("--target-file names the sandbox, so leave out --target")
        return targets.from_file(options.target_file, options.program), None
    name = options.target or "cordon"
    return targets.named(name, options.program), expectations.shipped(name, SYSTEM)


@contextlib.contextmanager
def opened(options: argparse.Namespace) -> Iterator[Suite]:
    reset_inherited_signals()
    target, shipped = _target(options)
    file = options.expectations or shipped
    gaps = expectations.load(file) if file else []
    scratch = Scratch(options.scratch, probe.find(options.probe), options.fat_folder, options.keep)
    suite = Suite(target, scratch, gaps, file, environment.machine())
    try:
        _check_launch(suite)
        yield suite
    finally:
        _clean_up(suite)


def _check_launch(suite: Suite) -> None:
    with suite.sandbox() as box:
        for who, sandbox in (("the probe", box.unconfined()), (suite.target.name, box)):
            try:
                sandbox.probe("say", "ready")
            except OSError as error:
                raise SuiteError(f"cannot start {who}: {error}") from error
            except NoAnswer as error:
                launch = sandbox.launches[-1]
                shown = f"$ {launch.command}\n{launch.transcript()}"
                raise SuiteError(f"{who} cannot run the simplest command:\n{shown}") from error


def _clean_up(suite: Suite) -> None:
    scratch = suite.scratch
    abandoned = scratch.abandoned()
    states = [*scratch.states, *(root / scratch.state.name for root in abandoned)]
    if suite.target.clean_up:
        for state in filter(Path.is_dir, states):
            with contextlib.suppress(OSError, NoAnswer), suite.sandbox() as box:
                box.tree.state = state
                box.launch([suite.target.program, *suite.target.clean_up]).finish()
    for root in abandoned:
        remove(root)
    scratch.release()
    if scratch.keep:
        print(f"cordon-conform: kept {scratch.root}", file=sys.stderr)
    # A sandbox's helper may take a moment to let go of its files.
    elif not soon(lambda: remove(scratch.root)):
        print(f"cordon-conform: could not remove all of {scratch.root}", file=sys.stderr)
