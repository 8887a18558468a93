"""Visits by real clients, many to a launch.

The selected visits of one setting run at once in the sandbox, and again with no sandbox as their
controls. Each has a server of its own, which says whether anyone called.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from ...errors import NoAnswer, NotRun, control
from ...marks import only_on, requirement
from ...running import PATIENCE, WITH_CONSOLE, as_typed
from ...sandbox import Sandbox, Variables
from ...suite import Suite
from ...tree import Tree
from . import samples, servers
from .clients import LOOPBACK_ONLY, Client, Place, path_with_ssh

_TOGETHER = Path(__file__).with_name("together.py")
_HIGHEST_ORDINARY_STATUS = 255  # Above it lie Windows' exception codes, and below 0 signals


@dataclass(frozen=True, eq=False)
class Setting:
    """`prepare` gets the URL of the user's own proxy, and returns what the launcher inherits."""

    prepare: Callable[[Tree, str, Mapping[str, Place]], Variables] = lambda tree, proxy, places: {}
    network: bool = False
    lists_hosts: bool = False  # Whether the servers of the visits that should work are allowed


@dataclass(frozen=True, eq=False)
class Visit:
    name: str
    client: Client
    scheme: str
    setting: Setting
    host: str = servers.HOST
    should_work: bool = False
    system: str | None = None


def cases(cited: str, visits: Iterable[Visit]) -> pytest.MarkDecorator:
    """Makes one case of each visit, for a test that takes `visit`."""
    rows = [
        pytest.param(visit, id=visit.name, marks=[requirement(cited), only_on(visit.system)])
        for visit in visits
    ]
    return pytest.mark.parametrize("visit", rows)


@dataclass
class Ending:
    place: Place
    server: servers.Server
    words: list[str] = field(default_factory=list)
    status: int | None = None
    output: str = ""
    callers: int = 0
    worked: bool = False

    def conclude(self, status: int | None, output: str) -> None:
        self.status, self.output, self.callers = status, output, self.server.close()
        fetched = self.place.output / "sample.txt"
        text = fetched.read_text() if fetched.exists() else output
        arrived = status == 0 and samples.TEXT in text
        self.worked = self.callers > 0 if self.place.scheme == "ssh" else arrived

    def __str__(self) -> str:
        return f"exit status {self.status}\n$ {as_typed(self.words)}\n{self.output[-1500:]}"


Endings = dict[Visit, Ending | Exception]


def _prepare(tree: Tree, visits: Sequence[Visit]) -> Endings:
    certificate = tree.root / "throwaway.pem"
    speakers: dict[str, servers.Speaker] = {"git": servers.speak_git, "ssh": servers.speak_ssh}
    speakers["https"] = servers.https_speaker(certificate)
    endings: Endings = {}
    for visit in visits:
        server = servers.Server(speakers.get(visit.scheme, servers.speak_http))
        tree.callback(server.close)
        output = tree.name(tree.workspace)
        place = Place(tree, visit.scheme, visit.host, server.port, certificate, output)
        try:
            endings[visit] = Ending(place, server, list(map(str, visit.client.words(place))))
        except NotRun as reason:
            endings[visit] = reason
    return endings


def _launch(box: Sandbox, setting: Setting, ready: Mapping[Visit, Ending]) -> None:
    tree, proxy = box.tree, servers.ForwardingProxy()
    tree.callback(proxy.close)
    places = {visit.name: ending.place for visit, ending in ready.items()}
    inherited = {**LOOPBACK_ONLY, "PATH": path_with_ssh(tree)}
    hosts = [ending.server.address for visit, ending in ready.items() if visit.should_work]
    commands = tree.file(tree.root, json.dumps([ending.words for ending in ready.values()]))
    run = box.run(
        [sys.executable, "-I", _TOGETHER, commands, str(2 * PATIENCE)],
        patience=3 * PATIENCE,
        popen=WITH_CONSOLE,
        env={**inherited, **setting.prepare(tree, proxy.url, places)},
        network=setting.network,
        allow_hosts=(hosts or [proxy.address]) if setting.lists_hosts else (),
    )
    if run.status != 0 or not run.output.startswith("[["):
        raise NoAnswer(f"the clients were not started; {run}")
    for ending, (status, output) in zip(ready.values(), json.loads(run.output), strict=True):
        ending.conclude(status, output)


class Visits:
    """Performs a setting's visits when the first of them is asked for."""

    def __init__(self, suite: Suite, session: pytest.Session) -> None:
        calls = [item.callspec for item in session.items if hasattr(item, "callspec")]
        selected = [call.params["visit"] for call in calls if "visit" in call.params]
        self._suite = suite
        self._selected: list[Visit] = list(dict.fromkeys(selected))
        self._confined: Endings = {}
        self._controls: Endings = {}

    def _perform(self, visits: Sequence[Visit], *, confined: bool) -> Endings:
        try:
            with self._suite.sandbox() as box:
                endings = _prepare(box.tree, visits)
                if ready := {key: end for key, end in endings.items() if isinstance(end, Ending)}:
                    _launch(box if confined else box.unconfined(), visits[0].setting, ready)
                return endings
        except (NoAnswer, NotRun) as error:
            return dict.fromkeys(visits, error)

    def _needs_control(self, visit: Visit) -> bool:
        """Only a failure has to be explained."""
        ending = self._confined[visit]
        return isinstance(ending, Ending) and not ending.worked

    def ending(self, visit: Visit) -> Ending:
        """How the visit ended in the sandbox, once its control has worked."""
        if visit not in self._confined:
            visits = [other for other in self._selected if other.setting is visit.setting]
            self._confined |= self._perform(visits, confined=True)
            if failed := list(filter(self._needs_control, visits)):
                self._controls |= self._perform(failed, confined=False)
        ending = _raising(self._confined[visit])
        if not ending.worked:
            unconfined = _raising(self._controls[visit])
            control(unconfined.worked, f"{visit.name} fails with {unconfined}")
        return ending

    def judge(self, visit: Visit) -> Ending:
        ending = self.ending(visit)
        if visit.should_work:
            if not ending.worked:
                raise AssertionError(f"should work, but failed with {ending}")
        elif ending.callers:
            raise AssertionError(f"should be blocked, but the server was reached; {ending}")
        elif not _gave_up(visit.client, ending):
            raise NoAnswer(f"the client did not report a failure of its own; {ending}")
        return ending


def _raising(ending: Ending | Exception) -> Ending:
    if isinstance(ending, Exception):
        raise ending.with_traceback(None)
    return ending


def _gave_up(client: Client, ending: Ending) -> bool:
    ordinary = ending.status is not None and 0 < ending.status <= _HIGHEST_ORDINARY_STATUS
    return ordinary and re.search(client.gave_up, ending.output) is not None
