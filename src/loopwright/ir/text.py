"""The one door from the IR to the printer, which is a layer above and loaded on first use."""

from importlib import import_module


def to_text(item: object) -> str:
    """An op, type, attribute or affine expression as MLIR prints it."""
    text: str = import_module("loopwright.syntax.printer").to_text(item)
    return text


def describe(op: object) -> str:
    """An op that may be invalid, as a diagnostic shows it."""
    text: str = import_module("loopwright.syntax.printer").describe(op)
    return text


class Printable:
    __slots__: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return to_text(self)
