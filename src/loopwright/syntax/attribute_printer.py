"""The text of types, attributes and locations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopwright.ir import attributes, locations, types
from loopwright.ir.affine import AffineMap, IntegerSet
from loopwright.ir.attributes import UNIT, Attribute, Resource
from loopwright.ir.locations import UNKNOWN, Location
from loopwright.ir.types import DYNAMIC, F64, I1, I64, Type
from loopwright.syntax.affine_printer import map_text, set_text
from loopwright.syntax.alias_table import AliasTable, Item, alias_stem
from loopwright.syntax.elements_printer import elements_text, scalar_text
from loopwright.syntax.literals import float_text, integer_text, keyword_or_string, quote
from loopwright.syntax.options import PrintOptions

_ELIDED = "dense_resource<__elided__>"


def _size(size: int) -> str:
    return "?" if size == DYNAMIC else str(size)


def _comparable(location: Location) -> Location:
    """The location that a place in parsed text stands for."""
    return locations.FileLoc(*location.position) if isinstance(location, locations.SourceLoc) else location


class AttributePrinter:
    def __init__(self, options: PrintOptions, aliases: AliasTable | None = None) -> None:
        self.options, self.aliases = options, aliases
        self.resources: dict[Resource, None] = {}  # those that the text refers to
        self._texts: dict[Item, str] = {}
        self.distinct_numbers: dict[Attribute, int] = {}

    def definition(self, item: Item) -> str:
        """What an alias stands for."""
        if isinstance(item, Type):
            return self._spell_type(item)
        return self._spell(item) + self._type_suffix(item)

    def _reference(self, item: Item) -> str:
        text = self._texts[item] = (
            self.aliases.name(item) if self.aliases and alias_stem(item) else self.definition(item)
        )
        return text

    # Types

    def type(self, type: Type) -> str:
        return self._texts.get(type) or self._reference(type)

    def types(self, listed: Iterable[Type]) -> str:
        return ", ".join([self.type(type) for type in listed])

    def _results(self, results: Sequence[Type]) -> str:
        is_bare = len(results) == 1 and not isinstance(results[0], types.FunctionType)
        return self.type(results[0]) if is_bare else f"({self.types(results)})"

    def arrow_types(self, results: Sequence[Type]) -> str:
        """` -> type` or ` -> (types)`, with its leading space; nothing for no types."""
        return f" -> {self._results(results)}" if results else ""

    def function_type(self, inputs: Iterable[Type], results: Sequence[Type]) -> str:
        return f"({self.types(inputs)}) -> {self._results(results)}"

    def _spell_type(self, type: Type) -> str:
        match type:
            case types.IntegerType():
                return f"{type.signedness}i{type.width}"
            case types.FloatType():
                return type.name
            case types.IndexType():
                return "index"
            case types.NoneType():
                return "none"
            case types.MemRefType():
                return self._container("memref", map(_size, type.shape), type.element, type.layout, type.space)
            case types.UnrankedMemRefType():
                return self._container("memref", "*", type.element, type.space)
            case types.VectorType():
                sizes = (f"[{size}]" if scalable else str(size) for size, scalable in zip(type.shape, type.scalable))
                return self._container("vector", sizes, type.element)
            case types.TensorType():
                shape, element = "".join(f"{_size(size)}x" for size in type.shape), self.type(type.element)
                return f"tensor<{shape}{element}{f', {self.attribute(type.encoding)}' if type.encoding else ''}>"
            case types.UnrankedTensorType():
                return self._container("tensor", "*", type.element)
            case types.ComplexType():
                return self._container("complex", (), type.element)
            case types.TupleType():
                return f"tuple<{self.types(type.members)}>"
            case types.FunctionType():
                return self.function_type(type.inputs, type.results)
        assert isinstance(type, types.OpaqueType)
        return f"!{type.text}"

    def _container(self, name: str, sizes: Iterable[str], element: Type, *extras: Attribute | None) -> str:
        listed = ["x".join([*sizes, self.type(element)]), *(self._brief(extra) for extra in extras if extra)]
        return f"{name}<{', '.join(listed)}>"

    # Attributes

    def attribute(self, attribute: Attribute, elide_type: bool = False) -> str:
        if isinstance(attribute, Location):
            attribute = _comparable(attribute)
        if elide_type and self._type_suffix(attribute):
            return self._spell(attribute)
        return self._texts.get(attribute) or self._reference(attribute)

    def _brief(self, attribute: Attribute) -> str:
        """An attribute without its type, if that is the one which the parser assumes."""
        if isinstance(attribute, attributes.FloatAttr) and attribute.type is F64:
            return self.attribute(attribute, elide_type="x" not in self._spell(attribute))
        return self.attribute(attribute, isinstance(attribute, attributes.IntegerAttr) and attribute.type is I64)

    def dictionary(self, entries: Iterable[tuple[str, Attribute]]) -> str:
        texts = [
            keyword_or_string(name) + ("" if value is UNIT else f" = {self.attribute(value)}")
            for name, value in entries
        ]
        return f"{{{', '.join(texts)}}}"

    def symbol(self, name: str) -> str:
        return f"@{keyword_or_string(name)}"

    def string(self, text: str) -> str:
        return quote(text)

    def _type_suffix(self, attribute: Attribute) -> str:
        type = getattr(attribute, "type", None)
        is_boolean = type is I1 and isinstance(attribute, attributes.IntegerAttr)
        return "" if type is None or is_boolean else f" : {self.type(type)}"

    def _spell(self, attribute: Attribute) -> str:
        match attribute:
            case attributes.IntegerAttr():
                return scalar_text(attribute.value, I1) if attribute.type is I1 else integer_text(attribute.value)
            case attributes.FloatAttr():
                return float_text(attribute.bits, attribute.type)
            case attributes.StringAttr():
                return quote(attribute.value)
            case attributes.TypeAttr():
                return self.type(attribute.value)
            case attributes.SymbolRefAttr():
                return "::".join(map(self.symbol, (attribute.name, *attribute.nested)))
            case attributes.ArrayAttr():
                return f"[{', '.join([self._brief(item) for item in attribute.items])}]"
            case attributes.DictionaryAttr():
                return self.dictionary(attribute.entries)
            case attributes.DialectAttr():
                return f"#{attribute.name}" + ("" if attribute.body is None else f"<{attribute.body}>")
            case attributes.StridedLayout():
                offset = f", offset: {_size(attribute.offset)}" if attribute.offset else ""
                return f"strided<[{', '.join(map(_size, attribute.strides))}]{offset}>"
            case attributes.DistinctAttr():
                number = self.distinct_numbers.setdefault(attribute, len(self.distinct_numbers))
                return f"distinct[{number}]<{'' if attribute.value is UNIT else self.attribute(attribute.value)}>"
            case attributes.UnitAttr():
                return "unit"
            case AffineMap():
                return f"affine_map<{map_text(attribute)}>"
            case IntegerSet():
                return f"affine_set<{set_text(attribute)}>"
            case Location():
                return self._location(attribute)
        return self._spell_elements(attribute)

    def _spell_elements(self, attribute: Attribute) -> str:
        hex_above = self.options.hex_elements_larger
        if isinstance(attribute, attributes.DenseArrayAttr):
            values = ", ".join([scalar_text(value, attribute.element) for value in attribute.values])
            return f"array<{self.type(attribute.element)}{values and ': '}{values}>"
        if isinstance(attribute, attributes.DenseResourceAttr):
            self.resources[attribute.resource] = None
            return f"dense_resource<{keyword_or_string(attribute.resource.name)}>"
        if isinstance(attribute, attributes.SparseElementsAttr):
            if self._is_elided(attribute.indices) or self._is_elided(attribute.values):
                return _ELIDED
            if not attribute.indices.type.size:
                return "sparse<>"
            return f"sparse<{elements_text(attribute.indices)}, {elements_text(attribute.values, hex_above)}>"
        assert isinstance(attribute, (attributes.DenseElementsAttr, attributes.DenseStringsAttr))
        return _ELIDED if self._is_elided(attribute) else f"dense<{elements_text(attribute, hex_above)}>"

    def _is_elided(self, elements: attributes.DenseElementsAttr | attributes.DenseStringsAttr) -> bool:
        limit = self.options.elide_elements_larger
        return limit is not None and elements.type.size > limit and not elements.is_splat

    # Locations

    def note_location(self, location: Location, *, can_wait: bool) -> None:
        """Give a location its alias now, ahead of the place where it is printed."""
        if self.aliases and self.options.debuginfo:
            self.aliases.name(_comparable(location), can_wait=can_wait)

    def trailing_location(self, location: Location, *, use_alias: bool = True) -> str:
        """` loc(...)` if locations are being printed."""
        if not self.options.debuginfo:
            return ""
        self.note_location(location, can_wait=use_alias)
        if use_alias and not self.options.pretty_debuginfo:
            return f" loc({self._inner_location(location)})"
        return f" {self._location(location)}"

    def _location(self, location: Location) -> str:
        text = self._spell_location(_comparable(location))
        return text if self.options.pretty_debuginfo else f"loc({text})"

    def _inner_location(self, location: Location) -> str:
        location = _comparable(location)
        return self.aliases.name(location, can_wait=True) if self.aliases else self._spell_location(location)

    def _spell_location(self, location: Location) -> str:
        is_pretty, inner = self.options.pretty_debuginfo, self._inner_location
        match location:
            case locations.FileLoc():
                start = f"{location.file if is_pretty else quote(location.file)}:{location.line}:{location.column}"
                if location.end_line != location.line:
                    return f"{start} to {location.end_line}:{location.end_column}"
                return start if location.end_column == location.column else f"{start} to :{location.end_column}"
            case locations.NameLoc():
                return quote(location.name) + ("" if location.child is UNKNOWN else f"({inner(location.child)})")
            case locations.CallSiteLoc():
                callee, caller = inner(location.callee), inner(location.caller)
                if not is_pretty:
                    return f"callsite({callee} at {caller})"
                fits_line = isinstance(location.callee, locations.NameLoc) and isinstance(
                    _comparable(location.caller), locations.FileLoc
                )
                return f"{callee} at {caller}" if fits_line else f"{callee}\n at {caller}"
            case locations.FusedLoc():
                metadata = f"<{self.attribute(location.metadata)}>" if location.metadata else ""
                members = ", ".join([inner(member) for member in location.members])
                return f"{'' if is_pretty else 'fused'}{metadata}[{members}]"
        return "[unknown]" if is_pretty else "unknown"
