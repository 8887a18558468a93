"""Which system the suite is running on."""

import ctypes
import os
import signal
import sys

from . import windows

LINUX = "linux"
WINDOWS = "windows"
SYSTEM = WINDOWS if sys.platform == "win32" else LINUX
ON_WINDOWS = SYSTEM == WINDOWS
EXE = ".exe" if ON_WINDOWS else ""


def is_elevated() -> bool:
    if sys.platform == "win32":
        return windows.is_administrator()
    return os.geteuid() == 0


def landlock_version() -> int:
    """The kernel's Landlock ABI, or 0 if it has none."""
    create_ruleset, ask_version = 444, 1  # The same on every architecture
    if ON_WINDOWS:
        return 0
    arguments = map(ctypes.c_long, (create_ruleset, 0, 0, ask_version))
    return max(0, int(ctypes.CDLL(None).syscall(*arguments)))


def reset_inherited_signals() -> None:
    """Lets commands get the signals that nohup, `&` or `start /b` made this process ignore."""
    if sys.platform == "win32":
        windows.library("kernel32").SetConsoleCtrlHandler(None, False)
        return
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Python ignores these two itself, and subprocess restores them.
    for number in signal.valid_signals() - {signal.SIGPIPE, signal.SIGXFSZ}:
        if signal.getsignal(number) is signal.SIG_IGN:
            # A handler still ignores it here, but unlike SIG_IGN it does not pass through exec.
            signal.signal(number, lambda number, frame: None)
