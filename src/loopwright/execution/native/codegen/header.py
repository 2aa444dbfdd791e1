"""The C header for an object file. It spells out the conventions of `c_interface`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from loopwright.execution.native.codegen.c_interface import dynamic_fields, returned_number
from loopwright.execution.native.codegen.exports import Prototype
from loopwright.execution.native.codegen.unit import identifier
from loopwright.execution.storage import storage_size
from loopwright.ir.types import (
    I1,
    ComplexType,
    FloatType,
    IntegerType,
    MemRefType,
    Type,
    UnrankedMemRefType,
    VectorType,
)

_FLOATS = {"f32": "float", "f64": "double", "f80": "long double", "f128": "__float128"}
_ROLES = {"exported": "", "required": ", which you must define", "replaceable": ", which you may define"}


def _number(type: Type) -> str:
    """The C type of a number, or of the parts of a vector or a complex number. Narrow floats are their bits."""
    if isinstance(type, (VectorType, ComplexType)):
        return _number(type.element)
    if isinstance(type, (MemRefType, UnrankedMemRefType)) or storage_size(type) > 16:
        return "void"
    if type is I1:
        return "bool"
    if isinstance(type, FloatType) and type.name in _FLOATS:
        return _FLOATS[type.name]
    is_unsigned = isinstance(type, FloatType) or (isinstance(type, IntegerType) and type.signedness == "u")
    return (
        f"__{'u' * is_unsigned}int128_t"
        if storage_size(type) == 16
        else f"{'u' * is_unsigned}int{8 * storage_size(type)}_t"
    )


def _comment(text: str) -> str:
    return "/* " + re.sub(r"(?<=\*)/|(?<=/)\*|(?<=\?)\?|\\|[^ -~]", "_", text) + " */"


class _Header:
    def __init__(self) -> None:
        self.structs: dict[str, str] = {}

    def _struct(self, name: str, fields: Sequence[str]) -> str:
        """Guarded, as other headers of ours may define the same one."""
        definition = f"typedef struct {{ {'; '.join(fields)}; }} {name};"
        self.structs[name] = f"#ifndef {name}_DEFINED\n#define {name}_DEFINED\n{definition}\n#endif"
        return name

    def _descriptor(self, type: MemRefType | UnrankedMemRefType) -> str:
        if isinstance(type, UnrankedMemRefType):
            return self._struct("memref_unranked", ["int64_t rank", "void *descriptor"])
        element = _number(type.element)
        lists = [f"int64_t sizes[{type.rank}]", f"int64_t strides[{type.rank}]"] if type.rank else []
        fields = [f"{element} *allocated", f"{element} *aligned", "int64_t offset", *lists]
        return self._struct(f"memref_{type.rank}d_{identifier(element).strip('_').removesuffix('_t')}", fields)

    def _parameters(self, name: str, type: Type, by_descriptor: bool) -> list[str]:
        if isinstance(type, (MemRefType, UnrankedMemRefType)) and by_descriptor:
            return [f"{self._descriptor(type)} *{name}"]
        if isinstance(type, MemRefType):
            sizes, strides = dynamic_fields(type)
            extents = [f"int64_t {name}_size{d}" for d in sizes] + [f"int64_t {name}_stride{d}" for d in strides]
            return [f"{_number(type.element)} *{name}", *extents]
        if isinstance(type, UnrankedMemRefType):
            return [f"int64_t {name}_rank", f"void *{name}_descriptor"]
        if isinstance(type, ComplexType):
            return [f"{_number(type)} {name}_{part}" for part in ("real", "imag")]
        return [f"const {_number(type)} *{name}" if isinstance(type, VectorType) else f"{_number(type)} {name}"]

    def _field(self, name: str, type: Type) -> str:
        if isinstance(type, MemRefType):
            return f"{self._descriptor(type)} {name}"
        if isinstance(type, (VectorType, ComplexType)):
            return f"{_number(type)} {name}[{storage_size(type) // storage_size(type.element)}]"
        return f"{_number(type)} {name}"

    def _results(self, prototype: Prototype) -> list[str]:
        results = prototype.type.results
        if not results or returned_number(prototype.type):
            return []
        if len(results) == 1 and isinstance(results[0], MemRefType):
            return [f"{self._descriptor(results[0])} *result"]
        fields = [self._field(f"result{k}", type) for k, type in enumerate(results)]
        return [f"{self._struct(f'{identifier(prototype.name)}_results', fields)} *results"]

    def declaration(self, prototype: Prototype) -> str:
        parameters, number = self._results(prototype), returned_number(prototype.type)
        for position, type in enumerate(prototype.type.inputs):
            parameters += self._parameters(f"arg{position}", type, prototype.by_descriptor)
        remark = f"@{prototype.name} : {prototype.type}{_ROLES[prototype.role]}"
        if prototype.symbol == "main":  # which C++ lets nobody declare or call
            return _comment(f"{remark} is the program's `main`")
        heading = f"{_number(number) if number else 'void'} {prototype.symbol}"
        return f"{_comment(remark)}\n{heading}({', '.join(parameters) or 'void'});"


def header_text(prototypes: Sequence[Prototype]) -> str:
    header = _Header()
    declarations = [header.declaration(prototype) for prototype in prototypes]
    sections = [
        "/* Written by `loopwright build`. Link with -lm -lpthread. */\n#pragma once",
        "#include <stdbool.h>\n#include <stdint.h>",
        '#ifdef __cplusplus\nextern "C" {\n#endif',
        *header.structs.values(),
        *declarations,
        "#ifdef __cplusplus\n}\n#endif",
    ]
    return "\n\n".join(sections) + "\n"
