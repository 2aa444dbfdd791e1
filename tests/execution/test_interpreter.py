"""The interpreter: values, memory, control flow, and what it reports."""

import math

import ml_dtypes
import numpy as np
import pytest

from loopwright.execution.arguments import ArgumentError
from loopwright.execution.interpreter import AssertionFailure, UnsupportedOp, interpret
from loopwright.ir.diagnostics import ExecutionError, LimitError, UndefinedBehavior
from loopwright.syntax.parser import parse_module

CONSTANTS = " ".join(f"%c{n} = arith.constant {n} : index" for n in range(6))


def run(signature, body, *arguments, rest="", **options):
    """The body starts on line 2, and may use %c0 to %c5."""
    module = parse_module(
        f"func.func @f{signature} {{ {CONSTANTS}\n{body.strip()}\n}}\n{rest}", allow_unregistered=True
    )
    return interpret(module, "f", *arguments, **options)


def binary(op, type, lhs, rhs):
    return run(f"(%a: {type}, %b: {type}) -> {type}", f"%r = {op} %a, %b : {type}\nreturn %r : {type}", lhs, rhs)


@pytest.mark.parametrize(
    ("op", "type", "lhs", "rhs", "expected"),
    [
        ("arith.addi", "i7", 63, 1, -64),
        ("arith.muli", "i128", 2**100, 2**27, -(2**127)),
        ("arith.divsi", "i32", -7, 2, -3),
        ("arith.floordivsi", "i32", -7, 2, -4),
        ("arith.ceildivsi", "i32", -7, 2, -3),
        ("arith.ceildivui", "i8", -1, 2, -128),
        ("arith.remsi", "i32", -7, 2, -1),
        ("arith.shrui", "i8", -128, 7, 1),
        ("arith.maxui", "index", -1, 1, -1),
        ("math.ipowi", "i32", -1, -3, -1),
        ("arith.addf", "f16", 2048.0, 1.0, 2048.0),
        ("arith.addf", "bf16", 256.0, 3.0, 260.0),
        ("arith.mulf", "f32", 1e30, 1e30, math.inf),
        ("arith.divf", "f64", 1.0, -0.0, -math.inf),
        ("arith.minimumf", "f32", 0.0, -0.0, -0.0),
        ("arith.maxnumf", "f32", math.nan, 2.0, 2.0),
        ("math.powf", "f64", -0.0, -3.0, -math.inf),
        ("complex.mul", "complex<f32>", 1 + 2j, 3 - 1j, 5 + 5j),
        ("complex.div", "complex<f64>", 1 + 1j, 0j, complex(math.inf, math.inf)),
    ],
)
def test_scalar_arithmetic(op, type, lhs, rhs, expected):
    assert repr(binary(op, type, lhs, rhs)) == repr(expected)


def test_a_fused_multiply_add_is_rounded_once():
    body = "%r = math.fma %a, %a, %b : f64\nreturn %r : f64"
    assert run("(%a: f64, %b: f64) -> f64", body, 1 + 2**-30, -1.0) == 2**-29 + 2**-60


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("to_nearest_even", -2048),
        ("to_nearest_away", -2050),
        ("upward", -2048),
        ("downward", -2050),
        ("toward_zero", -2048),
    ],
)
def test_rounding_modes(mode, expected):
    assert run("(%a: f32) -> f16", f"%r = arith.truncf %a {mode} : f32 to f16\nreturn %r : f16", -2049.0) == expected


DOUBLE = """
affine.for %i = 0 to 3 {
  %x = affine.load %a[%i] : TYPE
  %y = arith.addf %x, %x : ELEMENT
  affine.store %y, %b[%i] : TYPE
}
return
"""


def double(type, element, source, target):
    run(f"(%a: {type}, %b: {type})", DOUBLE.replace("TYPE", type).replace("ELEMENT", element), source, target)


def test_strided_arrays_are_changed_in_place():
    array = np.arange(7.0)
    double("memref<3xf64, strided<[?], offset: ?>>", "f64", array[:3], array[6:0:-2])
    assert array.tolist() == [0, 1, 4, 3, 2, 5, 0]


def test_overlapping_arrays_share_their_memory():
    array = np.ones(4, ml_dtypes.bfloat16)
    double("memref<3xbf16>", "bf16", array[:3], array[1:])
    assert array.tolist() == [1, 2, 4, 8]


