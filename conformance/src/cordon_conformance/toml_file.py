"""Reads the TOML files that users write: targets, expectations and requirements."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .errors import SuiteError

_MAX_FILE_BYTES = 1 << 20

T = TypeVar("T")


def load(path: Path, interpret: Callable[[dict[str, Any]], T]) -> T:
    """`interpret` raises ValueError with the cause, to which this adds the file's name."""
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise ValueError("larger than 1 MiB, the limit for such a file")
        return interpret(tomllib.loads(data.decode("utf-8-sig")))
    except OSError as error:
        raise SuiteError(f"{path}: cannot be read: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SuiteError(f"{path}: is not UTF-8; save it again in that encoding") from error
    except (ValueError, RecursionError) as error:
        raise SuiteError(f"{path}: {error}") from error


def check_keys(table: dict[str, Any], kinds: dict[str, type], what: str) -> None:
    """Refuses a key that `kinds` lacks, and a value of another kind. A list holds strings."""
    names = {str: "a string", bool: "true or false", list: "a list of strings", dict: "a table"}
    for key, value in table.items():
        if key not in kinds:
            raise ValueError(f"{what} has an unknown key, {key}; there are: {', '.join(kinds)}")
        strings = kinds[key] is not list or (
            isinstance(value, list) and all(isinstance(item, str) for item in value)
        )
        if not isinstance(value, kinds[key]) or not strings:
            raise ValueError(f"{what}: {key} must be {names.get(kinds[key], 'a whole number')}")


def as_text(value: object) -> str:
    """A value in TOML's syntax, on one line."""
    if isinstance(value, dict):
        pairs = (f"{as_text(key)}={as_text(item)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_text, value)) + "]"
    # JSON's strings are TOML's, except that JSON leaves DEL as it is.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
