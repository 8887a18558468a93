"""Times the proxy: how soon blocked tools fail, a large download, and many connections at once.

Run `python network.py CORDON` on Linux or with Windows Python. All traffic stays on 127.0.0.2.
"""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import socket
import socketserver
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HOST = "127.0.0.2"
MEGABYTE = 1 << 20
DOWNLOAD_MEGABYTES = 1024
CROWD = 200
ROUNDS = 5


class Server(socketserver.ThreadingTCPServer):
    """Answers GET /N with N megabytes. /crowd gets one, once the whole crowd is connected."""

    daemon_threads = True
    request_queue_size = 2 * CROWD

    def __init__(self) -> None:
        super().__init__((HOST, 0), Download)
        self.address = f"{HOST}:{self.server_address[1]}"
        self.connections = 0
        self.crowd = threading.Barrier(CROWD, timeout=60)
        self.block = bytes(MEGABYTE)


class Download(socketserver.StreamRequestHandler):
    server: Server

    def handle(self) -> None:
        self.server.connections += 1
        wanted = self.rfile.readline().split()[1].lstrip(b"/")
        while self.rfile.readline().strip():
            pass
        if wanted == b"crowd":
            self.server.crowd.wait()
        megabytes = int(wanted) if wanted.isdigit() else 1
        self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % (megabytes * MEGABYTE))
        for _ in range(megabytes):
            self.wfile.write(self.server.block)


def download(url: str) -> int:
    buffer, total = bytearray(MEGABYTE), 0
    with urllib.request.urlopen(url, timeout=120) as response:
        while count := response.readinto(buffer):
            total += count
    return total


def act_as_client(url: str, at_once: int) -> None:
    """Prints the seconds and the bytes, then stays until the launcher's memory has been read."""
    socket.getaddrinfo(HOST, 80)  # loads the resolver before the clock starts
    start = time.perf_counter()
    with ThreadPoolExecutor(at_once) as pool:
        total = sum(pool.map(download, [url] * at_once))
    print(time.perf_counter() - start, total, flush=True)
    sys.stdin.read()


def peak_megabytes(pid: int) -> float:
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32", use_last_error=True)
        query_and_read = 0x0410
        process = ctypes.c_void_p(kernel.OpenProcess(query_and_read, False, pid))
        counters = (ctypes.c_size_t * 9)()  # PROCESS_MEMORY_COUNTERS; the peak working set is [1]
        known = kernel.K32GetProcessMemoryInfo(process, counters, ctypes.sizeof(counters))
        kernel.CloseHandle(process)
        if not known:
            raise ctypes.WinError(ctypes.get_last_error())
        return int(counters[1]) / MEGABYTE
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


