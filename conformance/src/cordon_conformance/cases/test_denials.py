"""A run that is asked to names the paths that it was denied."""

import json
from pathlib import Path

from ..errors import control
from ..marks import requirement
from ..system import ON_WINDOWS


@requirement("DENIALS-NAMED")
def test_denied_paths_are_named_once(box, host, tree):
    outside, secret = tree.file(tree.outside), tree.file(tree.workspace)
    protected, report = tree.write(tree.workspace / ".codex" / "config"), tree.name(tree.root)
    denied = [["append", outside], ["append", outside], ["append", protected], ["read", secret]]
    allowed = [["append", tree.file(tree.workspace)], ["read", outside]]
    steps = [["hooked", *words] if ON_WINDOWS else words for words in denied + allowed]
    control(all(answer.ok for answer in host.steps(steps)), "a step fails")

    answers = box.steps(steps, hide=[secret], options=["--denials", "--report", report])
    assert [answer.ok for answer in answers] == [False] * len(denied) + [True] * len(allowed)
    named = json.loads(report.read_bytes())["denied_paths"]
    assert sorted(Path(each["path"]) for each in named) == sorted([outside, protected, secret])
    assert all(each["remedy"] for each in named), "a path is named with no remedy"
