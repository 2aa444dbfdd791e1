"""Running an optimization in order to say, nest by nest, what it did and did not do."""

from __future__ import annotations

from loopwright.api.explaining.findings import Findings
from loopwright.api.explaining.report import Explanation
from loopwright.api.module import Module
from loopwright.dialects import builtin
from loopwright.ir.exclusion import exclusive
from loopwright.ir.locations import Source
from loopwright.ir.verifier import verify
from loopwright.passes.plugins import load_installed_plugins
from loopwright.syntax.parser import Parser


class _PlacingParser(Parser):
    """Gives each op its place in this text, even if a `loc(...)` names another."""

    def trailing_location(self) -> None:
        super().trailing_location()


@exclusive
def explain(
    source: str | Module,
    pipeline: str | None = None,
    *,
    opt: int = 3,
    threads: int | None = None,
    fast_math: bool = False,
    cpu: str | None = None,
    name: str = "<string>",
    allow_unregistered: bool = False,
) -> Explanation:
    """Optimize a copy at level `opt`, or run `pipeline` on it, and gather the decisions.

    Line numbers are those of the text, or of `str(module)`. `name` is the file name that is shown.
    """
    load_installed_plugins()
    text = Source(str(source), name)
    original = _PlacingParser(text, allow_unregistered or isinstance(source, Module)).file(implicit_module=True)
    assert isinstance(original, builtin.Module)
    verify(original)
    findings, optimized = Findings(original), Module(original.clone())
    if pipeline is not None:
        findings.record(optimized.run(pipeline))
        return Explanation(text, pipeline, original, optimized, findings.sections())
    findings.record(optimized.optimize(opt, threads=threads, fast_math=fast_math, cpu=cpu))
    if opt >= 2:
        findings.record_possible_fusions(Module(original.clone()).run("affine-loop-fusion"))
        findings.record_serial_loops()
    flags = {"--threads": threads, "--cpu": cpu}
    words = [f"-O{opt}", *(f"{flag} {value}" for flag, value in flags.items() if value), *["--fast-math"] * fast_math]
    return Explanation(text, " ".join(words), original, optimized, findings.sections())
