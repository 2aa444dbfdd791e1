"""How a dialect declares its attributes (`DialectAttr`) and types (`OpaqueType`).

Both are kept as text. A declaration's reader checks what is between the angle brackets and returns it in normal
form, so that equal values are the same object. Declare them where the dialect is imported.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loopwright.ir.types import Type
    from loopwright.syntax.attribute_parser import AttributeParser

BodyReader = Callable[["AttributeParser"], str]

ATTRIBUTES: dict[str, BodyReader | None] = {}
ATTRIBUTE_TYPES: dict[str, Callable[[str], Type]] = {}
TYPES: dict[str, BodyReader | None] = {}


def declare_attribute(
    name: str, read_body: BodyReader | None = None, type_of: Callable[[str], Type] | None = None
) -> None:
    """Declare `#name<body>`, or plain `#name` if there is no reader. `name` may be a dialect's alone.

    With `type_of`, the attribute has the type that follows from its body.
    """
    ATTRIBUTES[name] = read_body
    if type_of:
        ATTRIBUTE_TYPES[name] = type_of


def declare_type(name: str, read_body: BodyReader | None = None) -> None:
    """Declare `!name<body>`, or plain `!name` if there is no reader."""
    TYPES[name] = read_body


def one_of(cases: Sequence[str], enum: str) -> BodyReader:
    """A reader of one keyword. `enum` is what diagnostics call the set, such as `::mlir::vector::CombiningKind`."""

    def read(parser: AttributeParser) -> str:
        offset, case = parser.offset, parser.keyword()
        if case not in cases:
            raise parser.plain_error(f"expected {enum} to be one of: {', '.join(cases)}", offset)
        return case

    return read


def set_of(flags: Sequence[str], enum: str, separator: str = ", ", everything: str = "") -> BodyReader:
    """A reader of `none` or of several flags. `everything` is the name for all of them at once, if there is one."""
    meanings: Mapping[str, Sequence[str]] = {
        "none": (),
        **{flag: (flag,) for flag in flags},
        **({everything: flags} if everything else {}),
    }
    read_flag = one_of(list(meanings), enum)

    def read(parser: AttributeParser) -> str:
        chosen = {flag for word in parser.comma_separated(lambda: read_flag(parser)) for flag in meanings[word]}
        if everything and len(chosen) == len(flags):
            return everything
        return separator.join(flag for flag in flags if flag in chosen) or "none"

    return read
