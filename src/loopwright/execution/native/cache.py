"""Compiled code on disk, so that compiling the same thing again takes milliseconds.

The folder is private to the user. An entry appears by one rename, and is used only if its checksum holds.
Any trouble with the disk means no more than a miss.
"""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import llvmlite

import loopwright
from loopwright.ir.locations import Source, SourceLoc

T = TypeVar("T")
MAX_BYTES, MAX_ENTRIES = 256 << 20, 1000
_DIGEST_SIZE = 32


def folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache")) / "loopwright"


def cached(key: tuple[object, ...], compute: Callable[[], T]) -> T:
    """What `compute` gives, which depends on no more than the `repr` of `key` and on the software."""
    name = hashlib.sha256(repr((_software(), key)).encode("utf-8", "surrogatepass")).hexdigest()
    path = folder() / name
    with suppress(OSError):
        if _is_private(path.parent):
            data = path.read_bytes()
            if data[:_DIGEST_SIZE] == _checksum(name, data[_DIGEST_SIZE:]):
                with suppress(OSError):
                    path.touch()
                found: T = pickle.loads(data[_DIGEST_SIZE:])
                return found
    value = compute()
    with suppress(OSError):
        _store(path, value)
    return value


def _is_private(directory: Path) -> bool:
    status = directory.stat()
    return status.st_uid == os.geteuid() and not status.st_mode & 0o022


def _checksum(name: str, payload: bytes) -> bytes:
    return hashlib.sha256(name.encode() + payload).digest()


def _store(path: Path, value: object) -> None:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(value)
    payload = buffer.getvalue()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if len(payload) > MAX_BYTES // 2 or not _is_private(path.parent):
        return
    draft = path.with_suffix(f".{os.urandom(6).hex()}")
    try:
        draft.write_bytes(_checksum(path.name, payload) + payload)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _evict(path.parent)


def _evict(directory: Path) -> None:
    """Keep the entries that were used last."""
    entries = sorted(os.scandir(directory), key=lambda entry: entry.stat().st_mtime_ns, reverse=True)
    total = 0
    for position, entry in enumerate(entries):
        total += entry.stat().st_size
        if position >= MAX_ENTRIES or total > MAX_BYTES:
            Path(entry.path).unlink(missing_ok=True)


@cache
def _software() -> tuple[object, ...]:
    """The versions in use. Our own files count by size and time, so that an edit needs no new version number."""
    files, pending = [], [os.path.dirname(loopwright.__file__)]
    while pending:
        for entry in os.scandir(pending.pop()):
            if entry.name.endswith((".py", ".ll")):
                files.append((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
            elif entry.is_dir() and entry.name != "__pycache__":
                pending.append(entry.path)
    c_library = os.confstr("CS_GNU_LIBC_VERSION") if sys.platform == "linux" else ""
    return loopwright.__version__, llvmlite.__version__, sys.version, sys.abiflags, c_library, sorted(files)


class _Pickler(pickle.Pickler):
    """Keeps of a location only its line, not the whole source."""

    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, SourceLoc):
            name, line, column = item.position
            return SourceLoc, (Source("\n" * (line - 1) + item.source.line(line), name), line + column - 2)
        return NotImplemented
