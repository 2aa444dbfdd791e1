"""Each strategy fires on the loop property that it is for, says so, and keeps every bit."""

import re
from dataclasses import replace

import numpy as np
import pytest

import loopwright
from loopwright.execution.native import jit
from loopwright.ir.remarks import Remarks
from loopwright.optimizer import levels
from loopwright.optimizer.machine import Machine

SIZE = 131
TOKEN = re.compile(r"(\w)\[([^]]*)\]")
OPS = {"+": "addf", "-": "subf", "*": "mulf", "min": "minimumf"}


def program(*lines, noalias=True):
    """Lines are `for i LOWER UPPER`, `end`, or `X[..] = ` and a formula in reverse Polish, without spaces in terms."""
    body, count = [], 0
    shape = dict.fromkeys("ABC", f"memref<{SIZE}x{SIZE}xf64>") | {"x": f"memref<{2 * SIZE}xf64>"}

    def element(term):
        name, subscripts = TOKEN.fullmatch(term).groups()
        spaced = re.sub(r"([a-z])", r"%\1", subscripts).replace("-", " - ")
        return f"%{name}[{spaced}] : {shape[name]}"

    def bound(text):
        names = sorted(set(re.findall("[a-z]", text)))
        formula = text.replace("N", str(SIZE)).replace("-", " - ")
        return f"affine_map<({', '.join(names)}) -> ({formula})>({', '.join('%' + name for name in names)})"

    for words in map(str.split, lines):
        if words[0] in ("for", "end"):
            body.append(f"affine.for %{words[1]} = {bound(words[2])} to {bound(words[3])} {{" if words[1:] else "}")
            continue
        stack = []
        for word in words[2:]:
            count += 1
            if word in OPS:
                body.append(f"%{count} = arith.{OPS[word]} {stack.pop(-2)}, {stack.pop()} : f64")
            else:
                body.append(
                    f"%{count} = " + (f"affine.load {element(word)}" if "[" in word else f"arith.constant {word} : f64")
                )
            stack.append(f"%{count}")
        body.append(f"affine.store {stack.pop()}, {element(words[0])}")
    body += ["}"] * (sum(line.endswith("{") for line in body) - body.count("}"))
    arguments = ", ".join(f"%{name}: {type}" + " {llvm.noalias}" * noalias for name, type in shape.items())
    return f"func.func @f({arguments}) {{\n" + "\n".join(body) + "\nreturn\n}"


def arrays():
    random = np.random.default_rng(0)
    return [*random.uniform(-0.1, 0.1, (3, SIZE, SIZE)), random.uniform(-1, 1, 2 * SIZE)]


def optimized(text, threads=1, fast_math=False):
    """The remarks, and the function. The caches are small, so that these arrays outgrow them."""
    module, remarks = loopwright.parse(text), Remarks()
    levels.optimize(module.op, 3, replace(Machine.host(threads), l1=4096, l2=32768), fast_math, remarks)
    module.verify()
    return remarks, jit.compile(module.op, opt=0, threads=threads).f


def assert_same_results(text, function, make=arrays):
    expected, got = make(), make()
    loopwright.compile(text, opt=0).f(*expected)
    function(*got)
    assert [array.tobytes() for array in got] == [array.tobytes() for array in expected]


PRODUCT = ("for i 0 N", "for j 0 N", "for k 0 N", "C[i,j] = C[i,j] A[i,k] B[j,k] * +")
SWEEP = ("for i 1 N-1", "for j 1 N-1")
CASES = {
    "a tile of results stays in registers": PRODUCT,
    "reads finished blocks": ("for i 0 N", "for j 0 i", "for k 0 j", "A[i,j] = A[i,j] A[i,k] A[k,j] * -"),
    "several steps share the cache": (
        *("for t 0 90", *SWEEP, "B[i,j] = A[i-1,j] A[i+1,j] + A[i,j-1] + A[i,j+1] + 0.25 *", "end", "end"),
        *(*SWEEP, "A[i,j] = B[i,j] B[i-1,j] + B[i,j+1] + 0.3 *"),
    ),
    "along a diagonal": (*SWEEP, "A[i,j] = A[i-1,j+1] A[i,j-1] + A[i+1,j] + 0.3 *"),
    "run their inner loops together": (*SWEEP, "A[i,j] = A[i,j-1] B[i,j] * A[i,j] +"),
    "row by row": ("for j 0 N", "for i 0 N", "x[j] = x[j] A[i,j] +"),
    "used again while in the cache": (
        *(*SWEEP, "B[i,j] = A[i,j] A[i,j+1] +", "end", "end"),
        *("for i 1 N-1", "for j 1 N-1", "x[i] = x[i] B[i,j] +"),
    ),
    "may be regrouped": ("for i 0 N", "for j 0 N", "x[0] = x[0] A[i,j] min"),
    "needs a result of the same vector": ("for i 0 2*N-1", "x[i] = x[i+1] x[i] +"),
    "its iterations are independent": ("for k 0 N", "for i 0 N", "for j 0 N", "A[i,j] = A[i,j] A[i,k] A[k,j] * min"),
}


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("reason", CASES)
def test_strategy_applies_and_keeps_the_results(reason, threads):
    text = program(*CASES[reason])
    remarks, function = optimized(text, threads)

    assert any(remark.kind == "passed" and reason in remark.message for remark in remarks), remarks
    assert_same_results(text, function)


