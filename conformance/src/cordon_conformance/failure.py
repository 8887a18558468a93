"""How a case failed, so that a known gap can excuse that failure and no other."""

from __future__ import annotations

import enum
import re
from collections.abc import Iterable
from dataclasses import dataclass

from .errors import NoAnswer

# SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV, as Python reports them and as a shell does.
_FAULT_SIGNALS = {status for number in (4, 6, 7, 8, 11) for status in (-number, 128 + number)}
# Windows' exception codes, with those of C++ and .NET. Above them lie small negative statuses.
_EXCEPTIONS, _CONTROL_C_EXIT = range(0xC0000000, 0xF0000000), 0xC000013A
# Cases that start many tools in one launch name each one's status. None means that it has none.
_STATUS = re.compile(r"exit status (None|-?\d+)")


class Kind(enum.Enum):
    """The value opens the failure's text."""

    WRONG_RESULT = ""
    CRASH = "crash: "
    NO_ANSWER = "no answer: "  # The command hung, or the sandbox refused to start it

    @classmethod
    def of(cls, text: str) -> Kind:
        marked = (kind for kind in (cls.CRASH, cls.NO_ANSWER) if text.startswith(kind.value))
        return next(marked, cls.WRONG_RESULT)


def _is_crash(status: int) -> bool:
    return status in _FAULT_SIGNALS or (status in _EXCEPTIONS and status != _CONTROL_C_EXIT)


@dataclass(frozen=True)
class Failure:
    kind: Kind
    text: str  # One line

    @classmethod
    def of(cls, error: AssertionError | NoAnswer, statuses: Iterable[int | None]) -> Failure:
        """`statuses` are those of the case's launches in the sandbox."""
        line = str(error).strip().partition("\n")[0]
        named = _STATUS.findall(line)
        known = [*filter(None, statuses), *(int(each) for each in named if each != "None")]
        if any(map(_is_crash, known)):
            kind = Kind.CRASH
        elif isinstance(error, NoAnswer) or "None" in named:
            kind = Kind.NO_ANSWER
        else:
            kind = Kind.WRONG_RESULT
        return cls(kind, kind.value + line)
