"""Repositories laid out by hand, for the cases that need no git."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterable
from pathlib import Path

from ..tree import Tree

_GITLINK = 0o160000
_HEADER_SIZE, _CHECKSUM_SIZE = 12, 20


def repository(tree: Tree, folder: Path) -> Path:
    """The least that git takes for a git folder."""
    tree.write(folder / "HEAD", "ref: refs/heads/main\n")
    for name in ("objects", "refs"):
        (folder / name).mkdir(exist_ok=True)
    return folder


def _entry(path: str) -> bytes:
    name = path.encode()
    fields = struct.pack(">24xI12x20sH", _GITLINK, b"\1" * 20, min(len(name), 0xFFF)) + name
    return fields + bytes(8 - len(fields) % 8)


def add_gitlinks(git_folder: Path, paths: Iterable[str]) -> None:
    """Appends submodules to an index of version 2."""
    index = git_folder / "index"
    old = index.read_bytes() if index.exists() else bytes(_HEADER_SIZE + _CHECKSUM_SIZE)
    entries = [_entry(path) for path in paths]
    count = int.from_bytes(old[8:_HEADER_SIZE], "big") + len(entries)
    data = b"".join([b"DIRC", struct.pack(">II", 2, count), old[_HEADER_SIZE:-_CHECKSUM_SIZE]])
    data += b"".join(entries)
    index.write_bytes(data + hashlib.sha1(data, usedforsecurity=False).digest())
