"""One trial: run a program before and after optimization, and compare all that it leaves behind."""

import contextlib
import io
import random
import warnings
from functools import partial
from unittest import mock

import numpy as np

import loopwright
from fuzz import programs
from fuzz.damage import mutations
from fuzz.mutants import mutant
from fuzz.pipelines import random_machine, random_pipeline
from loopwright.execution.interpreter import interpret
from loopwright.execution.native.library import Library
from loopwright.execution.native.lowering import Lowered
from loopwright.ir.remarks import Remarks
from loopwright.optimizer import levels
from loopwright.optimizer.planning import skewing, threads
from loopwright.syntax.options import PrintOptions
from loopwright.syntax.printer import to_text

FUEL = 20_000
"""The work that the interpreter may spend on an original. Beyond that, native code at -O0 is the reference."""


class Difference(AssertionError):
    pass


def observe(program, function, overlap=False):
    """What a call returns and prints, and every byte in and around its arrays.

    All NaNs count as one, and so do the two zeros of a program that is given to `--fast-math`.
    """
    arguments, memories = program.inputs(overlap)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        result = function(*arguments)
    contents = [np.where(memory != memory, np.nan, memory) if program.is_float else memory for memory in memories]
    contents = [memory + 0 if program.is_exact else memory for memory in contents]
    return {"result": result, "output": printed.getvalue()} | {
        f"array {position}": array.tobytes() for position, array in enumerate(contents)
    }


def interpreter(module, program, is_optimized=False):
    """An optimized program may move unwritten memory about, as long as it does not use it."""
    options = {"fuel": 1000 * FUEL if is_optimized else FUEL, "lazy_reads": is_optimized, "externals": {"log": print}}
    return partial(interpret, module.op, program.entry, **options)


def require_same(expected, actual, what):
    if differing := [key for key in expected if expected[key] != actual[key]]:
        raise Difference(f"{what} differs in {', '.join(differing)}")


def applied(remarks):
    """The transforms that were applied, with the words of their reasons that no figure or name is among."""
    passed = (remark for remark in remarks if remark.kind == "passed")
    return {" ".join([f"{r.category} {r.name}", *filter(str.isalpha, str(r.reason).split())]) for r in passed}


class PassTrial:
    """A random pipeline must keep what the interpreter computes."""

    def __init__(self, seed):
        program = programs.for_passes(seed)
        self.settings, schedule = random_pipeline(random.Random(seed), program)
        self.program = program._replace(text=program.text + schedule)

    def run(self):
        """The names of what happened, for the statistics."""
        program, module = self.program, loopwright.parse(self.program.text)
        try:
            expected = observe(program, interpreter(module, program))
        except loopwright.UndefinedBehavior:
            if program.kind == "chain":  # the only kind that may read memory before writing it
                return {"skipped as undefined"}
            raise
        except loopwright.LimitError:
            return {"skipped as too long"}
        with warnings.catch_warnings(action="ignore"):
            remarks = module.run(self.settings)
        require_same(expected, observe(program, interpreter(module, program, True)), "the optimized program")
        return {"compared", *applied(remarks)}


class ParserTrial:
    """Damaged text must give a located error, or else a module that prints, parses again and survives its passes."""

    def __init__(self, seed):
        whole = PassTrial(seed)
        text = whole.program.text
        if seed % 3 == 0:
            text = to_text(loopwright.parse(text).op, PrintOptions(generic=seed % 2 == 0))
        self.settings, self.program = whole.settings, whole.program._replace(text=next(mutations(text, seed, 1)))

    def run(self):
        try:
            module = loopwright.parse(self.program.text)
        except loopwright.Error as error:
            assert error.diagnostic.loc.position, f"no location in: {error}"
            return {"refused"}
        require_same({"text": str(module)}, {"text": str(loopwright.parse(str(module)))}, "the second printing")
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(loopwright.PassError, loopwright.LimitError):
            module.run(self.settings)
        return {"accepted"}


class NativeTrial:
    """-O3 for a random machine must keep the results, natively on one and two threads and in the interpreter."""

    write = staticmethod(programs.for_native_code)

    def __init__(self, seed):
        rng = random.Random(seed)
        self.program, self.machine = self.write(seed), random_machine(rng)
        self.overlap, self.is_lowered, self.is_eager = (rng.random() < share for share in (0.5, 0.15, 0.7))
        self.settings = (
            f"threads={self.machine.threads} l1={self.machine.l1} l2={self.machine.l2} "
            f"vector_bytes={self.machine.vector_bytes} registers={self.machine.registers} "
            f"overlap={self.overlap} lower-affine={self.is_lowered} eager-threads={self.is_eager} "
            f"fast-math={self.program.is_exact}"
        )

    def run(self):
        program, module, remarks = self.program, loopwright.parse(self.program.text), Remarks()
        try:
            expected, is_small = self.observe(interpreter(module, program)), True
        except loopwright.LimitError:
            expected, is_small = self.observe(self.native(module.clone(), 0)[0]), False
        if self.is_lowered:
            module.run("lower-affine")
        with eager_threads() if self.is_eager else contextlib.nullcontext():
            levels.optimize(module.op, 3, self.machine, program.is_exact, remarks)
        module.verify()
        if is_small:
            require_same(expected, self.observe(interpreter(module, program, True)), "the interpreted -O3 form")
        for count, function in enumerate(self.native(module, 3), 1):
            require_same(expected, self.observe(function), f"native code on {count} thread(s)")
        return {"compared", f"compared with {'the interpreter' if is_small else '-O0'}", *applied(remarks)}

    def observe(self, function):
        return observe(self.program, function, self.overlap)

    def native(self, module, level):
        """The module as it is, with LLVM's passes for `level`, as functions that use one thread and two."""
        lowered = Lowered(module.op, 0, self.machine, False, None)
        lowered.level = level
        code = lowered.program()
        return [Library(code, count, None, lowered.listing)[self.program.entry] for count in (1, 2)]


class MutantTrial(NativeTrial):
    """The same, for programs that are one or two accesses away from those that a strategy is made for."""

    write = staticmethod(mutant)


@contextlib.contextmanager
def eager_threads():
    """Make the planner share out work that is far too small to be worth it."""
    with (
        mock.patch.multiple(threads, LEAST_WORK=20, LEAST_TOTAL_WORK=0),
        mock.patch.object(skewing, "LEAST_SHARED_WORK", 0),
    ):
        yield


TRIALS = {"passes": PassTrial, "native": NativeTrial, "mutants": MutantTrial, "parser": ParserTrial}
