"""The float encodings, against ml_dtypes and NumPy."""

import math
import random
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from loopwright.ir.floats import FLOAT_TYPES, exact, from_bits, round_to, rounder, to_bits
from loopwright.ir.types import BF16, F32, F64

DTYPES = {name: getattr(ml_dtypes, f"float{name[1]}_{name[2:].lower()}") for name in FLOAT_TYPES if name[2] == "E"} | {
    "bf16": ml_dtypes.bfloat16,
    "f16": np.float16,
}


@pytest.mark.parametrize("name", DTYPES)
def test_every_encoding_has_the_reference_value_and_survives_a_round_trip(name):
    type = FLOAT_TYPES[name]
    codes = np.arange(0, 1 << type.width, 1 if type.width <= 8 else 7, dtype=f"u{(type.width + 7) // 8}")
    with np.errstate(invalid="ignore"):
        expected = codes.view(DTYPES[name]).astype(float).tolist()
    for bits, value in zip(codes.tolist(), expected):
        assert repr(from_bits(bits, type)) == repr(value)
        assert to_bits(from_bits(bits, type), type) == bits


@pytest.mark.parametrize("name", [name for name in DTYPES if name != "f8E8M0FNU"])
def test_rounding_agrees_with_the_reference(name):
    generator = random.Random(1)
    values = [generator.randint(-4096, 4096) * 2.0 ** generator.randint(-30, 12) for _ in range(1000)]
    with np.errstate(over="ignore"):
        expected = np.array(values, np.float32).astype(DTYPES[name]).astype(float).tolist()
    assert [repr(rounder(FLOAT_TYPES[name])(value)) for value in values] == list(map(repr, expected))


def test_integers_are_rounded_once():
    just_above_a_tie = (1 << 60) + (1 << 36) + 1
    assert rounder(F32)(just_above_a_tie) == 2.0**60 + 2.0**37
    assert round_to(1 << 2000, F64) == round_to(1e39, BF16) == rounder(F32)(1e39) == math.inf


def test_wide_types_keep_their_precision():
    f80, f128 = FLOAT_TYPES["f80"], FLOAT_TYPES["f128"]
    assert to_bits(1.0, f80) == 0x3FFF8000000000000000
    assert to_bits(-math.inf, f80) == 0xFFFF8000000000000000
    assert to_bits(Fraction(1, 3), f128) == 0x3FFD5555555555555555555555555555
    assert exact(to_bits(2**63 + 1, f80), f80) == 2**63 + 1
    assert from_bits(to_bits(Fraction(1, 3), f80), f80) == 1 / 3
