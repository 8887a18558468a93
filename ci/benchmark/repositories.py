"""What a repository adds to a launch: a large one, a hostile one, and patterns over one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from figures import Figure, ms
from harness import ON_WINDOWS, Bench, Command
from trees import GITLINK, REGULAR, Trees, make_repository, write_index

MEGABYTE = 1 << 20


def make_trees(trees: Trees) -> Path:
    return trees.checkout("large", 100_000)


def _sparse(path: Path, start: bytes, size: int) -> None:
    path.write_bytes(start)
    os.truncate(path, size)


def _deep(count: int, depth: int) -> list[str]:
    return [f"{index}/" + "/".join(["d"] * depth) for index in range(count)]


def _gitmodules(git: Path) -> None:
    text = "".join(f'[submodule "{n}"]\npath = {path}\n' for n, path in enumerate(_deep(200, 2000)))
    (git.parents[1] / ".gitmodules").write_text(text, encoding="utf-8")


# Each fills the git folder of a repository that a command could have made below the root.
HOSTILE: dict[str, Callable[[Path], object]] = {
    "800 kB of deep paths in .gitmodules": _gitmodules,
    "deep gitlinks": lambda git: write_index(git, _deep(30, 2000), GITLINK),
    "the most gitlinks that are taken": lambda git: write_index(git, _deep(499, 1), GITLINK),
    "100,000 gitlinks": lambda git: write_index(git, _deep(100_000, 1), GITLINK),
    "the largest index that is read": lambda git: _sparse(
        git / "index", b"DIRC\0\0\0\2\xff\xff\xff\xff", 256 * MEGABYTE
    ),
    "a 1 GB index": lambda git: _sparse(git / "index", b"DIRC\0\0\0\2", 1024 * MEGABYTE),
    "4 MB of config": lambda git: (git / "config").write_bytes(b"a=b\n" * MEGABYTE),
    "deep includes": lambda git: (git / "config").write_text(
        "[include]\n" + "".join(f"path=../{path}\n" for path in _deep(1000, 2000)), encoding="utf-8"
    ),
}


def _hostile(bench: Bench) -> Iterator[Figure]:
    seconds, peaks = {}, {}
    for number, (name, fill) in enumerate(HOSTILE.items()):
        root = bench.folder(f"hostile{number}")
        command = Command(bench.launch(), root)
        bench.run(command)
        git = make_repository(root / "made")
        write_index(git, [], REGULAR)
        fill(git)
        # The first launch counts, as a command could change the file before each.
        seconds[name], peaks[name] = bench.samples(command, memory=True)[0]
    slowest, largest = max(seconds, key=seconds.__getitem__), max(peaks, key=peaks.__getitem__)
    yield Figure("a hostile file: the slowest launch", seconds[slowest], "s", 1, detail=slowest)
    yield Figure("a hostile file: the most memory", peaks[largest], "MB", 50, detail=largest)


def measure(bench: Bench) -> Iterator[Figure]:
    small, large = bench.trees.checkout("tracked", 10), make_trees(bench.trees)
    commands = {
        "small": Command(bench.launch(), small),
        "large": Command(bench.launch(), large),
        "commits": Command(bench.launch("--git", "commit"), large),
        "secrets": Command(bench.launch("--hide-secrets"), large),
        "pattern": Command(bench.launch("--hide", "**/.env"), large),
    }
    times = bench.compare(commands, rounds=10, batch=25)
    detail = f"{ms(times['large'])} against {ms(times['small'])}"
    ratio = times["large"] / times["small"]
    yield Figure("100,000 tracked files against 10", ratio, "times", 1.1, detail=detail)
    added = (times["commits"] - times["large"]) * 1000
    yield Figure("--git commit there adds", added, "ms", None if ON_WINDOWS else 10)
    added = (times["secrets"] - times["large"]) * 1000
    yield Figure("--hide-secrets there adds", added, "ms", None if ON_WINDOWS else 20)
    yield Figure("--hide '**/.env' there adds", (times["pattern"] - times["large"]) * 1000, "ms")
    yield from _hostile(bench)
