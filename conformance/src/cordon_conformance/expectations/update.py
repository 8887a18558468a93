"""What --write-expectations writes: the gaps that still stand, and one for each new failure."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from ..failure import Kind
from ..results import Case, Verdict
from . import Gap, Machine

# From the first word with a path or a number in it, two runs that fail alike may differ. TOML
# cannot hold a surrogate.
_PASSING_DETAIL = re.compile(r"(?<!\S)\S*[\d/\\\ud800-\udfff].*")


def _standing(gap: Gap, cases: Sequence[Case], names: Sequence[str]) -> Gap:
    """The gap, less its cases that held. A pattern with such a case gives way to the rest."""
    held = {case.id for case in cases if case.verdict is Verdict.UNEXPECTED_PASS}
    patterns = []
    for pattern in gap.cases:
        matched = [name for name in names if fnmatchcase(name, pattern)]
        rest = [glob.escape(name) for name in matched if name not in held]
        patterns += [pattern] if len(rest) == len(matched) else rest
    return replace(gap, cases=patterns)


def _is_the_sandboxs_failure(case: Case) -> bool:
    """Not an error in the case's own code."""
    unanswered = case.verdict is Verdict.ERROR and Kind.of(case.reason) is not Kind.WRONG_RESULT
    return unanswered or case.verdict is Verdict.BROKEN


def _pattern(failure: str) -> str:
    lasting = _PASSING_DETAIL.sub("", failure)[:200]
    return glob.escape(lasting) + ("" if lasting == failure else "*")


def _new(cases: Sequence[Case]) -> Iterator[Gap]:
    broken: dict[str, list[Case]] = {}
    for case in filter(_is_the_sandboxs_failure, cases):
        broken.setdefault(case.requirement, []).append(case)
    for requirement, group in broken.items():
        yield Gap(
            f"{requirement} does not hold, for a cause that is not yet written down.",
            [glob.escape(case.id) for case in group],
            sorted({_pattern(case.reason) for case in group}),
        )


def updated(
    gaps: Sequence[Gap], machine: Machine, cases: Sequence[Case], names: Sequence[str]
) -> str:
    """`cases` are those of this run, and `names` those of all cases, selected or not."""
    kept = [_standing(gap, cases, names) if gap.applies_on(machine) else gap for gap in gaps]
    return "\n".join(gap.as_toml() for gap in (*kept, *_new(cases)) if gap.cases)
