"""Random chains of views, against NumPy's."""

import random
from itertools import product

import numpy as np
import pytest

from loopwright.dialects import func, memref, vector
from loopwright.dialects.memref.reshapes import collapsed_type
from loopwright.dialects.memref.slices import select_dimensions
from loopwright.ir.affine import AffineMap, Dim
from loopwright.ir.builder import Builder
from loopwright.ir.interfaces import View
from loopwright.ir.layouts import is_contiguous, strides_and_offset
from loopwright.ir.types import DYNAMIC, MemRefType
from loopwright.syntax.parser import parse_module, parse_type
from support.comparing import observe

EMPTY = "func.func @f(%a: memref<4x6x4xi32>) {\nreturn\n}"
NUMBERS = np.arange(96, dtype=np.int32).reshape(4, 6, 4)


def maybe_dynamic(build, draw, numbers):
    return [build.constant(number) if draw.random() < 0.25 else number for number in numbers]


def subview(build, draw, buffer, array):
    offsets = [draw.choice([0, draw.randrange(size)]) for size in array.shape]
    strides = [draw.choice([1, 1, 2]) for _ in offsets]
    array = array[(*(slice(offset, None, stride) for offset, stride in zip(offsets, strides)), ...)]
    op = memref.SubView.build(build, buffer, *(maybe_dynamic(build, draw, x) for x in (offsets, array.shape, strides)))
    kept = [d for d, size in enumerate(op.static_sizes) if size != 1 or draw.random() < 0.5]
    op.result.type = select_dimensions(op.result.type, kept)
    return op.result, array.reshape([array.shape[d] for d in kept])


