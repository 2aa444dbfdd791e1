"""A loop optimizer and JIT for MLIR.

Each name is imported on first use, so that the commands start quickly.
"""

TYPE_CHECKING = False  # importing `typing` would take longer than all else before a command handles Ctrl-C

if TYPE_CHECKING:
    from loopwright.api.execution import check, compile, interpret
    from loopwright.api.explaining import explain
    from loopwright.api.explaining.report import Explanation
    from loopwright.api.module import Module, load, parse
    from loopwright.api.queries import Dependence, dependences, is_parallel, nests
    from loopwright.api.scheduling import (
        IllegalTransform,
        fuse,
        interchange,
        parallelize,
        peel,
        tile,
        unroll,
        vectorize,
    )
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
    from loopwright.passes.plugins import load_plugin

__version__ = "0.2.0"
__all__ = [
    "ArgumentError",
    "Dependence",
    "Error",
    "ExecutionError",
    "Explanation",
    "IllegalTransform",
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
    "dependences",
    "explain",
    "fuse",
    "interchange",
    "interpret",
    "is_parallel",
    "load",
    "load_plugin",
    "nests",
    "parallelize",
    "parse",
    "peel",
    "tile",
    "unroll",
    "vectorize",
]

_HOMES = {
    "api.execution": ("check", "compile", "interpret"),
    "api.explaining": ("explain",),
    "api.explaining.report": ("Explanation",),
    "api.module": ("Module", "load", "parse"),
    "api.queries": ("Dependence", "dependences", "is_parallel", "nests"),
    "api.scheduling": ("IllegalTransform", "fuse", "interchange", "parallelize", "peel", "tile", "unroll", "vectorize"),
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
    "passes.plugins": ("load_plugin",),
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:  # a type checker would otherwise accept any name

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                from importlib import import_module

                from loopwright.ir.exclusion import LOCK

                with LOCK:
                    return globals().setdefault(name, getattr(import_module(f"{__name__}.{home}"), name))
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
