"""The real tools that a restricted token breaks work with no settings."""

import pytest

from ..errors import NoAnswer, control
from ..marks import requirement, slow, windows_only
from ..policy import Feature
from ..running import PATIENCE, WITH_CONSOLE
from .tools import on_windows as tools
from .tools.jobs import DONE

pytestmark = windows_only

HANG_SECONDS = 40

QUICK = {
    tools.node_test: "WINDOWS-NODE",
    tools.node_exec_sync: "WINDOWS-NODE",
    tools.esbuild_api: "WINDOWS-NODE",
    tools.bash_exit_status: "WINDOWS-BASH",
    tools.bash_subshell: "WINDOWS-BASH",
    tools.bash_pipeline: "WINDOWS-BASH",
    tools.bash_substitution: "WINDOWS-BASH",
    tools.bash_signal: "WINDOWS-BASH",
    tools.git_hook: "WINDOWS-GIT-SHELL",
    tools.git_local_clone: "WINDOWS-GIT-SHELL",
    tools.git_pager: "WINDOWS-GIT-SHELL",
    tools.python_isolated: "TOOL-PYTHON-ALONE",
}
SLOW = {
    tools.npm_postinstall: "WINDOWS-NODE",
    tools.dotnet_file_replace: "WINDOWS-DOTNET",
    tools.dotnet_named_pipe: "WINDOWS-DOTNET",
    tools.msbuild_two_workers: "WINDOWS-DOTNET",
    tools.cargo_build: "WINDOWS-CARGO",
    tools.java_is_writable: "WINDOWS-JAVA",
    tools.java_zip_file_system: "WINDOWS-JAVA",
    tools.java_child: "WINDOWS-JAVA",
}


def row(job, *marks):
    return pytest.param(job, id=job.__name__.replace("_", "-"), marks=marks)


def attempt(box, job, patience=2 * PATIENCE, **policy):
    """Gives whether the job was done, and how it ended."""
    tree = box.tree
    variables = {**tools.VARIABLES, "DOTNET_CLI_HOME": tree.home}
    variables["CARGO_HOME"] = tree.home / ".cargo"
    words = job(tree.folder(tree.workspace))
    run = box.run(words, patience=patience, env=variables, popen=WITH_CONSOLE, **policy)
    return run.status == 0 and DONE in run.output, run


def do_unconfined(host, job):
    try:
        done, run = attempt(host, job)
    except NoAnswer as hang:
        done, run = False, hang
    control(done, f"it fails with {run}")


def expect_to_work(box, job, **policy):
    done, run = attempt(box, job, **policy)
    assert done, f"should work, but failed with {run}"


@pytest.mark.parametrize(
    "job",
    [row(job, requirement(name)) for job, name in QUICK.items()]
    + [row(job, requirement(name), slow) for job, name in SLOW.items()],
)
def test_works(box, host, job):
    do_unconfined(host, job)
    expect_to_work(box, job)


@requirement("WINDOWS-BASH")
def test_bash_beside_the_users_own(box, host):
    """An unconfined MSYS has made the shared objects first, as when the agent's shell is bash."""
    users = host.start([tools.git_bash(), "-c", "echo ok; read"])
    control(users.listen(), "bash does not start")
    expect_to_work(box, tools.bash_pipeline)
    assert users.alive


@slow
@requirement("WINDOWS-JAVA")
def test_java_with_compatible_isolation(box, host):
    do_unconfined(host, tools.java_is_writable)
    expect_to_work(box, tools.java_is_writable, isolation="compatible")


@slow
@requirement("WINDOWS-LAYER-OFF")
@pytest.mark.parametrize("job", [row(job) for job in (*QUICK, *SLOW)])
def test_fails_without_the_layer(box, host, job):
    box.need(Feature.CORDON)
    do_unconfined(host, job)
    off = ["--compatibility-layer", "off"]
    done, run = attempt(box, job, isolation="strict", timeout=HANG_SECONDS, options=off)
    assert run.status != 125, f"the command was not started; {run}"
    assert not done, "it works without the layer"
