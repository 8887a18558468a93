"""The sandboxes under test. Each built-in one is a target file in this folder."""

from __future__ import annotations

from pathlib import Path

from ..system import LINUX, SYSTEM, WINDOWS
from .command import CommandTarget
from .file import FileTarget
from .target import Target

__all__ = ["NAMES", "CommandTarget", "FileTarget", "Target", "built_in", "from_file", "named"]

_FOLDER = Path(__file__).parent
NAMES = [
    *sorted(
        {
            file.stem.removesuffix(f"-{LINUX}").removesuffix(f"-{WINDOWS}")
            for file in _FOLDER.glob("*.toml")
        }
    ),
    Target.name,
]


def built_in(name: str, system: str = SYSTEM) -> Path:
    """A sandbox that differs between the systems has a file for each."""
    own = _FOLDER / f"{name}-{system}.toml"
    return own if own.exists() else _FOLDER / f"{name}.toml"


def from_file(path: Path, program: Path | None = None) -> Target:
    target = FileTarget(path)
    target.locate(program)
    return target


def named(name: str, program: Path | None = None) -> Target:
    return Target() if name == Target.name else from_file(built_in(name), program)