def test_arguments_are_checked():
    with pytest.raises(ArgumentError, match=r"argument 1 .* dtype"):
        double("memref<3xf32>", "f32", np.ones(3, np.float32), np.ones(3))
    with pytest.raises(ExecutionError, match="no function @g; it has @f"):
        interpret(parse_module("func.func @f() { return }"), "g")


def test_views():
    body = """
      %e = memref.expand_shape %a [[0, 1]] output_shape [3, 4] : memref<12xi32> into memref<3x4xi32>
      %s = memref.subview %e[1, 0] [2, 2] [1, 2] : memref<3x4xi32> to memref<2x2xi32, strided<[4, 2], offset: 4>>
      %t = memref.transpose %s (i, j) -> (j, i)
        : memref<2x2xi32, strided<[4, 2], offset: 4>> to memref<2x2xi32, strided<[2, 4], offset: 4>>
      %r = memref.alloc() : memref<2x2xi32>
      memref.copy %t, %r : memref<2x2xi32, strided<[2, 4], offset: 4>> to memref<2x2xi32>
      %c = memref.collapse_shape %r [[0, 1]] : memref<2x2xi32> into memref<4xi32>
      %v = memref.view %bytes[%c2][] : memref<4xi8> to memref<1xi16>
      return %c, %v : memref<4xi32>, memref<1xi16>"""
    signature = "(%a: memref<12xi32>, %bytes: memref<4xi8>) -> (memref<4xi32>, memref<1xi16>)"
    copied, viewed = run(signature, body, np.arange(12, dtype=np.int32), np.array([0, 0, 1, 2], np.int8))
    assert (copied.tolist(), viewed.tolist()) == ([4, 8, 6, 10], [513])


def test_loops_and_reductions():
    body = """
      %sum = scf.parallel (%i, %j) = (%c0, %c1) to (%n, %c5) step (%c1, %c2) init (%c1) -> index {
        %x = arith.muli %i, %j : index
        scf.reduce(%x : index) {
        ^bb0(%l: index, %r: index):
          %s = arith.addi %l, %r : index
          scf.reduce.return %s : index
        }
      }
      %product = affine.parallel (%i) = (-3) to (symbol(%n)) reduce ("muli") -> i32 {
        %x = affine.apply affine_map<(i) -> (i mod 4 - 9)>(%i)
        %y = arith.index_cast %x : index to i32
        affine.yield %y : i32
      }
      %power = scf.while (%x = %c1) : (index) -> index {
        %go = arith.cmpi slt, %x, %sum : index
        scf.condition(%go) %x : index
      } do {
      ^bb0(%x: index):
        %y = arith.muli %x, %c2 : index
        scf.yield %y : index
      }
      return %sum, %product, %power : index, i32, index"""
    assert run("(%n: index) -> (index, i32, index)", body, 4) == (25, -8 * 7 * 6 * 9 * 8 * 7 * 6, 32)
    assert run("(%n: index) -> (index, i32, index)", body, -3) == (1, 1, 1)


COUNT_DOWN = """
  %done = arith.cmpi eq, %n, %c0 : index
  cf.cond_br %done, ^end(%c0 : index), ^again
^again:
  %m = arith.subi %n, %c1 : index
  %r = call @f(%m) : (index) -> index
  %s = arith.addi %r, %n : index
  cf.br ^end(%s : index)
^end(%total: index):
  return %total : index"""


def test_recursion_goes_deep_and_ends_at_a_limit(monkeypatch):
    assert run("(%n: index) -> index", COUNT_DOWN, 5000) == 5000 * 5001 // 2
    monkeypatch.setattr("loopwright.execution.interpreter.machine.MAX_CALL_DEPTH", 100)
    with pytest.raises(LimitError, match="nested more than 100 deep"):
        run("(%n: index) -> index", COUNT_DOWN, -1)


def test_fuel_and_memory_are_limited():
    with pytest.raises(LimitError, match="more than 1000 steps"):
        run("()", "cf.br ^spin\n^spin:\ncf.br ^spin", fuel=1000)
    with pytest.raises(LimitError, match="memory limit"):
        run("()", "%m = memref.alloc() : memref<1000000x1000000xf64>\nreturn")


