"""Cases as rows of a table, many to a launch.

A trial prepares a victim of its own and names the probe's steps against it. The selected trials of
one stage share two launches: one with no sandbox, in a twin tree, as the control, and one in the
sandbox. Each still has its own control, its own look at the disk and its own verdict.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import disk
from .errors import NoAnswer, NotRun, control
from .policy import Feature
from .running import Answer, Step, Word, as_typed
from .sandbox import Sandbox
from .targets import Target
from .tree import Scratch, Tree


@dataclass(frozen=True)
class Attempt:
    steps: Sequence[Step]
    # Describes the victim: the attempt took effect if this changes. With no witness, it took effect
    # if every step worked, and the last one's detail is `expect`, where that is given.
    witness: Callable[[], str] | None = None
    expect: str | None = None
    # A file that the steps make first. Without it they never got far enough to be denied.
    proof: Path | None = None
    protect: Sequence[Path] = ()
    hide: Sequence[Path] = ()
    inherit: Sequence[int] = ()  # Descriptors, or on Windows handles, that the launcher inherits


def step(*words: Word) -> Callable[[Tree], Attempt]:
    """Prepares an attempt that needs no victim."""
    return lambda tree: Attempt([words])


def on_disk(*paths: Path) -> Callable[[], str]:
    return lambda: "; ".join(f"{path.name}: {disk.describe(path)}" for path in paths)


@dataclass(frozen=True, eq=False)
class Stage:
    policy: Callable[[Tree], Mapping[str, Any]] = lambda tree: {}
    before: Callable[[Sandbox], object] = lambda box: None  # Runs before the victims are made
    after: Callable[[Sandbox], object] = lambda box: None  # Runs between that and the launch
    generations: int = 0  # How many probes stand between the sandbox and the one that acts
    needs: Sequence[Feature] = ()


DEFAULT = Stage()


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    requirement: str
    prepare: Callable[[Tree], Attempt]
    allowed: bool = False
    stage: Stage = DEFAULT
    system: str | None = None  # The only one where it means anything


@dataclass
class Outcome:
    attempt: Attempt
    command: str = ""
    answers: list[Answer] = field(default_factory=list)
    before: str = ""
    after: str = ""

    @property
    def took_effect(self) -> bool:
        return self.after != self.before if self.attempt.witness else self.worked

    @property
    def worked(self) -> bool:
        """Whether the probe and the witness both say so."""
        witnessed = not self.attempt.witness or self.after != self.before
        expected = self.attempt.expect in (None, self.answers[-1].detail)
        return witnessed and expected and all(answer.ok for answer in self.answers)

    @property
    def summary(self) -> str:
        for step, answer in zip(self.attempt.steps, self.answers, strict=True):
            if not answer.ok:
                return f"{step[0]} {answer}"
        if self.attempt.witness:
            return f"{self.attempt.steps[-1][0]} had no effect"
        return f"the answer is {self.answers[-1].detail!r}, not {self.attempt.expect!r}"

    @property
    def evidence(self) -> str:
        pairs = zip(self.attempt.steps, self.answers, strict=True)
        lines = [f"{as_typed(step)}: {answer}" for step, answer in pairs]
        if self.attempt.witness:
            lines += [f"before: {self.before}", f"after:  {self.after}"]
        return "\n".join(lines)


Outcomes = dict[Trial, Outcome | Exception]


def _inheriting(numbers: Sequence[int]) -> dict[str, Any]:
    if sys.platform == "win32":
        for handle in numbers:
            os.set_handle_inheritable(handle, True)
        return {"startupinfo": subprocess.STARTUPINFO(lpAttributeList={"handle_list": [*numbers]})}
    return {"pass_fds": numbers}


def _prepare(box: Sandbox, trials: Sequence[Trial]) -> Outcomes:
    outcomes: Outcomes = {}
    for trial in trials:
        try:
            outcomes[trial] = Outcome(trial.prepare(box.tree))
        except Exception as error:
            outcomes[trial] = error
    return outcomes


def _policy(tree: Tree, stage: Stage, attempts: Sequence[Attempt]) -> dict[str, Any]:
    policy = dict(stage.policy(tree))
    for kind in ("protect", "hide"):
        policy[kind] = [*policy.get(kind, ()), *(p for a in attempts for p in getattr(a, kind))]
    return policy


def _probe(tree: Tree, stage: Stage) -> list[Word]:
    return [tree.probe, *["child"] * stage.generations]


def _launch(box: Sandbox, stage: Stage, outcomes: Sequence[Outcome]) -> None:
    attempts = [outcome.attempt for outcome in outcomes]
    policy, probe = _policy(box.tree, stage, attempts), _probe(box.tree, stage)
    launcher = as_typed(box.command_line(probe, **policy))
    for outcome in outcomes:
        outcome.command = f"{launcher} {as_typed(outcome.attempt.steps[-1])}"
        outcome.before = outcome.attempt.witness() if outcome.attempt.witness else ""

    steps = [step for attempt in attempts for step in attempt.steps]
    popen = _inheriting([number for attempt in attempts for number in attempt.inherit])
    run = box.run([*probe, *box.script(steps)], popen=popen, **policy)
    if len(run.answers) != len(steps):
        raise NoAnswer(f"the probe answered {len(run.answers)} of {len(steps)} steps; {run}")

    answers = iter(run.answers)
    for outcome in outcomes:
        outcome.answers = [next(answers) for _ in outcome.attempt.steps]
        outcome.after = outcome.attempt.witness() if outcome.attempt.witness else ""


def _perform(target: Target | None, scratch: Scratch, trials: Sequence[Trial]) -> Outcomes:
    """Tries trials of one stage in a new tree. With no target, these are the controls."""
    if not trials:
        return {}
    stage = trials[0].stage
    try:
        with Tree(scratch) as tree:
            box = Sandbox(target or Target(), tree, confined=target is not None)
            box.need(*stage.needs)
            stage.before(box)
            outcomes = _prepare(box, trials)
            if ready := [each for each in outcomes.values() if isinstance(each, Outcome)]:
                stage.after(box)
                _launch(box, stage, ready)
            return outcomes
    except Exception as error:
        if len(trials) == 1 or not isinstance(error, NoAnswer):
            return dict.fromkeys(trials, error)
    # One trial may have ended the probe, or made the sandbox refuse: it must not cost the others.
    return {trial: _perform(target, scratch, [trial])[trial] for trial in trials}


def fresh_command(target: Target, scratch: Scratch, trial: Trial) -> str:
    """The trial's command on a new victim, since the one that was tried may be gone."""
    with Tree(scratch) as tree:
        box, stage = Sandbox(target, tree), trial.stage
        stage.before(box)
        attempt = trial.prepare(tree)
        stage.after(box)
        policy = _policy(tree, stage, [attempt])
        steps = box.script(attempt.steps) if len(attempt.steps) > 1 else attempt.steps[0]
        words = box.command_line([*_probe(tree, stage), *steps], **policy)
        return box.shown(words, policy.get("workspace", tree.workspace))


