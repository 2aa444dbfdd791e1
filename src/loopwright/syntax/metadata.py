"""The `{-# ... #-}` section of a file: the blobs behind `dense_resource`, and the resources of other tools."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from loopwright.ir.attributes import Resource
from loopwright.syntax.literals import hex_text, keyword_or_string, parse_hex, quote

if TYPE_CHECKING:
    from loopwright.syntax.attribute_parser import AttributeParser

ExternalResources = dict[str, dict[str, str | bool]]


def parse_metadata(parser: AttributeParser, external: ExternalResources) -> None:
    def section() -> None:
        if not parser.at_keyword:
            raise parser.plain_error("expected identifier key in file metadata dictionary")
        offset, key = parser.offset, parser.advance()
        parser.expect(":")
        if key == "dialect_resources":
            _braced(parser, lambda: _dialect_group(parser))
        elif key == "external_resources":
            _braced(parser, lambda: _external_group(parser, external))
        else:
            raise parser.plain_error(f"unknown key '{key}' in file metadata dictionary", offset)

    parser.advance()
    parser.until("#-}", section)


def _braced(parser: AttributeParser, entry: Callable[[], None]) -> None:
    parser.expect("{")
    parser.until("}", entry)


def _group_name(parser: AttributeParser) -> str:
    if not parser.at_keyword:
        raise parser.plain_error("expected identifier key for 'resource' entry")
    name = parser.advance()
    parser.expect(":")
    return name


def _dialect_group(parser: AttributeParser) -> None:
    offset, dialect = parser.offset, _group_name(parser)
    if not parser.is_known_dialect(dialect):
        raise parser.plain_error(f"dialect '{dialect}' is unknown", offset)
    if dialect != "builtin":
        raise parser.plain_error(f"unexpected 'resource' section for dialect '{dialect}'", offset)
    _braced(parser, lambda: _blob(parser))


def _blob(parser: AttributeParser) -> None:
    resource = parser.resource()
    parser.expect(":")
    data = parse_hex(parser.text, parser.offset + 1, parser.end - 1) if parser.token[:1] == '"' else None
    expectation = f"expected hex string blob for key '{resource.name}'"
    if data is None:
        raise parser.plain_error(expectation)
    expectation += " to encode alignment in first 4 bytes"
    if len(data) < 4:
        raise parser.plain_error(expectation)
    resource.alignment, resource.data = int.from_bytes(data[:4], "little"), data[4:]
    if resource.alignment.bit_count() > 1:
        raise parser.plain_error(f"{expectation}, but got non-power-of-2 value: {resource.alignment}")
    parser.advance()


def _external_group(parser: AttributeParser, external: ExternalResources) -> None:
    group = external.setdefault(_group_name(parser), {})

    def entry() -> None:
        key = parser.optional_keyword() or parser.optional_string()
        if key is None:
            raise parser.plain_error("expected identifier key for 'external_resources' entry")
        parser.expect(":")
        if truth := parser.optional_keyword("true", "false"):
            group[key] = truth == "true"
        elif (text := parser.optional_string()) is not None:
            group[key] = text
        else:
            raise parser.plain_error(f"expected string value for key '{key}'")

    _braced(parser, entry)


def metadata_text(resources: Iterable[Resource], external: ExternalResources, longest: int | None) -> str:
    """The section, after an empty line; nothing without resources. Values longer than `longest` are left out."""

    def group(name: str, entries: Mapping[str, str]) -> str:
        kept = [(key, text) for key, text in entries.items() if longest is None or len(text) <= longest]
        return _block(name, [f"      {keyword_or_string(key)}: {text}" for key, text in kept], "    ")

    blobs = {r.name: hex_text(r.alignment.to_bytes(4, "little") + r.data) for r in resources if r.data is not None}
    others = [
        group(
            name,
            {key: quote(value) if isinstance(value, str) else str(value).lower() for key, value in entries.items()},
        )
        for name, entries in external.items()
    ]
    sections = [
        _block("dialect_resources", [group("builtin", blobs)], "  "),
        _block("external_resources", others, "  "),
    ]
    body = ",\n".join(filter(None, sections))
    return f"\n{{-#\n{body}\n#-}}\n" if blobs or any(external.values()) else ""


def _block(name: str, entries: Iterable[str], indent: str) -> str:
    body = ",\n".join(filter(None, entries))
    return body and f"{indent}{name}: {{\n{body}\n{indent}}}"
