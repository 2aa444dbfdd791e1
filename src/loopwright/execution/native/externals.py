"""Finding the functions that a module declares but does not define, and calling those that are Python's."""

from __future__ import annotations

import ctypes
import os
import sys
from _ctypes import CFuncPtr
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from loopwright.execution.arguments import Signature, check_results
from loopwright.execution.native import frames
from loopwright.execution.native.program import Import, c_can_pass
from loopwright.execution.runner_helpers import HELPERS
from loopwright.execution.storage import frame_offsets
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.locations import UNKNOWN
from loopwright.ir.types import is_memref

SharedLibrary = str | os.PathLike[str] | ctypes.CDLL
Externals = Mapping[str, Callable[..., Any] | SharedLibrary] | SharedLibrary | Iterable[SharedLibrary] | None
"""By name, a Python callable, a ctypes function or the library that has it. Or libraries to search for all."""

FAILED_IN_PYTHON = -1
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


def _print_string(address: int) -> None:
    sys.stdout.write(ctypes.string_at(address).decode("utf-8", "replace"))


def _open(library: SharedLibrary) -> ctypes.CDLL:
    if isinstance(library, ctypes.CDLL):
        return library
    if not isinstance(library, (str, os.PathLike)):
        raise ExecutionError(f"an external must be a callable or a shared library, not {type(library).__name__}")
    try:
        return ctypes.CDLL(os.path.abspath(library) if os.path.isfile(library) else os.fspath(library))
    except OSError as error:
        raise ExecutionError(f"cannot load the library '{library}': {error}") from None


def _listed(externals: Externals) -> list[SharedLibrary]:
    if isinstance(externals, (str, os.PathLike, ctypes.CDLL)):
        return [externals]
    return [] if externals is None or isinstance(externals, Mapping) else list(externals)


def _search(wanted: Import, libraries: Iterable[ctypes.CDLL]) -> Callable[..., Any] | None:
    symbol = "_mlir_ciface_" * wanted.has_c_interface + wanted.name
    for library in libraries if symbol.isprintable() else ():
        try:
            return library[symbol]
        except AttributeError:
            continue
    return None


def _resolve(wanted: Import, named: Mapping[str, Any], libraries: Sequence[ctypes.CDLL]) -> Callable[..., Any]:
    """What the user gave comes first, then the runner's helpers, then the C library for functions of numbers."""
    if wanted.name in named:
        given = named[wanted.name]
        found = given if callable(given) else _search(wanted, [_open(given)])
    else:
        helper = _print_string if wanted.name == "printString" else HELPERS.get(wanted.name)
        takes_numbers = not any(map(is_memref, (*wanted.type.inputs, *wanted.type.results)))
        found = _search(wanted, libraries) or helper or _search(wanted, [ctypes.CDLL(None)] * takes_numbers)
    if found is None:
        error = ExecutionError(f"the external function @{wanted.name} is not defined", wanted.loc)
        raise error.note("pass it in `externals`, or name its library with --link", UNKNOWN)
    if isinstance(found, CFuncPtr) and not c_can_pass(wanted.type):
        raise ExecutionError(f"no C function can have the type of @{wanted.name}", wanted.loc)
    return found


class Bindings:
    """The functions behind the imports of one library. Calls in progress are told apart by their context."""

    def __init__(self, imports: Sequence[Import], externals: Externals) -> None:
        named = externals if isinstance(externals, Mapping) else {}
        libraries = [_open(library) for library in _listed(externals)]
        self.functions = [_resolve(wanted, named, libraries) for wanted in imports]
        self._callers = [_caller(wanted, function) for wanted, function in zip(imports, self.functions)]
        self.errors: dict[int, BaseException] = {}
        self.lent: dict[int, list[Any]] = {}  # the arrays that externals have returned
        self._callback = _Callback(self._call)

    def fill(self, table: int) -> None:
        """Write the addresses that the program calls."""
        slots = (ctypes.c_void_p * (1 + len(self.functions))).from_address(table)
        for position, function in enumerate([self._callback, *self.functions]):
            if isinstance(function, CFuncPtr):
                slots[position] = ctypes.cast(function, ctypes.c_void_p)

    def _call(self, context: int, number: int, address: int) -> None:
        try:
            if arrays := self._callers[number](address):
                self.lent.setdefault(context, []).extend(arrays)
        except BaseException as error:  # it cannot pass through native frames: the caller raises it again
            self.errors.setdefault(context, error)
            ctypes.c_int64.from_address(context).value = FAILED_IN_PYTHON


def _caller(wanted: Import, function: Callable[..., Any]) -> Callable[[int], Sequence[Any]]:
    """Calls a Python function on the frame at an address. Gives its results if they must be kept alive."""
    inputs, results = wanted.type.inputs, wanted.type.results
    signature, offsets = Signature(wanted.name, inputs, results), frame_offsets([*inputs, *results])
    frame_at, returns_arrays = (ctypes.c_char * offsets[-1]).from_address, any(map(is_memref, results))
    readers = list(zip(map(frames.reader, inputs), offsets))
    writers = list(zip(map(frames.writer, results), offsets[len(inputs) :]))

    def call(address: int) -> Sequence[Any]:
        frame = frame_at(address)
        values = check_results(signature, function(*[read(frame, offset, _borrow) for read, offset in readers]))
        for (write, offset), value in zip(writers, values):
            write(frame, offset, value)
        return values if returns_arrays else ()

    return call


def _borrow(allocated: int, first: int) -> tuple[object, bool]:
    return None, True
