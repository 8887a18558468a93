"""The other sandboxes' command lines, each set to its nearest to Cordon's default policy."""

from __future__ import annotations

import json
from pathlib import Path

from harness import ON_WINDOWS, Bench, Command, Words

PROTECTED = (".git", ".codex", ".agents")


def _bubblewrap(bench: Bench, workspace: Path) -> Words:
    words: list[str | Path] = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    words += ["--bind", bench.folder("temp"), "/tmp", "--bind", workspace, workspace]
    program = bench.program("empty")
    if program.is_relative_to("/tmp"):
        words += ["--ro-bind", program, program]
    for name in PROTECTED:
        words += ["--ro-bind-try", workspace / name, workspace / name]
    words += ["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc"]
    return [*words, "--cap-drop", "ALL", "--die-with-parent", "--new-session"]


def _codex(_bench: Bench, _workspace: Path) -> Words:
    words = ["sandbox", "-c", "analytics.enabled=false", "-c", "check_for_update_on_startup=false"]
    if ON_WINDOWS:
        return [*words, "-c", "windows.sandbox=unelevated", "-c", "sandbox_mode=workspace-write"]
    # With /tmp writable, Codex would put its placeholders there, outside our scratch folder.
    profile = 'permissions.bench={extends=":workspace",filesystem={":slash_tmp"="read"}}'
    return [*words, "-c", profile, "-P", "bench"]


def _srt(bench: Bench, workspace: Path) -> Words:
    files = {
        "allowWrite": [workspace, bench.folder("temp")],
        "denyWrite": [workspace / name for name in PROTECTED],
        "denyRead": [],
    }
    settings = {"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": files}
    file = bench.folder("home") / "srt.json"
    file.write_text(json.dumps(settings, default=str), encoding="utf-8")
    return ["--settings", file]


def launch(bench: Bench, peer: str, workspace: Path) -> Command:
    options = {"bubblewrap": _bubblewrap, "Codex": _codex, "srt": _srt}[peer](bench, workspace)
    return Command([bench.peers[peer], *options, "--", bench.program("empty")], workspace)
