"""Passes by name. A pass is a function, and its signature is its interface."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import TypeVar

from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.remarks import Remarks

PassFunction = TypeVar("PassFunction", bound=Callable[..., None])


class Context:
    """What a running pass may report to. A pass fails by raising `PassError`."""

    def __init__(self) -> None:
        self.remarks = Remarks()
        self.diagnostics: list[Diagnostic] = []  # warnings and remarks that the user always sees


class Option:
    """Marks a keyword parameter as an option: `Annotated[int, Option("Help.")]`.

    Its flag is the parameter's name with dashes, unless `flag` gives it. The type is bool, int, float, str, a
    `Literal` of strings, or a `tuple[T, ...]` of these.
    """

    def __init__(self, help: str, flag: str = "") -> None:
        self.help, self.flag = help, flag


class Pass:
    def __init__(self, name: str, function: Callable[..., None], anchor: str | None) -> None:
        self.name, self.function = name, function
        self.anchor = anchor  # the op that it runs on; None for any isolated op


PASSES: dict[str, Pass] = {}


def _declare(name: str, anchor: str | None) -> Callable[[PassFunction], PassFunction]:
    def add(function: PassFunction) -> PassFunction:
        PASSES[name] = Pass(name, function, anchor)
        return function

    return add


def function_pass(name: str) -> Callable[[PassFunction], PassFunction]:
    """Declare a pass that runs on each `func.func` with a body."""
    return _declare(name, "func.func")


def module_pass(name: str) -> Callable[[PassFunction], PassFunction]:
    return _declare(name, "builtin.module")


def any_pass(name: str) -> Callable[[PassFunction], PassFunction]:
    """Declare a pass that runs on whichever op it is scheduled on."""
    return _declare(name, None)


def lookup(name: str) -> Pass | None:
    """The pass of this name. A bundled pass is in the module of `passes.named` that has its name."""
    identifier = name.replace("-", "_")
    module = f"loopwright.passes.named.{identifier}"
    if name not in PASSES and identifier.isidentifier() and find_spec(module):
        import_module(module)
    return PASSES.get(name)
