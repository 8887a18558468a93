"""The results of one run, and results.json, the file that keeps them.

People compare these files across months of operating-system updates, so every release must open
every earlier format. A field that is added later needs a default; any other change needs a new
FORMAT_VERSION, with a reader for the old one.
"""

from __future__ import annotations

import dataclasses
import enum
import json
import sys
import typing
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT_NAME = "cordon-conformance-results"
FORMAT_VERSION = 1
FILE_NAME = "results.json"
MAX_FILE_BYTES = 64 * 1024 * 1024
# Parsed, each value of a few bytes may take hundreds. A case is about ten values.
MAX_VALUES = 2_000_000
_MAX_MESSAGE = 500


class ResultsError(Exception):
    """Results cannot be read, written or compared. The message names the file and the cause."""


class Verdict(enum.Enum):
    HELD = "held"
    BROKEN = "broken"
    KNOWN_GAP = "known gap"
    UNEXPECTED_PASS = "unexpected pass"
    NOT_RUN = "not run"
    ERROR = "error"

    @property
    def fails(self) -> bool:
        """Whether one such case makes a run fail."""
        return self in (Verdict.BROKEN, Verdict.UNEXPECTED_PASS, Verdict.ERROR)


class Level(enum.Enum):
    MUST = "MUST"
    SHOULD = "SHOULD"


class Platform(enum.Enum):
    """Where a run took place. The rig is a model of Windows and is never reported as Windows."""

    WINDOWS = "Windows"
    RIG = "rig"
    LINUX = "Linux"


@dataclass(frozen=True)
class Requirement:
    id: str
    level: Level
    text: str


@dataclass(frozen=True)
class Case:
    id: str  # The same in every run, and free of scratch paths: runs are compared by it.
    requirement: str
    verdict: Verdict
    reason: str = ""  # One line: what broke, why it was not run, or the known gap's cause.
    command: str = ""  # What was run in the sandbox, as one would type it.
    evidence: str = ""  # What the command, the disk or the listener showed.
    seconds: float = 0.0

    @property
    def transcript(self) -> str:
        command = f"$ {self.command}" if self.command else ""
        return "\n".join(filter(None, (command, self.evidence.rstrip())))


@dataclass(frozen=True)
class Target:
    name: str
    version: str = ""
    command: str = ""  # The sandbox's program, or the user's template.


@dataclass(frozen=True)
class Environment:
    platform: Platform
    os: str  # "Windows Server 2022 Datacenter", "Debian GNU/Linux 12"
    build: str  # "10.0.20348", or the kernel's release
    patch_level: str  # Windows' update build revision; may be empty
    file_system: str
    elevated: bool
    architecture: str = ""
    updates: tuple[str, ...] = ()
    tools: dict[str, str] = field(default_factory=dict)  # Name to version

    @property
    def full_build(self) -> str:
        return f"{self.build}.{self.patch_level}" if self.patch_level else self.build


@dataclass(frozen=True)
class Results:
    suite_version: str
    started: str  # ISO 8601, in UTC
    seconds: float
    target: Target
    environment: Environment
    requirements: tuple[Requirement, ...]
    cases: tuple[Case, ...]
    selection: str = ""  # The -k expression of a partial run

    @property
    def failed(self) -> bool:
        return any(case.verdict.fails for case in self.cases)

    def cases_by_requirement(self) -> dict[str, list[Case]]:
        """Every requirement's cases, in the specification's order."""
        grouped: dict[str, list[Case]] = {requirement.id: [] for requirement in self.requirements}
        for case in self.cases:
            grouped[case.requirement].append(case)
        return grouped


def tally(cases: Iterable[Case]) -> Counter[Verdict]:
    return Counter(case.verdict for case in cases)


def describe_tally(counts: Counter[Verdict]) -> str:
    """For example "410 held, 2 known gap, 31 not run"."""
    parts = [f"{counts[verdict]} {verdict.value}" for verdict in Verdict if counts[verdict]]
    return ", ".join(parts) or "no cases"


def dumps(results: Results) -> str:
    """The text of results.json. Refuses results that load() would refuse."""
    _check_consistency(results)
    document = {"format": FORMAT_NAME, "version": FORMAT_VERSION, **dataclasses.asdict(results)}
    return json.dumps(document, indent=1, default=lambda member: member.value) + "\n"


