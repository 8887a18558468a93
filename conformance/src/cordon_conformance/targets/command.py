"""The target that --command names."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ..errors import SuiteError
from ..policy import Feature, Policy
from ..system import ON_WINDOWS
from ..tree import Tree
from .target import Target, find_program


class CommandTarget(Target):
    """Any sandbox, by its command line. It can be told only the workspace and the temp folder."""

    name = "command"
    features = frozenset({Feature.LAUNCHER})

    def __init__(self, template: str) -> None:
        lexer = shlex.shlex(template, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        if ON_WINDOWS:
            lexer.escape = ""
        try:
            self.words = list(lexer)
        except ValueError as error:
            raise SuiteError(f"--command: {error}") from error
        if self.words.count("{command}") != 1:
            raise SuiteError("--command needs {command} once, as a word of its own")
        if self.words[0] != "{command}":
            self.words[0] = find_program(self.words[0], "--command")
        self.template = template

    def describe(self) -> str:
        return self.template

    def wrap(self, policy: Policy, tree: Tree, command: Sequence[str]) -> list[str]:
        words = [
            word.replace("{temp}", str(tree.temp)).replace("{workspace}", str(policy.workspace))
            for word in self.words
        ]
        place = self.words.index("{command}")
        return [*words[:place], *command, *words[place + 1 :]]
