"""What `cordon-conform run` prints at its end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from .results import Level, Results, Verdict, describe_tally, tally

_SHOWN_PER_REQUIREMENT = 5
_SHOWN_REASONS = 10


def _failures(results: Results, verbose: bool) -> Iterator[str]:
    grouped = results.cases_by_requirement()
    for requirement in results.requirements:
        failed = [case for case in grouped[requirement.id] if case.verdict.fails]
        shown = failed if verbose else failed[:_SHOWN_PER_REQUIREMENT]
        if failed:
            yield f"{requirement.id} ({requirement.level.value}): {requirement.text}"
        for case in shown:
            yield f"  {case.verdict.value}: {case.id}: {case.reason}"
            if verbose:
                yield from (f"      {line}" for line in case.transcript.split("\n"))
        if len(failed) > len(shown):
            yield f"  and {len(failed) - len(shown)} more; -v shows all"


def _not_run(results: Results, verbose: bool) -> Iterator[str]:
    reasons = Counter(case.reason for case in results.cases if case.verdict is Verdict.NOT_RUN)
    shown = reasons.most_common(None if verbose else _SHOWN_REASONS)
    if reasons:
        yield "Not run:"
    yield from (f"{count:6} because {reason}" for reason, count in shown)
    if rest := reasons.total() - sum(count for _, count in shown):
        yield f"{rest:6} for other reasons; -v shows all"


def _gaps(results: Results) -> Iterator[str]:
    gapped = {case.requirement for case in results.cases if case.verdict is Verdict.KNOWN_GAP}
    for level in Level:
        rules = [rule for rule in results.requirements if rule.id in gapped and rule.level is level]
        if rules:
            yield f"Known gaps at {level.value} level: {', '.join(rule.id for rule in rules)}"


def summary(results: Results, verbose: bool) -> Iterator[str]:
    yield from _not_run(results, verbose)
    yield from _gaps(results)
    yield from _failures(results, verbose)
    where = results.environment
    sandbox = f"{results.target.name} {results.target.version}".strip()
    user = "elevated" if where.elevated else "standard user"
    yield f"{sandbox} on {where.os}, {where.full_build}, {user}"
    yield f"{describe_tally(tally(results.cases))}, in {results.seconds:g} s"
