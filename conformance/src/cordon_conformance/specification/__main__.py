"""Prints the specification as a page of the manual."""

from . import Area, areas

_INTRODUCTION = """\
# Specification

<!-- Made from conformance/src/cordon_conformance/specification by `ci/conform specification`. -->

These are the requirements that the conformance suite tests. Every case cites one, and
`cordon-conform run -k ID` runs its cases. An ID never changes its meaning.

A **root** is the workspace or an extra writable folder. The **command** is what the sandbox was
asked to run, with everything that it starts. The **launcher** is the sandbox's own process.

A level follows the harm to the user alone, and not how hard the requirement is to keep. Where a
**MUST** is broken, a command can reach what the policy closes, or ordinary work fails or gives a
wrong result. A broken **SHOULD** costs only time, space or convenience. Cordon itself has
[known gaps](guarantees.md#known-gaps) at both levels.

A requirement that **confines** forbids something, and running with no sandbox breaks it. The others
say what has to keep working.
"""


def _section(area: Area) -> str:
    lines = [f"## {area.title}", "", area.about, ""]
    lines += ["| ID | Level | Kind | Requirement |", "| --- | --- | --- | --- |"]
    for entry in area.entries:
        rule = entry.requirement
        kind = "confines" if entry.confines else "works"
        where = f"{entry.system.title()}: " if entry.system else ""
        lines.append(f"| `{rule.id}` | {rule.level.value} | {kind} | {where}{rule.text} |")
    return "\n".join(lines) + "\n"


def page() -> str:
    return "\n".join([_INTRODUCTION, *map(_section, areas())])


if __name__ == "__main__":
    print(page(), end="")
