"""What one launch costs once the workspace is set up, beside the peers."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import peers
from figures import Figure, ms, number
from harness import Bench, Command, temp_variables
from trees import Trees

NOBODY = 65534
CONFIG = """model = "any"
sandbox_mode = "workspace-write"

[sandbox_workspace_write]
network_access = false

[cordon]
timeout = 600
"""


def make_trees(trees: Trees) -> tuple[Path, Path]:
    return trees.checkout("large", 100_000), trees.litter("litter", 100_000)


def _workspace(bench: Bench, name: str) -> Path:
    return bench.trees.checkout(f"{bench.scratch.name}-{name}", 10)


def _commands(bench: Bench) -> tuple[dict[str, Command], dict[str, Command]]:
    """Cordon's variants, and what they are compared with: each peer in a small workspace."""
    small, built = _workspace(bench, "small"), _workspace(bench, "built")
    large, litter = make_trees(bench.trees)
    for index in range(50):
        shutil.copy(bench.program("empty"), built / "src" / f"program{index}.exe")
    config = bench.folder("home") / "config.toml"
    config.write_text(CONFIG, encoding="utf-8")
    variants = {
        "10 files": Command(bench.launch(), small),
        "100,000 files": Command(bench.launch(), large),
        "100,000 in TEMP": Command(bench.launch(), small, temp_variables(litter)),
        "50 programs": Command(bench.launch(), built),
        "a config file": Command(bench.launch("--config", config), small),
        "an allowed host": Command(bench.launch("--allow-host", "127.0.0.2"), small),
    }
    others = {peer: peers.launch(bench, peer, _workspace(bench, peer)) for peer in bench.peers}
    others["bare"] = Command([bench.program("empty")], small)
    if bench.user is not None:
        for top in {litter, *(command.folder for command in (variants | others).values())}:
            shutil.chown(top, bench.user, bench.user)
    return variants, others


def _on_windows(bench: Bench) -> Iterator[Figure]:
    variants, others = _commands(bench)
    for label, console in (("console", True), ("no console", False)):
        commands = {
            name: replace(command, console=console) for name, command in (variants | others).items()
        }
        times = bench.compare(commands, rounds=8, batch=3)
        added = {name: seconds - times["bare"] for name, seconds in times.items()}
        yield Figure(f"{label}: the bare command", times["bare"] * 1000, "ms")
        for name in variants:
            title, detail = f"{label}, {name}: share of what Codex adds", f"adds {ms(added[name])}"
            if "Codex" in added:
                detail += f" against {ms(added['Codex'])}"
                share = added[name] / added["Codex"]
                yield Figure(title, share, at_most=1 / 10, detail=detail + _goal(share))
            else:
                yield Figure(title, None, detail=f"no codex.exe; Cordon {detail}")
                yield Figure(f"{label}, {name}: added", added[name] * 1000, "ms")
        empty = bench.peak_mb(commands["bare"])
        peak = max(bench.peak_mb(commands[name]) for name in variants)
        title = f"{label}: peak memory over an empty program"
        yield Figure(title, peak - empty, "MB", 5, detail=f"{number(peak)} against {number(empty)}")


def _goal(share: float) -> str:
    return "; within the goal of a twentieth" if share <= 1 / 20 else ""


def _as_one_user(bench: Bench, label: str) -> Iterator[Figure]:
    variants, others = _commands(bench)
    times = bench.compare(variants | others, rounds=30, batch=25)
    slowest = max(variants, key=times.__getitem__)
    yield Figure(f"{label}: the bare command", times["bare"] * 1000, "ms")
    contests: list[tuple[str, str, str, float | None]]
    contests = [(name, name, "bubblewrap", 2) for name in variants]
    contests += [
        ("slowest variant", slowest, "Codex", 15),
        ("slowest variant", slowest, "srt", None),
    ]
    for variant, name, peer, target in contests:
        title = f"{label}, {variant}: faster than {peer}"
        if peer in times:
            detail = f"{ms(times[name])} against {ms(times[peer])}"
            yield Figure(title, times[peer] / times[name], "times", at_least=target, detail=detail)
        else:
            yield Figure(title, None, detail=f"no {peer}; Cordon takes {ms(times[name])}")
    detail = ", ".join(f"{name} {number(bench.peak_mb(each))}" for name, each in others.items())
    peak = max(map(bench.peak_mb, variants.values()))
    yield Figure(f"{label}: peak memory", peak, "MB", 2, detail=detail)


def _as_nobody(bench: Bench) -> Iterator[Figure]:
    """With copies of the programs, since the checkout may be closed to that user."""
    programs = bench.folder("programs")
    for program in (bench.cordon, bench.program("empty"), bench.program("stopwatch")):
        shutil.copy(program, programs)
    cordon = programs / bench.cordon.name
    ordinary = replace(bench, cordon=cordon, scratch=bench.folder("nobody"), user=NOBODY)
    try:
        yield from _as_one_user(ordinary, "user")
    finally:
        ordinary.revoke_all()


def measure(bench: Bench) -> Iterator[Figure]:
    if sys.platform == "win32":
        yield from _on_windows(bench)
    elif os.geteuid() == 0:
        yield from _as_one_user(bench, "root")
        yield from _as_nobody(bench)
    else:
        yield Figure("root", None, detail="the benchmark was not started as root")
        yield from _as_one_user(bench, "user")
