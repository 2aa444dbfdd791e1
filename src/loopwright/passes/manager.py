"""Running a pipeline."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError, VerifyError
from loopwright.ir.traits import Traits
from loopwright.ir.verifier import verify
from loopwright.passes.pipeline import ANY, FUNCTION, Pipeline, Step
from loopwright.passes.registry import Context


class Observer:
    """Hears of each run of a pass on an op."""

    def before(self, step: Step, op: Op) -> None:
        """The pass is about to run."""

    def after(self, step: Step, op: Op) -> None:
        """It succeeded."""

    def failed(self, step: Step, op: Op) -> None:
        """It raised, or left invalid IR."""


class PassManager:
    def __init__(self, cx: Context, observers: Sequence[Observer] = (), verify_each: bool = True) -> None:
        self.cx, self.observers, self.verify_each = cx, observers, verify_each
        self._valid_shapes: set[Hashable] = set()

    def run(self, pipeline: Pipeline, op: Op) -> None:
        """Change `op` in place. Remarks and warnings go to the context; a failure raises."""
        if pipeline.anchor not in (ANY, op.name):
            raise PassError(f"can't run '{pipeline.anchor}' pass manager on '{op.name}' op", op.loc)
        for item in pipeline.items:
            if isinstance(item, Step):
                self._run_step(item, op)
                continue
            for child in op.children():
                if _applies(item, child):
                    self.run(item, child)

    def _run_step(self, step: Step, op: Op) -> None:
        name, anchor = step.definition.name, step.definition.anchor
        if anchor not in (None, op.name):
            raise PassError(f"unable to schedule pass '{name}', which runs on '{anchor}', on '{op.name}'", op.loc)
        if not op.traits & Traits.ISOLATED:
            raise PassError(f"trying to schedule a pass on '{op.name}', which is not known to be isolated", op.loc)
        for observer in self.observers:
            observer.before(step, op)
        try:
            if anchor != FUNCTION or op.regions[0].blocks:
                self.cx.remarks.category = name
                step.definition.function(op, self.cx, **step.options)
                self._verify(op, name)
            if op.traits & Traits.SYMBOL_TABLE:
                self.cx.forget_module()
        except Exception:
            for observer in reversed(self.observers):
                observer.failed(step, op)
            raise
        for observer in reversed(self.observers):
            observer.after(step, op)

    def _verify(self, op: Op, name: str) -> None:
        try:
            if self.verify_each:
                verify(op, self._valid_shapes)
        except VerifyError as error:
            raise error.note(f"the pass '{name}' left this invalid IR", op.loc) from None


def _applies(pipeline: Pipeline, op: Op) -> bool:
    if pipeline.anchor != ANY:
        return pipeline.anchor == op.name
    anchors = (item.definition.anchor for item in pipeline.items if isinstance(item, Step))
    return bool(op.traits & Traits.ISOLATED) and all(anchor in (None, op.name) for anchor in anchors)
