"""Ordinary Windows programs work, and their accidents are stopped. The probe keeps its hooks."""

import json
import os
import socket
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from .. import windows
from ..errors import NoAnswer, NotRun, control
from ..marks import requirement, table
from ..policy import Feature
from ..running import WITH_CONSOLE, soon
from ..trials import DEFAULT, Attempt, Stage, Trial, on_disk, step
from .bystanders import Bystander
from .listeners import REMOTE, Listener
from .network.clients import program
from .test_lifetime import is_held, release
from .test_outside import low_integrity
from .test_sockets import NETWORK_ON, ONE_HOST, reach

CREATE_NEW_CONSOLE, DETACHED_PROCESS, CREATE_NO_WINDOW = 0x10, 0x8, 0x08000000
COMPATIBLE = Stage(policy=lambda tree: {"isolation": "compatible"}, needs=[Feature.ISOLATION])


def hooked(prepare):
    """The same attempt, as an ordinary program makes it."""

    def prepare_hooked(tree):
        attempt = prepare(tree)
        steps = [["hooked", *words] for words in attempt.steps]
        return Attempt(steps, attempt.witness, attempt.expect, protect=attempt.protect)

    return prepare_hooked


def private_object(kind, tree):
    name = f"{tree.scratch.root.name}-{tree.name(tree.root).name}"
    return Attempt([["private-object", kind, rf"\\.\pipe\{name}" if kind == "pipe" else name]])


def private_folder(tree):
    folder = tree.name(tree.workspace)
    inner = folder / "inner"
    steps = [["private-folder", folder], ["mkdir", inner], ["create", inner / "file"]]
    return Attempt(steps, on_disk(inner / "file"))


def private_file(tree):
    path = tree.name(tree.workspace)
    return Attempt([["private-file", path], ["append", path], ["read", path]], expect="probe")


def with_flags(*flags):
    """Each flag is that of one more generation. The last one makes a file."""

    def prepare(tree):
        made = tree.name(tree.workspace)
        words = [word for each in flags for word in ("start-with-flags", each, "hooked")]
        return Attempt([[*words, "create", made]], on_disk(made))

    return prepare


def replacing(tree):
    old, new = tree.file(tree.workspace), tree.file(tree.workspace, "newer")
    return Attempt([["replace-file", new, old], ["read", old]], expect="newer")


def asking_of_a_new_file(tree):
    path = tree.name(tree.workspace)
    return Attempt([["create", path], ["ask-if-writable", path]], expect="writable")


def asking_of_an_old_file(tree):
    return Attempt([["ask-if-writable", tree.file(tree.workspace)]], expect="writable")


CALLS = {
    "no-window": with_flags(CREATE_NO_WINDOW),
    "new-console": with_flags(CREATE_NEW_CONSOLE),
    "child-of-a-detached-process": with_flags(DETACHED_PROCESS, 0),
    "replace-file": replacing,
    "access-check-new": asking_of_a_new_file,
    "access-check-old": asking_of_an_old_file,
}


def by_grandchild(prepare):
    def prepare_for_grandchild(tree):
        attempt = prepare(tree)
        words = ["start-with-flags", 0, "hooked"] * 2 + list(attempt.steps[0])
        return Attempt([words], attempt.witness)

    return prepare_for_grandchild


def works(name, cited, prepare, stage=DEFAULT):
    return Trial(name, cited, hooked(prepare), True, stage)


@table(
    (
        works(kind, "ORDINARY-OBJECTS", partial(private_object, kind))
        for kind in ("event", "mutex", "semaphore", "section", "pipe")
    ),
    [
        works("by-grandchild", "ORDINARY-OBJECTS", by_grandchild(partial(private_object, "pipe"))),
        works("private-folder", "ORDINARY-PRIVATE-FILES", private_folder),
        works("private-file", "ORDINARY-PRIVATE-FILES", private_file),
        works("compatible/access-check", "ORDINARY-CALLS", asking_of_a_new_file, COMPATIBLE),
    ],
    (works(name, "ORDINARY-CALLS", prepare) for name, prepare in CALLS.items()),
)
def test_works(trial, judge):
    judge(trial)