def load(path: Path) -> Results:
    """Reads a results file, or the results.json in a folder."""
    try:
        if path.is_dir():
            path = path / FILE_NAME
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        return _parse(data)
    except OSError as error:
        raise ResultsError(f"{path}: cannot be read: {error.strerror}") from error
    except ResultsError as error:
        raise ResultsError(f"{path}: {str(error)[:_MAX_MESSAGE]}") from error
    except MemoryError as error:
        raise ResultsError(f"{path}: there is not enough memory to read it") from error


def _parse(data: bytes) -> Results:
    if len(data) > MAX_FILE_BYTES:
        raise ResultsError(f"larger than {MAX_FILE_BYTES >> 20} MiB, the limit for a results file")
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        raise ResultsError(f"holds over {MAX_VALUES:,} values, the limit for a results file")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ResultsError(f"truncated, or not a JSON results file ({error})") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT_NAME:
        raise ResultsError(f'not written by cordon-conform: it lacks "format": "{FORMAT_NAME}"')
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise ResultsError("version must be a whole number from 1")
    if version > FORMAT_VERSION:
        raise ResultsError(
            f"format version {version} is newer than this release reads ({FORMAT_VERSION}); "
            "upgrade cordon-conformance"
        )
    results: Results = _convert(Results, document, "")
    _check_consistency(results)
    return results


_JSON_NAMES = {str: "a string", bool: "true or false", list: "a list", dict: "an object"}
_FIELD_TYPES = {
    record: typing.get_type_hints(record)
    for record in (Requirement, Case, Target, Environment, Results)
}


def _convert(kind: Any, value: Any, where: str) -> Any:
    """Turns a JSON value into the annotated type `kind`. `where` locates it for messages."""
    if kind in _FIELD_TYPES:
        return _convert_record(kind, _expect(dict, value, where), where)
    if typing.get_origin(kind) is tuple:
        item_kind = typing.get_args(kind)[0]
        items = enumerate(_expect(list, value, where))
        return tuple(_convert(item_kind, item, f"{where}[{index}]") for index, item in items)
    if typing.get_origin(kind) is dict:
        entries = _expect(dict, value, where).items()
        return {name: _expect(str, item, f"{where}.{name}") for name, item in entries}
    if issubclass(kind, enum.Enum):
        choices = [member.value for member in kind]
        if value not in choices:
            raise ResultsError(f"{where} must be one of: {', '.join(choices)}")
        return kind(value)
    if kind is float:
        if type(value) not in (int, float) or not 0 <= value <= sys.float_info.max:
            raise ResultsError(f"{where} must be a number of seconds")
        return float(value)
    return _expect(kind, value, where)


def _convert_record(kind: Any, entries: dict[str, Any], where: str) -> Any:
    # Unknown keys are passed over: they are fields that a later release has added.
    values = {}
    for member in dataclasses.fields(kind):
        place = f"{where}.{member.name}" if where else member.name
        if member.name in entries:
            member_kind = _FIELD_TYPES[kind][member.name]
            values[member.name] = _convert(member_kind, entries[member.name], place)
        elif member.default is member.default_factory is dataclasses.MISSING:
            raise ResultsError(f"{place} is missing")
    return kind(**values)


def _expect(kind: type, value: Any, where: str) -> Any:
    if not isinstance(value, kind):
        raise ResultsError(f"{where} must be {_JSON_NAMES[kind]}")
    return value


def _check_consistency(results: Results) -> None:
    requirements = Counter(requirement.id for requirement in results.requirements)
    cases = Counter(case.id for case in results.cases)
    for noun, counts in (("requirement", requirements), ("case", cases)):
        for name, count in counts.items():
            if count > 1:
                raise ResultsError(f"{noun} {name} is listed {count} times")
    for case in results.cases:
        if case.requirement not in requirements:
            raise ResultsError(f"case {case.id} cites {case.requirement}, which is not listed")
        if case.verdict is Verdict.NOT_RUN and not case.reason:
            raise ResultsError(f"case {case.id} was not run, but gives no reason")
