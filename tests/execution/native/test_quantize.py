"""A whole program with complex input, 128-bit integers and external functions that write their arguments."""

from pathlib import Path

import numpy as np
import pytest

import loopwright

MODULI = (2**61 - 1, 10**9 + 7, 2**32 - 5)


def transform(spectrum):
    spectrum[:] = np.fft.ifft(spectrum)


def scramble(residues):
    residues[:] = residues[:, ::-1] ^ 1


@pytest.mark.parametrize(("level", "passes"), [(0, "cse"), (3, "cse"), (3, "affine-loop-fusion,affine-scalrep")])
def test_every_level_gives_the_exact_residues(level, passes):
    spectrum = np.random.default_rng(0).uniform(-1, 1, 600).view(complex)
    signal = np.fft.ifft(spectrum)
    wholes = [int(part * 1e25) for part in (*signal.real, *signal.imag)]
    expected, out = np.array([[whole % modulus for whole in wholes] for modulus in MODULI]), np.zeros((3, 600), "i8")
    scramble(expected)
    module = loopwright.load(Path(__file__).with_name("quantize.mlir"))
    module.run(passes)

    loopwright.compile(module, level, externals={"transform": transform, "scramble": scramble}).quantize(spectrum, out)

    np.testing.assert_array_equal(out, expected)