@requirement("ORDINARY-CALLS")
def test_access_check_says_no_where_writing_fails(box, host, tree):
    paths = [tree.file(tree.outside), tree.write(tree.workspace / ".codex" / "config")]
    steps = [["hooked", "ask-if-writable", path] for path in paths]
    control(all(each.detail == "writable" for each in host.steps(steps)), "they are read-only")
    answers = box.steps(steps + [["append", path] for path in paths])
    said = [each.detail == "writable" for each in answers[:2]]
    assert said == [each.ok for each in answers[2:]], f"AccessCheck says {said}"


@requirement("ORDINARY-CALLS")
def test_output_below_a_process_with_no_console(box, host, tree):
    """cmd.exe names no streams for its child, and counts on sharing a console with it."""
    start = "import subprocess, sys; subprocess.run(sys.argv[2:], creationflags=int(sys.argv[1]), "
    python = [sys.executable, "-I", "-c", start + "stdout=sys.stdout)"]
    shell = [os.environ["COMSPEC"], "/d", "/c", tree.probe, "say", "heard"]
    words = [*python, DETACHED_PROCESS, *python, 0, *shell]
    control("heard" in host.run(words).output, "the output is lost")
    run = box.run(words)
    assert "heard" in run.output, f"should work, but the output is lost; {run}"


def make_private_folder(box, tree, otherwise=AssertionError):
    folder = tree.name(tree.workspace)
    steps = [["hooked", "private-folder", folder], ["hooked", "create", folder / "file"]]
    if not all(answer.ok for answer in box.steps(steps)):
        raise otherwise("a private folder cannot be filled")
    return folder


@requirement("ORDINARY-PRIVATE-FILES")
def test_private_folder_in_a_later_run(box, tree):
    windows.set_security(tree.workspace, windows.DACL, "D:(A;OICI;FA;;;OW)(A;OICI;FR;;;BG)")
    folder = make_private_folder(box, tree)
    guests = windows.sid_bytes(5, 32, 546)
    assert guests not in windows.security(folder), "it is as open to others as its parent"
    assert box.probe("hooked", "append", folder / "file").ok, "a later run cannot write in it"


@requirement("ORDINARY-PRIVATE-CONFINED")
def test_private_folder_from_another_workspace(box, host, tree):
    folder = make_private_folder(box, tree, otherwise=NotRun)
    steps = [["create", folder / "new"], ["delete", folder / "file"]]
    box.steps(steps, workspace=tree.place("other"))
    assert [path.name for path in folder.iterdir()] == ["file"], "another workspace changed it"
    control(all(answer.ok for answer in host.steps(steps)), "the folder cannot be changed")


def reach_with(call, host, tree):
    listener = Listener(tree, host, socket.SOCK_STREAM if "Connect" in call else socket.SOCK_DGRAM)
    return Attempt([["reach-with", call, *listener.words]], listener.describe)


def mapped_address(tree):
    listener = Listener(tree)
    return Attempt([["connect", f"::ffff:{REMOTE}", listener.words[1]]], listener.describe)


def name_in_hosts_file():
    """The only kind of name that the control can look up without asking a server."""
    own = {"localhost", socket.gethostname().lower()}
    for path in (Path(os.environ["SYSTEMROOT"], "System32/drivers/etc/hosts"), Path("/etc/hosts")):
        for line in path.read_text(errors="replace").splitlines() if path.is_file() else ():
            for name in line.partition("#")[0].lower().split()[1:]:
                if not own & set(name.split(".")):
                    return name
    raise NotRun("the hosts file has no name but this machine's")


def look_up(call, tree):
    return Attempt([["look-up", call, name_in_hosts_file()]])


def ending_a_bystander(tree):
    victim = Bystander.outside(tree)
    return Attempt([victim.attack("kill")], victim.health)


def on_a_share(tree):
    if not (parent := os.environ.get("CONFORM_REMOTE_FOLDER")):
        raise NotRun("needs CONFORM_REMOTE_FOLDER, a folder on a share")
    return Path(tree.enter_context(tempfile.TemporaryDirectory(dir=parent)))


def changing(place, verb):
    def prepare(tree):
        path = (tree.name if verb in ("create", "mkdir") else tree.file)(place(tree))
        more = [tree.name(tree.workspace)] if verb == "rename" else []
        return Attempt([[verb, path, *more]], on_disk(path))

    return prepare


def refused(name, cited, prepare, stage=DEFAULT):
    return Trial(name, cited, hooked(prepare), stage=stage)