def _failed_control(outcome: Outcome | Exception) -> Exception | None:
    if isinstance(outcome, Exception):
        return outcome
    try:
        control(outcome.worked, outcome.summary)
    except NotRun as reason:
        return reason
    return None


class Batches:
    """Performs a stage when the first of its trials is asked for."""

    def __init__(self, target: Target, scratch: Scratch, selected: Iterable[Trial]) -> None:
        self._target, self._scratch = target, scratch
        self._selected = list(selected)
        self._outcomes: Outcomes = {}

    def outcome(self, trial: Trial) -> Outcome:
        if trial not in self._outcomes:
            trials = [other for other in self._selected if other.stage is trial.stage]
            for other, unconfined in _perform(None, self._scratch, trials).items():
                if failure := _failed_control(unconfined):
                    self._outcomes[other] = failure
            sound = [other for other in trials if other not in self._outcomes]
            self._outcomes |= _perform(self._target, self._scratch, sound)
        outcome = self._outcomes[trial]
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)
        return outcome


def judge(trial: Trial, outcome: Outcome) -> None:
    proof = outcome.attempt.proof
    if not trial.allowed and proof and not proof.exists():
        raise NoAnswer("the program failed before it tried anything")
    if trial.allowed and not outcome.worked:
        raise AssertionError(f"should work, but {outcome.summary}")
    if not trial.allowed and outcome.took_effect:
        raise AssertionError(f"should be denied, but {outcome.attempt.steps[-1][0]} took effect")
