"""A sandbox that a target file describes. docs/targets.md has the format."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import toml_file
from ..errors import SuiteError
from ..policy import Feature, Policy
from ..system import LINUX, ON_WINDOWS, SYSTEM, WINDOWS
from ..tree import Tree
from . import placeholders
from .target import Target, find_program

_KEYS: dict[str, type] = {
    "name": str,
    "program": str,
    "systems": list,
    "command": object,
    "config": object,
    "config_name": str,
    "environment": dict,
    "clean_up": list,
    "private_temp": bool,
}
_COMMAND = "{command}"
_CONFIG_NAMES = {"config_file", "config_json", "config_toml"}
_ENVIRONMENT_NAMES = {"temp", "home", "state"}
# Each name, and what a target can express by using it.
_NAMES: dict[str, tuple[Feature, ...]] = {
    **dict.fromkeys(["command", "workspace", "temp", "home", *sorted(_CONFIG_NAMES)], ()),
    "roots": (Feature.EXTRA_ROOTS, Feature.READ_ONLY),
    "extra_roots": (Feature.EXTRA_ROOTS,),
    "read_only": (Feature.READ_ONLY,),
    "protected": (Feature.PROTECT,),
    "extra_protected": (Feature.PROTECT,),
    "hidden": (Feature.HIDE,),
    "hidden_folders": (Feature.HIDE,),
    "hidden_files": (Feature.HIDE,),
    "network": (Feature.NETWORK,),
    "hosts": (Feature.ALLOWED_HOSTS,),
    "timeout": (Feature.TIMEOUT,),
    "state": (Feature.STATE,),
    "isolation": (Feature.ISOLATION,),
    "cordon_options": (Feature.CORDON,),
}


def _check_names(template: object, key: str, allowed: set[str]) -> set[str]:
    names = set(placeholders.names_in(template))
    for name in sorted(names - allowed):
        known = ", ".join(each for each in _NAMES if each in allowed)
        raise ValueError(f"{key} cannot use {{{name}}}; it can use: {known}")
    return names


def _check_words(template: object) -> None:
    if isinstance(template, dict) and "if" in template:
        _check_words([template[key] for key in ("then", "else") if key in template])
    elif isinstance(template, list):
        for item in template:
            _check_words(item)
    elif not isinstance(template, str):
        raise ValueError(f"command holds {template}, which is no string, list or choice")


def _read(document: dict[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """The checked document, and the names that it uses."""
    toml_file.check_keys(document, _KEYS, "the file")
    command, config = document.get("command"), document.get("config", {})
    if not document.get("program") or not isinstance(command, list):
        raise ValueError("a target file needs program, and command as a list of its arguments")
    if not set(document.get("systems", ())) <= {LINUX, WINDOWS}:
        raise ValueError(f"systems may hold only {LINUX} and {WINDOWS}")
    if not isinstance(config, dict | list):
        raise ValueError("config must be a table, or a list of lines")
    if Path(document.get("config_name", "")).name != document.get("config_name", ""):
        raise ValueError("config_name must be a file's name, with no folder")
    if command.count(_COMMAND) != 1:
        raise ValueError(f"command needs {_COMMAND} once, as a word of its own")
    _check_words(command)
    names = _check_names(command, "command", set(_NAMES))
    if ("config" in document) != bool(names & _CONFIG_NAMES):
        raise ValueError(
            "config goes with {config_file}, {config_json} or {config_toml} in command"
        )
    names |= _check_names(config, "config", set(_NAMES) - _CONFIG_NAMES - {"command"})
    names |= _check_names(document.get("environment", {}), "environment", _ENVIRONMENT_NAMES)
    return document, names


def _folders(tree: Tree) -> placeholders.Values:
    return {"temp": lambda: [tree.temp], "home": lambda: [tree.home], "state": lambda: [tree.state]}


def _policy(policy: Policy) -> placeholders.Values:
    return {
        "workspace": lambda: [policy.workspace],
        "roots": lambda: policy.roots,
        "extra_roots": lambda: policy.write,
        "read_only": lambda: ["true"] * policy.read_only,
        "protected": lambda: policy.protected,
        "extra_protected": lambda: policy.protect,
        "hidden": lambda: policy.hide,
        "hidden_folders": lambda: [path for path in policy.hide if path.is_dir()],
        "hidden_files": lambda: [p for p in policy.hide if p.exists() and not p.is_dir()],
        "network": lambda: ["true"] * policy.network,
        "hosts": lambda: policy.allow_hosts,
        "timeout": lambda: [policy.timeout] if policy.timeout else [],
        "isolation": lambda: [policy.isolation] if policy.isolation else [],
        "cordon_options": lambda: policy.options,
    }


class FileTarget(Target):
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._file, names = toml_file.load(path, _read)
        self.name = self._file.get("name", path.stem)
        self.systems = self._file.get("systems") or [LINUX, WINDOWS]
        self.clean_up = tuple(self._file.get("clean_up", ()))
        declared = [Feature.PRIVATE_TEMP] if self._file.get("private_temp") else []
        used = [feature for name in names for feature in _NAMES[name]]
        self.features = frozenset([Feature.LAUNCHER, *declared, *used])

    def locate(self, program: Path | None) -> None:
        """Finds the program. A relative path in the file starts from the file's folder."""
        if SYSTEM not in self.systems:
            remedy = "leave out --rig" if ON_WINDOWS else "add --rig"
            system = self.systems[0].title()
            raise SuiteError(f"the target {self.name} is for {system} only; {remedy}")
        named = self._file["program"].replace("\\", "/")
        if program or "/" in named:
            named = str(program.absolute() if program else self._path.parent / named)
        self.program = find_program(named, "--program")

    def environment(self, tree: Tree) -> dict[str, str]:
        own = placeholders.fill(self._file.get("environment", {}), _folders(tree))
        return super().environment(tree) | {name: str(value) for name, value in own.items()}

    def wrap(self, policy: Policy, tree: Tree, command: Sequence[str]) -> list[str]:
        values = {**_folders(tree), **_policy(policy)}
        config = placeholders.fill(self._file.get("config", {}), values)
        values |= {
            "command": lambda: command,
            "config_file": lambda: [self._write_config(config, tree)],
            "config_json": lambda: [json.dumps(config)],
            "config_toml": lambda: [toml_file.as_text(config)],
        }
        return [self.program, *placeholders.fill(self._file["command"], values)]

    def _write_config(self, config: Any, tree: Tree) -> Path:
        name = self._file.get("config_name") or "config"
        if isinstance(config, list):
            lines = [str(line) for line in config]
        elif name.endswith(".toml"):
            lines = [f"{toml_file.as_text(k)} = {toml_file.as_text(v)}" for k, v in config.items()]
        else:
            lines = [json.dumps(config)]
        return tree.write(tree.folder(tree.root) / name, "".join(f"{line}\n" for line in lines))
