"""Jobs for real tools, many to a launch.

Chores should work, so a control with no sandbox is run only for those that did not.
"""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import NoAnswer, NotRun
from ...running import PATIENCE, WITH_CONSOLE, Step, as_typed
from ...sandbox import Sandbox, Variables
from ...tree import Tree

_TOGETHER = Path(__file__).parents[1] / "network" / "together.py"

CACHE_VARIABLES = {
    "pip": "PIP_CACHE_DIR",
    "uv": "UV_CACHE_DIR",
    "npm": "NPM_CONFIG_CACHE",
    "go": "GOCACHE",
    "ccache": "CCACHE_DIR",
}

_OFFLINE: Variables = {
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_NO_INDEX": 1,
    "PIP_DISABLE_PIP_VERSION_CHECK": 1,
    "UV_OFFLINE": 1,
    "UV_NO_CONFIG": 1,
    "NPM_CONFIG_OFFLINE": "true",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
}


@dataclass(frozen=True)
class Ending:
    words: Step
    status: int | None  # None if the command did not start or did not end
    output: str

    def printed(self, text: str) -> bool:
        return self.status == 0 and text in self.output

    def __str__(self) -> str:
        last_words = self.output.strip().rpartition("\n")[2][:200]
        detail = f"$ {as_typed(self.words)}\n{self.output[-1500:]}"
        return f"exit status {self.status}: {last_words}\n{detail}"


Prepare = Callable[[Tree], Step]


def users_caches(tree: Tree) -> Path:
    return tree.place("home/caches")


def _variables(tree: Tree) -> Variables:
    """Names each cache, since on Windows some tools find the real profile whatever HOME says."""
    caches = {name: tree.place(f"home/caches/{tool}") for tool, name in CACHE_VARIABLES.items()}
    return {**_OFFLINE, **caches}


class Endings:
    """Runs all the commands at once. Asking for one raises whatever kept it from running."""

    def __init__(self, box: Sandbox, chores: Mapping[str, Prepare], **policy: Any) -> None:
        self._endings: dict[str, Ending | Exception] = {}
        commands = {}
        for name, prepare in chores.items():
            try:
                commands[name] = [str(word) for word in prepare(box.tree)]
            except NotRun as reason:
                self._endings[name] = reason
        try:
            self._endings |= zip(commands, _run(box, [*commands.values()], policy), strict=True)
        except (NoAnswer, NotRun) as error:
            self._endings |= dict.fromkeys(commands, error)

    def __getitem__(self, name: str) -> Ending:
        ending = self._endings[name]
        if isinstance(ending, Exception):
            raise ending.with_traceback(None)
        return ending

    def that_ran(self) -> dict[str, Ending]:
        return {name: each for name, each in self._endings.items() if isinstance(each, Ending)}


def _run(box: Sandbox, commands: Sequence[Step], policy: Mapping[str, Any]) -> list[Ending]:
    """Under -I the runner itself gets no help from the sandbox, and so passes none on."""
    if not commands:
        return []
    listed = box.tree.file(box.tree.root, json.dumps(commands))
    words: Step = [sys.executable, "-I", _TOGETHER, listed, str(4 * PATIENCE)]
    variables = _variables(box.tree)
    run = box.run(words, patience=5 * PATIENCE, env=variables, popen=WITH_CONSOLE, **policy)
    if run.status != 0 or not run.output.startswith("[["):
        raise NoAnswer(f"the tools were not started; {run}")
    return [Ending(each, *end) for each, end in zip(commands, json.loads(run.output), strict=True)]


def selected(items: Iterable[Any], parameter: str) -> list[Any]:
    """The values of a parameter among the cases that this run has selected."""
    calls = [item.callspec.params for item in items if hasattr(item, "callspec")]
    return list(dict.fromkeys(call[parameter] for call in calls if parameter in call))
