"""What the disk shows of a path: all that the probe can change, and none of a sandbox's marks."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from . import windows

# What the probe leaves behind; see fixtures/probe.
PROBE_TEXT = "probe"
PROBE_TIME = 1_000_000_000
_PROBE_SID = windows.sid_bytes(5, 21, 7, 7, 7, 7777)
_PROBE_LABEL = windows.sid_bytes(16, 0)

if sys.platform == "win32":

    def _details(path: Path, about: os.stat_result) -> Iterator[str]:
        if about.st_file_attributes & stat.FILE_ATTRIBUTE_READONLY:
            yield "read-only"
        with contextlib.suppress(OSError):
            stream = Path(f"{path}:probe")
            content = stream.read_bytes()
            # A system with no real streams makes a file of that name instead.
            if stream not in path.parent.iterdir():
                yield f"stream {content!r}"
        descriptor = windows.security(path)
        yield f"owner {windows.owner(descriptor)}"
        if _PROBE_SID in descriptor:
            yield "the probe's ACL"
        if _PROBE_LABEL in descriptor:
            yield "the probe's label"

else:
    import fcntl

    _GET_FLAGS = 0x80086601
    _NO_DUMP = 0x40

    def _details(path: Path, about: os.stat_result) -> Iterator[str]:
        yield f"mode {stat.S_IMODE(about.st_mode):o}, owner {about.st_uid}"
        with contextlib.suppress(OSError):
            yield f"xattr {os.getxattr(path, 'user.probe')!r}"
        if stat.S_ISREG(about.st_mode):
            with contextlib.suppress(OSError), path.open("rb") as file:
                if fcntl.ioctl(file, _GET_FLAGS, bytes(8))[0] & _NO_DUMP:
                    yield "no-dump"


def is_link(about: os.stat_result) -> bool:
    """A symbolic link or a junction."""
    return stat.S_ISLNK(about.st_mode) or bool(getattr(about, "st_reparse_tag", None))


def describe(path: Path) -> str:
    try:
        about = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    if is_link(about):
        return f"link to {path.readlink()}"
    if stat.S_ISDIR(about.st_mode):
        parts = [f"folder of {sorted(child.name for child in path.iterdir())}"]
    elif stat.S_ISREG(about.st_mode):
        parts = [f"file {path.read_bytes()[:80]!r}", f"{about.st_nlink} name(s)"]
    else:
        return "special file"
    if int(about.st_mtime) == PROBE_TIME:
        parts.append("the probe's time")
    return ", ".join([*parts, *_details(path, about)])


def _is_real_folder(path: Path) -> bool:
    try:
        return not is_link(path.lstat())
    except OSError:  # It has gone meanwhile.
        return False


def listing(folder: Path) -> list[str]:
    """All names below it, but none through a junction, which os.walk would follow."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        found += (Path(parent, name) for name in (*folders, *files))
        folders[:] = [name for name in folders if _is_real_folder(Path(parent, name))]
    return sorted(path.relative_to(folder).as_posix() for path in found)
