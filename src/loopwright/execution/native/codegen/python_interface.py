"""The code between Python and a compiled module: entry points, the quick check of arrays, and calls of externals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import combinations

from loopwright.dialects import func
from loopwright.execution.arguments import Signature
from loopwright.execution.native.codegen.c_interface import call_c
from loopwright.execution.native.codegen.code import INT, LONG, NULL, POINTER, VOID, Code, Join, Kind, Reg, long
from loopwright.execution.native.codegen.emitter import CONTEXT, Parts
from loopwright.execution.native.codegen.unit import External, Unit
from loopwright.execution.native.codegen.values import (
    Descriptor,
    all_kinds,
    grouped,
    is_row_major,
    load_value,
    store_value,
)
from loopwright.execution.native.program import ADDRESSES, c_can_pass, entry_symbol, has_quick_check, quick_check_symbol
from loopwright.execution.storage import WORD, frame_offsets, storage_size
from loopwright.ir.layouts import strides_and_offset
from loopwright.ir.types import DYNAMIC, MemRefType, Type, is_memref

# NumPy's `PyArrayObject`, which is part of its stable binary interface: its fields in words, and its flags.
_DATA, _RANK, _SHAPE, _STRIDES, _DTYPE, _FLAGS = 0, 1, 2, 3, 5, 6
_C_CONTIGUOUS, _ALIGNED, _WRITEABLE = 0x1, 0x100, 0x400
_HEADER = object.__basicsize__  # of every Python object; its last word is the type


def write_interface(unit: Unit, functions: Sequence[func.Func], signatures: Sequence[Signature]) -> None:
    for number, (function, signature) in enumerate(zip(functions, signatures)):
        callee, _ = unit.function(function)
        unit.complete()
        _entry(unit, entry_symbol(number), callee, signature)
        if has_quick_check(signature):
            _QuickCheck(unit, signature).define(quick_check_symbol(number))
    for number, external in enumerate(unit.externals.values()):
        _stub(unit, number, external)
    unit.assembly.definitions.append(f"@{ADDRESSES} = global [{len(unit.externals) + 1} x ptr] zeroinitializer")


def _read(code: Code, frame: Reg, offsets: Sequence[int], types: Sequence[Type]) -> list[Reg]:
    return [
        part for offset, type in zip(offsets, types) for part in load_value(code, code.advance(frame, offset), type)
    ]


def _write(code: Code, frame: Reg, offsets: Sequence[int], types: Sequence[Type], parts: Parts) -> None:
    for offset, type, group in zip(offsets, types, grouped(parts, types)):
        store_value(code, group, code.advance(frame, offset), type)


def _entry(unit: Unit, name: str, callee: Reg, signature: Signature) -> None:
    """Takes a frame: the context, the arguments, and room for the results."""
    code, kinds = Code(unit.assembly), all_kinds(signature.results)
    offsets = frame_offsets([*signature.inputs, *signature.results])
    arguments = _read(code, CONTEXT, offsets, signature.inputs)
    returned = code.call_own(callee.name, [CONTEXT, *arguments], kinds, "noinline")
    _write(code, CONTEXT, offsets[len(signature.inputs) :], signature.results, returned)
    if not any(map(is_memref, signature.results)):  # otherwise Python first takes the blocks that are returned
        code.call(VOID, "lw.finish", CONTEXT)
    code.do("ret void")
    code.define(name, VOID, [CONTEXT])


def _stub(unit: Unit, number: int, external: External) -> None:
    """Calls the C function whose address the table holds, or else hands a frame to Python."""
    code, type, table = Code(unit.assembly), external.type, Reg(POINTER, f"@{ADDRESSES}")
    arguments = [code.fresh(kind) for kind in all_kinds(type.inputs)]
    done = Join(code, all_kinds(type.results))
    if c_can_pass(type):
        address, in_python = code.load(POINTER, code.advance(table, number + 1, WORD)), code.new_label()
        code.leave_if(code.compare("eq", address, NULL), in_python)
        done.jump(call_c(code, address, type, arguments, external.has_c_interface))
        code.start(in_python)
    offsets = frame_offsets([*type.inputs, *type.results])
    frame = code.stack_slot(offsets[-1])
    _write(code, frame, offsets, type.inputs, arguments)
    code.invoke(VOID, code.load(POINTER, table).name, [CONTEXT, long(number), frame])
    done.jump(_read(code, frame, offsets[len(type.inputs) :], type.results))
    code.define(external.stub, code.give_back(done.start()), [CONTEXT, *arguments], "internal", "noinline")


class _QuickCheck:
    """A function that describes a call's arrays in its frame, or gives 0 at the least doubt.

    It takes the frame, the tuple of arguments, and the objects to compare with: the type `ndarray`, then two
    acceptable dtypes for each argument. Python checks whatever it turns down, and words the error.
    """

    def __init__(self, unit: Unit, signature: Signature) -> None:
        self.code, self.signature = Code(unit.assembly), signature
        self.arguments, self.known = self.code.fresh(POINTER), self.code.fresh(POINTER)
        self.doubt = self.code.new_label()

    def define(self, name: str) -> None:
        code, signature, spans = self.code, self.signature, {}
        for position, (type, offset) in enumerate(zip(signature.inputs, frame_offsets(signature.inputs))):
            if isinstance(type, MemRefType):
                buffer = self._describe(position, type)
                store_value(code, buffer.parts, code.advance(CONTEXT, offset), type)
                if signature.noalias:
                    spans[position] = self._span(buffer, type)
        for first, second in combinations(spans, 2):
            if first in signature.noalias or second in signature.noalias:
                (low, high), (other_low, other_high) = spans[first], spans[second]
                apart = code.compare("ule", high, other_low), code.compare("ule", other_high, low)
                self._require(code.binary("or", *apart))
        code.do("ret i32 1")
        code.start(self.doubt)
        code.do("ret i32 0")
        code.define(name, INT, [CONTEXT, self.arguments, self.known], traits="noinline optnone")

    def _require(self, *conditions: Reg) -> None:
        holds = reduce(lambda a, b: self.code.binary("and", a, b), conditions)
        self.code.leave_if(self.code.binary("xor", holds, 1), self.doubt)

    def _word(self, base: Reg, index: int, kind: Kind = POINTER) -> Reg:
        return self.code.load(kind, self.code.advance(base, index * WORD))

    def _describe(self, position: int, type: MemRefType) -> Descriptor:
        code, size = self.code, storage_size(type.element)
        array = code.advance(self._word(self.arguments, tuple.__basicsize__ // WORD + position), _HEADER)
        self._require(code.compare("eq", self._word(array, -1), self._word(self.known, 0)))
        flags = _ALIGNED | _C_CONTIGUOUS * is_row_major(type) | _WRITEABLE * (position in self.signature.written)
        dtypes = (
            code.compare("eq", self._word(array, _DTYPE), self._word(self.known, 2 * position + k)) for k in (1, 2)
        )
        self._require(
            code.binary("or", *dtypes),
            code.compare("eq", self._word(array, _RANK, INT), type.rank),
            code.compare("eq", code.binary("and", self._word(array, _FLAGS, INT), flags), flags),
        )
        shape = self._word(array, _SHAPE)
        sizes = [self._word(shape, dimension, LONG) for dimension in range(type.rank)]
        for given, static in zip(sizes, type.shape):
            if static != DYNAMIC:
                self._require(code.compare("eq", given, static))
        data, layout = self._word(array, _DATA), strides_and_offset(type)
        if layout is None or is_row_major(type):
            return Descriptor(NULL, data, long(0), sizes, [long(0)] * type.rank)
        strides, offset = [], 0 if layout[1] == DYNAMIC else layout[1]
        for dimension, static in enumerate(layout[0]):
            step = self._word(self._word(array, _STRIDES), dimension, LONG)
            strides.append(code.binary("ashr", step, size.bit_length() - 1))
            wanted = code.compare("ne", step, 0) if static == DYNAMIC else code.compare("eq", strides[-1], static)
            self._require(wanted, code.compare("eq", code.binary("and", step, size - 1), 0))
        return Descriptor(NULL, code.advance(data, -offset, size, inside=False), long(offset), sizes, strides)

    def _span(self, buffer: Descriptor, type: MemRefType) -> tuple[Reg, Reg]:
        """The lowest address of the array, and the one after its highest."""
        code, size = self.code, storage_size(type.element)
        low = high = code.cast("ptrtoint", buffer.address(code, type.element, (), inside=False), LONG)
        if is_row_major(type):
            return low, code.add(low, reduce(code.multiply, buffer.sizes, long(size)))
        for extent, stride in zip(buffer.sizes, buffer.strides):
            reach = code.multiply(code.multiply(code.add(extent, -1), stride), size)
            low = code.add(low, code.intrinsic("smin", reach, long(0)))
            high = code.add(high, code.intrinsic("smax", reach, long(0)))
        return low, code.add(high, size)
