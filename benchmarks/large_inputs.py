"""Large inputs, each stressing one part of a compiler. `KINDS` gives each one's generator and its passes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

Lines = Iterator[str]


def empty(_: int) -> Lines:
    yield "module {}"


def blocks(links: int) -> Lines:
    """Two ladders of conditional stores that differ only in operands, with a switch into every rung."""
    rungs = [(side, link) for side in ("x", "y") for link in range(links)]
    yield "func.func @ladders(%cells: memref<?xi32>, %start: i32, %x: i32, %y: i32) {"
    yield from (f"%at_{side}{link} = arith.constant {place} : index" for place, (side, link) in enumerate(rungs))
    cases = [f"{place or 'default'}: ^{side}{link}" for place, (side, link) in enumerate(rungs)]
    yield f"cf.switch %start : i32, [{', '.join(cases)}]"
    for side, link in rungs:
        rung, following = f"{side}{link}", f"^{side}{link + 1}"
        yield f"""^{rung}:
          %old_{rung} = memref.load %cells[%at_{rung}] : memref<?xi32>
          %low_{rung} = arith.cmpi slt, %old_{rung}, %{side} : i32
          cf.cond_br %low_{rung}, ^raise_{rung}, {following}
        ^raise_{rung}:
          memref.store %{side}, %cells[%at_{rung}] : memref<?xi32>
          cf.br {following}"""
        if link == links - 1:
            yield f"{following}: return"
    yield "}"


def block_arguments(count: int) -> Lines:
    """Two edges into a block whose arguments are in turn different on each edge, the same on both, and dead."""

    def jump(values: list[str]) -> str:
        return f"cf.br ^meet({', '.join(values)} : {', '.join('i32' for _ in values)})"

    yield "func.func @meet(%cell: memref<i32>, %flag: i1, %p: i32, %total0: i32) -> i32 {"
    yield "cf.cond_br %flag, ^storing, ^plain"
    yield "^storing: memref.store %p, %cell[] : memref<i32>"
    yield jump(["%p"] * count)
    yield "^plain: " + jump([("%total0", "%p", "%total0")[position % 3] for position in range(count)])
    yield f"^meet({', '.join(f'%arg{position}: i32' for position in range(count))}):"
    live = [position for position in range(count) if position % 3 < 2]
    for step, position in enumerate(live):
        yield f"%total{step + 1} = arith.{('addi', 'muli')[step % 2]} %total{step}, %arg{position} : i32"
    yield f"return %total{len(live)} : i32 }}"


def chain(stages: int) -> Lines:
    """Element-wise nests joined by temporaries."""
    image, temporaries = "memref<32x32xf32>", [f"%image{stage}" for stage in range(1, stages)]
    yield f"func.func @stages(%image0: {image} {{llvm.noalias}}, %image{stages}: {image} {{llvm.noalias}}, %by: f32) {{"
    yield from (f"{name} = memref.alloc() : {image}" for name in temporaries)
    for stage in range(stages):
        yield f"""affine.for %y = 0 to 32 {{ affine.for %x = 0 to 32 {{
          %old = affine.load %image{stage}[%y, %x] : {image}
          %new = arith.{("addf", "mulf")[stage % 2]} %old, %by : f32
          affine.store %new, %image{stage + 1}[%y, %x] : {image}
        }} }}"""
    yield from (f"memref.dealloc {name} : {image}" for name in temporaries)
    yield "return }"


def straight(ops: int) -> Lines:
    """One block of arithmetic on constants."""
    yield "func.func @folds() -> i64 { %acc0 = arith.constant 1 : i64"
    for step in range(ops // 2):
        yield f"%odd{step} = arith.constant {step % 97 * 2 + 3} : i64"
        yield f"%acc{step + 1} = arith.{('addi', 'muli', 'xori', 'subi')[step % 4]} %acc{step}, %odd{step} : i64"
    yield f"return %acc{ops // 2} : i64 }}"


def functions(count: int) -> Lines:
    """Small functions of two loops, each with an invariant, that hand a temporary over."""
    for number in range(count):
        length = 8 + number % 57
        row = f"memref<{length}xi32>"
        yield f"func.func @pair{number}(%row0: {row} {{llvm.noalias}}, %row2: {row} {{llvm.noalias}}, %key: i32) {{"
        yield f"%row1 = memref.alloc() : {row}"
        for stage, name in enumerate(["muli", "addi"]):
            yield f"""affine.for %i = 0 to {length} {{
              %salt = arith.constant {number + 2} : i32
              %invariant = arith.xori %key, %salt : i32
              %old = affine.load %row{stage}[%i] : {row}
              %new = arith.{name} %old, %invariant : i32
              affine.store %new, %row{stage + 1}[%i] : {row}
            }}"""
        yield f"memref.dealloc %row1 : {row} return }}"


def deep(depth: int) -> Lines:
    """One update, with an invariant operand, at the bottom of a nest."""
    corner = f"%grid[%level1, %level{depth}] : memref<2x2xi32>"
    yield "func.func @tower(%grid: memref<2x2xi32>, %side: i32) {"
    yield from (f"affine.for %level{level} = 0 to 2 {{" for level in range(1, depth + 1))
    yield f"%area = arith.muli %side, %side : i32 %old = affine.load {corner}"
    yield f"%new = arith.addi %old, %area : i32 affine.store %new, {corner}"
    yield "}" * depth + " return }"


def forwarding(accesses: int) -> Lines:
    """A loop body in which each load reads the store before it."""
    table = f"memref<16x{accesses // 2 + 1}xi32>"
    yield f"func.func @relay(%table: {table}, %step: i32) {{ affine.for %row = 0 to 16 {{"
    for column in range(accesses // 2):
        yield f"""%old{column} = affine.load %table[%row, {column}] : {table}
          %new{column} = arith.addi %old{column}, %step : i32
          affine.store %new{column}, %table[%row, {column + 1}] : {table}"""
    yield "} return }"


def _global(count: int, contents: str) -> Lines:
    yield f"memref.global constant @weights : memref<{count}xi32> = dense<{contents}>"


def hex_constant(megabytes: int) -> Lines:
    """A dense constant in hexadecimal, as MLIR prints large ones."""
    count = megabytes * 125_000
    return _global(count, '"0x' + "".join(f"{place * 2654435761 % 2**32:08X}" for place in range(count)) + '"')


def list_constant(megabytes: int) -> Lines:
    """A dense constant as a list of numbers."""
    count = megabytes * 125_000
    return _global(count, str([100_000 + place * 7919 % 900_000 for place in range(count)]))


def long_loop(trips: int) -> Lines:
    row = f"memref<{trips}xf32>"
    yield f"""func.func @squares(%row: {row}) {{ affine.for %i = 0 to {trips} {{
      %old = affine.load %row[%i] : {row}
      %new = arith.mulf %old, %old : f32
      affine.store %new, %row[%i] : {row}
    }} return }}"""


class Kind(NamedTuple):
    generate: Callable[[int], Lines]
    size: int
    flags: str = ""

    def text(self, size: int) -> str:
        return "\n".join(self.generate(size)) + "\n"


_MERGING = "--canonicalize=region-simplify=aggressive"
_HOISTING = "--affine-loop-invariant-code-motion"
KINDS = {
    "empty": Kind(empty, 1),
    "blocks": Kind(blocks, 1000, _MERGING),
    "block-args": Kind(block_arguments, 50_000, _MERGING),
    "scalrep": Kind(forwarding, 5000, "--affine-scalrep"),
    "chain": Kind(chain, 1000, "--affine-loop-fusion"),
    "straight": Kind(straight, 100_000),
    "straight-folded": Kind(straight, 100_000, "--canonicalize --cse"),
    "functions": Kind(functions, 2000, f"--affine-loop-fusion {_HOISTING} --affine-scalrep --canonicalize --cse"),
    "deep": Kind(deep, 1000, f"{_HOISTING} --canonicalize --lower-affine"),
    "hex-constant": Kind(hex_constant, 50),
    "list-constant": Kind(list_constant, 50),
    "unroll": Kind(
        long_loop, 10_000, "--pass-pipeline=builtin.module(func.func(affine-loop-unroll{unroll-factor=-1}))"
    ),
}
