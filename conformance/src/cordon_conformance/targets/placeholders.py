"""Fills the placeholders in a target file's values. docs/targets.md describes the rules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

# A second pair of braces makes it plain text.
_PLACEHOLDER = re.compile(r"\{(\{\w+(?::\w+)?\})\}|\{(\w+)(:\w+)?\}")
_REAL = ":real"
_CHOICE_KEYS = {"if", "then", "else"}

# Each name has any number of values. They are asked for only when used.
Values = Mapping[str, Callable[[], Sequence[object]]]


def names_in(template: object) -> Iterator[str]:
    """Every name that a template uses, in placeholders and conditions. Checks its form too."""
    if isinstance(template, str):
        for _, name, suffix in _PLACEHOLDER.findall(template):
            if suffix not in ("", _REAL):
                raise ValueError(f"{{{name}{suffix}}}: only {_REAL} may follow a name")
            if name:
                yield name
    elif isinstance(template, list):
        for item in template:
            yield from names_in(item)
    elif isinstance(template, dict):
        if "if" in template:
            if not isinstance(template["if"], str) or not {"if"} < set(template) <= _CHOICE_KEYS:
                raise ValueError('a choice is written { if = "NAME", then = ..., else = ... }')
            yield template["if"]
        yield from names_in([*template, *template.values()])
    elif not isinstance(template, int | float):
        raise ValueError(f"{template} must be in quotes")


def _text(template: str, chosen: Mapping[str, object]) -> str:
    def value(found: re.Match[str]) -> str:
        if found[1]:
            return found[1]
        text = str(chosen[found[2]])
        return str(Path(text).resolve()) if found[3] else text

    return _PLACEHOLDER.sub(value, template)


def _repeated(group: Sequence[Any], values: Values) -> list[Any]:
    """The group once for each value of the list that it names, and not at all for no value."""
    choices: list[dict[str, object]] = [{}]
    for name in dict.fromkeys(names_in([word for word in group if isinstance(word, str)])):
        each_value = values[name]()
        choices = [{**chosen, name: each} for chosen in choices for each in each_value]
    return [
        item
        for chosen in choices
        for word in group
        for item in ([_text(word, chosen)] if isinstance(word, str) else _items(word, values))
    ]


def _branch(template: Any, values: Values) -> Any:
    """What a choice comes to, which is None if it lacks that branch."""
    while isinstance(template, dict) and "if" in template:
        template = template.get("then" if values[template["if"]]() else "else")
    return template


def _items(template: Any, values: Values) -> list[Any]:
    """What one item of a list becomes."""
    template = _branch(template, values)
    if template is None:
        return []
    if isinstance(template, str | list):
        return _repeated([template] if isinstance(template, str) else template, values)
    return [fill(template, values)]


def fill(template: Any, values: Values) -> Any:
    """None if nothing is left of it. A string alone joins a list's values with commas."""
    template = _branch(template, values)
    if isinstance(template, str):
        texts = _repeated([template], values)
        return ",".join(texts) if texts else None
    if isinstance(template, list):
        return [item for each in template for item in _items(each, values)]
    if isinstance(template, dict):
        return {
            name: filled
            for key, value in template.items()
            if (filled := fill(value, values)) is not None
            for name in _repeated([key], values)
        }
    return template
