"""Every affine pass keeps the results of generated loop nests, and transforms a fair share of them."""

import random

import pytest

TYPE = "memref<40x40xi32>"
VIEW = "memref<36x36xi32, strided<[40, 1], offset: 42>>"


class Generator:
    """Counters stay within 0..8 and `%n` within 0..12, which keeps every subscript in bounds."""

    def __init__(self, seed):
        self.random, self.lines, self.names = random.Random(seed), [], 0

    def fresh(self):
        self.names += 1
        return f"%v{self.names}"

    def subscript(self, counters):
        if not counters:
            return str(self.random.randrange(3))
        first, second, offset = self.random.choice(counters), self.random.choice(counters), self.random.randrange(3)
        unusual = [
            f"{first} + {second}",
            f"({first} + {offset}) mod 3",
            f"({first} - 3) floordiv 2 + 2",
            f"9 - {first}",
        ]
        return self.random.choice([first, first, f"{first} + {offset}", str(offset), self.random.choice(unusual)])

    def place(self, counters):
        buffer, type = self.random.choice([("%a", TYPE), ("%a", TYPE), ("%b", TYPE), ("%b", TYPE), ("%view", VIEW)])
        usual = len(counters) > 1 and self.random.random() < 0.6
        subscripts = counters[:2] if usual else [self.subscript(counters), self.subscript(counters)]
        return f"{buffer}[{', '.join(subscripts)}] : {type}"

    def statement(self, counters, value):
        loaded, total = self.fresh(), self.fresh()
        self.lines.append(f"{loaded} = affine.load {self.place(counters)}")
        self.lines.append(f"{total} = arith.{self.random.choice(['addi', 'subi', 'xori'])} {loaded}, {value} : i32")
        if self.random.random() < 0.7:
            self.lines.append(f"affine.store {total}, {self.place(counters)}")
        if self.random.random() < 0.04:
            self.lines.append("func.call @bump(%a) : (memref<40x40xi32>) -> ()")
        return total

    def bounds(self, counters):
        lowers = ["0", "0", "1", "3", "max affine_map<()[s0] -> (s0 - 9, 1)>()[%n]"]
        uppers = ["2", "5", "8", "9", "min affine_map<()[s0] -> (s0, 9)>()[%n]", "affine_map<()[s0] -> (s0 - 3)>()[%n]"]
        for counter in counters[-1:]:
            lowers.append(f"affine_map<(d0) -> (d0 floordiv 2)>({counter})")
            uppers.append(f"affine_map<(d0) -> (d0 mod 4 + 1)>({counter})")
        return f"{self.random.choice(lowers)} to {self.random.choice(uppers)} step {self.random.choice([1, 1, 2, 3])}"

    def loop(self, counters, value):
        counter, result, carried = self.fresh(), self.fresh(), self.fresh()
        header = f"affine.for {counter} = {self.bounds(counters)}"
        carries = self.random.random() < 0.25
        self.lines.append(f"{result} = {header} iter_args({carried} = {value}) -> i32 {{" if carries else header + " {")
        last = self.block([*counters, counter], carried if carries and self.random.random() < 0.3 else value)
        if carries:
            self.lines += [
                f"{(total := self.fresh())} = arith.addi {carried}, {last} : i32",
                f"affine.yield {total} : i32",
            ]
        self.lines.append("}")
        return result if carries else value

    def branch(self, counters, value):
        condition = self.random.choice(["d0 - 2 >= 0", "d0 mod 2 == 0", "s0 - d0 * 2 >= 0, d0 + 1 >= 0", "d0 * 2 == 3"])
        self.lines.append(f"affine.if affine_set<(d0)[s0] : ({condition})>({self.random.choice(counters)})[%n] {{")
        self.statement(counters, value)
        self.lines.append("}")
        return value

    def block(self, counters, value):
        if len(counters) == 1 and self.random.random() < 0.6:
            return self.loop(counters, value)
        for _ in range(self.random.randint(1, 3)):
            parts = [self.statement] * 4 + [self.branch] + [self.loop] * (3 - len(counters))
            value = self.random.choice(parts)(counters, value)
        return value

    def program(self):
        value = self.statement([], self.loop([], self.statement([], "%x")))
        body = "\n".join(self.lines)
        return f"""
        func.func private @bump(%m: {TYPE}) {{
          %old = affine.load %m[1, 1] : {TYPE}
          %new = arith.addi %old, %old : i32
          affine.store %new, %m[1, 1] : {TYPE}
          return
        }}
        func.func @main(%a: {TYPE}, %b: {TYPE}, %n: index, %x: i32) -> i32 {{
          %view = memref.subview %a[1, 2] [36, 36] [1, 1] : {TYPE} to {VIEW}
          {body}
          return {value} : i32
        }}"""


PIPELINES = {
    "canonicalize": ["-canonicalize"],
    "lower": ["-lower-affine"],
    "raise": ["-lower-affine", "-raise-scf-to-affine", "-affine-raise-from-memref"],
    "simplify": ["-affine-simplify-structures"],
    "normalize": ["-affine-loop-normalize=promote-single-iter"],
    "tile": ["-affine-loop-tile=tile-sizes=2,3,2 separate"],
    "unroll-jam": ["-affine-loop-unroll-jam=unroll-jam-factor=2"],
    "parallelize": ["-affine-parallelize=parallel-reductions"],
    "scalrep": ["-affine-scalrep"],
}
PROGRAMS = 25


@pytest.mark.parametrize("name", PIPELINES)
def test_pass_keeps_results(optimize, name, record_property):
    transformed = 0
    for seed in range(PROGRAMS):
        run = optimize(Generator(seed).program(), *PIPELINES[name])
        if run.changed:
            transformed += 1
            run.assert_same_results(seeds=2)
    record_property("transformed", transformed)
    assert transformed >= PROGRAMS // 6
