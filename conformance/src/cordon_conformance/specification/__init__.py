"""The requirements, kept in one TOML file for each area.

`python -m cordon_conformance.specification` prints them as docs/specification.md.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import toml_file
from ..errors import SuiteError
from ..results import Level, Requirement
from ..system import LINUX, WINDOWS

OWN_FILE_NAME = "requirements.toml"  # In a folder of the user's own cases
_KEYS: dict[str, type] = {"level": str, "confines": bool, "system": str, "text": str}


@dataclass(frozen=True)
class Entry:
    requirement: Requirement
    confines: bool  # Whether it forbids something, so that having no sandbox must break it
    system: str | None  # The only one that it applies to


@dataclass(frozen=True)
class Area:
    order: int
    title: str
    about: str
    entries: tuple[Entry, ...]


def _read_entry(name: str, row: object) -> Entry:
    levels = [level.value for level in Level]
    if not isinstance(row, dict) or row.get("level") not in levels or "text" not in row:
        raise ValueError(f"[{name}] must be a table with text, and level as {' or '.join(levels)}")
    toml_file.check_keys(row, _KEYS, name)
    if row.get("system") not in (None, LINUX, WINDOWS):
        raise ValueError(f"{name}: system must be {LINUX} or {WINDOWS}")
    requirement = Requirement(name, Level(row["level"]), " ".join(row["text"].split()))
    return Entry(requirement, row.get("confines", False), row.get("system"))


def _read_entries(tables: dict[str, Any]) -> tuple[Entry, ...]:
    return tuple(_read_entry(name, row) for name, row in tables.items())


def _read_area(area: dict[str, Any]) -> Area:
    order, title, about = map(area.pop, ("order", "title", "about"))
    return Area(order, title, about.strip(), _read_entries(area))


@functools.cache
def areas() -> list[Area]:
    found = (toml_file.load(path, _read_area) for path in Path(__file__).parent.glob("*.toml"))
    return sorted(found, key=lambda area: (area.order, area.title))


@functools.cache
def entries() -> dict[str, Entry]:
    return {entry.requirement.id: entry for area in areas() for entry in area.entries}


def with_own(folders: Iterable[Path]) -> dict[str, Entry]:
    """These requirements, and then those beside the user's own cases."""
    found = dict(entries())
    for path in (folder / OWN_FILE_NAME for folder in folders):
        for entry in toml_file.load(path, _read_entries) if path.exists() else ():
            if found.setdefault(entry.requirement.id, entry) is not entry:
                raise SuiteError(f"{path}: {entry.requirement.id} is taken; choose another ID")
    return found
