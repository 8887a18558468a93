"""The folders that the sections work on."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

FILES_PER_FOLDER = 10
SUFFIXES = (".js", ".ts", ".json", ".py", ".md")
REGULAR, GITLINK = 0o100644, 0o160000
EMPTY_BLOB = hashlib.sha1(b"blob 0\0", usedforsecurity=False).digest()


def make_repository(top: Path) -> Path:
    """Returns its git folder."""
    for name in ("objects", "refs"):
        (top / ".git" / name).mkdir(parents=True, exist_ok=True)
    (top / ".git" / "HEAD").write_bytes(b"ref: refs/heads/main\n")
    return top / ".git"


def write_index(git: Path, paths: Iterable[str], mode: int) -> None:
    names = sorted(path.encode() for path in paths)
    parts = [b"DIRC", struct.pack(">II", 2, len(names))]
    for name in names:
        fields = struct.pack(">24xI12x20sH", mode, EMPTY_BLOB, min(len(name), 0xFFF)) + name
        parts.append(fields + bytes(8 - len(fields) % 8))
    data = b"".join(parts)
    (git / "index").write_bytes(data + hashlib.sha1(data, usedforsecurity=False).digest())


def checkout_paths(count: int) -> Iterator[str]:
    """A twentieth is in .git, a fifth is source, and the rest are packages of 100 files."""
    yield ".git/HEAD"
    for index in range(1, count):
        folder = index // FILES_PER_FOLDER
        if folder % 20 == 19:
            yield f".git/objects/{folder // 20 % 256:02x}/{index:038x}"
        else:
            top = "src" if folder // 10 % 5 == 0 else "node_modules"
            name = f"file{index}{SUFFIXES[index % len(SUFFIXES)]}"
            yield f"{top}/package{folder // 10}/lib/part{folder % 10}/{name}"


def litter_paths(count: int) -> Iterator[str]:
    """What a temp folder gathers: a great many entries at its top."""
    for index in range(count):
        yield f"tmp{index // 100}/{index}.tmp" if index % 10 else f"{index}.tmp"


@dataclass(frozen=True)
class Trees:
    """Each tree is made when it is first asked for, which may be by an earlier process."""

    folder: Path
    quick: bool

    def size(self, count: int) -> int:
        return max(10, count // 100) if self.quick else count

    def _make(self, name: str, paths: Iterator[str]) -> Path:
        top = self.folder / name
        if not top.exists():
            made = set()
            for path in map(top.joinpath, paths):
                if path.parent not in made:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    made.add(path.parent)
                path.write_bytes(b"")
        return top

    def checkout(self, name: str, count: int) -> Path:
        """A repository that tracks all of its files."""
        paths = list(checkout_paths(self.size(count)))
        top = self._make(name, iter(paths))
        if not (top / ".git" / "index").exists():
            tracked = (path for path in paths if not path.startswith(".git/"))
            write_index(make_repository(top), tracked, REGULAR)
        return top

    def litter(self, name: str, count: int) -> Path:
        return self._make(name, litter_paths(self.size(count)))
