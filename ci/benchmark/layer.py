"""Windows: what the compatibility layer costs a command, against the same run without it."""

from __future__ import annotations

import statistics
import subprocess
import sys
from collections.abc import Iterator

from figures import Figure, growth
from harness import Bench, Command, Words

ROUNDS = 10
# It prints its own time, so that the launch is not in the figure.
FILE_WORK = """
import shutil, time
start = time.perf_counter()
shutil.copytree("src", "copy")
shutil.rmtree("copy")
print(time.perf_counter() - start, 0)
"""


def _compare(bench: Bench, title: str, words: Words, at_most: float, *options: str) -> Figure:
    """`words` prints the seconds of each try at the start of a line."""
    workspace = bench.trees.checkout("layer/src", 500).parent
    times: dict[str, list[float]] = {"on": [], "off": []}
    for turn in range(1 if bench.quick else ROUNDS):
        for state in sorted(times, reverse=turn % 2 == 1):
            chosen = options if state == "on" else ("--compatibility-layer", "off")
            line: Words = [bench.cordon, "run", *chosen, "--", *words]
            output = bench.run(Command(line, workspace))
            times[state] += [float(row.split()[0]) for row in output.splitlines()]
    return growth(title, statistics.median(times["on"]), statistics.median(times["off"]), at_most)


def measure(bench: Bench) -> Iterator[Figure]:
    empty = subprocess.list2cmdline([bench.program("empty")])
    starting: Words = [bench.program("stopwatch"), "20", "time", empty]
    yield _compare(bench, "starting a process, against no layer", starting, 1.1)
    copying: Words = [sys.executable, "-I", "-c", FILE_WORK]
    yield _compare(bench, "copying and deleting 500 files, against no layer", copying, 1.03)
    yield _compare(bench, "the same with --denials", copying, 1.03, "--denials")
