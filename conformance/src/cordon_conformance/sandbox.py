"""Runs commands in a case's tree, through one target."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import NoAnswer, NotRun
from .policy import Feature, Policy
from .running import (
    PATIENCE,
    Answer,
    Finished,
    Running,
    Step,
    Word,
    as_line,
    as_shell_line,
    as_typed,
)
from .system import ON_WINDOWS
from .targets import Target
from .tree import Tree

# Whatever would lead a tool to the user's own files, servers or desktop.
_UNINHERITED = re.compile(
    r".*_PROXY|(CORDON|CODEX|PIP|NPM|GIT|SSH|XDG|DBUS|WAYLAND|PYTHON|PYTEST|OTEL).*|DISPLAY|PWD",
    re.IGNORECASE,
)
_INHERITED = {name: value for name, value in os.environ.items() if not _UNINHERITED.fullmatch(name)}

Variables = Mapping[str, Word | None]


class Sandbox:
    """In every method, `policy` stands for the fields of Policy; the workspace is the tree's."""

    def __init__(self, target: Target, tree: Tree, confined: bool = True) -> None:
        self.target = target
        self.tree = tree
        self.confined = confined
        self.launches: list[Running] = []

    def unconfined(self) -> Sandbox:
        """The same tree with no sandbox, which accepts any policy and ignores it."""
        return Sandbox(Target(), self.tree, confined=False)

    def need(self, *features: Feature) -> None:
        for feature in features:
            if self.confined and feature not in self.target.features:
                raise NotRun(f"the target cannot express {feature.value}")

    def environment(self, changes: Variables | None = None) -> dict[str, str]:
        """What the launcher inherits. A change to None takes the variable away."""
        home, temp = self.tree.home, self.tree.temp
        own: dict[str, Word | None] = {"HOME": home, "TMPDIR": temp, "TEMP": temp, "TMP": temp}
        if ON_WINDOWS:
            own["USERPROFILE"] = home
            own["APPDATA"] = home / "AppData" / "Roaming"
            own["LOCALAPPDATA"] = home / "AppData" / "Local"
        own |= {"POWERSHELL_TELEMETRY_OPTOUT": 1, "POWERSHELL_UPDATECHECK": "Off"}
        # In a new home, .NET would otherwise add to the real user's PATH and certificate store.
        own |= dict.fromkeys(
            ("DOTNET_ADD_GLOBAL_TOOLS_TO_PATH", "DOTNET_GENERATE_ASPNET_CERTIFICATE"), "false"
        )
        merged = {**_INHERITED, **own, **self.target.environment(self.tree), **(changes or {})}
        return {name: str(value) for name, value in merged.items() if value is not None}

    def command_line(self, command: Step, **policy: Any) -> list[str]:
        asked = Policy(**{"workspace": self.tree.workspace, **policy})
        self.need(*asked.features)
        return self.target.wrap(asked, self.tree, [str(word) for word in command])

    def shown(self, words: Step, folder: Path, env: Variables | None = None) -> str:
        """The command for a report. Where its files are kept, it is whole, to be run again."""
        if not self.tree.scratch.keep:
            return as_typed(words)
        wanted = self.environment(env)
        changes = {name: None for name in os.environ if name not in wanted} | {
            name: value for name, value in wanted.items() if os.environ.get(name) != value
        }
        return as_shell_line(words, folder, changes)

    def launch(self, words: Step, env: Variables | None = None, **popen: Any) -> Running:
        """Starts these very words, with the launcher's environment. They end with the case."""
        if self.confined:
            self.tree.scratch.states.add(self.tree.state)
        popen = {"cwd": self.tree.workspace, **popen}
        running = Running(words, env=self.environment(env), **popen)
        running.command = self.shown(words, popen["cwd"], env)
        self.tree.callback(running.stop)
        self.launches.append(running)
        return running

    def start(
        self,
        command: Step,
        env: Variables | None = None,
        popen: Mapping[str, Any] | None = None,
        **policy: Any,
    ) -> Running:
        folder = policy.get("workspace", self.tree.workspace)
        words = self.command_line(command, **policy)
        return self.launch(words, env, **{"cwd": folder, **(popen or {})})

    def run(
        self, command: Step, stdin: bytes = b"", patience: float = PATIENCE, **how: Any
    ) -> Finished:
        """`how` is as for start()."""
        return self.start(command, **how).finish(stdin, patience)

    def cordon(self, *words: Word, env: Variables | None = None) -> Finished:
        """Runs any command line of Cordon's own, in the workspace."""
        self.need(Feature.CORDON)
        return self.launch([self.target.program, *words], env).finish()

    def script(self, steps: Sequence[Step]) -> list[Word]:
        """The probe's words for taking these steps."""
        return ["steps", self.tree.file(self.tree.root, "".join(map(as_line, steps)))]

    def steps(self, steps: Sequence[Step], **how: Any) -> list[Answer]:
        """Takes all the steps in one launch."""
        return _every_answer(self.run([self.tree.probe, *self.script(steps)], **how), len(steps))

    def probe(self, *step: Word, **how: Any) -> Answer:
        return _every_answer(self.run([self.tree.probe, *step], **how), 1)[0]

    def session(self, **how: Any) -> Running:
        """A probe that is known to be running, and waits to be asked for steps."""
        running = self.start([self.tree.probe, "steps", "-"], **how)
        running.ask("say", "ready")
        return running


def _every_answer(run: Finished, count: int) -> list[Answer]:
    if len(run.answers) != count:
        raise NoAnswer(f"the probe answered {len(run.answers)} of {count} steps; {run}")
    return run.answers
