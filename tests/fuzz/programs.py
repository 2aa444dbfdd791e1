"""The program that a seed stands for."""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fuzz import chains, control_flow
from fuzz.graphs import Graph
from fuzz.kernels import EXACT_KERNELS, KERNELS
from fuzz.nests import Band, Nests

CONTROL_FLOW = ("scf_for", "scf_for", "narrow_for", "branch", "switch", "scf_while", "affine_for", "sweeps", "sweeps")


class Program(NamedTuple):
    kind: str
    text: str
    inputs: Callable  # takes whether arrays may overlap; gives fresh arguments and the arrays that hold them
    entry: str = "f"
    is_float: bool = False
    is_exact: bool = False  # its floats may be regrouped


def written(kind, seed, sizes, is_exact=False):
    writer = kind(seed, sizes, is_exact)
    return Program(kind.__name__.lower(), writer.text, writer.inputs, is_float=writer.is_float, is_exact=is_exact)


def _given(seed, shapes, *numbers):
    def inputs(overlap=False):
        rng = np.random.default_rng(seed)
        arrays = [rng.integers(-50, 50, shape, np.int32) for shape in shapes]
        return [*arrays, *numbers], arrays

    return inputs


def for_passes(seed):
    """A program that is small enough to interpret."""
    rng = random.Random(f"program {seed}")
    draw = rng.random()
    if draw < 0.25:
        inputs = _given(seed, [8, 8, (10, 10), (10, 10)], *rng.choice(control_flow.SIZES), 5)
        return Program("control flow", control_flow.program(seed, *CONTROL_FLOW), inputs)
    if draw < 0.28:
        return Program("graph", Graph(seed).program(), _given(seed, [()], rng.random() < 0.5, rng.randint(-1, 2), 0))
    if draw < 0.36:
        inputs = _given(seed, [20, 20, 20, (20, 20), (20, 20)], rng.choice([0, 2, 5]))
        return Program("chain", chains.program(seed), inputs, "kernel")
    if draw < 0.5:
        return written(Band, seed, [3, 7, 8])
    if draw < 0.55:
        return written(rng.choice(EXACT_KERNELS), seed, [3, 4, 5, 8], is_exact=True)
    return written(Nests if draw < 0.85 else rng.choice(KERNELS), seed, [3, 3, 4, 5])


def for_native_code(seed):
    """A program whose sizes reach whole tiles and their edges."""
    rng = random.Random(f"program {seed}")
    if (draw := rng.random()) < 0.3:
        return written(Nests, seed, [5, 16, 19, 37, 70])
    is_exact = draw > 0.88
    return written(rng.choice(EXACT_KERNELS if is_exact else KERNELS), seed, [9, 32, 37, 70, 101, 133], is_exact)