def expand(build, draw, buffer, array):
    groups, sizes = [], []
    for size, declared in zip(array.shape, buffer.type.shape):
        parts = draw.choice([[size], [1, size], *([[size // 2, 2]] if size % 2 == 0 else [])])
        groups.append(range(len(sizes), len(sizes) + len(parts)))
        sizes += parts
        if declared == DYNAMIC:
            position = draw.choice(groups[-1])
            sizes[position] = build.constant(sizes[position])
    shape = [size if isinstance(size, int) else size.constant for size in sizes]
    return memref.ExpandShape.build(build, buffer, groups, sizes).result, array.reshape(shape)


def collapse(build, draw, buffer, array):
    if array.ndim < 2 or not is_contiguous(buffer.type):
        return buffer, array
    first = draw.randrange(array.ndim - 1)
    groups = [[d, d + 1] if d == first else [d] for d in range(array.ndim) if d != first + 1]
    result = build.value(memref.CollapseShape, buffer, reassociation=groups, result=collapsed_type(buffer.type, groups))
    return result, array.reshape(*array.shape[:first], -1, *array.shape[first + 2 :])


def transpose(build, draw, buffer, array):
    order = draw.sample(range(array.ndim), array.ndim)
    permutation, type = AffineMap(array.ndim, 0, map(Dim, order)), select_dimensions(buffer.type, order)
    return build.value(memref.Transpose, buffer, permutation=permutation, result=type), array.transpose(order)


def forget(build, draw, buffer, array):
    type = buffer.type
    shape = [draw.choice([size, DYNAMIC]) for size in type.shape]
    return build.value(memref.Cast, buffer, dest=MemRefType(shape, type.element, type.layout)), array


def chain(seed):
    """A function that prints some elements of a view of its argument, the view, and NumPy's equal."""
    draw, module = random.Random(seed), parse_module(EMPTY)
    body = module.find(func.Func)[0].body.entry
    build, buffer, array = Builder.before(body.terminator), body.args[0], NUMBERS
    for _ in range(draw.randint(1, 4)):
        step = draw.choice([subview, expand, expand, collapse, collapse, transpose, forget])
        buffer, array = step(build, draw, buffer, array)
    expected = []
    for _ in range(3):
        point = tuple(map(draw.randrange, array.shape))
        loaded = build.value(memref.Load, buffer, indices=[build.constant(subscript) for subscript in point])
        build.op(vector.Print, source=loaded)
        expected.append(int(array[point]))
    return module, buffer, array, expected


def test_source_subscripts_lead_to_the_element_that_numpy_finds():
    traced = 0
    for seed in range(150):
        _, buffer, array, _ = chain(seed)
        points = list(product(*map(range, array.shape)))
        while isinstance(buffer.op, View) and (bound := buffer.op.source_subscripts()):
            points = [bound[0].evaluate([*point, *(symbol.constant for symbol in bound[1])]) for point in points]
            buffer = buffer.op.operands[0]
        if buffer.op is None:
            traced += 1
            assert [NUMBERS[tuple(point)] for point in points] == list(array.flat), seed
    assert traced > 120


@pytest.mark.parametrize("flag", ["-canonicalize=test-convergence", "-fold-memref-alias-ops"])
def test_simplified_views_give_the_same_elements(optimize, flag):
    simplified = 0
    for seed in range(150):
        module, _, _, expected = chain(seed)
        run = optimize(str(module), flag)
        simplified += len(run.module.find(View)) < len(module.find(View))
        assert observe(run.module, "f", [NUMBERS])["printed"].split() == list(map(str, expected)), seed
    assert simplified > 50


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("memref<2x?x4xf32>", ((DYNAMIC, 4, 1), 0)),
        ("memref<f32>", ((), 0)),
        ("memref<2x4xf32, strided<[?, 2], offset: 3>>", ((DYNAMIC, 2), 3)),
        ("memref<2x4xf32, affine_map<(i, j)[s] -> (5 + i * s + (j + 1) * 3)>>", ((DYNAMIC, 3), 8)),
        ("memref<2x4xf32, affine_map<(i, j) -> (i * 4 + j floordiv 2)>>", None),
        ("memref<2x4xf32, affine_map<(i, j) -> (j, i)>>", None),
    ],
)
def test_strides_and_offset(text, expected):
    assert strides_and_offset(parse_type(text)) == expected


def test_a_dropped_dimension_is_told_by_the_shape_where_strides_are_dynamic():
    module = parse_module("""
    func.func @f(%a: memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>) {
      %0 = memref.subview %a[1, 2, 3] [1, 4, 1] [1, 1, 1]
        : memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>> to memref<1x4xf32, strided<[?, ?], offset: ?>>
      return
    }""")
    assert module.find(memref.SubView)[0].kept_dimensions == [0, 1]


def test_reinterpreting_past_the_end_of_a_view_has_no_subscripts_in_that_view():
    module = parse_module("""
    func.func @f(%a: memref<4x6xf32>) {
      %row = memref.subview %a[0, 0] [1, 3] [1, 1] : memref<4x6xf32> to memref<3xf32>
      %0 = memref.reinterpret_cast %row to offset: [0], sizes: [24], strides: [1] : memref<3xf32> to memref<24xf32>
      %1 = memref.reinterpret_cast %a to offset: [1], sizes: [8], strides: [3]
        : memref<4x6xf32> to memref<8xf32, strided<[3], offset: 1>>
      return
    }""")
    past_the_end, inside = module.find(memref.ReinterpretCast)
    assert past_the_end.source_subscripts() is None
    assert inside.source_subscripts()[0].evaluate([5]) == [2, 4]


@pytest.mark.parametrize(("in_bounds", "views_left"), [("true", 0), ("false", 1)])
def test_a_transfer_that_relies_on_the_edge_of_a_view_keeps_the_view(optimize, in_bounds, views_left):
    size = 4 if in_bounds == "true" else 3
    view = f"memref<{size}xf32, strided<[6], offset: 2>>"
    run = optimize(
        f"""
        func.func @f(%a: memref<5x6xf32>, %x: f32) {{
          %c0 = arith.constant 0 : index
          %column = memref.subview %a[0, 2] [{size}, 1] [1, 1] : memref<5x6xf32> to {view}
          %v = vector.broadcast %x : f32 to vector<4xf32>
          vector.transfer_write %v, %column[%c0] {{in_bounds = [{in_bounds}]}} : vector<4xf32>, {view}
          return
        }}""",
        "-fold-memref-alias-ops",
    )
    assert run.count("memref.subview") == views_left
    run.assert_same_results()
