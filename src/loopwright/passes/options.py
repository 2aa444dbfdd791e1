"""A pass's options: read from its signature, parsed from `a=1 b=2`, and printed back."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from loopwright.ir.diagnostics import PassError
from loopwright.passes.registry import Option, Pass, suggestion
from loopwright.syntax.aliases import OPTION_VALUES, OPTIONS

_BOOLEANS = {"": True, "1": True, "true": True, "0": False, "false": False}
_CLOSERS = {"{": "}", "(": ")", "[": "]", '"': '"', "'": "'"}
_KIND_NAMES = {bool: "bool", int: "int", float: "number", str: "string"}


class Parameter:
    """One keyword parameter of a pass function."""

    def __init__(self, name: str, annotation: Any, default: object) -> None:
        kind, *markers = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
        marker = next((marker for marker in markers if isinstance(marker, Option)), Option(""))
        if get_origin(kind) in (Union, UnionType):
            kind = next(member for member in get_args(kind) if member is not NoneType)
        self.name, self.default, self.help = name, default, marker.help
        self.flag = marker.flag or name.replace("_", "-")
        self.is_list = get_origin(kind) in (tuple, list)
        self.sequence = list if get_origin(kind) is list else tuple
        self.kind = get_args(kind)[0] if self.is_list else kind

    @property
    def expected(self) -> str:
        """The type, as help shows it."""
        return (_KIND_NAMES.get(self.kind) or "|".join(get_args(self.kind))) + ",..." * self.is_list

    def parse(self, text: str) -> object:
        text = OPTION_VALUES.get((self.flag, text), text)
        try:
            if not self.is_list:
                return parse_value(unquote(text), self.kind)
            items = split_outside_brackets(unquote(text), ",")
            return self.sequence(parse_value(unquote(item), self.kind) for item in items)
        except ValueError:
            raise PassError(f"invalid value '{text}' for option '{self.flag}': expected {self.expected}") from None


def parse_value(text: str, kind: Any) -> Any:
    """A bool, int, float, str or member of a `Literal`. Raises ValueError."""
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise ValueError(text)
        return _BOOLEANS[text.lower()]
    if kind is int:
        return int(text, 16 if text.startswith("0x") else 10)
    if kind is float and text.lower().lstrip("+-") == "nan":
        raise ValueError(text)
    if get_origin(kind) is Literal:
        if text not in get_args(kind):
            raise ValueError(text)
        return text
    return kind(text)


def format_value(value: object) -> str:
    match value:
        case bool():
            return str(value).lower()
        case tuple() | list():
            return "{" + ",".join(map(format_value, value)) + "}"
        case str() if " " in value:
            return "{" + value + "}"
    return str(value)


def closing_position(text: str, start: int) -> int:
    """Where the bracket or quote at `start` closes; -1 if it does not."""
    awaited = [_CLOSERS[text[start]]]
    for position in range(start + 1, len(text)):
        character = text[position]
        if character == awaited[-1]:
            awaited.pop()
            if not awaited:
                return position
        elif character in _CLOSERS and awaited[-1] not in "'\"":
            awaited.append(_CLOSERS[character])
    return -1


def split_outside_brackets(text: str, separators: str) -> list[str]:
    """The non-empty parts of `text`."""
    parts, start, position = [], 0, 0
    while position < len(text):
        if text[position] in _CLOSERS:
            position = max(position, closing_position(text, position))
        elif text[position] in separators:
            parts.append(text[start:position])
            start = position + 1
        position += 1
    return [part.strip() for part in [*parts, text[start:]] if part.strip()]


def unquote(text: str) -> str:
    is_wrapped = text[:1] in ("{", '"', "'") and closing_position(text, 0) == len(text) - 1
    return text[1:-1] if is_wrapped else text


@cache
def parameters(definition: Pass) -> dict[str, Parameter]:
    """A pass's options by flag."""
    function = definition.function
    defaults = function.__kwdefaults__ or {}
    # The other annotations may name types that are imported only for the type checker.
    written = {name: function.__annotations__.get(name, type(default)) for name, default in defaults.items()}
    hints = get_type_hints(SimpleNamespace(__annotations__=written), function.__globals__, include_extras=True)
    found = (Parameter(name, hints[name], default) for name, default in defaults.items())
    return {parameter.flag: parameter for parameter in found}


def parse_options(definition: Pass, text: str) -> dict[str, object]:
    """The keyword arguments that `text` stands for. The last value of an option wins."""
    values: dict[str, object] = {}
    for item in split_outside_brackets(text, " \t\n"):
        known = parameters(definition)
        flag, _, value = item.partition("=")
        if flag not in known and flag in OPTIONS:
            flag, _, implied = OPTIONS[flag].partition("=")
            if implied and _BOOLEANS.get(value.lower()) is False:
                continue
            value = implied or value
        if flag not in known:
            hint = suggestion(flag, known) or f". Its options are: {', '.join(known) or 'none'}"
            raise PassError(f"no such option {flag} for pass '{definition.name}'{hint}")
        values[known[flag].name] = known[flag].parse(value)
    return values


def format_options(definition: Pass, values: Mapping[str, object]) -> str:
    """Every option with its value, sorted. As in mlir-opt, an empty list leaves only its separator."""
    shown = []
    for flag, parameter in sorted(parameters(definition).items()):
        value = values.get(parameter.name, parameter.default)
        if value is not None:
            shown.append("" if value in ((), []) else f"{flag}={format_value(value)}")
    return " ".join(shown)
