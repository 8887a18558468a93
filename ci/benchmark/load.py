"""Linux: file-heavy work inside, and many launches in one workspace."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from figures import Figure, duration, faults, growth
from harness import Bench, Command

COPYING = "cp -a src copy && diff -r src copy && chmod -R g+w copy && mv copy old && rm -r old"
GIT = "git --git-dir=store --work-tree=src"
# Each with its number of rounds. A short job needs more to show a few per cent.
REAL_WORK = {
    "git": (f"git init -q --bare store && {GIT} add -A && {GIT} diff && rm -r store", 10),
    "tar": ("mkdir copy && tar c src | tar x -C copy && rm -r copy", 20),
    "copying": (COPYING, 20),
    "grep": ("grep -rq 'no header says this' src; [ $? = 1 ]", 100),
}
AT_ONCE = 8
SETTLE_SECONDS = 1  # the kernel may still be taking the last namespaces down


def _against_bare(
    bench: Bench, title: str, folder: Path, script: str, rounds: int
) -> Iterator[Figure]:
    """The same files, under a workspace with a .git and in one with none, which costs more."""
    work = ["/bin/sh", "-c", script]
    bench.run(Command(["git", "init", "-q"], folder.parent))
    options = {"in a repository": ["-C", "..", "--start-in", folder.as_posix()], "with no .git": []}
    commands = {
        name: Command([bench.cordon, "run", *words, "--", *work], folder)
        for name, words in options.items()
    }
    times = bench.compare(commands | {"bare": Command(work, folder)}, rounds, batch=1)
    for name in commands:
        yield growth(f"{title}, {name}, against bare", times[name], times["bare"], 1.05)


def _file_work(bench: Bench) -> Iterator[Figure]:
    headers = bench.folder("headers") / "work/src"
    source = "/usr/include/linux" if bench.quick else "/usr/include"
    shutil.copytree(source, headers, ignore=_links)
    count = sum(path.is_file() for path in headers.rglob("*"))
    for name, (script, rounds) in REAL_WORK.items():
        title = f"{name} on {count:,} C headers"
        yield from _against_bare(bench, title, headers.parent, script, rounds)
    empty = bench.trees.checkout("empty/work/src", 5_000)
    yield from _against_bare(bench, "copying on 5,000 empty files", empty.parent, COPYING, 40)


def _links(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_symlink()]


def _present(bench: Bench, workspace: Path) -> set[str]:
    """Files, mounts and processes. Ours are known by the scratch folder in their environment."""
    found = {str(path) for top in (workspace, bench.scratch) for path in top.rglob("*")}
    # The private /tmp follows what other programs do in the real one.
    found = {path for path in found if ".tmp" not in path.removeprefix(str(bench.scratch))}
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    found |= {mount for mount in mounts if str(bench.scratch.parent) in mount}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is another user's
            if os.fsencode(bench.scratch) in (process / "environ").read_bytes():
                found.add(f"process {process.name}")
    return found


def _crowd(bench: Bench) -> Iterator[Figure]:
    workspace, variables = bench.trees.checkout("crowd", 10), bench.environment()
    count = 40 if bench.quick else 1000

    def launch(_: int) -> int:
        return subprocess.call(bench.launch(), cwd=workspace, env=variables)

    before = _present(bench, workspace)
    # What one run puts in the state folder, such as the workspace's cache, is meant to stay.
    bench.run(Command(bench.launch(), workspace))
    before |= set(map(str, bench.folder("state").rglob("*")))
    start = time.perf_counter()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        failures = sum(status != 0 for status in pool.map(launch, range(count)))
    title = f"{count:,} launches, {AT_ONCE} at a time"
    yield duration(title, time.perf_counter() - start)
    yield faults(f"{title}: failures", failures)
    time.sleep(SETTLE_SECONDS)
    left = sorted(_present(bench, workspace) - before)
    yield faults(f"{title}: files, mounts and processes left", len(left), ", ".join(left[:3]))


def measure(bench: Bench) -> Iterator[Figure]:
    yield from _file_work(bench)
    yield from _crowd(bench)
