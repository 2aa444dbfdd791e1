"""Reading MLIR text. The methods for an op's own syntax are documented in `op_parser`."""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from loopwright.ir import registry, verifier
from loopwright.ir.attributes import Attribute, DictionaryAttr
from loopwright.ir.core import Block, Op, Region
from loopwright.ir.diagnostics import ParseError
from loopwright.ir.fields import SEGMENTS, defaults_of, fields_of
from loopwright.ir.locations import FileLoc, Source
from loopwright.ir.traits import Traits
from loopwright.ir.types import FunctionType, Type
from loopwright.ir.unregistered import PROPERTIES, unregistered
from loopwright.syntax import aliases
from loopwright.syntax.formats import format_of
from loopwright.syntax.metadata import ExternalResources, parse_metadata
from loopwright.syntax.op_parser import OpParser
from loopwright.syntax.repeats import Repeats
from loopwright.syntax.type_parser import is_integer_type

if TYPE_CHECKING:
    from loopwright.dialects.builtin import Module

T = TypeVar("T")
_ResultName = tuple[str, int, int]  # with its offset and how many results it stands for
_MODULE = "builtin.module"
_BYTECODE_MAGIC = ("ML\udcefR", "ML\xefR", "ML\ufffdR")


class ParsedFile:
    def __init__(self, root: Op, external_resources: ExternalResources) -> None:
        self.root, self.external_resources = root, external_resources


def parse_file(
    text: str,
    name: str = "<string>",
    *,
    allow_unregistered: bool = False,
    verify: bool = True,
    implicit_module: bool = True,
) -> ParsedFile:
    """Read a whole file. Its ops are put in a module, unless they are one module or `implicit_module` is off."""
    if text.startswith(_BYTECODE_MAGIC):
        message = f"this is MLIR bytecode, and loopwright reads only text. Convert it with: {_conversion(name)}"
        raise ParseError(message, FileLoc(name, 1, 1))
    was_collecting = gc.isenabled()
    gc.disable()  # nearly all that is made here stays alive, so looking for garbage only costs time
    try:
        parser = Parser(Source(text.removeprefix("\ufeff"), name), allow_unregistered)
        root = parser.file(implicit_module)
        if verify:
            verifier.verify(root)
    finally:
        if was_collecting:
            gc.enable()
    return ParsedFile(root, parser.external_resources)


def _conversion(name: str) -> str:
    """The command that turns any input of mlir-opt into text that we can read."""
    return f"mlir-opt --mlir-print-op-generic {'FILE' if name.startswith('<') else name}"


def parse_module(text: str, name: str = "<string>", *, allow_unregistered: bool = False, verify: bool = True) -> Module:
    return cast("Module", parse_file(text, name, allow_unregistered=allow_unregistered, verify=verify).root)


def parse_type(text: str) -> Type:
    return _parse_whole(text, Parser.type)


def parse_attribute(text: str) -> Attribute:
    return _parse_whole(text, Parser.attribute)


def _parse_whole(text: str, read: Callable[[Parser], T]) -> T:
    parser = Parser(Source(text, "<string>"), allow_unregistered=True)
    found = read(parser)
    if parser.token:
        raise parser.plain_error(f"found trailing characters: '{text[parser.offset :]}'")
    return found


