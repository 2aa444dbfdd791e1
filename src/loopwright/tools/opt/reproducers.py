"""Reproducers: files that hold an input together with the pipeline to run on it."""

from __future__ import annotations

from loopwright.ir.attributes import StringAttr
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import ParseError
from loopwright.passes.manager import Observer
from loopwright.passes.pipeline import Pipeline, Step, parse_pipeline
from loopwright.syntax.printer import to_text
from loopwright.tools.opt.command_line import Settings
from loopwright.tools.process import report, write_output

_TEMPLATE = """\
{ir}

{{-#
  external_resources: {{
    mlir_reproducer: {{
      pipeline: {pipeline},
      disable_threading: {disable_threading},
      verify_each: {verify_each}
    }}
  }}
#-}}
"""
_KEYS = {"pipeline": str, "disable_threading": bool, "verify_each": bool}


def stored_run(stored: dict[str, str | bool], pipeline: Pipeline, verify_each: bool) -> tuple[Pipeline, bool]:
    """The pipeline and `verify-each` that the input asks for, in place of those of the command line."""
    for key, value in stored.items():
        if key not in _KEYS:
            raise ParseError(f"unknown 'mlir_reproducer' resource key '{key}'")
        if not isinstance(value, _KEYS[key]):
            raise ParseError(f"expected a {_KEYS[key].__name__} for the 'mlir_reproducer' resource key '{key}'")
    if "pipeline" in stored:
        pipeline = parse_pipeline(str(stored["pipeline"]))
    return pipeline, bool(stored.get("verify_each", verify_each))


def prepare(settings: Settings, root: Op, pipeline: Pipeline, verify_each: bool) -> list[Observer]:
    """Write the reproducer that is always wanted, and give the observer that writes one on failure."""
    recorder = _Recorder(settings, root, pipeline, verify_each)
    if path := settings["mlir-generate-reproducer"]:
        write_output(path, recorder.text())
    return [recorder] if settings["mlir-pass-pipeline-crash-reproducer"] else []


class _Recorder(Observer):
    def __init__(self, settings: Settings, root: Op, pipeline: Pipeline, verify_each: bool) -> None:
        self.settings, self.root, self.pipeline, self.verify_each = settings, root, pipeline, verify_each
        self.ir = to_text(root)

    def before(self, step: Step, op: Op) -> None:
        if self.settings["mlir-pass-pipeline-local-reproducer"]:
            self.ir, self.pipeline = to_text(self.root), Pipeline(op.name, [step])
            for owner in op.ancestors():
                self.pipeline = Pipeline(owner.name, [self.pipeline])

    def failed(self, step: Step, op: Op) -> None:
        path = self.settings["mlir-pass-pipeline-crash-reproducer"]
        write_output(path, self.text())
        report(f"note: Pipeline failed while executing `{step.definition.name}`: reproducer generated at `{path}`")

    def text(self) -> str:
        return _TEMPLATE.format(
            ir=self.ir.rstrip("\n"),
            pipeline=StringAttr(str(self.pipeline)),
            disable_threading=str(self.settings["mlir-disable-threading"]).lower(),
            verify_each=str(self.verify_each).lower(),
        )
