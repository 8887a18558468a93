"""Real tools give the same result inside as with no sandbox. tools/real_work.toml has the jobs."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from ..errors import NotRun, control
from ..marks import linux_only, requirement, slow
from ..running import PATIENCE
from .network.clients import program

JOBS = tomllib.loads((Path(__file__).parent / "tools" / "real_work.toml").read_text("utf-8"))

# Nothing may call home, or read or write the real user's files.
QUIET = {
    "LC_ALL": "C.UTF-8",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "GOFLAGS": None,
    "CMAKE_C_COMPILER_LAUNCHER": None,
    "CARGO_HOME": None,
    "DOTNET_CLI_TELEMETRY_OPTOUT": 1,
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": 1,
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1,
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "GIT_CONFIG_NOSYSTEM": 1,
    "SHELL": "/bin/sh",
    "TMUX": None,
    "TMUX_TMPDIR": None,
}

UNSHARE = ["unshare", "--map-current-user", "--keep-caps", "-mnp", "--kill-child", "--mount-proc"]
WITH_OWN_TMP = 'mount --bind "$0" /tmp && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"'


def apart(tree):
    """Keeps a control out of the machine's /tmp, and ends the servers that it leaves."""
    if subprocess.run([program("unshare"), *UNSHARE[1:], "true"], check=False).returncode:
        raise NotRun("the control needs user namespaces, to stay out of the machine's /tmp")
    return [*UNSHARE, "sh", "-c", WITH_OWN_TMP, tree.place("tmp")]


def do(job, box, host, name, prefix=()):
    """In a workspace and a home of its own, so that neither run gains from the other."""
    tree = box.tree
    workspace, home = tree.place(f"{name}/project"), tree.place(f"{name}-home")
    for path, text in job.get("files", {}).items():
        tree.write(workspace / path, text)
    tree.write(home / ".gitconfig", "[user]\nname = test\nemail = test@example.org\n")
    variables = {
        **QUIET,
        "HOME": home,
        "MAVEN_OPTS": f"-Duser.home={home}",  # Java asks the system, not HOME
        "TMPDIR": workspace / job["tmpdir"] if "tmpdir" in job else tree.temp,
    }
    if "apart" in job:
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"))
    how = {"env": variables, "workspace": workspace, "patience": 8 * PATIENCE}
    before = host.run(["sh", "-ec", job.get("before", "")], **how)
    control(before.status == 0, f"the job could not be prepared; {before}")
    return box.run([*prefix, "sh", "-ec", job["script"]], **how)


def row(name, job):
    marks = [requirement(job["requirement"]), *([slow] if job.get("slow") else [])]
    return pytest.param(job, id=name, marks=marks)


@linux_only
@pytest.mark.parametrize("job", [row(name, job) for name, job in JOBS.items()])
def test_same_result(box, host, tree, job):
    for needed in job["needs"]:
        if not (needed.startswith("/") and Path(needed).exists()):
            program(needed)
    if job.get("refuses_root") and os.geteuid() == 0:
        raise NotRun("the tool refuses to run as root")

    bare = do(job, host, host, "bare", apart(tree) if "apart" in job else ())
    control((bare.status, bare.output) == (0, job["prints"]), f"it fails with {bare}")
    inside = do(job, box, host, "inside")
    last_words = inside.errors.strip().rpartition("\n")[2][:200]
    assert (inside.status, inside.output) == (0, bare.output), (
        f"exit status {inside.status}, output {inside.output[-200:]!r}: {last_words}\n{inside}"
    )
