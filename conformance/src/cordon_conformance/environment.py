"""The record of where a run took place, so that a change can be blamed on the right update."""

from __future__ import annotations

import contextlib
import importlib.metadata
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import windows
from .expectations import Machine
from .results import Environment, Platform
from .system import is_elevated, landlock_version

_PROGRAMS = {
    "git": "--version",
    "ssh": "-V",
    "curl": "--version",
    "node": "--version",
    "pwsh": "--version",
}
_PACKAGES = ("pip", "pytest", "hypothesis")


def _output(words: list[str], variables: Mapping[str, str]) -> str:
    """Empty if the program is missing or fails: the record then leaves it out."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if program := shutil.which(words[0]):
            run = subprocess.run(
                [program, *words[1:]],
                input=b"",
                capture_output=True,
                env=variables,
                timeout=60,
                check=True,
            )
            return (run.stdout + run.stderr).decode(errors="replace")
    return ""


def version_of(program: str, variables: Mapping[str, str], option: str = "--version") -> str:
    found = re.search(r"\d+\.\d+[\w.+-]*", _output([program, option], variables))
    return found[0] if found else ""


def _tools(variables: Mapping[str, str]) -> dict[str, str]:
    tools = {"python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            tools[package] = importlib.metadata.version(package)
    with ThreadPoolExecutor() as pool:
        versions = pool.map(lambda name: version_of(name, variables, _PROGRAMS[name]), _PROGRAMS)
    return tools | {name: text for name, text in zip(_PROGRAMS, versions, strict=True) if text}


if sys.platform == "win32":
    import winreg

    def _current_version(name: str) -> str:
        path = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion"
        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            return str(winreg.QueryValueEx(key, name)[0])
        return ""

    def build() -> tuple[str, str]:
        """The build and its patch level."""
        version = sys.getwindowsversion()
        return f"{version.major}.{version.minor}.{version.build}", _current_version("UBR")

    def record(scratch: Path, variables: Mapping[str, str]) -> Environment:
        product = f"{_current_version('ProductName')} {_current_version('DisplayVersion')}".strip()
        if (
            sys.getwindowsversion().build >= 22000
        ):  # Windows 11 still calls itself 10 in the registry.
            product = product.replace("Windows 10", "Windows 11")
        hotfixes = _output(["powershell", "-NoProfile", "-c", "(Get-HotFix).HotFixID"], variables)
        # Only this label looks for Wine, so that the rig's results never pass for Windows'.
        in_rig = hasattr(windows.library("ntdll"), "wine_get_version")
        return Environment(
            platform=Platform.RIG if in_rig else Platform.WINDOWS,
            os=f"Wine as {product}" if in_rig else product,
            build=build()[0],
            patch_level=build()[1],
            file_system=windows.volume(scratch)[0],
            elevated=is_elevated(),
            architecture=platform.machine(),
            updates=tuple(sorted(set(re.findall(r"KB\d+", hotfixes)))),
            tools=_tools(variables),
        )

else:

    def _distribution() -> str:
        with contextlib.suppress(OSError):
            return platform.freedesktop_os_release()["PRETTY_NAME"]
        return "Linux"

    def build() -> tuple[str, str]:
        return platform.release(), ""

    def record(scratch: Path, variables: Mapping[str, str]) -> Environment:
        mounts = _output(["findmnt", "-no", "FSTYPE", "--target", str(scratch)], variables).split()
        return Environment(
            platform=Platform.LINUX,
            os=_distribution(),
            build=platform.release(),
            patch_level="",
            file_system=mounts[-1] if mounts else "unknown",
            elevated=is_elevated(),
            architecture=platform.machine(),
            tools=_tools(variables) | {"Landlock": str(landlock_version())},
        )


def machine() -> Machine:
    """What known gaps may depend on."""
    return Machine(is_elevated(), ".".join(filter(None, build())), landlock_version())
