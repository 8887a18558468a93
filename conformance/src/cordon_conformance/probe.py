"""Finds the probe, or builds it from the source that the package carries."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from .errors import SuiteError
from .system import ON_WINDOWS

CHECKOUT = Path(__file__).resolve().parents[3]
_PACKAGED_SOURCE = Path(__file__).with_name("probe-source")
_CROSS_OPTIONS = ("-DCMAKE_SYSTEM_NAME=Windows", "-DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc")


def find(given: Path | None, cross: bool = False) -> Path:
    """With `cross`, the Windows probe, built on Linux."""
    name = "cordon-probe.exe" if cross or ON_WINDOWS else "cordon-probe"
    if given:
        if not given.is_file():
            raise SuiteError(f"--probe: {given} is not a file")
        return given.resolve()
    source = _PACKAGED_SOURCE if _PACKAGED_SOURCE.is_dir() else CHECKOUT / "fixtures" / "probe"
    built = _cache() / f"probe-{_digest(source)}" / name
    if built.exists():
        return built
    if not shutil.which("cmake") and (installed := shutil.which(name)):
        return Path(installed).resolve()
    _build(source, built, _CROSS_OPTIONS if cross else ())
    return built


def _cache() -> Path:
    if chosen := os.environ.get("CORDON_CACHE"):
        return Path(chosen)
    caches = os.environ.get("LOCALAPPDATA" if ON_WINDOWS else "XDG_CACHE_HOME")
    return Path(caches or Path.home() / ".cache", "cordon-conformance")


def _digest(source: Path) -> str:
    files = sorted(path for path in source.rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]


def _cmake(words: list[str], log: Path) -> int:
    variables = {**os.environ, "MSBUILDDISABLENODEREUSE": "1"}
    with log.open("ab") as file:
        return subprocess.call(
            ["cmake", *words], stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=variables
        )


def _build(source: Path, built: Path, options: tuple[str, ...]) -> None:
    remedy = "install CMake and a C compiler, or name a built cordon-probe with --probe"
    print("cordon-conform: building the probe (once)", file=sys.stderr)
    try:
        built.parent.mkdir(parents=True, exist_ok=True)
        # MSVC's helpers (MSBuild's nodes, mspdbsrv, vctip) outlive a build, and keep open both its
        # folder and any pipe that they inherited.
        with tempfile.TemporaryDirectory(dir=built.parent, ignore_cleanup_errors=True) as work:
            log = Path(work, "build.log")
            for words in (
                ["-S", str(source), "-B", work, "-DCMAKE_BUILD_TYPE=Release", *options],
                ["--build", work, "--config", "Release"],
            ):
                if _cmake(words, log) != 0:
                    output = log.read_bytes().decode(errors="replace")[-2000:]
                    raise SuiteError(f"cannot build the probe; {remedy}\n{output}")
            Path(shutil.copy(Path(work, built.name), Path(work, "copy"))).replace(built)
    except OSError as error:
        raise SuiteError(f"cannot build the probe ({error}); {remedy}") from error
