"""Running an optimization in order to say, nest by nest, what it did and did not do."""

from __future__ import annotations

import os

from loopwright.api.explaining.findings import Findings
from loopwright.api.explaining.report import Explanation
from loopwright.api.module import Module
from loopwright.api.sources import Program, read_text, with_advice
from loopwright.dialects import builtin
from loopwright.ir.diagnostics import ParseError
from loopwright.ir.exclusion import exclusive
from loopwright.ir.interfaces import Loop
from loopwright.ir.locations import Source, SourceLoc
from loopwright.ir.verifier import verify
from loopwright.passes.plugins import load_installed_plugins
from loopwright.syntax.parser import Parser

_NO_NAME = "<string>"


class _PlacingParser(Parser):
    """Gives each op its place in this text, even if a `loc(...)` names another."""

    def trailing_location(self) -> None:
        super().trailing_location()


def _placed(text: Source, allow_unregistered: bool) -> builtin.Module:
    try:
        module = _PlacingParser(text, allow_unregistered).file(implicit_module=True)
    except ParseError as error:
        raise with_advice(error, text.text).with_traceback(None) from None
    assert isinstance(module, builtin.Module)
    verify(module)
    return module


def _text_of(source: Program, name: str) -> Source:
    if isinstance(source, os.PathLike):
        return Source(read_text(source), os.fspath(source))
    printed = str(source)
    origin = _origin(source) if isinstance(source, Module) else None
    if origin is not None and str(Module(_placed(origin, True))) == printed:
        return origin if name == _NO_NAME else Source(origin.text, name)
    return Source(printed, name)


def _origin(module: Module) -> Source | None:
    """The text that the module was read from."""
    return next((op.loc.source for op in module.walk() if isinstance(op.loc, SourceLoc)), None)


@exclusive
def explain(
    source: Program,
    pipeline: str | None = None,
    *,
    opt: int = 3,
    threads: int | None = None,
    fast_math: bool = False,
    cpu: str | None = None,
    name: str = _NO_NAME,
    allow_unregistered: bool = False,
) -> Explanation:
    """Optimize a copy at level `opt`, or run `pipeline` on it, and gather the decisions.

    Line numbers are those of the text or the file; for a module that has been changed, those of `str(module)`.
    `name` is the file name that is shown for a text.
    """
    load_installed_plugins()
    text = _text_of(source, name)
    original = _placed(text, allow_unregistered or isinstance(source, Module))
    findings, optimized = Findings(original), Module(original.clone())
    if pipeline is not None:
        findings.record(optimized.run(pipeline))
        return Explanation(text, pipeline, original, optimized, findings.sections())
    findings.record(optimized.optimize(opt, threads=threads, fast_math=fast_math, cpu=cpu))
    if opt >= 2:
        if len(original.find(Loop)) > 1:
            findings.record_possible_fusions(Module(original.clone()).run("affine-loop-fusion"))
        findings.record_serial_loops()
    flags = {"--threads": threads, "--cpu": cpu}
    words = [f"-O{opt}", *(f"{flag} {value}" for flag, value in flags.items() if value), *["--fast-math"] * fast_math]
    return Explanation(text, " ".join(words), original, optimized, findings.sections())
