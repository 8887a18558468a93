"""Windows: putting the marks on a workspace, and taking them off."""

from __future__ import annotations

import random
import shutil
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import peers
from figures import Figure, duration, growth
from harness import Bench, Command, Sample, Words
from marks import NO_LAYER, SHELL
from trees import Trees, checkout_paths

SMALL, MEDIUM, LARGE = 10, 20_000, 200_000
PROGRAMS, HIDDEN = 1_000, 10_000
WALKS = ("first run without the layer", "revoke")


def make_trees(trees: Trees) -> list[tuple[str, int, Path]]:
    """Who walks which tree. Each is fresh, since Codex never takes its marks off."""
    jobs = [("Cordon", MEDIUM), ("Codex", MEDIUM)] * (1 if trees.quick else 3)
    jobs.append(("Cordon", LARGE))
    random.Random(0).shuffle(jobs)
    trees.checkout("secret", HIDDEN)
    return [
        (sandbox, count, trees.checkout(f"walk{index}", count))
        for index, (sandbox, count) in enumerate(jobs)
    ]


def _steps(bench: Bench, tree: Path, count: int) -> list[tuple[str, Command]]:
    """In order. Each revoke leaves the tree unmarked for the next first run."""
    paths = checkout_paths(bench.trees.size(count))
    far_end = Path([path for path in paths if not path.startswith(".git")][-1])
    writing: Words = [bench.cordon, "run", "--", SHELL, "/c", f"echo x>>{far_end}"]
    revoke = Command([bench.cordon, "revoke", tree], bench.folder("home"))
    return [
        ("first run that reads", Command(bench.launch(), tree)),
        ("", revoke),
        ("first run that writes", Command(writing, tree)),
        ("first run without the layer", Command(bench.launch(*NO_LAYER), tree)),
        ("", Command(bench.launch(*NO_LAYER), tree)),
        ("later run without the layer", Command(bench.launch(*NO_LAYER), tree)),
        *[("later run", Command(bench.launch(), tree))] * 5,
        ("revoke", revoke),
    ]


def _later_launches(bench: Bench) -> Iterator[Figure]:
    plain, built = (bench.trees.checkout(name, SMALL) for name in ("plain", "built"))
    for index in range(bench.trees.size(PROGRAMS)):
        shutil.copy(bench.program("empty"), built / "src" / f"program{index}.exe")
    secret = bench.trees.checkout("secret", HIDDEN)
    variants = {
        f"{PROGRAMS:,} programs": Command(bench.launch(), built),
        f"{HIDDEN:,} hidden files": Command(bench.launch("--hide", secret), plain),
    }
    times = bench.compare({"": Command(bench.launch(), plain), **variants}, rounds=10, batch=3)
    for name in variants:
        yield growth(f"later run with {name}, against none", times[name], times[""], at_most=1.2)


def measure(bench: Bench) -> Iterator[Figure]:
    [first] = bench.samples(Command(bench.launch(), bench.trees.checkout("warm", SMALL)))
    yield duration("the first run ever, with the self-check", first.seconds)
    if "Codex" in bench.peers:
        bench.run(peers.launch(bench, "Codex", bench.trees.checkout("warm-codex", SMALL)))
    yield from _later_launches(bench)

    samples: dict[tuple[str, int], list[Sample]] = defaultdict(list)
    for sandbox, count, tree in make_trees(bench.trees):
        if sandbox == "Cordon":
            for step, command in _steps(bench, tree, count):
                memory = count == LARGE and step in WALKS
                samples[step, count] += bench.samples(command, memory=memory)
        elif sandbox in bench.peers:
            samples[sandbox, count] += bench.samples(peers.launch(bench, sandbox, tree))
    times = {job: median(each.seconds for each in runs) for job, runs in samples.items()}

    title = f"first run that reads, {LARGE:,} files, against a later one"
    yield growth(title, times["first run that reads", LARGE], times["later run", LARGE], at_most=2)
    title = f"first run that writes at the far end of {MEDIUM:,} files, against Codex's"
    if "Codex" in bench.peers:
        yield growth(title, times["first run that writes", MEDIUM], times["Codex", MEDIUM], 0.5)
    else:
        yield Figure(title, None, detail="no codex.exe")
    for step in (*WALKS, "later run without the layer"):
        yield duration(f"{step}, {MEDIUM:,} files", times[step, MEDIUM])
    for step in WALKS:
        title = f"{step}, {LARGE:,} files"
        yield growth(f"{title} against {MEDIUM:,}", times[step, LARGE], times[step, MEDIUM])
        yield Figure(f"{title}: peak memory", samples[step, LARGE][0].peak_mb, "MB", 50)
