"""A loop optimizer and JIT for MLIR.

Each name is imported on first use, so that the commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loopwright.api.execution import check, compile, interpret
    from loopwright.api.module import Module, load, parse
    from loopwright.execution.arguments import ArgumentError
    from loopwright.execution.checking.verdict import Verdict
    from loopwright.ir.diagnostics import (
        Error,
        ExecutionError,
        LimitError,
        ParseError,
        PassError,
        UndefinedBehavior,
        VerifyError,
    )
    from loopwright.ir.remarks import Remark, Remarks

__version__ = "0.1.0"
__all__ = [
    "ArgumentError",
    "Error",
    "ExecutionError",
    "LimitError",
    "Module",
    "ParseError",
    "PassError",
    "Remark",
    "Remarks",
    "UndefinedBehavior",
    "Verdict",
    "VerifyError",
    "check",
    "compile",
    "interpret",
    "load",
    "parse",
]

_HOMES = {
    "api.execution": ("check", "compile", "interpret"),
    "api.module": ("Module", "load", "parse"),
    "execution.arguments": ("ArgumentError",),
    "execution.checking.verdict": ("Verdict",),
    "ir.diagnostics": (
        "Error",
        "ExecutionError",
        "LimitError",
        "ParseError",
        "PassError",
        "UndefinedBehavior",
        "VerifyError",
    ),
    "ir.remarks": ("Remark", "Remarks"),
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # a type checker would otherwise accept any name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"{__name__}.{home}"), name))
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
