"""What every command shares: reading input, writing output safely, and turning failures into one message."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator

from loopwright.ir.diagnostics import Error

_PIECE = 1 << 16


class UsageError(Error):
    """The command line is wrong."""


def read_input(path: str | os.PathLike[str]) -> tuple[str, str]:
    """The text of a file, or of standard input for `-`, and the name that diagnostics give it."""
    name = os.fspath(path)
    try:
        if name == "-":
            name, data = "<stdin>", sys.stdin.buffer.read()
        else:
            with open(name, "rb") as file:
                data = file.read()
    except OSError as error:
        raise Error(f"cannot open input file '{name}': {error.strerror}") from None
    text = data.decode("utf-8-sig", "surrogateescape")
    if "\r" in text:  # a lone one ends a line only if nothing else does: a string may hold it
        text = text.replace("\r\n" if "\n" in text else "\r", "\n")
    return text, name


def write_output(path: str | os.PathLike[str], *contents: str | bytes) -> None:
    """Write a whole file or leave it as it was. `-` is standard output."""
    name, data = os.fspath(path), _encoded(contents)
    try:
        if name == "-":
            _write_standard_output(data)
        elif _is_stream(name):
            with open(name, "wb") as file:
                file.writelines(data)
        else:
            _replace_file(os.path.realpath(name), data)
    except OSError as error:
        target = "standard output" if name == "-" else f"output file '{name}'"
        raise Error(f"cannot write {target}: {error.strerror}") from None


def _encoded(contents: Iterable[str | bytes]) -> Iterator[bytes]:
    """In pieces, so that a large output is not held twice."""
    for content in contents:
        for start in range(0, len(content), _PIECE):
            piece = content[start : start + _PIECE]
            yield piece.encode("utf-8", "surrogateescape") if isinstance(piece, str) else piece


def _is_stream(path: str) -> bool:
    """Whether the path names a device, a pipe or an open descriptor, none of which can be replaced."""
    return path.startswith(("/dev/std", "/dev/fd/")) or (os.path.exists(path) and not os.path.isfile(path))


def _write_standard_output(data: Iterable[bytes]) -> None:
    sys.stdout.flush()
    for remaining in data:
        while remaining:  # a pipe that closes midway takes a part and reports no error until the next write
            remaining = remaining[sys.stdout.buffer.write(remaining) :]
    sys.stdout.buffer.flush()


def _replace_file(path: str, data: Iterable[bytes]) -> None:
    temporary = os.path.join(os.path.dirname(path), f".loopwright-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.writelines(data)
        if os.path.exists(path):
            os.close(os.open(path, os.O_WRONLY))  # renaming alone would overwrite a read-only file
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.unlink(temporary)


def report(message: object) -> None:
    print(message, file=sys.stderr)


def guarded(command: Callable[[], int], failure: int = 1) -> int:
    """The exit status of a command. Whatever goes wrong becomes a message and the status `failure`."""
    try:
        status = command()
        sys.stdout.flush()
    except Exception as error:
        _drop_unwritable_output()
        report(describe(error))
        return failure
    return status


def _drop_unwritable_output() -> None:
    """Keep Python from failing on a closed pipe or a full disk a second time, at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def describe(error: Exception) -> str:
    """What the user reads for an exception."""
    match error:
        case Error():
            return str(error)
        case OSError(filename=None):
            return f"error: {error.strerror or error}"
        case OSError():
            return f"error: {error.filename}: {error.strerror}"
        case MemoryError():
            return "error: out of memory"
    import traceback

    from loopwright.passes.plugins import fault_in_plugin

    if sys.flags.dev_mode:
        return "".join(traceback.format_exception(error))
    if cause := fault_in_plugin(error):
        return f"error: in a plugin, {cause}"
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{frame.filename.rpartition('loopwright' + os.sep)[2]}:{frame.lineno}"
    return f"error: internal fault at {place}: {error!r}. Please report it; PYTHONDEVMODE=1 shows the traceback."
