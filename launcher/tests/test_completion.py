"""Each shell completes subcommands, options and their choices."""

import os
import select
import shutil
import subprocess

import pytest
from harness import WINDOWS, linux_only, windows_only

CASES = {
    "cordon expl": "explain",
    "cordon run --hide-s": "--hide-secrets",
    "cordon run --git co": "commit",
    "cordon revoke --a": "--all",
}
SET_UP = {
    "bash": 'eval "$(cordon completion bash)"',
    "zsh": 'autoload compinit; compinit -u -D; eval "$(cordon completion zsh)"',
}


def variables(box):
    return box.environment | {"PATH": f"{box.program.parent}{os.pathsep}{os.environ['PATH']}"}


@linux_only
@pytest.mark.parametrize("words", [["bash", "--norc"], ["zsh", "-f"]], ids=lambda words: words[0])
def test_the_tab_key_completes(box, words):
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    # Ctrl-A goes to the start of the line, which then prints itself.
    typed = "".join(f"{line}\t\x01echo >>lines \n" for line in CASES)
    with subprocess.Popen(
        ["setsid", "-cw", *words],
        cwd=box.workspace,
        env=variables(box) | {"TERM": "vt100", "EDITOR": "", "VISUAL": ""},
        **streams,
    ) as shell:
        os.close(theirs)
        os.write(ours, f"{SET_UP[words[0]]}\n{typed}exit\n".encode())
        while shell.poll() is None:
            assert select.select([ours], [], [], 30)[0]
            try:
                os.read(ours, 4096)
            except OSError:
                break
    os.close(ours)
    lines = (box.workspace / "lines").read_text().splitlines()
    assert [line.split()[-1] for line in lines] == [*CASES.values()]


@windows_only
@pytest.mark.skipif(not shutil.which("pwsh"), reason="needs PowerShell 7")
def test_powershell_completes(box):
    script = "cordon completion powershell | Out-String | Invoke-Expression\n"
    for line in CASES:
        script += f"(TabExpansion2 '{line}' {len(line)}).CompletionMatches.CompletionText >>lines\n"
    subprocess.run(
        ["pwsh", "-NoProfile", "-Command", script],
        cwd=box.workspace,
        env=variables(box) | {"POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"},
        creationflags=subprocess.CREATE_NO_WINDOW if WINDOWS else 0,
        timeout=120,
        check=True,
    )
    assert (box.workspace / "lines").read_text().split() == [*CASES.values()]


def test_an_unknown_shell_is_named(box):
    assert "bash, zsh or powershell" in box.cordon("completion", "fish").stderr
