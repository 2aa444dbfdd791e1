"""The program that a seed stands for."""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from fusion import programs as chains
from memref.nests import random_nest

from fuzz.kernels import KERNELS
from fuzz.nests import Nests
from support import structured

CONTROL_FLOW = ("scf_for", "scf_for", "narrow_for", "branch", "switch", "scf_while", "affine_for")


class Program(NamedTuple):
    kind: str
    text: str
    inputs: Callable  # takes whether arrays may overlap; gives fresh arguments and the arrays that hold them
    entry: str = "f"
    is_float: bool = False


def written(kind, seed, sizes):
    writer = kind(seed, sizes)
    return Program(kind.__name__.lower(), writer.text, writer.inputs, is_float=writer.is_float)


def _given(seed, shapes, *numbers):
    def inputs(overlap=False):
        rng = np.random.default_rng(seed)
        arrays = [rng.integers(-50, 50, shape, np.int32) for shape in shapes]
        return [*arrays, *numbers], arrays

    return inputs


def for_passes(seed):
    """A small program, from the generators here or from those of the passes' own tests."""
    rng = random.Random(f"program {seed}")
    draw = rng.random()
    if draw < 0.25:
        inputs = _given(seed, [8, 8], *rng.choice(structured.SIZES), 5)
        return Program("control flow", structured.program(seed, *CONTROL_FLOW), inputs)
    if draw < 0.32:
        inputs = _given(seed, [20, 20, 20, (20, 20), (20, 20)], rng.choice([0, 2, 5]))
        return Program("chain", chains.program(seed), inputs, "kernel")
    if draw < 0.5:
        return Program("band", random_nest(seed), _given(seed, [(28, 28)] * 2, rng.choice([0, 3, 7]), 3))
    return written(Nests if draw < 0.85 else rng.choice(KERNELS), seed, [3, 3, 4, 5])


def for_native_code(seed):
    """A program whose sizes reach whole tiles and their edges."""
    rng = random.Random(f"program {seed}")
    if rng.random() < 0.5:
        return written(Nests, seed, [5, 16, 19, 37, 70])
    return written(rng.choice(KERNELS), seed, [9, 32, 37, 70, 101, 133])
