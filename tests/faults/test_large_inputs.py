"""The inputs of benchmarks/scale.py, at small sizes."""

import numpy as np
import pytest
from large_inputs import KINDS

from loopwright.syntax.parser import parse_attribute


@pytest.mark.parametrize("name", [name for name, kind in KINDS.items() if kind.flags])
def test_each_kind_is_changed_by_its_passes(optimize, name):
    assert optimize(KINDS[name].text(9), *KINDS[name].flags.split()).changed


@pytest.mark.parametrize("shape", [(30_000,), (3, 10_000), (15_000, 2)])
@pytest.mark.parametrize(("type", "dtype"), [("i32", "<i4"), ("f64", "<f8")])
def test_a_long_list_of_numbers_is_read_exactly(shape, type, dtype):
    numbers = np.random.default_rng(0).integers(-(10**6), 10**6, shape).astype(dtype)

    attribute = parse_attribute(f"dense<{numbers.tolist()}> : tensor<{'x'.join(map(str, shape))}x{type}>")

    assert attribute.data == numbers.tobytes()
