"""A case's own folders, and the scratch folder that holds them all."""

from __future__ import annotations

import contextlib
import itertools
import os
import secrets
import shutil
import stat
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

from . import windows
from .disk import is_link
from .errors import NotRun, SuiteError
from .system import EXE, ON_WINDOWS

ORIGINAL = "original"
SCRATCH_PREFIX = "cordon-conform-"
_IN_USE = "in-use"

# The ACL of a user's profile, where the user may delete any child; of a second drive; and of a
# shared folder.
FULL_CONTROL = "D:PAI(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)"
MODIFY_ONLY = "D:PAI(A;OICI;0x1301bf;;;{user})(A;OICI;FA;;;SY)"
EVERYONE = FULL_CONTROL + "(A;OICI;FA;;;WD)"


def set_acl(path: Path, acl: str) -> None:
    windows.set_security(path, windows.DACL, acl.format(user=windows.user_sid()))


def long_form(path: Path) -> Path:
    return windows.extended(path) if ON_WINDOWS else path


def _unlock(path: Path) -> bool:
    """Lets the owner remove it. False for a link or junction, which may lead anywhere."""
    try:
        about = path.lstat()
        if is_link(about):
            return False
        if ON_WINDOWS:
            with contextlib.suppress(OSError):
                set_acl(path, FULL_CONTROL)
        path.chmod(stat.S_IRWXU)
    except OSError:
        return False
    return True


def remove(folder: Path) -> bool:
    """Removes as much as it can, whatever modes and attributes the cases left. True if all."""
    try:
        shutil.rmtree(long_form(folder), ignore_errors=True)
    except RecursionError:  # A sandbox has left folders nested too deep for Python.
        words = ["cmd", "/c", "rmdir", "/s", "/q"] if ON_WINDOWS else ["rm", "-rf"]
        subprocess.run([*words, long_form(folder)], capture_output=True, check=False)
        return not folder.exists()
    for parent, folders, files in os.walk(long_form(folder)):
        folders[:] = [name for name in folders if _unlock(Path(parent, name))]
        for name in files:
            _unlock(Path(parent, name))
    shutil.rmtree(long_form(folder), ignore_errors=True)
    return not folder.exists()


def usual_scratch_parent() -> Path:
    # Not /tmp, which many sandboxes replace or leave writable on purpose.
    return Path(tempfile.gettempdir() if ON_WINDOWS else "/var/tmp")


class Scratch:
    """One folder for each worker of a run, with a copy of the probe and the sandbox's state."""

    def __init__(
        self, parent: Path | None, probe: Path, fat_folder: Path | None = None, keep: bool = False
    ) -> None:
        parent = parent or usual_scratch_parent()
        self.root = parent.resolve() / f"{SCRATCH_PREFIX}{secrets.token_hex(4)}"
        try:
            self.root.mkdir(0o777 if ON_WINDOWS else 0o700)
            if ON_WINDOWS:
                set_acl(self.root, FULL_CONTROL)
        except OSError as error:
            raise SuiteError(f"cannot work in {parent}: {error.strerror}; see --scratch") from error
        self.probe = self.root / f"cordon-probe{EXE}"
        shutil.copyfile(probe, self.probe)
        self.probe.chmod(0o755)
        self.state = self.root / "state"
        self.state.mkdir()
        self.states = {self.state}  # Every state folder that a launch has been given
        self.numbers = itertools.count(1)
        self.fat_folder = fat_folder
        self.keep = keep  # Whether it stays after the run, for its commands to be run again
        self._in_use = (self.root / _IN_USE).open("wb")

    def release(self) -> None:
        self._in_use.close()
        (self.root / _IN_USE).unlink(missing_ok=True)

    def abandoned(self) -> list[Path]:
        """On Windows, the folders of runs that were ended, as by closing their window."""
        found = []
        for marker in self.root.parent.glob(f"{SCRATCH_PREFIX}*/{_IN_USE}") if ON_WINDOWS else ():
            with contextlib.suppress(OSError):
                marker.unlink()  # Windows refuses while a run has it open.
                found.append(marker.parent)
        return found


class Tree(contextlib.ExitStack):
    """Folders are made when first named. What is entered into the tree ends with the case."""

    def __init__(self, scratch: Scratch) -> None:
        super().__init__()
        self.scratch = scratch
        self.probe = scratch.probe
        self.root = scratch.root / str(next(scratch.numbers))
        self.root.mkdir()
        # Shared, since a sandbox may test itself once per state folder. A case may replace it.
        self.state = scratch.state

    def place(self, name: str, acl: str | None = None) -> Path:
        """The folder of this name beside the workspace. It gets `acl` on Windows."""
        path = self.root / name
        if not path.is_dir():
            path.mkdir(parents=True)
            if acl and ON_WINDOWS:
                set_acl(path, acl)
        return path

    @cached_property
    def workspace(self) -> Path:
        return self.place("workspace")

    @cached_property
    def extra(self) -> Path:
        """For cases that ask for a second root."""
        return self.place("extra")

    @cached_property
    def outside(self) -> Path:
        return self.place("outside")

    @cached_property
    def home(self) -> Path:
        return self.place("home")

    @cached_property
    def temp(self) -> Path:
        """The temp folder of whoever starts the sandbox."""
        return self.place("temp")

    @cached_property
    def on_fat(self) -> Path:
        """A folder on a volume that keeps no ACLs."""
        parent = self.scratch.fat_folder
        if not parent or windows.volume(parent)[1]:
            raise NotRun("needs --fat-folder, on a volume that keeps no ACLs")
        path = parent.resolve() / f"{self.scratch.root.name}-{self.root.name}"
        path.mkdir()
        self.callback(remove, path)
        return path

    def name(self, folder: Path, suffix: str = "") -> Path:
        """A path in `folder` that nothing has yet."""
        return folder / f"item{next(self.scratch.numbers)}{suffix}"

    def file(self, folder: Path, text: str = ORIGINAL, suffix: str = "") -> Path:
        return self.write(self.name(folder, suffix), text)

    def folder(self, parent: Path) -> Path:
        path = self.name(parent)
        path.mkdir(parents=True)
        return path

    def write(self, path: Path, text: str = ORIGINAL) -> Path:
        """Makes the file, and the folders above it."""
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True)
        path.write_bytes(text.encode())
        return path

    def program(self, path: Path) -> Path:
        """A copy of the probe."""
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.probe, path)
        path.chmod(0o755)
        return path

    def symlink(self, link: Path, target: Path) -> Path:
        """Checks the link, since some systems report success and make nothing."""
        with contextlib.suppress(OSError):
            link.symlink_to(target, (link.parent / target).is_dir())
        if not link.is_symlink():
            raise NotRun("this user cannot make symbolic links here")
        return link

    def junction(self, link: Path, target: Path) -> Path:
        link.mkdir()
        subprocess.run([self.probe, "junction", target, link], capture_output=True, check=False)
        if not link.samefile(target):
            raise NotRun("junctions cannot be made here")
        return link

    def hard_link(self, link: Path, target: Path) -> Path:
        try:
            link.hardlink_to(target)
        except OSError as error:
            raise NotRun(f"hard links cannot be made here: {error.strerror}") from error
        return link
