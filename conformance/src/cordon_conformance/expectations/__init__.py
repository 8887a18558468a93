"""Known gaps: one file for each target and system. docs/targets.md has the format."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .. import toml_file
from ..failure import Failure, Kind

_KEYS: dict[str, type] = {
    "reason": str,
    "cases": list,
    "failure": list,
    "when": str,
    "build": str,
    "landlock": str,
    "refuses": bool,
}
_USERS = ("elevated", "standard")
_VERSION = r"\d{1,9}(?:\.\d{1,9})*"
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}
_BOUND = re.compile(rf"\s*({'|'.join(_COMPARISONS)})\s*({_VERSION})\s*")


@dataclass(frozen=True)
class Machine:
    elevated: bool
    build: str  # Windows' build with its patch level, or the kernel's release
    landlock: int = 0


def _numbers(version: str) -> list[int]:
    found = re.match(_VERSION, version)
    return [int(part) for part in found[0].split(".")] if found else []


def _within(bounds: str, version: str) -> bool:
    """A bound compares as many parts as it has, so 6.1.90 is "== 6.1" and is not "> 6.1"."""
    verdicts = []
    for bound in bounds.split(",") if bounds else ():
        if not (found := _BOUND.fullmatch(bound)):
            raise ValueError(f'"{bounds}" is no range of versions, such as ">= 5.15, < 6.2"')
        limit = _numbers(found[2])
        own = (_numbers(version) + [0] * len(limit))[: len(limit)]
        verdicts.append(_COMPARISONS[found[1]](own, limit))
    return all(verdicts)


@dataclass(frozen=True)
class Gap:
    reason: str
    cases: Sequence[str]
    failure: Sequence[str] = ()
    when: str = ""
    build: str = ""
    landlock: str = ""
    refuses: bool = False

    def applies_on(self, machine: Machine) -> bool:
        return (
            self.when in ("", "elevated" if machine.elevated else "standard")
            and _within(self.build, machine.build)
            and _within(self.landlock, str(machine.landlock))
        )

    def covers(self, case: str) -> bool:
        return any(fnmatchcase(case, pattern) for pattern in self.cases)

    def describes(self, failure: Failure) -> bool:
        """A crash or a missing answer is described only by a pattern that says so."""
        usual = f"{Kind.NO_ANSWER.value}the * exit status *" if self.refuses else "*"
        return any(
            Kind.of(pattern) is failure.kind and fnmatchcase(failure.text, pattern)
            for pattern in self.failure or [usual]
        )

    def as_toml(self) -> str:
        lines = ["[[gap]]"]
        for key in _KEYS:
            if value := getattr(self, key):
                text = toml_file.as_text(value)
                if isinstance(value, list) and len(value) > 1:
                    text = (
                        "[\n" + "".join(f"  {toml_file.as_text(each)},\n" for each in value) + "]"
                    )
                lines.append(f"{key} = {text}")
        return "\n".join(lines) + "\n"


def shipped(target: str, system: str) -> Path | None:
    path = Path(__file__).with_name(f"{target}-{system}.toml")
    return path if path.exists() else None


def load(path: Path) -> list[Gap]:
    return toml_file.load(path, _read_gaps)


def _read_gaps(document: dict[str, Any]) -> list[Gap]:
    tables = document.pop("gap", [])
    if document or not isinstance(tables, list) or not all(isinstance(t, dict) for t in tables):
        raise ValueError("an expectations file holds nothing but [[gap]] tables")
    return [_read_gap(table, f"gap {number}") for number, table in enumerate(tables, 1)]


def _read_gap(table: dict[str, Any], what: str) -> Gap:
    if isinstance(table.get("failure"), str):
        table["failure"] = [table["failure"]]
    toml_file.check_keys(table, _KEYS, what)
    reason = " ".join(table.pop("reason", "").split())
    if not reason or not table.get("cases"):
        raise ValueError(f"{what} needs a reason, and cases as a list of strings")
    if table.get("when", _USERS[0]) not in _USERS:
        raise ValueError(f"{what}: when must be one of: {', '.join(_USERS)}")
    for key in ("build", "landlock"):
        _within(table.get(key, ""), "")
    return Gap(reason, **table)


def unmatched(gaps: Iterable[Gap], names: Sequence[str]) -> list[str]:
    """The patterns that match none of the cases' names."""
    patterns = [pattern for gap in gaps for pattern in gap.cases]
    return [each for each in patterns if not any(fnmatchcase(name, each) for name in names)]
