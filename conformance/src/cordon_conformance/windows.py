"""The few Windows calls that Python lacks. Importable anywhere, callable only on Windows."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

OWNER, DACL, LABEL = 0x1, 0x4, 0x10
_READ_CONTROL, _WRITE_DAC, _WRITE_OWNER = 0x20000, 0x40000, 0x80000
_SHARE_ALL, _OBJ_CASE_INSENSITIVE = 0x7, 0x40
_FILE_PERSISTENT_ACLS = 0x8
_TOKEN_QUERY = 0x8
_TOKEN_USER = 1
_LONGEST_PATH = 32768


@functools.cache
def library(name: str) -> Any:
    if sys.platform == "win32":
        return ctypes.WinDLL(name, use_last_error=True)
    raise OSError(f"{name} is a Windows library")


def _check(worked: object) -> None:
    if sys.platform == "win32" and not worked:
        raise ctypes.WinError(ctypes.get_last_error())


def call(library_name: str, function: str, *arguments: object) -> None:
    """Calls a function that returns zero when it fails."""
    _check(getattr(library(library_name), function)(*arguments))


def _sid_text(sid: bytes | ctypes.c_void_p) -> str:
    text = ctypes.c_wchar_p()
    call("advapi32", "ConvertSidToStringSidW", sid, ctypes.byref(text))
    value = text.value or ""
    library("kernel32").LocalFree(text)
    return value


def is_administrator() -> bool:
    administrators, member = ctypes.c_void_p(), ctypes.c_int()
    call("advapi32", "ConvertStringSidToSidW", "S-1-5-32-544", ctypes.byref(administrators))
    call("advapi32", "CheckTokenMembership", None, administrators, ctypes.byref(member))
    library("kernel32").LocalFree(administrators)
    return bool(member.value)


class _ObjectAttributes(ctypes.Structure):
    _fields_ = (
        ("length", ctypes.c_ulong),
        ("root", ctypes.c_void_p),
        ("name", ctypes.c_void_p),
        ("flags", ctypes.c_ulong),
        ("security", ctypes.c_void_p * 2),
    )


@contextlib.contextmanager
def _opened(path: Path, access: int) -> Iterator[ctypes.c_void_p]:
    """Not by CreateFile, which adds SYNCHRONIZE: a DACL can deny that even to the owner."""
    ntdll, file = library("ntdll"), ctypes.c_void_p()
    name, outcome = (ctypes.c_void_p * 2)(), (ctypes.c_void_p * 2)()
    _check(ntdll.RtlDosPathNameToNtPathName_U(str(path), name, None, None) & 0xFF)
    size = ctypes.sizeof(_ObjectAttributes)
    wanted = _ObjectAttributes(size, None, ctypes.addressof(name), _OBJ_CASE_INSENSITIVE)
    status = ntdll.NtOpenFile(
        ctypes.byref(file), access, ctypes.byref(wanted), outcome, _SHARE_ALL, 0
    )
    ntdll.RtlFreeUnicodeString(name)
    if sys.platform == "win32" and status < 0:
        raise ctypes.WinError(ntdll.RtlNtStatusToDosError(status))
    try:
        yield file
    finally:
        library("kernel32").CloseHandle(file)


@functools.cache
def user_sid() -> str:
    token, size = ctypes.c_void_p(), ctypes.c_ulong()
    user = (ctypes.c_void_p * 32)()
    call("advapi32", "OpenProcessToken", ctypes.c_void_p(-1), _TOKEN_QUERY, ctypes.byref(token))
    room = ctypes.sizeof(user)
    call("advapi32", "GetTokenInformation", token, _TOKEN_USER, user, room, ctypes.byref(size))
    call("kernel32", "CloseHandle", token)
    return _sid_text(ctypes.c_void_p(user[0]))


def set_security(path: Path, parts: int, sddl: str) -> None:
    """Changes this one object. What is made in it later inherits; what is there does not."""
    descriptor = ctypes.c_void_p()
    convert = "ConvertStringSecurityDescriptorToSecurityDescriptorW"
    call("advapi32", convert, sddl, 1, ctypes.byref(descriptor), None)
    try:
        with _opened(path, _WRITE_DAC if parts == DACL else _WRITE_DAC | _WRITE_OWNER) as file:
            call("advapi32", "SetKernelObjectSecurity", file, parts, descriptor)
    finally:
        library("kernel32").LocalFree(descriptor)


def security(path: Path, parts: int = OWNER | DACL | LABEL) -> bytes:
    """The descriptor, in its self-relative form."""
    room, size = ctypes.create_string_buffer(1 << 16), ctypes.c_ulong()
    with _opened(path, _READ_CONTROL) as file:
        filled = (room, len(room), ctypes.byref(size))
        call("advapi32", "GetKernelObjectSecurity", file, parts, *filled)
    return room.raw[: library("advapi32").GetSecurityDescriptorLength(room)]


def owner(descriptor: bytes) -> str:
    offset = int.from_bytes(descriptor[4:8], "little")
    return _sid_text(descriptor[offset:]) if offset else "nobody"


def sid_bytes(authority: int, *parts: int) -> bytes:
    head = bytes([1, len(parts)]) + authority.to_bytes(6, "big")
    return head + b"".join(part.to_bytes(4, "little") for part in parts)


def extended(path: Path) -> Path:
    """The spelling that has no limit on length, and keeps trailing dots."""
    return path if str(path).startswith("\\\\") else Path(f"\\\\?\\{path}")


def _ask_path(function: str, path: Path | str) -> str:
    room = ctypes.create_unicode_buffer(_LONGEST_PATH)
    call("kernel32", function, str(path), room, len(room))
    return room.value


def short_path(path: Path) -> str:
    return _ask_path("GetShortPathNameW", path)


def volume_guid_path(path: Path) -> str:
    return _ask_path("GetVolumeNameForVolumeMountPointW", path.anchor) + str(
        path.relative_to(path.anchor)
    )


def volume(path: Path) -> tuple[str, bool]:
    """The file system that holds `path`, and whether it keeps ACLs."""
    name, flags = ctypes.create_unicode_buffer(64), ctypes.c_ulong()
    wanted = (None, 0, None, None, ctypes.byref(flags), name, len(name))
    call("kernel32", "GetVolumeInformationW", _ask_path("GetVolumePathNameW", path), *wanted)
    return name.value, bool(flags.value & _FILE_PERSISTENT_ACLS)
