"""`--mlir-print-ir-*`: the IR before and after passes."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable

from loopwright.ir.core import Op
from loopwright.passes.manager import Observer
from loopwright.passes.pipeline import Step
from loopwright.tools.opt.command_line import Settings
from loopwright.tools.opt.titles import title
from loopwright.tools.process import report, write_output


class Dumper(Observer):
    """`render` gives the text of an op; its second argument says whether the op may be invalid."""

    def __init__(self, settings: Settings, render: Callable[[Op, bool], str]) -> None:
        self.settings, self.render = settings, render
        self.text_before: str | None = None
        self.files_written: Counter[str] = Counter()

    def before(self, step: Step, op: Op) -> None:
        if self.settings["mlir-print-ir-after-change"] and self._wanted("after", step):
            self.text_before = self.render(op, False)
        if self._wanted("before", step):
            self._dump("Before", step, op)

    def after(self, step: Step, op: Op) -> None:
        if self.settings["mlir-print-ir-after-failure"] or not self._wanted("after", step):
            return
        if self.text_before is None or self.text_before != self.render(op, False):
            self._dump("After", step, op)

    def failed(self, step: Step, op: Op) -> None:
        if self.settings["mlir-print-ir-after-failure"] or self._wanted("after", step):
            self._dump("After", step, op, failed=True)

    def _wanted(self, moment: str, step: Step) -> bool:
        flag = f"mlir-print-ir-{moment}"
        return self.settings[f"{flag}-all"] or step.definition.name in self.settings[flag]

    def _dump(self, moment: str, step: Step, op: Op, failed: bool = False) -> None:
        name = step.definition.name
        header = f"IR Dump {moment} {title(name)}{' Failed' * failed} ({name})"
        shown = op
        if self.settings["mlir-print-ir-module-scope"]:
            header += f" ('{op.name}' operation{f': @{op.symbol_name}' if op.symbol_name else ''})"
            shown = [op, *op.ancestors()][-1]
        text = f"// -----// {header} //----- //\n{self.render(shown, failed)}"
        if root := self.settings["mlir-print-ir-tree-dir"]:
            self._write_file(root, op, name, text)
        else:
            report(text)

    def _write_file(self, root: str, op: Op, name: str, text: str) -> None:
        """One folder for each enclosing op. A file's name starts with the number of dumps so far at each level."""
        folder, counts = root, []
        for owner in reversed([op, *op.ancestors()]):
            label = f"{owner.name.replace('.', '_')}_{owner.symbol_name or 'no-symbol-name'}"
            folder = os.path.join(folder, "".join(c if c.isalnum() or c in "_-." else "_" for c in label))
            counts.append(str(self.files_written[folder]))
        self.files_written[folder] += 1
        os.makedirs(folder, exist_ok=True)
        write_output(os.path.join(folder, "_".join([*counts, name]) + ".mlir"), text)
