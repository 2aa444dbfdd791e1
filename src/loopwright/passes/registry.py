"""Passes by name. A pass is a function, and its signature is its interface."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import TYPE_CHECKING, TypeVar

from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.remarks import Remarks
from loopwright.passes import named

if TYPE_CHECKING:
    from loopwright.analysis.legality import Oracle

PassFunction = TypeVar("PassFunction", bound=Callable[..., None])


class Context:
    """What a running pass may report to. A pass fails by raising `PassError`."""

    def __init__(self) -> None:
        self.remarks = Remarks()
        self.diagnostics: list[Diagnostic] = []  # warnings and remarks that the user always sees
        self._oracle: Oracle | None = None

    @property
    def oracle(self) -> Oracle:
        """The one judge of legality, made on first use."""
        if self._oracle is None:
            from loopwright.analysis.legality import Oracle

            self._oracle = Oracle()
        return self._oracle

    def forget_module(self) -> None:
        """Drop what the oracle knows of functions and their callers."""
        self._oracle = None


class Option:
    """Marks a keyword parameter as an option: `Annotated[int, Option("Help.")]`.

    Its flag is the parameter's name with dashes, unless `flag` gives it. The type is bool, int, float, str, a
    `Literal` of strings, or a `tuple[T, ...]` or list of these. A keyword-only parameter that has a default but no
    such mark is an option without help.
    """

    def __init__(self, help: str, flag: str = "") -> None:
        self.help, self.flag = help, flag


class Pass:
    def __init__(self, name: str, function: Callable[..., None], anchor: str | None) -> None:
        self.name, self.function = name, function
        self.anchor = anchor  # the op that it runs on; None for any isolated op

    @property
    def summary(self) -> str:
        """The first paragraph of the function's docstring."""
        return " ".join((self.function.__doc__ or "").split("\n\n")[0].split())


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
    if name not in PASSES and identifier.isidentifier():
        module = f"{named.__name__}.{identifier}"
        try:
            import_module(module)
        except ModuleNotFoundError as error:
            if error.name != module:
                raise
    return PASSES.get(name)


def pass_names() -> list[str]:
    """The name of every pass, without loading any."""
    from pkgutil import iter_modules

    bundled = (module.name.replace("_", "-") for module in iter_modules(named.__path__))
    return sorted({*PASSES, *(name for name in bundled if not name.startswith("-"))})


def all_passes() -> list[Pass]:
    return [found for name in pass_names() if (found := lookup(name))]


def suggestion(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence to append to an error about a mistyped name; empty if nothing is close."""
    from difflib import get_close_matches

    return "".join(f". Did you mean '{prefix}{match}'?" for match in get_close_matches(word, list(choices), n=1))