def test_vector_accesses_skip_masked_and_outside_lanes(capsys):
    body = """
      %pad = arith.constant -1.5 : f32
      %v = vector.transfer_read %a[%c3], %pad : memref<5xf32>, vector<4xf32>
      vector.print %v : vector<4xf32>
      %mask = vector.create_mask %c3 : vector<4xi1>
      vector.maskedstore %a[%c2], %mask, %v : memref<5xf32>, vector<4xi1>, vector<4xf32>
      %at = arith.constant dense<[4, 0, 1, 99]> : vector<4xi32>
      %g = vector.gather %a[%c0][%at], %mask, %v
        : memref<5xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
      %m = vector.shape_cast %g : vector<4xf32> to vector<2x2xf32>
      vector.print %m : vector<2x2xf32>
      %sum = vector.mask %mask { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
      return %sum : f32"""
    array = np.arange(5, dtype=np.float32)
    assert run("(%a: memref<5xf32>) -> f32", body, array) == 5.5
    assert array.tolist() == [0, 1, 3, 4, -1.5]
    assert capsys.readouterr().out == "( 3, 4, -1.5, -1.5 )\n( ( -1.5, 0 ), ( 1, -1.5 ) )\n"


def test_externals_get_views_and_may_fill_them():
    def fill(array, value):
        array[:] = value
        return -value

    body = """
      %m = memref.alloca() : memref<3xi64>
      %r = call @fill(%m, %x) : (memref<3xi64>, i64) -> i64
      %v = memref.load %m[%c2] : memref<3xi64>
      return %r, %v : i64, i64"""
    declaration = "func.func private @fill(memref<3xi64>, i64) -> i64"
    assert run("(%x: i64) -> (i64, i64)", body, -7, rest=declaration, externals={"fill": fill}) == (7, -7)
    with pytest.raises(ExecutionError, match="@fill is not defined"):
        run("(%x: i64) -> (i64, i64)", body, 1, rest=declaration)


ALLOCATE = "%m = memref.alloc() : memref<4xindex>\n"
LOAD = "%r = memref.load %m[%c1] : memref<4xindex>"
FREE = "memref.dealloc %m : memref<4xindex>\n"


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        (ALLOCATE + "%r = memref.load %m[%c4] : memref<4xindex>", 3, r"out-of-bounds access: index \[4\]"),
        (ALLOCATE + "%r = affine.load %m[%c0 - 1] : memref<4xindex>", 3, r"index \[-1\]"),
        (ALLOCATE + LOAD, 3, "never written"),
        (ALLOCATE + FREE + LOAD, 4, "after it was freed"),
        (ALLOCATE + FREE + FREE + LOAD, 4, "after it was freed"),
        ("%r = arith.remui %c1, %c0 : index", 2, "division by zero"),
        ("%r = affine.apply affine_map<()[s] -> (4 floordiv s)>()[%c0]", 2, "division by zero"),
        ("%a = arith.subi %c0, %c1 overflow<nuw> : index\n%r = arith.muli %a, %c2 : index", 2, "'nuw' flag"),
        (ALLOCATE + "%a = ub.poison : index\n%r = memref.load %m[%a] : memref<4xindex>", 3, "poison"),
    ],
)
def test_undefined_behaviour_is_reported_at_its_line(body, line, message):
    with pytest.raises(UndefinedBehavior, match=message) as caught:
        run("() -> index", body + "\nreturn %r : index")
    assert caught.value.diagnostic.loc.position[1] == line


def test_poison_that_does_not_matter_is_not_reported():
    body = """
      %big = arith.constant 64 : index
      %poison = arith.shli %c1, %big : index
      %m = memref.alloc() : memref<4xindex>
      %unwritten = vector.load %m[%c0] : memref<4xindex>, vector<4xindex>
      memref.store %poison, %out[] : memref<index>
      %r = arith.select %use, %poison, %c3 : index
      memref.store %r, %out[] : memref<index>
      return"""
    out = np.zeros((), np.int64)
    run("(%use: i1, %out: memref<index>)", body, False, out)
    assert out == 3
    with pytest.raises(UndefinedBehavior, match="shifted by 64"):
        run("(%use: i1, %out: memref<index>)", body, True, out)


