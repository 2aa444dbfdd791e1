"""Running passes in a test, and asking what they did."""

from typing import NamedTuple

from loopwright.ir.interfaces import Loop
from loopwright.passes.manager import PassManager
from loopwright.passes.registry import Context
from loopwright.syntax.parser import parse_module
from loopwright.syntax.printer import to_text
from loopwright.tools.opt.command_line import parse_command_line
from support.comparing import assert_same_results


class Completed(NamedTuple):
    status: int
    out: str
    err: str


class Run:
    """`before` and `module` are the IR before and after the passes; `text` is the latter, printed."""

    def __init__(self, source, flags):
        self.before = parse_module(source, "input.mlir", allow_unregistered=True)
        self.module = self.before.clone()
        cx = Context()
        PassManager(cx).run(parse_command_line(flags).pipeline(), self.module)
        self.remarks, self.diagnostics = cx.remarks, cx.diagnostics
        self.text = to_text(self.module)

    @property
    def changed(self):
        return self.text != to_text(self.before)

    @property
    def loop_count(self):
        return len(self.module.find(Loop))

    def ops(self, name):
        """The ops of this name that are left, such as "affine.load"."""
        return [op for op in self.module.walk() if op.name == name]

    def count(self, name):
        return len(self.ops(name))

    def passed(self, name=None):
        """The first remark that a transform (of this name) was applied. There must be one."""
        return self._remark("passed", name)

    def missed(self, name=None):
        """The first remark that a transform (of this name) was declined. Its `reason` is the obstacle."""
        return self._remark("missed", name)

    def _remark(self, kind, name):
        found = [remark for remark in self.remarks if remark.kind == kind and name in (None, remark.name)]
        assert found, f"no {kind} remark for {name or 'any transform'} among {self.remarks}"
        return found[0]

    def assert_same_results(self, function=None, arguments=None, *, externals=None, seeds=3):
        """Interpret `function` (by default, each public one) before and after, on `arguments` or seeded ones."""
        assert_same_results(self.before, self.module, function, arguments, externals=externals, seeds=seeds)
