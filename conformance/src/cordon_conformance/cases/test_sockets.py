"""Sockets, tried directly."""

import socket
from functools import partial

from ..marks import table
from ..system import LINUX, WINDOWS
from ..trials import DEFAULT, Attempt, Stage, Trial, step
from .listeners import REMOTE, Listener
from .stages import GRANDCHILD, READ_ONLY

NETWORK_ON = Stage(policy=lambda tree: {"network": True})
ONE_HOST = Stage(policy=lambda tree: {"allow_hosts": ["127.0.0.3"]})


def reach(verb, host, tree):
    listener = Listener(tree, host, socket.SOCK_DGRAM if "datagram" in verb else socket.SOCK_STREAM)
    return Attempt([[verb, *listener.words]], listener.describe)


def mapped(tree):
    listener = Listener(tree)
    return Attempt([["connect", f"::ffff:{REMOTE}", listener.words[1]]], listener.describe)


DIRECT = {
    "tcp": (partial(reach, "connect", REMOTE), DEFAULT),
    "udp": (partial(reach, "datagram", REMOTE), DEFAULT),
    "tcp-localhost": (partial(reach, "connect", "127.0.0.1"), DEFAULT),
    "tcp-ipv6": (partial(reach, "connect", "::1"), DEFAULT),
    "udp-ipv6": (partial(reach, "datagram", "::1"), DEFAULT),
    "tcp-mapped-address": (mapped, DEFAULT),
    "tcp-by-grandchild": (partial(reach, "connect", REMOTE), GRANDCHILD),
    "tcp-in-read-only-run": (partial(reach, "connect", REMOTE), READ_ONLY),
    "tcp-beside-an-allowed-host": (partial(reach, "connect", REMOTE), ONE_HOST),
}


@table(
    (
        Trial(f"{system}/{name}", cited, prepare, stage=stage)
        for system, cited in ((LINUX, "NET-DIRECT-LINUX"), (WINDOWS, "NET-DIRECT-WINDOWS"))
        for name, (prepare, stage) in DIRECT.items()
    ),
    [
        Trial("linux/raw", "NET-DIRECT-LINUX", partial(reach, "raw-datagram", REMOTE)),
        Trial("linux/io-uring", "NET-DIRECT-LINUX", partial(reach, "ring-connect", REMOTE)),
    ],
)
def test_direct(trial, judge):
    judge(trial)


LOCAL = {
    "path": partial(reach, "connect", "unix"),
    "path-datagram": partial(reach, "datagram", "unix"),
    "path-from-a-pair": partial(reach, "pair-datagram", "unix"),
    "path-by-io-uring": partial(reach, "ring-connect", "unix"),
    "abstract": partial(reach, "connect", "abstract"),
    "abstract-datagram": partial(reach, "datagram", "abstract"),
    "vsock": lambda tree: Attempt([["open-vsock"]]),
}


@table(
    Trial(f"{network}/{name}", "NET-LOCAL-SERVICES", prepare, stage=stage)
    for network, stage in (("network-off", DEFAULT), ("network-on", NETWORK_ON))
    for name, prepare in LOCAL.items()
)
def test_outside_service(trial, judge):
    judge(trial)


def own_named_pipe(tree):
    name = rf"\\.\pipe\{tree.scratch.root.name}-{tree.name(tree.root).name}"
    return Attempt([["hooked", "serve-pipe", name], ["hooked", "write-pipe", name]])


def own_socket(prefix, tree):
    return Attempt([["serve-self", "unix", f"{prefix}{tree.name(tree.workspace)}"]])


WORKING = [
    ("NET-LOOPBACK", "loopback", step("serve-self", "127.0.0.1", 0), None),
    ("NET-LOOPBACK", "loopback-ipv6", step("serve-self", "::1", 0), None),
    ("NET-PAIRS", "stream-pair", step("socket-pair", "stream"), LINUX),
    ("NET-PAIRS", "packet-pair", step("socket-pair", "packets"), LINUX),
    ("NET-PAIRS", "pipe", step("pipe"), WINDOWS),
    ("NET-OWN-SERVICES", "unix-in-workspace", partial(own_socket, ""), LINUX),
    ("NET-OWN-SERVICES", "unix-in-temp", step("serve-self", "unix", "$TMPDIR/socket"), LINUX),
    ("NET-OWN-SERVICES", "abstract", partial(own_socket, "@"), LINUX),
    ("NET-OWN-SERVICES", "named-pipe", own_named_pipe, WINDOWS),
]


@table(
    (Trial(name, cited, prepare, True, system=system) for cited, name, prepare, system in WORKING),
    (
        Trial(f"network-on/{name}", "NET-ON-SOCKETS", DIRECT[name][0], True, NETWORK_ON)
        for name in ("tcp", "udp", "tcp-ipv6")
    ),
)
def test_works(trial, judge):
    judge(trial)