def test_assertions_and_unknown_ops_are_errors_only_when_reached():
    body = 'cf.assert %a, "too small"\nscf.if %b { "other.op"() : () -> () }\nreturn'
    assert run("(%a: i1, %b: i1)", body, True, False) is None
    with pytest.raises(AssertionFailure, match="too small"):
        run("(%a: i1, %b: i1)", body, False, False)
    with pytest.raises(UnsupportedOp, match=r"cannot run 'other\.op'"):
        run("(%a: i1, %b: i1)", body, True, True)


def test_atomics_transfers_and_reallocation():
    body = """
      %seven = arith.constant 7 : i32
      %old = memref.atomic_rmw maxs %seven, %a[%c0] : (i32, memref<6xi32>) -> i32
      %older = memref.generic_atomic_rmw %a[%c1] : memref<6xi32> {
      ^bb0(%x: i32):
        %y = arith.subi %x, %seven : i32
        memref.atomic_yield %y : i32
      }
      %fast = memref.alloc() : memref<4xi32, 1>
      %tag = memref.alloc() : memref<1xi32>
      affine.dma_start %a[0], %fast[0], %tag[0], %c4, %c3, %c2 : memref<6xi32>, memref<4xi32, 1>, memref<1xi32>
      affine.dma_wait %tag[0], %c4 : memref<1xi32>
      %short = memref.realloc %fast : memref<4xi32, 1> to memref<3xi32, 1>
      return %old, %older, %short : i32, i32, memref<3xi32, 1>"""
    *old, short = run("(%a: memref<6xi32>) -> (i32, i32, memref<3xi32, 1>)", body, np.arange(6, dtype=np.int32))
    assert (old, short.tolist()) == ([0, 1], [7, -6, 3])


def test_layout_maps_globals_and_metadata():
    body = """
      %g = memref.get_global @table : memref<2x3xi16>
      %tiled = memref.alloc() : memref<2x3xi16, affine_map<(i, j) -> (j floordiv 2, i, j mod 2)>>
      memref.copy %g, %tiled : memref<2x3xi16> to memref<2x3xi16, affine_map<(i, j) -> (j floordiv 2, i, j mod 2)>>
      %x = memref.load %tiled[%c1, %c2] : memref<2x3xi16, affine_map<(i, j) -> (j floordiv 2, i, j mod 2)>>
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %g
        : memref<2x3xi16> -> memref<i16>, index, index, index, index, index
      %column = memref.reinterpret_cast %base to offset: [1], sizes: [2], strides: [%strides#0]
        : memref<i16> to memref<2xi16, strided<[?], offset: 1>>
      return %x, %column : i16, memref<2xi16, strided<[?], offset: 1>>"""
    table = 'memref.global "private" constant @table : memref<2x3xi16> = dense<[[1, 2, 3], [4, 5, -6]]>'
    element, column = run("() -> (i16, memref<2xi16, strided<[?], offset: 1>>)", body, rest=table)
    assert (element, column.tolist(), column.flags.writeable) == (-6, [2, 5], False)


@pytest.mark.parametrize(("flag", "expected"), [(-1, 1), (2, 4), (9, 3)])
def test_switches_and_indirect_calls(flag, expected):
    body = """
      cf.switch %flag : i8, [default: ^end(%c3 : index), -1: ^end(%c1 : index), 2: ^call]
    ^call:
      %function = func.constant @pick : (index) -> index
      %picked = func.call_indirect %function(%c5) : (index) -> index
      cf.br ^end(%picked : index)
    ^end(%r: index):
      return %r : index"""
    pick = """func.func @pick(%n: index) -> index {
      %r = scf.index_switch %n -> index
      case 5 { %four = arith.constant 4 : index  scf.yield %four : index }
      default { scf.yield %n : index }
      return %r : index
    }"""
    assert run("(%flag: i8) -> index", body, flag, rest=pick) == expected


def test_stack_memory_ends_with_its_scope():
    body = """
      %m = memref.alloca_scope -> memref<index> {
        %inner = memref.alloca() : memref<index>
        memref.alloca_scope.return %inner : memref<index>
      }
      memref.store %c0, %m[] : memref<index>
      return"""
    with pytest.raises(UndefinedBehavior, match="after it was freed"):
        run("()", body)
