"""What cases need of any sandbox. By itself it is no sandbox at all."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from ..errors import SuiteError
from ..policy import Feature, Policy
from ..tree import Tree


class Target:
    """It claims every kind of confinement, so that it is seen to give none."""

    name = "none"
    program = ""
    features = frozenset(Feature) - {
        Feature.CORDON,
        Feature.ISOLATION,
        Feature.TIMEOUT,
        Feature.LAUNCHER,
    }
    # Words for the program that undo what its runs left in and around one state folder.
    clean_up: tuple[str, ...] = ()

    def describe(self) -> str:
        return self.program

    def environment(self, tree: Tree) -> dict[str, str]:
        """Whatever the target, a Cordon that it starts keeps away from the user's own state."""
        return {"CORDON_HOME": str(tree.state)}

    def wrap(self, policy: Policy, tree: Tree, command: Sequence[str]) -> list[str]:
        """The command line that runs `command` under `policy`. It starts in the workspace."""
        return [*command]


def find_program(program: str, option: str) -> str:
    found = shutil.which(program)
    if not found:
        raise SuiteError(f"cannot find the program {program}: put it on PATH, or check {option}")
    return str(Path(found).absolute())
