"""Comparing native code with the interpreter."""

import numpy as np

from loopwright.execution.interpreter import interpret
from loopwright.execution.native import jit
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.syntax.parser import parse_module


def canonical(value):
    """Something that is equal exactly when the bits are, but for those of a NaN."""
    if isinstance(value, (tuple, list)):
        return [canonical(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, canonical(value.ravel().tolist())
    return repr(value)


def copies(arguments):
    return [argument.copy() if isinstance(argument, np.ndarray) else argument for argument in arguments]


class Twins:
    """A module, compiled and interpreted."""

    def __init__(self, text, **options):
        self.module = parse_module(text)
        self.library = jit.compile(text, **{"opt": 0, "cache": False, **options})

    def both(self, name, *arguments):
        """What native code and the interpreter give, each with its final arguments."""
        first, second = copies(arguments), copies(arguments)
        expected = interpret(self.module, name, *first)
        return [self.library[name](*second), second], [expected, first]

    def agree(self, name, *arguments):
        got, expected = self.both(name, *arguments)
        assert canonical(got) == canonical(expected), arguments
        return got[0]

    def agree_where_defined(self, name, calls):
        undefined = []
        for arguments in calls:
            try:
                self.agree(name, *arguments)
            except UndefinedBehavior as error:
                undefined.append(error)
        assert len(undefined) < len(calls), undefined[0]
