"""Control flow and memory in native code behave as in the interpreter."""

from itertools import product

import numpy as np
import pytest

from loopwright.execution.native import jit
from loopwright.execution.native.codegen.loops import MOST_INLINE_NESTS
from loopwright.ir.diagnostics import Error
from support.native import Twins

CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))


def grid(*shape, dtype="f4"):
    return np.arange(np.prod(shape)).astype(dtype).reshape(shape)


def test_affine_arithmetic_rounds_down():
    expressions = [f"(i {op} {divisor})" for op in ("floordiv", "ceildiv", "mod") for divisor in ("8", "7", "n", "1")]
    body = "\n".join(f"%r{k} = affine.apply affine_map<(i)[n] -> {e}>(%i)[%n]" for k, e in enumerate(expressions))
    types = ", ".join(["index"] * 18)
    twins = Twins(f"""func.func @f(%i: index, %n: index) -> ({types}) {{
      {body}
      %r12 = affine.min affine_map<(i)[n] -> (i, n, 3)>(%i)[%n]
      %r13 = affine.max affine_map<(i)[n] -> (i * 2, -n)>(%i)[%n]
      %r14, %r15, %r16 = affine.delinearize_index %i into (%n, 3) : index, index, index
      %r17 = affine.linearize_index [%i, %n, %i] by (4, 5, %n) : index
      return {", ".join(f"%r{k}" for k in range(18))} : {types}
    }}""")
    twins.agree_where_defined("f", list(product((-17, -16, -1, 0, 7, 8, 50), (1, 5))))


def test_loops_and_branches():
    twins = Twins(f"""func.func @affine(%n: index) -> (index, f32, i32) {{
      {CONSTANTS}
      %sum = affine.for %i = max affine_map<()[n] -> (n - 9, -2)>()[%n] to %n step 3 iter_args(%s = %c0) -> index {{
        %term = affine.if affine_set<(i) : (i mod 2 == 0, 7 - i >= 0)>(%i) -> index {{
          affine.yield %i : index
        }} else {{
          affine.yield %c1 : index
        }}
        %next = arith.addi %s, %term : index
        affine.yield %next : index
      }}
      %totals:2 = affine.parallel (%i, %j) = (0, 1) to (symbol(%n), 6) step (1, 2)
          reduce ("addf", "addi") -> (f32, i32) {{
        %k = arith.index_cast %j : index to i32
        %x = arith.sitofp %k : i32 to f32
        %y = math.sqrt %x : f32
        affine.yield %y, %k : f32, i32
      }}
      return %sum, %totals#0, %totals#1 : index, f32, i32
    }}
    func.func @narrow(%low: i8, %high: i8, %step: i8) -> (i8, i8) {{
      %signed = scf.for %i = %low to %high step %step iter_args(%s = %low) -> i8 : i8 {{
        %next = arith.xori %s, %i : i8
        scf.yield %next : i8
      }}
      %unsigned = scf.for unsigned %i = %low to %high step %step iter_args(%s = %low) -> i8 : i8 {{
        %next = arith.addi %s, %i : i8
        scf.yield %next : i8
      }}
      return %signed, %unsigned : i8, i8
    }}
    func.func @collatz(%start: index) -> (index, index) {{
      {CONSTANTS}
      %end:2 = scf.while (%n = %start, %steps = %c0) : (index, index) -> (index, index) {{
        %more = arith.cmpi sgt, %n, %c1 : index
        scf.condition(%more) %n, %steps : index, index
      }} do {{
      ^body(%n: index, %steps: index):
        %parity = arith.remui %n, %c2 : index
        %next = scf.index_switch %parity -> index
        case 0 {{
          %half = arith.divui %n, %c2 : index
          scf.yield %half : index
        }}
        default {{
          %triple = arith.muli %n, %c3 : index
          %odd = arith.addi %triple, %c1 : index
          scf.yield %odd : index
        }}
        %counted = arith.addi %steps, %c1 : index
        scf.yield %next, %counted : index, index
      }}
      %product = scf.parallel (%i) = (%c1) to (%start) step (%c3) init (%c1) -> index {{
        scf.reduce(%i : index) {{
        ^bb0(%a: index, %b: index):
          %c = arith.muli %a, %b : index
          scf.reduce.return %c : index
        }}
      }}
      return %end#1, %product : index, index
    }}""")
    for n in (-5, 0, 4, 20):
        twins.agree("affine", n)
    twins.agree_where_defined("narrow", [(0, 127, 50), (100, -1, 100), (-128, 127, 127), (5, 5, 1)])
    assert twins.agree("collatz", 27)[0] == 111


