"""Benchmarks Cordon beside its peers. See docs/benchmarks.md."""

from __future__ import annotations

import argparse
import ctypes
import dataclasses
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import figures
import sections
from figures import Figure
from harness import ON_WINDOWS, Bench
from trees import Trees

SYSTEM = "windows" if ON_WINDOWS else "linux"
NAMES = list(sections.BOTH | sections.WINDOWS | sections.LINUX)
STATUSES = "exit status: 1 if something went wrong; a missed speed or memory target leaves it 0"


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=STATUSES, allow_abbrev=False)
    add = parser.add_argument
    add(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(NAMES)}; default: all but suite"
    )
    add("--cordon", type=Path, required=True, help="from a build with CORDON_TESTS")
    add("--codex", default=shutil.which("codex.exe"), help="its native program, not npm's wrapper")
    add("--srt", help="Anthropic's sandbox-runtime")
    add("--out", type=Path, metavar="FILE", help="write the figures as JSON")
    add(
        "--scratch", type=Path, metavar="DIR", help="work here, and leave it to the caller to empty"
    )
    add("--trees-only", action="store_true", help="make the large trees in --scratch, then stop")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--quick", action="store_true", help="small counts: tries the benchmark, measures nothing")
    mode(
        "--update-docs", action="store_true", help="fill this system's table in docs/benchmarks.md"
    )
    options = parser.parse_args()
    if unknown := [name for name in options.sections if name not in NAMES]:
        parser.error(f"no section is named {unknown[0]}; there are: {', '.join(NAMES)}")
    if options.trees_only and not options.scratch:
        parser.error("--trees-only needs --scratch")
    options.cordon = options.cordon.absolute()
    stopwatch = options.cordon.with_name(f"cordon-bench-stopwatch{options.cordon.suffix}")
    for program in (options.cordon, stopwatch):
        if not program.is_file():
            parser.error(f"{program} is missing; build with CORDON_TESTS, as ci/build does")
    return options


def _machine() -> str:
    if sys.platform == "win32":
        import winreg

        path = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path) as key:
            processor = winreg.QueryValueEx(key, "ProcessorNameString")[0]
        # Only this label looks for Wine, so that the rig's figures never pass for Windows'.
        in_rig = hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
        system = "The rig (Wine), not Windows" if in_rig else f"Windows {platform.version()}"
    else:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = model[1] if model else platform.machine()
        system = f"Linux {platform.release()}"
    return f"{system}, on {os.cpu_count()} cores of {processor.strip()}"


def _run_section(name: str, bench: Bench) -> list[Figure]:
    found: list[Figure] = []
    try:
        try:
            # Some sections start programs by themselves, and these need the scratch folders too.
            with mock.patch.dict(os.environ, bench.environment(), clear=True):
                for figure in sections.HERE[name](bench):
                    found.append(figure)
        finally:
            bench.revoke_all()
    except (AssertionError, RuntimeError, OSError, subprocess.SubprocessError) as error:
        found.append(Figure("the rest of the section", None, detail=str(error), is_fault=True))
    return found


def _run(options: argparse.Namespace, scratch: Path) -> dict[str, list[Figure]]:
    programs = {"bubblewrap": None if ON_WINDOWS else shutil.which("bwrap")}
    programs |= {"Codex": options.codex, "srt": options.srt}
    peers = {name: str(Path(program).absolute()) for name, program in programs.items() if program}
    trees = Trees(scratch / "trees", options.quick)
    usual = [name for name in sections.HERE if name not in sections.ONLY_BY_NAME]
    results = {}
    for name in dict.fromkeys(options.sections or usual):
        if name not in sections.HERE:
            print(f"\n{name}: not a section for {SYSTEM.title()}")
            continue
        start = time.perf_counter()
        bench = Bench(options.cordon, peers, scratch / name, trees, options.quick)
        results[name] = _run_section(name, bench)
        print(f"\n{name} ({time.perf_counter() - start:.0f} s)")
        print(figures.as_text(results[name]), flush=True)
    return results


def main() -> int:
    options = _options()
    if options.trees_only:
        for name, make in sections.LARGE_TREES.items():
            if name in options.sections or not options.sections:
                make(Trees(options.scratch / "trees", options.quick))
        return 0

    machine = _machine()
    print(machine + ("\nQuick: the counts are smaller than the names say." * options.quick))
    # A workspace in /tmp, where few lie, makes a Linux launch mount every entry there.
    parent = None if ON_WINDOWS else "/var/tmp"
    with tempfile.TemporaryDirectory(prefix="cordon-bench-", dir=parent) as own:
        scratch = (options.scratch or Path(own)).resolve()
        if not ON_WINDOWS:
            os.umask(0o022)
            scratch.chmod(0o755)  # part of `launch` runs as another user
        results = _run(options, scratch)

    every = [(section, figure) for section, found in results.items() for figure in found]
    outcomes = [figure.result for _, figure in every]
    print("\n" + ", ".join(f"{outcomes.count(word)} {word}" for word in figures.OUTCOMES))
    if options.out:
        rows = [{"section": s, **dataclasses.asdict(f), "result": f.result} for s, f in every]
        document = {"system": SYSTEM, "machine": machine, "quick": options.quick, "figures": rows}
        options.out.parent.mkdir(parents=True, exist_ok=True)
        options.out.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    if options.update_docs:
        figures.update_page(sections.CHECKOUT / "docs" / "benchmarks.md", SYSTEM, machine, results)
    return int(any(figure.is_fault for _, figure in every))


if __name__ == "__main__":
    sys.exit(main())