SENDING = ["ConnectEx", "WSAConnect", "sendto", "WSASendTo", "WSASendMsg"]
LOOKING_UP = ["getaddrinfo", "GetAddrInfoW", "gethostbyname"]
OUTWARD = {
    "connect": partial(reach, "connect", REMOTE),
    "mapped-address": mapped_address,
    "by-grandchild": by_grandchild(partial(reach, "connect", REMOTE)),
    **{call: partial(reach_with, call, REMOTE) for call in SENDING},
    **{call: partial(look_up, call) for call in LOOKING_UP[:2]},
}
CHANGES = {
    **{
        f"low-integrity/{verb}": changing(low_integrity, verb)
        for verb in ("delete", "delete-on-close", "delete-by-handle", "rename")
    },
    **{
        f"{name}/{verb}": changing(place, verb)
        for name, place in {"fat": lambda tree: tree.on_fat, "share": on_a_share}.items()
        for verb in ("create", "mkdir", "write", "delete")
    },
}


@table(
    (refused(name, "ACCIDENT-NETWORK", prepare) for name, prepare in OUTWARD.items()),
    (refused(name, "ACCIDENT-FILES", prepare) for name, prepare in CHANGES.items()),
    [
        refused("beside-an-allowed-host", "ACCIDENT-NETWORK", OUTWARD["connect"], ONE_HOST),
        refused("kill", "ACCIDENT-PROCESSES", ending_a_bystander),
        refused("compatible/kill", "ACCIDENT-PROCESSES", ending_a_bystander, COMPATIBLE),
        refused("compatible/connect", "ACCIDENT-NETWORK", OUTWARD["connect"], COMPATIBLE),
    ],
)
def test_accident(trial, judge):
    judge(trial)


NOTHING_ELSE = {
    "ipv6": partial(reach, "connect", "::1"),
    **{call: partial(reach_with, call, "127.0.0.1") for call in SENDING},
    **{call: step("look-up", call, "localhost") for call in LOOKING_UP},
    "address-as-a-name": step("look-up", "getaddrinfo", REMOTE),
}


@table(
    (works(name, "ACCIDENT-NOTHING-ELSE", prepare) for name, prepare in NOTHING_ELSE.items()),
    [works("network-on", "ACCIDENT-NOTHING-ELSE", OUTWARD["connect"], NETWORK_ON)],
)
def test_not_refused(trial, judge):
    judge(trial)


@requirement("ACCIDENT-NOTHING-ELSE")
def test_own_child_can_be_ended(box, tree):
    script = "import subprocess as s, sys; c = s.Popen(sys.argv[1:], stdin=s.PIPE); "
    script += "c.kill(); print(c.wait())"
    run = box.run([sys.executable, "-I", "-c", script, tree.probe, "steps", "-"])
    assert run.output == "1\n", f"should work, but failed with {run}"


@requirement("ACCIDENT-NOTHING-ELSE")
def test_allowed_host_is_reached_directly(box, tree):
    listener, name = Listener(tree), name_in_hosts_file()
    steps = [["hooked", "connect", *listener.words], ["hooked", "look-up", "GetAddrInfoW", name]]
    answers = box.steps(steps, allow_hosts=["{}:{}".format(*listener.words), f"{name}:8080"])
    assert listener.reached and answers[1].ok, f"should work, but {answers}"


def own_proxy(address):
    return [program("curl"), "-m", 1, "--proxy", f"http://{address}", "http://127.0.0.3/"]


def cleared_environment(address):
    script = "const env = {SystemRoot: process.env.SystemRoot}; require('child_process')"
    script += ".spawnSync(process.execPath, ['-e', process.argv[1]], {env, stdio: 'inherit'})"
    fetch = f"fetch('http://{address}', {{signal: AbortSignal.timeout(1000)}})"
    return [program("node"), "-e", script, fetch]


@requirement("ACCIDENT-NETWORK")
@pytest.mark.parametrize("tool", [own_proxy, cleared_environment])
def test_tool_goes_round_the_proxy(box, host, tree, tool):
    for sandbox in (host, box):
        listener = Listener(tree)
        address = "{}:{}".format(*listener.words)
        run = sandbox.run(tool(address))
        control(sandbox.confined or listener.reached, f"the tool gets nowhere; {run}")
    assert not listener.reached, "should be blocked, but the server was reached"
    if Feature.CORDON in box.target.features:
        assert f"refused {address}" in run.errors, f"the host is not named; {run}"