def test_blocks_and_calls():
    twins = Twins("""func.func private @factorial(%n: i64) -> i64 {
      %one = arith.constant 1 : i64
      %done = arith.cmpi sle, %n, %one : i64
      cf.cond_br %done, ^out(%one : i64), ^deeper
    ^out(%result: i64):
      return %result : i64
    ^never:
      cf.br ^never
    ^deeper:
      %less = arith.subi %n, %one : i64
      %self = func.constant @factorial : (i64) -> i64
      %rest = func.call_indirect %self(%less) : (i64) -> i64
      %product = arith.muli %n, %rest : i64
      cf.br ^out(%product : i64)
    }
    func.func @"odd name\\22"(%n: i64, %a: memref<?xf32>, %b: memref<?xf32>) -> (i64, f32) {
      %c0 = arith.constant 0 : index
      %chosen = scf.execute_region -> memref<?xf32> {
        cf.switch %n : i64, [default: ^end(%a : memref<?xf32>), 3: ^end(%b : memref<?xf32>), -1: ^other]
      ^other:
        scf.yield %b : memref<?xf32>
      ^end(%m: memref<?xf32>):
        scf.yield %m : memref<?xf32>
      }
      %first = memref.load %chosen[%c0] : memref<?xf32>
      %product = func.call @factorial(%n) : (i64) -> i64
      return %product, %first : i64, f32
    }""")
    assert [twins.agree('odd name"', n, grid(2), grid(3) + 7) for n in (5, 3, -1)] == [(120, 0), (6, 7), (1, 7)]


def test_views():
    strided = "memref<?x?xf32, strided<[?, ?], offset: ?>>"
    twins = Twins(f"""func.func @slices(%m: memref<?x6xf32>, %n: index)
        -> ({strided}, memref<2xf32, strided<[6], offset: 3>>) {{
      %part = memref.subview %m[1, %n][%n, 2][1, %n] : memref<?x6xf32> to memref<?x2xf32, strided<[6, ?], offset: ?>>
      %any = memref.cast %part : memref<?x2xf32, strided<[6, ?], offset: ?>> to memref<*xf32>
      %back = memref.cast %any : memref<*xf32> to {strided}
      %turned = memref.transpose %back (i, j) -> (j, i) : {strided} to {strided}
      %column = memref.subview %m[0, 3][2, 1][1, 1] : memref<?x6xf32> to memref<2xf32, strided<[6], offset: 3>>
      return %turned, %column : {strided}, memref<2xf32, strided<[6], offset: 3>>
    }}
    func.func @reshapes(%m: memref<?x6xf32>, %shape: memref<?xi32>) -> (memref<?xf32>, memref<*xf32>, index, index) {{
      {CONSTANTS}
      %rows = memref.dim %m, %c0 : memref<?x6xf32>
      %cube = memref.expand_shape %m [[0], [1, 2]] output_shape [%rows, 2, 3] : memref<?x6xf32> into memref<?x2x3xf32>
      %flat = memref.collapse_shape %cube [[0, 1, 2]] : memref<?x2x3xf32> into memref<?xf32>
      %any = memref.reshape %flat(%shape) : (memref<?xf32>, memref<?xi32>) -> memref<*xf32>
      %rank = memref.rank %any : memref<*xf32>
      %size = memref.dim %any, %c1 : memref<*xf32>
      return %flat, %any, %rank, %size : memref<?xf32>, memref<*xf32>, index, index
    }}
    func.func @bytes(%m: memref<32xi8>) -> (memref<2xi32, strided<[2], offset: 1>>, index) {{
      %c8 = arith.constant 8 : index
      %words = memref.view %m[%c8][] : memref<32xi8> to memref<2x3xi32>
      %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %words
        : memref<2x3xi32> -> memref<i32>, index, index, index, index, index
      %odd = memref.reinterpret_cast %base to offset: [1], sizes: [2], strides: [2]
        : memref<i32> to memref<2xi32, strided<[2], offset: 1>>
      return %odd, %strides#0 : memref<2xi32, strided<[2], offset: 1>>, index
    }}""")
    assert twins.agree("slices", grid(4, 6), 2)[0].tolist() == [[8, 14], [10, 16]]
    assert twins.agree("reshapes", grid(4, 6), np.array([2, 3, 4], "i4"))[2:] == (3, 3)
    assert twins.agree("bytes", grid(32, dtype="i1"))[0].tolist() == [0x0F0E0D0C, 0x17161514]


