"""Comparing two versions of a program in the interpreter."""

import contextlib
import copy
import io

import ml_dtypes
import numpy as np

import loopwright
from loopwright.ir.types import DYNAMIC, ComplexType, FloatType, IndexType, MemRefType, ShapedType

DYNAMIC_EXTENTS = (7, 12, 1)
"""By seed, every `?` in an argument's shape. An `index` argument is at most this, so it may serve as a bound."""


def dtype_of(type):
    if isinstance(type, ComplexType):
        return np.dtype(f"complex{2 * type.element.width}")
    if isinstance(type, FloatType):
        return np.dtype(ml_dtypes.bfloat16 if type.name == "bf16" else f"float{type.width}")
    return np.dtype(bool if type.width == 1 else f"int{type.width}")


def random_argument(type, random, extent):
    """A small value of `type`."""
    if isinstance(type, IndexType):
        return int(random.choice([extent, extent, random.integers(0, extent + 1)]))
    if not isinstance(type, ShapedType):
        return _random_array(type, (), random).item()
    assert not isinstance(type, MemRefType) or type.layout is None, f"pass `arguments` for {type}"
    return _random_array(type.element, [extent if size == DYNAMIC else size for size in type.shape], random)


def _random_array(element, shape, random):
    if isinstance(element, FloatType | ComplexType):
        return np.asarray(random.uniform(-4, 4, shape)).astype(dtype_of(element))
    low, high = (0, 2) if element.width == 1 else (-50, 50)
    return np.asarray(random.integers(low, high, shape)).astype(dtype_of(element))


def observe(module, function, arguments, externals=None):
    """All that a call shows: its results, its arguments afterwards and what it prints."""
    arguments = copy.deepcopy(arguments)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        results = loopwright.interpret(module, function, *arguments, externals=externals)
    return {"results": results, "arguments": arguments, "printed": printed.getvalue()}


def assert_same_results(before, after, function=None, arguments=None, *, externals=None, seeds=3):
    functions = loopwright.Module(before).functions
    names = [function] if function else [name for name, f in functions.items() if f.is_public and not f.is_declaration]
    assert names, "the module has no function to run"
    for name in names:
        types = functions[name].function_type.inputs
        for seed in range(seeds if types and arguments is None else 1):
            random, extent = np.random.default_rng(seed), DYNAMIC_EXTENTS[seed % len(DYNAMIC_EXTENTS)]
            given = [random_argument(type, random, extent) for type in types] if arguments is None else list(arguments)
            expected, actual = (observe(module, name, given, externals) for module in (before, after))
            np.testing.assert_equal(actual, expected, err_msg=f"@{name} with seed {seed}, optimized to\n{after}")
