"""Go's checksum database, for two modules. Go checks its signature, and keeps its state on disk."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping

# Ed25519 (RFC 8032) with a secret that is no secret.
_PRIME = 2**255 - 19
_ORDER = 2**252 + 27742317777372353535851937790883648493
_CURVE = -121665 * pow(121666, -1, _PRIME)
_BASE = (
    15112221349535400772501151409588531511454012693041857206046113283949847762202,
    4 * pow(5, -1, _PRIME) % _PRIME,
)
_SECRET, _NONCE = 8, 16
_NAME = "sums.mock.test"


def _multiple(count: int) -> bytes:
    """Of the base point, encoded."""
    (x, y), (base_x, base_y) = (0, 1), _BASE
    for _ in range(count):
        cross = _CURVE * x * base_x * y * base_y
        x, y = (
            (x * base_y + base_x * y) * pow(1 + cross, -1, _PRIME) % _PRIME,
            (y * base_y + x * base_x) * pow(1 - cross, -1, _PRIME) % _PRIME,
        )
    return (y | (x & 1) << 255).to_bytes(32, "little")


def _sign(message: bytes) -> bytes:
    digest = hashlib.sha512(_multiple(_NONCE) + _multiple(_SECRET) + message).digest()
    proof = (_NONCE + int.from_bytes(digest, "little") * _SECRET) % _ORDER
    return _multiple(_NONCE) + proof.to_bytes(32, "little")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


_PUBLIC = b"\1" + _multiple(_SECRET)
_KEY_HASH = _sha256(f"{_NAME}\n".encode() + _PUBLIC)[:4]
KEY = f"{_NAME}+{_KEY_HASH.hex()}+{_base64(_PUBLIC)}"


def go_hash(files: Mapping[str, str]) -> str:
    lines = [f"{_sha256(files[name].encode()).hex()}  {name}\n" for name in sorted(files)]
    return "h1:" + _base64(_sha256("".join(lines).encode()))


def database(records: Mapping[str, str]) -> dict[str, str | bytes]:
    """The files to serve, given the go.sum lines of each MODULE@VERSION."""
    leaves = b"".join(_sha256(b"\0" + text.encode()) for text in records.values())
    tree = "go.sum database tree\n2\n" + _base64(_sha256(b"\1" + leaves)) + "\n"
    note = f"{tree}\n\N{EM DASH} {_NAME} {_base64(_KEY_HASH + _sign(tree.encode()))}\n"
    files: dict[str, str | bytes] = {"tile/8/0/000.p/2": leaves}
    for number, (module, text) in enumerate(records.items()):
        files[f"lookup/{module}"] = f"{number}\n{text}\n{note}"
    return files