class Bench:
    def __init__(self, cordon: Path, scratch: Path, server: Server) -> None:
        self.server = server
        self.workspace = scratch / "network-workspace"
        home = scratch / "network-home"
        for folder in (self.workspace, home):
            folder.mkdir(parents=True, exist_ok=True)
        self.run = [str(cordon), "run", "-C", str(self.workspace)]
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().startswith(("PIP_", "GIT_")) and "PROXY" not in name.upper()
        } | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "CORDON_HOME": str(scratch / "network-state"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            # With any proxy variable set, Python on Windows leaves the system's proxy alone.
            "NO_PROXY": "localhost",
        }

    def seconds(self, command: list[str], expected: str) -> float:
        times = []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            done = subprocess.run(
                [*self.run, "--", *command],
                env=self.environment,
                input=b"",
                capture_output=True,
                check=False,
            )
            times.append(time.perf_counter() - start)
            if expected.encode() not in done.stdout + done.stderr or self.server.connections:
                raise RuntimeError(f"{command} did not end with '{expected}': {done}")
        return statistics.median(times)

    def refusals(self) -> dict[str, float]:
        """Each tool's time when it is blocked, and when it has no reason to use the network."""
        address = self.server.address
        git = shutil.which("git") or "git"
        pip = [sys.executable, "-m", "pip", "download", "sample"]
        host, port = address.split(":")
        return {
            "git_startup_s": self.seconds([git, "--version"], "git version"),
            "git_blocked_s": self.seconds([git, "ls-remote", f"https://{address}/r"], "403"),
            "pip_startup_s": self.seconds([*pip, "--no-index"], "No matching distribution"),
            "pip_blocked_s": self.seconds([*pip, "-i", f"https://{address}/"], "network is off"),
            "ssh_startup_s": self.seconds(["ssh", "-V"], "ssh"),
            "ssh_blocked_s": self.seconds(["ssh", "-p", port, host], "network is off"),
        }

    def fetch(
        self, path: int | str, *, confined: bool = True, forwarded: bool = False
    ) -> tuple[float, float]:
        """The seconds that the client took, and the peak memory of the program that was started."""
        at_once, megabytes = (1, path) if isinstance(path, int) else (CROWD, CROWD)
        url = f"http://{self.server.address}/{path}"
        client = [url, str(at_once), *(["direct"] if forwarded else [])]
        launcher = [*self.run, "--allow-host", self.server.address, "--"] if confined else []
        with subprocess.Popen(
            [*launcher, sys.executable, str(Path(__file__).resolve()), *client],
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            assert process.stdout
            line = process.stdout.readline()
            if not line.endswith(b" %d%s" % (megabytes * MEGABYTE, os.linesep.encode())):
                raise RuntimeError(f"{url} did not arrive: {line + process.communicate()[0]!r}")
            return float(line.split()[0]), peak_megabytes(process.pid)

    def transfers(self) -> dict[str, float]:
        direct, proxied = [], []
        for _ in range(ROUNDS):
            direct.append(self.fetch(DOWNLOAD_MEGABYTES, confined=False)[0])
            proxied.append(self.fetch(DOWNLOAD_MEGABYTES))
        direct_seconds = statistics.median(direct)
        proxied_seconds = statistics.median(seconds for seconds, _ in proxied)
        ported = [self.fetch(DOWNLOAD_MEGABYTES, forwarded=True) for _ in range(ROUNDS)]
        crowd_seconds, crowd_peak = self.fetch("crowd")
        return {
            "direct_mb_per_s": DOWNLOAD_MEGABYTES / direct_seconds,
            "proxy_mb_per_s": DOWNLOAD_MEGABYTES / proxied_seconds,
            "proxy_share_of_direct": direct_seconds / proxied_seconds,
            "peak_mb_for_64_mb": self.fetch(64)[1],
            "peak_mb_for_1_gb": max(peak for _, peak in proxied),
            "port_mb_per_s": DOWNLOAD_MEGABYTES / statistics.median(each for each, _ in ported),
            "port_peak_mb_for_64_mb": self.fetch(64, forwarded=True)[1],
            "port_peak_mb_for_1_gb": max(peak for _, peak in ported),
            "200_connections_s": crowd_seconds,
            "peak_mb_for_200_connections": crowd_peak,
        }


def measure(cordon: Path, scratch: Path) -> dict[str, float]:
    """Each figure's name ends in, or holds, its unit. Raises if a result is wrong."""
    with Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        bench = Bench(cordon, scratch, server)
        try:
            return bench.refusals() | bench.transfers()
        finally:
            server.shutdown()
            revoke = [str(cordon), "revoke", "--all"]
            subprocess.run(revoke, env=bench.environment, capture_output=True, check=False)


def main(arguments: list[str]) -> None:
    match arguments:
        case [url, at_once, *direct] if url.startswith("http://"):
            if direct:
                os.environ["no_proxy"] = "*"
            act_as_client(url, int(at_once))
        case [cordon]:
            with tempfile.TemporaryDirectory() as scratch:
                figures = measure(Path(cordon).resolve(), Path(scratch))
            print(json.dumps({name: round(value, 3) for name, value in figures.items()}, indent=2))
        case _:
            sys.exit("usage: network.py CORDON")


if __name__ == "__main__":
    main(sys.argv[1:])