class Parser(OpParser):
    def __init__(self, source: Source, allow_unregistered: bool) -> None:
        super().__init__(source, allow_unregistered)
        self.external_resources: ExternalResources = {}
        self._dialect = "builtin"  # whose ops may be written without their prefix here
        self._repeats = Repeats(self)

    def file(self, implicit_module: bool) -> Op:
        block = Block()
        self.scopes.enter()
        while self.token:
            if self.token == "{-#":
                parse_metadata(self, self.external_resources)
            elif self.token[0] == "#" and self.token != "#-}":
                self.define_alias(self.attribute)
            elif self.token[0] == "!":
                self.define_alias(self.type)
            else:
                block.insert(self.operation())
        self.scopes.finish()
        self.scopes.leave()
        root = self._root(block, implicit_module)
        if self.has_deferred_locations:
            self._resolve_locations(root)
        return root

    def _root(self, block: Block, implicit_module: bool) -> Op:
        first, loc = block.first, FileLoc(self.source.name, 0, 0)
        if first is not None and first is block.last and (first.name == _MODULE or not implicit_module):
            return first.detach()
        if not implicit_module:
            raise ParseError(f"source must contain a single top-level operation, found: {len(list(block))}", loc)
        return cast(type[Op], registry.lookup(_MODULE))(regions=[Region([block])], loc=loc)

    def _resolve_locations(self, root: Op) -> None:
        for op in root.walk():
            op.loc = self.resolve_location(op.loc)
            for region in op.regions:
                for block in region.blocks:
                    block.arg_locs = [self.resolve_location(location) for location in block.arg_locs]

    def operations(self, block: Block) -> None:
        while True:
            line = self._repeats.read(block)
            if self.token[:1] in ("}", "^"):
                return
            op = block.insert(self.operation())
            if line:
                self._repeats.learn(line, op)

    def operation(self) -> Op:
        outer = self.op_offset, self.error_prefix
        self.error_prefix = ""
        start, names = self.offset, self._result_names()
        offset = self.op_offset = self.offset
        if self.at_keyword and not is_integer_type(self.token):
            op = self._custom()
        elif self.token[:1] == '"':
            op = self._generic()
        else:
            raise self.missing("expected operation name in quotes")
        self.op_offset, self.error_prefix = outer
        op.loc = self.trailing_location() or self.loc(offset)
        for key, default in defaults_of(type(op)).items():
            op.attrs.setdefault(key, default)
        if names:
            self._bind(op, names, start)
        return op

    # Results

    def _result_names(self) -> list[_ResultName]:
        if not self.at_operand:
            return []
        names = self.comma_separated(self._result_name)
        self.expect("=", " after SSA name")
        return names

    def _result_name(self) -> _ResultName:
        if not self.at_operand:
            raise self.missing("expected valid ssa identifier")
        offset, name, count = self.offset, self.advance(), 1
        if self.accept(":"):
            if not self.at_integer:
                raise self.missing("expected integer number of results")
            count = self.natural()
            if not 1 <= count < 2**64:
                raise self.plain_error("expected named operation to have at least 1 result")
        return name, offset, count

    def _bind(self, op: Op, names: list[_ResultName], start: int) -> None:
        if not op.results:
            raise self.plain_error("cannot name an operation with no results", start)
        named = sum(count for _, _, count in names)
        if named != len(op.results):
            message = f"operation defines {len(op.results)} results but was provided {named} to bind"
            raise self.plain_error(message, start)
        results = iter(op.results)
        for name, offset, count in names:
            for number in range(count):
                self.scopes.define((f"{name}#{number}" if number else name, offset), next(results))

    # The custom form

    def _custom(self) -> Op:
        written = self.advance()
        kind: Any = self._custom_kind(written)
        self.error_prefix = f"custom op '{kind.name}' "
        outer, self._dialect = self._dialect, kind.default_dialect
        op: Op
        if format := format_of(kind):
            op = format.parse(self)
        elif hasattr(kind, "parse"):
            op = kind.parse(self)
        else:
            raise self.error("has no custom assembly form", self.op_offset)
        self._dialect = outer
        if written in aliases.OPS and op.name == "func.func" and not op.regions[0].blocks:
            op.attrs.setdefault("sym_visibility", aliases.DECLARATION_VISIBILITY)
        return op

    def _custom_kind(self, written: str) -> type[Op]:
        name = written if "." in written or not self._dialect else f"{self._dialect}.{written}"
        if written in aliases.CONSTANTS:
            name = "func.constant" if self.token[:1] in ("@", "{", '"') else aliases.OPS[written]
        if kind := registry.lookup(name) or registry.lookup(aliases.OPS.get(written, "")):
            return kind
        dialect = name.partition(".")[0]
        tried = f" (tried '{name}' as well)" if name != written else ""
        message = f"custom op '{written}' is unknown{tried}"
        if dialect in registry.FOREIGN_DIALECTS or dialect in registry.PARTIAL_DIALECTS:
            message += (
                f": loopwright reads this op of the '{dialect}' dialect only in generic form. "
                f"Convert the file with: {_conversion(self.source.name)}"
            )
        elif "." in name and dialect not in registry.DIALECTS:
            message = f"Dialect `{dialect}' not found for custom op '{written}'. Write its ops in generic form"
        raise self.plain_error(message, self.op_offset)

    # The generic form

    def _generic(self) -> Op:
        kind = self._generic_kind(self.string())
        self.expect("(", " to start operand list")
        uses = self.operands()
        self.expect(")", " to end operand list")
        successors = []
        if self.token == "[":
            if not kind.traits & (Traits.TERMINATOR | Traits.UNREGISTERED):
                raise self.plain_error("successors in non-terminator")
            self.advance()
            successors = self.comma_separated(self.successor)
            self.require("]", "expected ',' or ']'")
        properties = self._properties(kind) if self.accept("<") else {}
        regions = []
        if self.accept("("):
            regions = self.comma_separated(self.region)
            self.expect(")", " to end region list")
        attrs = properties | self.attributes()
        if not kind.traits & Traits.UNREGISTERED:
            attrs = {aliases.ATTRIBUTE_KEYS.get(key, key): value for key, value in attrs.items()}
        self.expect(":", " followed by operation type")
        offset, signature = self.offset, self.type()
        if not isinstance(signature, FunctionType):
            raise self.plain_error("expected function type", offset)
        if len(signature.inputs) != len(uses):
            expected = f"{len(uses)} operand type{'s' * (len(uses) != 1)}"
            raise self.plain_error(f"expected {expected} but had {len(signature.inputs)}", offset)
        return kind(self.resolve_all(uses, signature.inputs), signature.results, attrs, regions, successors)

    def _generic_kind(self, name: str) -> type[Op]:
        if not name:
            raise self.plain_error("empty operation name is invalid", self.op_offset)
        if "\0" in name:
            raise self.plain_error("null character not allowed in operation name", self.op_offset)
        dialect = name.partition(".")[0] if "." in name else ""
        if kind := registry.lookup(name):
            return kind
        is_older = dialect and (dialect in registry.DIALECTS or not self.allow_unregistered)
        if is_older and (kind := registry.lookup(aliases.OPS.get(name, ""))):
            return kind
        if dialect in registry.FOREIGN_DIALECTS or dialect in registry.PARTIAL_DIALECTS:
            return unregistered(name)
        if dialect in registry.DIALECTS:
            message = f"unregistered operation '{name}' found in dialect ('{dialect}')"
            raise self.plain_error(f"{message} that does not allow unknown operations", self.op_offset)
        if not self.allow_unregistered:
            message = "operation being parsed with an unregistered dialect"
            raise self.plain_error(f"{message}. If this is intended, use -allow-unregistered-dialect")
        return unregistered(name)

    def _properties(self, kind: type[Op]) -> dict[str, Attribute]:
        properties = self.attribute()
        self.expect(">", " to close properties")
        if kind.traits & Traits.UNREGISTERED:
            return {PROPERTIES: properties}
        if not isinstance(properties, DictionaryAttr):
            message = f"invalid properties {properties} for op {kind.name}: expected DictionaryAttr to set properties"
            raise self.plain_error(message, self.op_offset)
        keys = {SEGMENTS, *aliases.ATTRIBUTE_KEYS, *(field.key for field in fields_of(kind, "attrs"))}
        return {key: value for key, value in properties.entries if key in keys}
