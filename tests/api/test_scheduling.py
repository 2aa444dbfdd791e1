"""Questions about loops, and scheduling by hand."""

import pickle
import random
from array import array
from pathlib import Path

import numpy as np
import pytest

import loopwright

STENCIL = """
func.func @f(%a: memref<12x13xi32>, %b: memref<12x13xi32>) {
  affine.for %i = 1 to 12 {
    affine.for %j = 0 to 12 {
      %x = affine.load %a[%i - 1, %j + 1] : memref<12x13xi32>
      %y = arith.addi %x, %x : i32
      affine.store %y, %a[%i, %j] : memref<12x13xi32>
    }
  }
  affine.for %i = 1 to 12 {
    affine.for %j = 0 to 12 {
      %x = affine.load %a[%i, %j] : memref<12x13xi32>
      affine.store %x, %b[%i, %j] : memref<12x13xi32>
    }
  }
  return
}"""
SUM = """
func.func @f(%lower: index, %upper: index) -> index {
  %one = arith.constant 1 : index
  %three = arith.constant 3 : index
  %total = LOOP iter_args(%sum = %one) -> index {
    %scaled = arith.muli %sum, %three : index
    %next = arith.addi %scaled, %i : index
    DIALECT.yield %next : index
  }
  return %total : index
}"""
HEADERS = ["affine.for %i = %lower to %upper step 3", "scf.for %i = %lower to %upper step %three"]


def summing(header):
    return loopwright.parse(SUM.replace("LOOP", header).replace("DIALECT", header.partition(".")[0]))


def outputs(module):
    arrays = np.arange(2 * 12 * 13, dtype=np.int32).reshape(2, 12, 13)
    loopwright.interpret(module, "f", *arrays)
    return arrays.tolist()


def test_dependences_have_kinds_and_distances():
    module = loopwright.parse(STENCIL)
    first, second = loopwright.nests(module.op)
    [inside] = loopwright.dependences(first)
    assert (inside.kind, inside.distance, inside.exact) == ("flow", ((1, 1), (-1, -1)), True)
    assert inside.buffer is module.function("f").body.entry.args[0]
    [between] = loopwright.dependences(first, second)
    assert repr(between) == "flow from the affine.store at 7:7 to the affine.load at 12:12"
    assert set(loopwright.dependences(module.function("f"))) == {inside, between}
    assert [bool(loopwright.is_parallel(loop)) for loop in module.loops("f")] == [False, True, True, True]
    with pytest.raises(loopwright.Error, match="does not come before"):
        loopwright.dependences(second, first)


def test_a_carried_value_is_a_dependence():
    [loop] = summing(HEADERS[0]).loops()
    assert [(found.kind, found.distance) for found in loopwright.dependences(loop)] == [("carried", ((3, None),))]


@pytest.mark.parametrize(
    "step",
    [
        loopwright.interchange,
        loopwright.parallelize,
        lambda loop: loopwright.tile(loop, [4, 4]),
        lambda loop: loopwright.vectorize(loop, 4),
    ],
)
def test_an_illegal_step_has_a_real_witness_and_changes_nothing(step):
    module = loopwright.parse(STENCIL)
    before = str(module)
    with pytest.raises(loopwright.IllegalTransform, match=r"<string>:3:3: error: cannot") as refusal:
        step(module.loops()[0])
    witness = refusal.value.witness
    (i, j), later = witness.source_iteration, witness.sink_iteration
    assert (witness.source.name, witness.sink.name, later) == ("affine.store", "affine.load", (i + 1, j - 1))
    assert str(module) == before


def test_misuse_is_named():
    module = loopwright.parse(STENCIL)
    first, second = loopwright.nests(module.op)
    with pytest.raises(ValueError, match="positive"):
        loopwright.tile(second, [0])
    with pytest.raises(TypeError, match="expected an op"):
        loopwright.unroll(module)
    with pytest.raises(loopwright.IllegalTransform, match="does not start 3 perfectly nested"):
        loopwright.tile(second, [2, 2, 2])
    with pytest.raises(loopwright.IllegalTransform, match="raise-scf-to-affine") as refusal:
        loopwright.parallelize(summing(HEADERS[1]).loops()[0])
    assert refusal.value.witness is None
    loopwright.fuse(first, second, 2)
    with pytest.raises(loopwright.Error, match="an earlier step may have replaced it"):
        loopwright.unroll(first, 2)


@pytest.mark.parametrize("front", [False, True])
@pytest.mark.parametrize("header", [*HEADERS, "affine.for %i = 2 to 10 step 3", "affine.for %i = 2 to %upper step 3"])
def test_peeling_keeps_every_iteration(header, front):
    original, peeled = summing(header), summing(header)
    assert loopwright.peel(peeled.loops()[0], front=front) is peeled.loops()[1]
    peeled.verify()
    for bounds in ((lower, upper) for lower in (-2, 0, 4) for upper in range(-4, 9)):
        assert loopwright.interpret(peeled, "f", *bounds) == loopwright.interpret(original, "f", *bounds)


def test_random_schedules_keep_the_results_or_change_nothing():
    expected, applied = outputs(loopwright.parse(STENCIL)), set()
    for seed in range(60):
        draw, module = random.Random(seed), loopwright.parse(STENCIL)
        for _ in range(4):
            loop, size, before = draw.choice(module.loops()), draw.randint(2, 5), str(module)
            step, arguments, options = draw.choice(
                [
                    (loopwright.fuse, [loop.next, draw.randint(1, 2)], {"delays": [draw.randint(-1, 1)]}),
                    (loopwright.tile, [[size] * draw.randint(1, 2)], {}),
                    (loopwright.interchange, [], {}),
                    (loopwright.peel, [], {"front": draw.random() < 0.5}),
                    (loopwright.unroll, [size], {}),
                    (loopwright.vectorize, [size], {}),
                    (loopwright.parallelize, [], {}),
                ]
            )
            try:
                step(loop, *arguments, **options)
                applied.add(step)
            except loopwright.IllegalTransform:
                assert str(module) == before
        module.verify()
        assert outputs(module) == expected, seed
    assert len(applied) == 7


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("native", [False, True])
def test_dlpack_and_buffers_are_used_in_place(native):
    text = """func.func @f(%from: memref<?xi32>, %to: memref<?xi32>) {
      memref.copy %from, %to : memref<?xi32> to memref<?xi32>
      return
    }"""
    copy = loopwright.compile(text).f if native else lambda *arrays: loopwright.interpret(text, "f", *arrays)
    middle, last = np.zeros(3, np.int32), array("i", [0, 0, 0])
    copy(array("i", [1, 2, 3]), OnlyDLPack(middle))
    copy(OnlyDLPack(middle), last)
    assert list(last) == [1, 2, 3]
    with pytest.raises(loopwright.ArgumentError, match="read-only"):
        copy(middle, memoryview(last).toreadonly())


def test_a_refusal_can_leave_a_worker_process():
    module = loopwright.load(Path(__file__).parents[2] / "examples/matmul.mlir")
    [nest] = loopwright.nests(module)
    with pytest.raises(loopwright.IllegalTransform, match="not a permutation"):
        loopwright.interchange(nest, [1, 2])
    with pytest.raises(loopwright.IllegalTransform) as refusal:
        loopwright.parallelize(module.loops()[2])
    sent = pickle.loads(pickle.dumps(refusal.value))
    assert (str(sent), sent.reason) == (str(refusal.value), str(refusal.value.witness))