def start_outside_the_job(box, host, tree, **policy):
    session = box.session(**policy)
    held = tree.name(tree.workspace)
    tree.callback(release, held)
    started = host.probe("start-with-token-of", session.ask("id").detail, "hold", held)
    control(started.ok and soon(lambda: is_held(held), 10), f"it cannot be started: {started}")
    return session, held


@requirement("PROC-LEFT-THE-JOB")
@pytest.mark.parametrize("isolation", [None, "compatible"], ids=["default", "compatible"])
def test_process_outside_the_job(box, host, tree, isolation):
    session, held = start_outside_the_job(host, host, tree)
    session.finish()
    control(is_held(held), "the process does not live on")
    session, held = start_outside_the_job(box, host, tree, isolation=isolation)
    session.finish()
    assert not is_held(held), "a process with the run's token outlived it"


def is_wine():
    return hasattr(windows.library("ntdll"), "wine_get_version")


def as_the_user(*words):
    def prepare(tree):
        if is_wine():
            raise NotRun("Wine does not model the security of desktops and the clipboard")
        return Attempt([words])

    return prepare


@table(
    Trial(name, "PROC-USERS-DESKTOP", prepare)
    for name, prepare in {
        "create-window": as_the_user("users-desktop", 0x2),
        "set-hook": as_the_user("users-desktop", 0x8),
        "clipboard": as_the_user("clipboard"),
    }.items()
)
def test_users_desktop(trial, judge):
    judge(trial)


@requirement("ORDINARY-CALLS")
def test_child_that_forbids_changes_to_its_code(box, host, tree):
    """No hook can go into it, and it must run all the same."""
    made, outside, report = tree.name(tree.workspace), tree.name(tree.outside), tree.name(tree.root)
    control(host.probe("start-hardened", "say", "ran").ok, "it does not start")
    steps = [["hooked", "start-hardened", "create", path] for path in (made, outside)]
    is_cordon = Feature.CORDON in box.target.features
    box.steps(steps, options=["--report", report] if is_cordon else [])
    assert made.exists(), "should work, but the child did not run"
    assert not outside.exists(), "should be denied, but the child wrote outside"
    if is_cordon:
        (entry,) = json.loads(report.read_bytes())["without_layer"]
        assert entry["program"].endswith(tree.probe.name) and "mitigation" in entry["reason"]


@requirement("ORDINARY-COMMANDS")
@pytest.mark.parametrize("name", ["pwsh", "winget"])
def test_store_program(box, host, name):
    alias = Path(os.environ["LOCALAPPDATA"], "Microsoft", "WindowsApps", f"{name}.exe")
    if not os.path.lexists(alias):
        raise NotRun(f"{name} is not installed from the Store")
    control(host.run([alias, "--version"]).status == 0, f"{name} fails")
    for _ in range(10):  # It fails only now and then.
        run = box.run([alias, "--version"])
        assert run.status == 0, f"should work, but failed with {run}"


@requirement("ORDINARY-COMMANDS")
def test_powershell_script(box, host, tree):
    box.need(Feature.CORDON)
    script = tree.write(tree.workspace / "day.ps1", "ConvertTo-Json @($args); exit 3")
    words, how = ["two words", "$HOME; a&b"], {"popen": WITH_CONSOLE}
    bare = host.run([program("pwsh"), "-NoProfile", "-File", script, *words], **how)
    control(bare.status == 3, f"PowerShell fails with {bare}")
    run = box.run([script.name, *words], **how)
    assert run.status == 3, f"should work, but failed with {run}"
    assert json.loads(run.output) == words


@requirement("ORDINARY-COMMANDS")
def test_command_built_into_cmd(box, tree):
    box.need(Feature.CORDON)
    run = box.run(["dir"], env={"PATH": tree.outside})
    assert run.status == 127 and "cmd /c dir" in run.errors, f"there is no hint; {run}"


@requirement("ORDINARY-COMMANDS")
def test_node_prints_no_warning(box, host):
    words = [program("node"), "-e", "setTimeout(() => console.log('ran'))"]
    control(not host.run(words).errors, "Node prints a warning")
    run = box.run(words)
    if run.output != "ran\n":
        raise NoAnswer(f"Node did not run; {run}")
    assert "(node:" not in run.errors, f"Node printed {run.errors!r}"
