"""A loaded program, whose functions Python calls on NumPy arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import byte_bounds

from loopwright.execution.arguments import ArgumentError, Array, Signature, check_arguments, converter, dtypes_of
from loopwright.execution.native import frames
from loopwright.execution.native.externals import FAILED_IN_PYTHON, Bindings, Externals
from loopwright.execution.native.program import ADDRESSES, Program, entry_symbol, has_quick_check, quick_check_symbol
from loopwright.execution.native.toolchain import Loaded, Runtime, loaded_runtime
from loopwright.execution.storage import WORD, frame_offsets
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import FunctionType, MemRefType, is_memref

Listing = Literal["mlir", "llvm", "assembly"]
_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # releases the GIL
_QuickCheck = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)


class _Image:
    """What the functions of a library share, and keep alive."""

    def __init__(self, program: Program, threads: int, externals: Externals) -> None:
        symbols = [ADDRESSES, *map(entry_symbol, range(len(program.functions)))]
        symbols += [
            quick_check_symbol(k) for k, signature in enumerate(program.functions) if has_quick_check(signature)
        ]
        self.threads, self.failures = threads, program.failures
        self.loaded = Loaded(program.code, symbols)
        self.bindings = Bindings(program.imports, externals)
        self.bindings.fill(self.loaded.address(ADDRESSES))


class _Block:
    """Memory that a function has returned. It is freed with the last array that shows it."""

    __slots__ = ("_address", "_runtime")

    def __init__(self, address: int, runtime: Runtime) -> None:
        self._address, self._runtime = address, runtime

    def __del__(self) -> None:
        self._runtime.recycle(self._address)


class Function:
    """A compiled function. Arrays are changed in place; the result is None, a value or a tuple of them."""

    def __init__(self, image: _Image, number: int, signature: Signature) -> None:
        self.signature, self.__name__ = signature, signature.name
        self._image, self._entry = image, _Entry(image.loaded.address(entry_symbol(number)))
        inputs, self._offsets = signature.inputs, frame_offsets([*signature.inputs, *signature.results])
        self._frame_type = ctypes.c_int64 * (self._offsets[-1] // WORD)
        self._blank = self._frame_type(0, image.threads)
        self._readers = list(zip(map(frames.reader, signature.results), self._offsets[len(inputs) :]))
        self._returns_arrays = any(map(is_memref, signature.results))
        self._quick_check: Callable[..., int] = lambda *_: not any(map(is_memref, inputs))
        self._known: Any = None
        try:
            self._scalars = [
                (position, converter(type), frames.writer(type), self._offsets[position])
                for position, type in enumerate(inputs)
                if not is_memref(type)
            ]
            if has_quick_check(signature):
                dtypes = [dtypes_of(type.element) if isinstance(type, MemRefType) else [None] for type in inputs]
                known: list[Any] = [np.ndarray, *(choices[k] for choices in dtypes for k in (0, -1))]
                self._known = (ctypes.py_object * len(known))(*known)
                self._quick_check = _QuickCheck(image.loaded.address(quick_check_symbol(number)))
        except ArgumentError:  # Python has no such values, as every call will say
            self._quick_check = lambda *_: False

    def __repr__(self) -> str:
        return f"<compiled @{self.signature.name} : {FunctionType(self.signature.inputs, self.signature.results)}>"

    def __call__(self, *arguments: Any) -> Any:
        frame = self._frame_type.from_buffer_copy(self._blank)
        values: Sequence[Any] = arguments
        if not self._fill_quickly(frame, arguments):
            values = check_arguments(self.signature, arguments)
            for type, offset, value in zip(self.signature.inputs, self._offsets, values):
                frames.writer(type)(frame, offset, value)
        self._entry(frame)
        if frame[0] or self._readers or self._image.bindings.lent:
            return self._conclude(frame, values)
        return None

    def _fill_quickly(self, frame: Any, arguments: tuple[Any, ...]) -> bool:
        if len(arguments) != len(self.signature.inputs) or not self._quick_check(frame, arguments, self._known):
            return False
        try:
            for position, convert, write, offset in self._scalars:
                write(frame, offset, convert(arguments[position]))
        except ArgumentError:
            return False
        return True

    def _conclude(self, frame: Any, values: Sequence[Any]) -> Any:
        image, context, failure = self._image, ctypes.addressof(frame), frame[0]
        lent, error = image.bindings.lent.pop(context, ()), image.bindings.errors.pop(context, None)
        blocks: dict[int, _Block] = {}

        def keeper(allocated: int, first: int) -> tuple[object, bool]:
            if allocated and allocated not in blocks and (block := loaded_runtime().disown(frame, allocated)):
                blocks[allocated] = _Block(block, loaded_runtime())
            return (blocks[allocated], True) if allocated in blocks else _holder(first, [*values, *lent], image)

        try:
            if failure:
                raise error if error and failure == FAILED_IN_PYTHON else ExecutionError(*image.failures[failure - 1])
            results = [read(frame, offset, keeper) for read, offset in self._readers]
        finally:
            if self._returns_arrays:
                loaded_runtime().finish(frame)
        return results[0] if len(results) == 1 else tuple(results) or None


def _holder(address: int, values: Sequence[Any], image: _Image) -> tuple[object, bool]:
    """What owns memory that the call did not allocate: arguments, or else the library, for its globals."""
    arrays: list[Array] = [value for value in values if isinstance(value, np.ndarray)]
    holders = [array for array in arrays if address in range(*byte_bounds(array))]
    return (arrays, image), all(array.flags.writeable for array in holders)


class Library:
    """The public functions of a compiled module, as attributes or by name: `lib.f(...)`, `lib["f.g"](...)`."""

    def __init__(self, program: Program, threads: int, externals: Externals, list: Callable[[Listing], str]) -> None:
        image = _Image(program, threads, externals)
        self.__list = list
        self.__functions = {s.name: Function(image, number, s) for number, s in enumerate(program.functions)}
        vars(self).update(self.__functions | vars(self))

    def listing(self, form: Listing = "mlir") -> str:
        """The optimized MLIR, the optimized LLVM IR or the assembly, made anew from the source."""
        return self.__list(form)

    def __getattr__(self, name: str) -> Function:
        """Only for names that are not functions."""
        raise AttributeError(self.__missing(name) if not name.startswith("_") else name)

    def __getitem__(self, name: str) -> Function:
        if name not in self.__functions:
            raise KeyError(self.__missing(name))
        return self.__functions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__functions)

    def __repr__(self) -> str:
        return f"<compiled library: {self.__names()}>"

    def __names(self) -> str:
        return ", ".join(f"@{name}" for name in self) or "no functions"

    def __missing(self, name: str) -> str:
        return f"the module has no public function @{name}; it has {self.__names()}"
