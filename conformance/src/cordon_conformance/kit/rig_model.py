"""Runs the rig's own tests on this machine. On Windows, one that fails is a fault of the rig."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..anonymous import anonymous
from ..results import Case, Level, Requirement, Results, Target, Verdict, tally
from ..running import soon
from ..tree import Scratch, Tree, remove

_PATIENCE = 120
_SHOWN = 10
# As ci/rig/tests/harness.c prints them.
_LINE = re.compile(r"ok (?P<held>.*)|FAILED \S+:\d+: (?P<broken>.*) \(last error \d+\)")


def _output(program: Path, tree: Tree) -> tuple[str, str]:
    """What it printed, and what went wrong if it did not reach its end."""
    log = tree.root / "output"  # Not a pipe, which a child that is left over would hold
    try:
        with log.open("wb") as file:
            status = subprocess.call(
                [program],
                cwd=tree.workspace,
                env={**os.environ, "WITHOUT_LINUX": "1"},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                timeout=_PATIENCE,
            )
        trouble = f"exit status {status}" if status else ""
    except subprocess.TimeoutExpired:
        trouble = f"still running after {_PATIENCE} s"
    except OSError as error:
        trouble = f"cannot start: {error.strerror}"
    return log.read_bytes().decode(errors="replace"), trouble


def cases(area: str, requirement: str, output: str, trouble: str) -> Iterator[Case]:
    seen: Counter[str] = Counter()
    for found in filter(None, map(_LINE.fullmatch, output.splitlines())):
        text = found["held"] or found["broken"]
        seen[text] += 1
        name = f"{area}/{text}" + (f" #{seen[text]}" if seen[text] > 1 else "")
        if found["held"]:
            yield Case(name, requirement, Verdict.HELD)
        else:
            yield Case(name, requirement, Verdict.BROKEN, "true in the rig only", "", found[0])
    if trouble or not seen:
        reason = trouble or "it checked nothing"
        yield Case(f"{area}/ends", requirement, Verdict.ERROR, reason, "", output[-1500:])


def run(folder: Path, suite: Results, options: argparse.Namespace) -> Results:
    """The results share the time and environment of the suite's."""
    clock, requirements, found = time.monotonic(), [], list[Case]()
    scratch = Scratch(options.scratch, options.probe)
    try:
        for program in sorted(folder.glob("test_*.exe")):
            area = program.stem.removeprefix("test_")
            text = f"This machine does what the rig does in {program.stem}.c."
            requirements.append(Requirement(f"RIG-{area.upper()}", Level.SHOULD, text))
            found += cases(area, requirements[-1].id, *_output(program, Tree(scratch)))
    finally:
        scratch.release()
        soon(lambda: remove(scratch.root))
    results = replace(
        suite,
        seconds=round(time.monotonic() - clock, 1),
        target=Target("The rig's model"),
        requirements=tuple(requirements),
        cases=tuple(found),
        selection="",
    )
    return anonymous(results, options) if options.anonymous else results


def summary(model: Results) -> Iterator[str]:
    differences = [case for case in model.cases if case.verdict.fails]
    yield from (f"  differs: {case.id}: {case.reason}" for case in differences[:_SHOWN])
    held = tally(model.cases)[Verdict.HELD]
    yield f"{held} of the rig's expectations hold here, and {len(differences)} do not."