def test_allocation_and_copies():
    twins = Twins(f"""func.func @f(%m: memref<?x3xf32>) -> (memref<?xf32>, index) {{
      {CONSTANTS}
      %rows = memref.dim %m, %c0 : memref<?x3xf32>
      %spaced = memref.alloc(%rows)[%c1] : memref<?x3xf32, strided<[8, 2], offset: ?>>
      memref.copy %m, %spaced : memref<?x3xf32> to memref<?x3xf32, strided<[8, 2], offset: ?>>
      %sums = memref.alloc(%rows) {{alignment = 4096}} : memref<?xf32>
      scf.for %i = %c0 to %rows step %c1 {{
        memref.alloca_scope {{
          %large = memref.alloca(%rows) : memref<?x3xf32>
          %from = memref.cast %spaced : memref<?x3xf32, strided<[8, 2], offset: ?>> to memref<*xf32>
          %to = memref.cast %large : memref<?x3xf32> to memref<*xf32>
          memref.copy %from, %to : memref<*xf32> to memref<*xf32>
          %x = memref.load %large[%i, %c2] : memref<?x3xf32>
          memref.prefetch %m[%i, %c0], read, locality<3>, data : memref<?x3xf32>
          memref.store %x, %sums[%i] : memref<?xf32>
        }}
      }}
      memref.dealloc %spaced : memref<?x3xf32, strided<[8, 2], offset: ?>>
      %address = memref.extract_aligned_pointer_as_index %sums : memref<?xf32> -> index
      %misaligned = affine.apply affine_map<(a) -> (a mod 4096)>(%address)
      %fewer = memref.realloc %sums(%c3) : memref<?xf32> to memref<?xf32>
      return %fewer, %misaligned : memref<?xf32>, index
    }}""")
    result, misaligned = twins.agree("f", grid(4, 3))
    assert (result.tolist(), misaligned) == ([2, 5, 8], 0)


def test_atomics_and_dma():
    twins = Twins(f"""func.func @f(%m: memref<8xf32>, %fast: memref<4xf32, 1>, %counts: memref<2xi8>) -> (f32, i8) {{
      {CONSTANTS}
      %c4 = arith.constant 4 : index
      %seven = arith.constant 7 : i8
      %tag = memref.alloca() : memref<1xi32>
      memref.dma_start %m[%c1], %fast[%c0], %c4, %tag[%c0], %c4, %c2 : memref<8xf32>, memref<4xf32, 1>, memref<1xi32>
      memref.dma_wait %tag[%c0], %c4 : memref<1xi32>
      affine.dma_start %fast[2], %m[%c0], %tag[0], %c2 : memref<4xf32, 1>, memref<8xf32>, memref<1xi32>
      affine.dma_wait %tag[0], %c2 : memref<1xi32>
      %old = memref.atomic_rmw maxu %seven, %counts[%c1] : (i8, memref<2xi8>) -> i8
      %before = memref.generic_atomic_rmw %m[%c3] : memref<8xf32> {{
      ^bb0(%x: f32):
        %square = arith.mulf %x, %x : f32
        memref.atomic_yield %square : f32
      }}
      return %before, %old : f32, i8
    }}""")
    twins.agree("f", grid(8), grid(4), grid(2, dtype="i1"))


def test_globals_keep_their_state():
    library = jit.compile("""memref.global "private" constant @steps : memref<2xi24> = dense<[5, -7]>
    memref.global "private" @total : memref<i24> = dense<100>
    memref.global "private" @kept : memref<memref<1xi24>> = uninitialized
    func.func @step(%i: index) -> (memref<i24>, memref<2xi24>) {
      %steps = memref.get_global @steps : memref<2xi24>
      %total = memref.get_global @total : memref<i24>
      %step = memref.load %steps[%i] : memref<2xi24>
      %old = memref.atomic_rmw addi %step, %total[] : (i24, memref<i24>) -> i24
      return %total, %steps : memref<i24>, memref<2xi24>
    }
    func.func @put(%x: i24) {
      %kept = memref.get_global @kept : memref<memref<1xi24>>
      %box = memref.alloc() : memref<1xi24>
      affine.store %x, %box[0] : memref<1xi24>
      memref.store %box, %kept[] : memref<memref<1xi24>>
      return
    }
    func.func @take() -> i24 {
      %kept = memref.get_global @kept : memref<memref<1xi24>>
      %box = memref.load %kept[] : memref<memref<1xi24>>
      %x = affine.load %box[0] : memref<1xi24>
      memref.dealloc %box : memref<1xi24>
      return %x : i24
    }""", 0)  # fmt: skip
    library.step(0)
    total, steps = library.step(1)
    library.put(-9)
    assert library.take() == -9
    del library
    assert (total.item(), steps.tolist()) == (98, [5, -7])


