"""Compares two runs: what changed in their verdicts, and what changed around them."""

from __future__ import annotations

import enum
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from .escaping import terminal
from .matrix import Column, run_facts
from .results import Case, Platform, Results, Verdict

_HOLDS = (Verdict.HELD, Verdict.UNEXPECTED_PASS)
_DID_NOT_RUN = (Verdict.NOT_RUN, None)


class Kind(enum.Enum):
    REGRESSION = "Regressions"
    IMPROVEMENT = "Improvements"
    OTHER = "Other changes"


def classify(old: Verdict | None, new: Verdict | None) -> Kind:
    """Judges a change of verdict. None stands for a case that the run does not list."""
    # Declaring a known gap does not excuse the loss of a guarantee that used to hold.
    lost = old in _HOLDS and new not in _HOLDS
    stopped_running = old not in _DID_NOT_RUN and new in _DID_NOT_RUN
    if lost or stopped_running or new in (Verdict.BROKEN, Verdict.ERROR):
        return Kind.REGRESSION
    if new in _HOLDS and old not in (*_HOLDS, None):
        return Kind.IMPROVEMENT
    return Kind.OTHER


@dataclass(frozen=True)
class CaseChange:
    case: Case  # From the new run, unless that lacks it
    old: Verdict | None
    new: Verdict | None

    @property
    def transition(self) -> str:
        old, new = (verdict.value if verdict else "absent" for verdict in (self.old, self.new))
        return f"{old} -> {new}"

    @property
    def reason(self) -> str:
        return self.case.reason if self.new else ""


@dataclass(frozen=True)
class FactChange:
    name: str
    old: str
    new: str


@dataclass(frozen=True)
class Diff:
    facts: list[FactChange]
    cases: dict[Kind, list[CaseChange]]
    unchanged: int

    @property
    def regressed(self) -> bool:
        return bool(self.cases[Kind.REGRESSION])

    @property
    def changed(self) -> bool:
        return any(self.cases.values())

    def by_requirement(self, kind: Kind) -> dict[str, list[CaseChange]]:
        """Those with a case that now fails come first."""
        grouped: dict[str, list[CaseChange]] = {}
        for change in sorted(self.cases[kind], key=lambda each: not (each.new and each.new.fails)):
            grouped.setdefault(change.case.requirement, []).append(change)
        return grouped

    @property
    def summary(self) -> str:
        counts = [f"{kind.value.lower()}: {len(self.cases[kind])}" for kind in Kind]
        return ", ".join([*counts, f"unchanged: {self.unchanged}"]).capitalize()


def compare(old: Results, new: Results) -> Diff:
    old_verdicts = {case.id: case.verdict for case in old.cases}
    new_verdicts = {case.id: case.verdict for case in new.cases}
    changes: dict[Kind, list[CaseChange]] = {kind: [] for kind in Kind}
    unchanged = 0
    for case in {case.id: case for case in (*old.cases, *new.cases)}.values():
        before, after = old_verdicts.get(case.id), new_verdicts.get(case.id)
        if before is after:
            unchanged += 1
        else:
            changes[classify(before, after)].append(CaseChange(case, before, after))
    return Diff(_compare_facts(old, new), changes, unchanged)


def compare_selected(old: Results, new: Results) -> Diff:
    """As compare(), but a case is not absent just because one run's -k left it out."""

    def within(results: Results, other: Results) -> Results:
        if not other.selection or other.selection == results.selection:
            return results
        names = {case.id for case in other.cases}
        return replace(results, cases=tuple(case for case in results.cases if case.id in names))

    return compare(within(old, new), within(new, old))


def describe_changes(changes: Sequence[CaseChange]) -> str:
    """For example "3 held -> broken, 1 held -> not run"."""
    counts = Counter(change.transition for change in changes)
    return ", ".join(f"{count} {transition}" for transition, count in counts.items())


@dataclass(frozen=True)
class Comparison:
    old: Column
    new: Column
    diff: Diff


def comparisons(columns: Sequence[Column]) -> list[Comparison]:
    """Each run against the last one before it on its system: of its sandbox, if there is one."""

    def on_linux(column: Column) -> bool:
        return column.results.environment.platform is Platform.LINUX

    found = []
    for index, new in enumerate(columns):
        earlier = [old for old in columns[:index] if on_linux(old) == on_linux(new)]
        alike = [old for old in earlier if old.results.target.name == new.results.target.name]
        if earlier:
            old = (alike or earlier)[-1]
            found.append(Comparison(old, new, compare_selected(old.results, new.results)))
    return found


def _compare_facts(old: Results, new: Results) -> list[FactChange]:
    before, after = run_facts(old), run_facts(new)
    # A machine has dozens of updates: show only those that went or came.
    old_updates, new_updates = set(old.environment.updates), set(new.environment.updates)
    before["Updates"] = ", ".join(sorted(old_updates - new_updates))
    after["Updates"] = ", ".join(sorted(new_updates - old_updates))
    return [
        FactChange(name, before.get(name) or "(none)", after.get(name) or "(none)")
        for name in before | after
        if before.get(name, "") != after.get(name, "")
    ]


def as_text(diff: Diff) -> str:
    lines = ["Environment" if diff.facts else "Environment: unchanged"]
    lines += [f"  {fact.name}: {fact.old} -> {fact.new}" for fact in diff.facts]
    for kind, changes in diff.cases.items():
        if changes:
            lines += ["", kind.value]
        for change in changes:
            lines.append(f"  {change.transition}: {change.case.requirement} {change.case.id}")
            if change.reason:
                lines.append(f"    reason: {change.reason}")
    return "\n".join(map(terminal, [*lines, "", diff.summary]))
