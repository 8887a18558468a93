"""Linux: file-heavy work inside, and many launches in one workspace."""

from __future__ import annotations

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from figures import Figure, duration, faults, growth
from harness import Bench, Command

FILE_WORK = "cp -a src copy && diff -r src copy && chmod -R g+w copy && mv copy old && rm -r old"
AT_ONCE = 8
SETTLE_SECONDS = 1  # the kernel may still be taking the last namespaces down


def _file_work(bench: Bench) -> Figure:
    workspace = bench.trees.checkout("work/src", 5_000).parent
    work = ["/bin/sh", "-c", FILE_WORK]
    inside = Command([bench.cordon, "run", "--", *work], workspace)
    times = bench.compare({"inside": inside, "bare": Command(work, workspace)}, rounds=100, batch=1)
    return growth("work on 5,000 files, against bare", times["inside"], times["bare"], 1.05)


def _present(bench: Bench, workspace: Path) -> set[str]:
    """Files, mounts and processes. Ours are known by the scratch folder in their environment."""
    found = {str(path) for top in (workspace, bench.scratch) for path in top.rglob("*")}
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
    yield _file_work(bench)
    yield from _crowd(bench)
