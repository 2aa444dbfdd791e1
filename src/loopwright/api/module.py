"""Reading, transforming and printing modules."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator

from loopwright.api.display import NOTEBOOK_ROWS, RemarkTable, render, shortened
from loopwright.api.sources import Program, read_text, with_advice
from loopwright.dialects import builtin, func
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Error
from loopwright.ir.exclusion import exclusive
from loopwright.ir.interfaces import Loop
from loopwright.ir.remarks import Remarks
from loopwright.ir.verifier import verify
from loopwright.passes.manager import PassManager
from loopwright.passes.pipeline import MODULE, parse_passes
from loopwright.passes.plugins import load_installed_plugins
from loopwright.passes.registry import Context, suggestion
from loopwright.syntax.parser import parse_module
from loopwright.syntax.printer import to_text


class Module:
    """An MLIR module. `str(module)` is its text, and `op` is its IR."""

    def __init__(self, op: builtin.Module) -> None:
        self.op = op

    @exclusive
    def __str__(self) -> str:
        return to_text(self.op).rstrip("\n") + "\n"

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return render("module.html", lines=list(map(shortened, str(self).splitlines())), most=NOTEBOOK_ROWS)

    @exclusive
    def run(self, pipeline: str) -> Remarks:
        """Run passes in place, and return why each transform was or was not applied.

        `pipeline` is as for `--pass-pipeline`, or just a list of passes: `"affine-loop-tile{tile-size=32},cse"`.
        """
        if not isinstance(pipeline, str):
            raise TypeError(f"expected a string such as 'canonicalize,cse', not {type(pipeline).__name__}")
        load_installed_plugins()
        cx = Context()
        PassManager(cx).run(parse_passes(pipeline, MODULE), self.op)
        for diagnostic in cx.diagnostics:
            warnings.warn(str(diagnostic), stacklevel=2)
        return RemarkTable(cx.remarks)

    @exclusive
    def optimize(
        self, opt: int = 3, *, threads: int | None = None, fast_math: bool = False, cpu: str | None = None
    ) -> Remarks:
        """Run an `-O` level in place, as `compile` would, and return its decisions."""
        from loopwright.passes.named.optimize import optimize

        cx = Context()
        optimize(self.op, cx, level=opt, fast_math=fast_math, cpu=cpu or "native", threads=threads or 0)
        return RemarkTable(cx.remarks)

    def clone(self) -> Module:
        return Module(self.op.clone())

    @exclusive
    def verify(self) -> None:
        """Raise `VerifyError` if edits have left the IR invalid."""
        verify(self.op)

    def walk(self) -> Iterator[Op]:
        """Every op, parents first."""
        return self.op.walk()

    def loops(self, function: str | None = None) -> list[Loop]:
        """Every loop of the module or of one function, in the order of the text."""
        return (self.op if function is None else self.function(function)).find(Loop)

    @property
    def functions(self) -> dict[str, func.Func]:
        return {op.symbol_name or "": op for op in self.op.children() if isinstance(op, func.Func)}

    def function(self, name: str) -> func.Func:
        functions = self.functions
        if name not in functions:
            raise Error(f"the module has no function '{name}'{suggestion(name, functions)}")
        return functions[name]


@exclusive
def parse(text: str, name: str = "<string>", *, allow_unregistered: bool = False) -> Module:
    """Parse and verify MLIR. `name` is the file name that diagnostics show."""
    if not isinstance(text, str):
        raise TypeError(f"expected MLIR text, not {type(text).__name__}; to read a file, use loopwright.load")
    load_installed_plugins()
    try:
        return Module(parse_module(text, name, allow_unregistered=allow_unregistered))
    except Error as error:  # the parser's frames would bury the message
        raise with_advice(error, text).with_traceback(None) from None


def load(path: str | os.PathLike[str], *, allow_unregistered: bool = False) -> Module:
    """Parse and verify a file."""
    return parse(read_text(path), os.fspath(path), allow_unregistered=allow_unregistered)


def as_op(source: Program | builtin.Module) -> builtin.Module:
    """The IR of a module that is given in any of the accepted forms."""
    if isinstance(source, builtin.Module):
        return source
    if isinstance(source, os.PathLike):
        return load(source).op
    return (source if isinstance(source, Module) else parse(source)).op
