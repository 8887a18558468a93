"""Keeps text from results files as text, on a terminal and in documents.

Evidence is whatever a confined command printed, and a results file may come from anyone.
"""

from __future__ import annotations

import re

# Besides Markdown's own syntax: GitHub's mathematics, emoji codes and bare links.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$#]|:(?=\S)|(?<=www)\.")


def terminal(text: str) -> str:
    """One line, in which every character that would not show itself is spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def lines(text: str) -> str:
    """As terminal(), but line breaks stay. The result is valid in XML and encodes as UTF-8."""
    return "\n".join(terminal(line) for line in re.split(r"\r?\n", text))


def markdown(text: str) -> str:
    """Text for a table cell, or for any place in a line but its start."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", terminal(text))


def markdown_block(text: str) -> str:
    """A code block whose fence nothing in the text can close."""
    fence = "`" * (1 + max(map(len, re.findall("`{3,}", text)), default=2))
    return f"{fence}text\n{lines(text)}\n{fence}"