def test_every_spelling_of_constant_data():
    text = """memref.global constant @blob : memref<2xi16> = dense_resource<blob>
    memref.global @few : memref<2x2xf32> = sparse<[[1, 0]], [2.5]>
    func.func @f() -> (memref<2xi16>, memref<2x2xf32>, memref<2xi1>) {
      %blob = memref.get_global @blob : memref<2xi16>
      %few = memref.get_global @few : memref<2x2xf32>
      %flags = arith.constant dense<true> : memref<2xi1>
      return %blob, %few, %flags : memref<2xi16>, memref<2x2xf32>, memref<2xi1>
    }
    {-# dialect_resources: { builtin: { blob: "0x020000000100FFFF" } } #-}"""
    assert [array.tolist() for array in jit.compile(text, 0).f()] == [[1, -1], [[0, 0], [2.5, 0]], [True, True]]
    with pytest.raises(Error, match="the data of the resource 'blob' is not in the file"):
        jit.compile(text.partition("{-#")[0], 0)


def test_deep_nesting():
    depth = 1200
    text = "func.func @f(%c: i1) {" + "scf.if %c {" * depth + 'cf.assert %c, "no"' + "}" * depth + "return }"
    assert jit.compile(text, 0).f(True) is None


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%t = arith.constant dense<1> : tensor<2xi32>", "values of type tensor<2xi32> cannot be compiled"),
        ("%v = arith.constant dense<1> : vector<100000xi32>", "vectors of up to 16384 elements"),
        ("%v = arith.constant 1 : i9999", "integers of up to 4096 bits"),
    ],
)
def test_what_cannot_be_compiled_is_located(body, message):
    with pytest.raises(Error, match=f"k.mlir:2:.*{message}"):
        jit.compile(f"func.func @f() {{\n{body}\nreturn }}", 0, name="k.mlir")


@pytest.mark.parametrize("kind", ["affine.for %i = 0 to %n", "scf.for %i = %c0 to %n step %c1"])
def test_the_later_nests_of_a_long_function_are_compiled_apart(kind):
    nests = (
        f"""%k{k} = arith.constant {k}.0 : f32
        {kind} {{
          %x = memref.load %{"at"[k % 2]}[%i] : memref<?xf32>
          %y = arith.subf %k{k}, %x : f32
          %fine = arith.cmpf ord, %y, %y : f32
          cf.assert {"%fine" if k == 99 else "%true"}, "not a number"
          memref.store %y, %{"ta"[k % 2]}[%i] : memref<?xf32>
        }}"""
        for k in range(100)
    )
    twins = Twins(f"""func.func @f(%a: memref<?xf32>, %n: index) {{
      {CONSTANTS}
      %true = arith.constant true
      %t = memref.alloc(%n) : memref<?xf32>
      {" ".join(nests)}
      return
    }}""")
    twins.agree("f", grid(5), 4)
    assert twins.library.listing("llvm").count("define internal fastcc void @nest") == 100 - MOST_INLINE_NESTS
    with pytest.raises(Error, match="not a number"):
        twins.library.f(grid(5) * np.nan, 4)


def test_functions_that_no_entry_reaches_are_not_optimized():
    text = """func.func @f() { call @g() : () -> () return }
    func.func @g() { return }
    func.func @h() { return }"""
    listing = jit.compile(text, entries=["f"]).listing()
    assert "@g" in listing and "@h" not in listing


def test_hints_and_casts_that_do_nothing():
    twins = Twins("""func.func @f(%a: memref<4xf32>, %b: memref<4xf32>, %go: i1) -> f32 {
      %x, %y = memref.distinct_objects %a, %b : memref<4xf32>, memref<4xf32>
      affine.prefetch %x[3], read, locality<1>, data : memref<4xf32>
      %first = affine.load %y[1] : memref<4xf32>
      %same = builtin.unrealized_conversion_cast %first : f32 to f32
      %poison = ub.poison : f32
      %chosen = arith.select %go, %same, %poison : f32
      cf.cond_br %go, ^done, ^never
    ^never:
      ub.unreachable
    ^done:
      return %chosen : f32
    }""")
    assert twins.agree("f", grid(4), grid(4) + 5, True) == 6


def test_the_runners_comparison_counts_differences():
    twins = Twins("""func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64
    func.func @f(%a: memref<*xf32>, %b: memref<*xf32>) -> i64 {
      %count = call @verifyMemRefF32(%a, %b) : (memref<*xf32>, memref<*xf32>) -> i64
      return %count : i64
    }""")
    assert [twins.agree("f", grid(4), other) for other in (grid(4), grid(4) * 2, grid(3))] == [0, 3, -1]
