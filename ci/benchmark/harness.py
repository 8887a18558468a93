"""A section's scratch folders, and the timing of commands side by side."""

from __future__ import annotations

import os
import random
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from trees import Trees

ON_WINDOWS = sys.platform == "win32"
MEGABYTE = 1 << 20
LIMIT_SECONDS = 1800
CREATE_NO_WINDOW, DETACHED_PROCESS = 0x08000000, 0x8
_DROPPED_VARIABLES = ("XDG_", "CORDON", "CODEX", "CMAKE_")  # CMake's may name a compiler cache

Words = Sequence[str | Path]
Name = TypeVar("Name")


@dataclass(frozen=True)
class Command:
    words: Words
    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    console: bool = True  # on Windows


class Sample(NamedTuple):
    seconds: float
    peak_mb: float


def temp_variables(folder: Path) -> dict[str, str]:
    return dict.fromkeys(("TEMP", "TMP", "TMPDIR", "CLAUDE_CODE_TMPDIR"), str(folder))


@dataclass(frozen=True)
class Bench:
    cordon: Path
    peers: Mapping[str, str]  # the programs of those that are here
    scratch: Path
    trees: Trees
    quick: bool
    user: int | None = None  # on Linux, as root: whom to run commands as

    def program(self, name: str) -> Path:
        return self.cordon.with_name(f"cordon-bench-{name}{self.cordon.suffix}")

    def folder(self, name: str) -> Path:
        path = self.scratch / name
        path.mkdir(parents=True, exist_ok=True)
        if sys.platform != "win32" and self.user is not None:
            os.chown(path, self.user, self.user)
        return path

    def environment(self) -> dict[str, str]:
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_DROPPED_VARIABLES) and "PROXY" not in name.upper()
        }
        variables |= dict.fromkeys(("HOME", "USERPROFILE"), str(self.folder("home")))
        variables["CORDON_HOME"] = str(self.folder("state"))
        variables["CODEX_HOME"] = str(self.folder("codex"))
        return variables | temp_variables(self.folder("temp"))

    def launch(self, *options: str | Path) -> Words:
        return [self.cordon, "run", *options, "--", self.program("empty")]

    def run(self, command: Command) -> str:
        """Its output. Raises if it fails, so that a quick refusal never passes for a quick run."""
        flags = CREATE_NO_WINDOW if command.console else DETACHED_PROCESS
        done = subprocess.run(
            command.words,
            cwd=command.folder,
            env=self.environment() | dict(command.variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LIMIT_SECONDS,
            check=False,
            creationflags=flags if ON_WINDOWS else 0,
            user=self.user,
            group=self.user,
            extra_groups=None if self.user is None else [],
        )
        if done.returncode:
            line = " ".join(map(str, command.words))[:400]
            raise RuntimeError(f"{line} failed: {done.stderr.decode(errors='replace')[-1000:]}")
        return done.stdout.decode(errors="replace")

    def revoke_all(self) -> None:
        self.run(Command([self.cordon, "revoke", "--all"], self.folder("home")))

    def samples(self, command: Command, count: int = 1, *, memory: bool = False) -> list[Sample]:
        """Timed by a C program, so that none of Python's own cost is in the figures."""
        words = command.words
        if ON_WINDOWS:
            words = ["memory" if memory else "time", subprocess.list2cmdline(words)]
        timed = [self.program("stopwatch"), str(count), *words]
        output = self.run(Command(timed, command.folder, command.variables, command.console))
        rows = map(str.split, output.splitlines())
        return [Sample(float(seconds), float(peak) / MEGABYTE) for seconds, peak in rows]

    def peak_mb(self, command: Command) -> float:
        return statistics.median(each.peak_mb for each in self.samples(command, 3, memory=True))

    def compare(
        self, commands: Mapping[Name, Command], rounds: int, batch: int
    ) -> dict[Name, float]:
        """Each command's median seconds over shuffled rounds of up to `batch` runs.

        A batch's first run is dropped: it pays for cold caches, and for what the command before
        it left the kernel to tidy. Slow commands get shorter batches, of about half a second.
        """
        times: dict[Name, list[float]] = {name: [] for name in commands}
        order, shuffler = list(commands), random.Random(0)
        for _ in range(1 if self.quick else rounds):
            shuffler.shuffle(order)
            for name in order:
                fitting = int(0.5 / min(times[name])) if times[name] else 1
                samples = self.samples(commands[name], 1 + max(1, min(batch, fitting)))
                times[name] += [each.seconds for each in samples[1:]]
        return {name: statistics.median(seconds) for name, seconds in times.items()}