@pytest.mark.parametrize(
    "lines",
    [
        # The column that the pivot overwrites is read by every row, so the rows cannot be cut at it one by one.
        ("for k 0 N-1", "for i 0 N", "for j 0 N-1", "A[i,j] = A[i,j] A[i,k] A[j+1,k] * -"),
        # Two cycles in one wavefront must still step together.
        (*SWEEP, "B[i,j] = B[i,j] B[j+1,i-1] -", "A[i,j] = A[i,j] B[j+1,i] -"),
        # Summed by element, the terms of each still come in their order, which is that of a falling dim.
        ("for i 0 N", "for j 0 N-9", "x[i+j] = x[i+j] A[0,i] B[0,j] * +"),
        # A row that each iteration fills is read again after the loop.
        ("for t 0 3", "for i 0 N", "for j 0 N", "x[j] = A[i,j]", "end", "for j 0 N", "B[i,j] = x[j] B[i,j] +",
         "end", "end", "for j 0 N", "A[t,j] = x[j]"),
    ],
)  # fmt: skip
def test_orders_that_look_free_are_kept(lines):
    text = program(*lines)

    assert_same_results(text, optimized(text)[1])


def test_overlapping_arguments_take_the_original_loops():
    text = program(*PRODUCT, noalias=False)
    remarks, function = optimized(text)

    def same_twice():
        first, second, _, vector = arrays()
        return [first, second, first, vector]

    assert "llvm.noalias" in next(remark for remark in remarks if remark.name == "alias").reason.suggestion
    assert_same_results(text, function)
    assert_same_results(text, function, same_twice)


def test_a_sum_is_regrouped_only_with_fast_math():
    text = program("for i 0 2*N", "A[0,0] = A[0,0] x[i] +")
    (strict, function), (fast, quick) = optimized(text), optimized(text, fast_math=True)
    values = arrays()
    expected = values[0][0, 0] + values[3].sum()
    quick(*values)

    assert [remark.kind for remark in strict if remark.name == "vectorize"] == ["missed"]
    assert [remark.kind for remark in fast if remark.name == "vectorize"] == ["passed"]
    assert values[0][0, 0] == pytest.approx(expected)
    assert_same_results(text, function)


def test_a_small_loop_stays_on_one_thread():
    remarks, _ = optimized(program("for i 0 N", "x[i] = x[i] A[0,i] +"), threads=2)

    assert [remark.kind for remark in remarks if remark.name == "parallelize"] == ["missed"]


def test_an_unknown_call_stays_in_order_and_the_loops_inside_are_optimized():
    text = program("for t 0 3", "for i 0 N", "x[i] = x[i] A[t,i] +", "end")
    text = text.replace("}\n}", "}\nfunc.call @note(%t) : (index) -> ()\n}") + "\nfunc.func private @note(index)"
    seen, values = [], arrays()
    expected = values[3][:SIZE] + values[0][0] + values[0][1] + values[0][2]
    remarks = loopwright.parse(text).optimize()
    loopwright.compile(text, externals={"note": seen.append}).f(*values)

    assert [(remark.kind, remark.name) for remark in remarks][:2] == [("missed", "optimize"), ("passed", "vectorize")]
    assert seen == [0, 1, 2]
    assert values[3][:SIZE].tolist() == expected.tolist()


def test_a_tiling_in_the_program_is_undone(optimize):
    text = optimize(program(*PRODUCT), "-affine-loop-tile=tile-size=32").text
    remarks, function = optimized(text)

    assert [remark.figures["lanes"] > 1 for remark in remarks if "stays in registers" in remark.message] == [True]
    assert_same_results(text, function)


def test_a_scalar_that_every_iteration_overwrites_keeps_its_last_value():
    text = """func.func @f(%rows: memref<?x?xf32>, %sums: memref<?xf32>, %last: memref<f32>, %n: index) {
      affine.for %i = 0 to %n {
        affine.for %j = 0 to %n {
          %0 = affine.load %rows[%j, %i] : memref<?x?xf32>
          affine.store %0, %last[] : memref<f32>
          %1 = affine.load %last[] : memref<f32>
          %2 = affine.load %sums[%i] : memref<?xf32>
          %3 = arith.addf %2, %1 : f32
          affine.store %3, %sums[%i] : memref<?xf32>
        }
      }
      return
    }"""
    rows = np.arange(37 * 37, dtype=np.float32).reshape(37, 37)
    sums, last = np.zeros(37, np.float32), np.zeros((), np.float32)
    optimized(text)[1](rows, sums, last, 37)

    assert last == rows[-1, -1]
    assert sums.tolist() == rows.sum(axis=0).tolist()
