"""Seeded random programs of structured loops and branches, free of undefined behaviour."""

import random

import numpy as np

HEADER = """
func.func @f(%A: memref<8xi32>, %B: memref<8xi32>, %n: index, %m: index, %s: index, %x: i32) -> i32 {
  %V = memref.subview %A[2] [4] [1] : memref<8xi32> to memref<4xi32, strided<[1], offset: 2>>
"""
BUFFERS = [("%A", "memref<8xi32>"), ("%B", "memref<8xi32>"), ("%V", "memref<4xi32, strided<[1], offset: 2>>")]
SIZES = [(7, 2, 3), (-3, -5, 2), (4, 9, 1), (0, 0, 4), (-4, 5, 3)]


def argument_sets():
    """Among them are empty ranges, and ranges whose upper bound is below the lower one."""
    return [[np.arange(8, dtype=np.int32), np.arange(8, dtype=np.int32) * 3 - 7, *sizes, 5] for sizes in SIZES]


class Scope:
    def __init__(self, numbers, dims, counters):
        self.numbers, self.dims, self.counters = list(numbers), list(dims), list(counters)

    def inner(self, numbers=(), dims=(), counters=()):
        return Scope([*self.numbers, *numbers], [*self.dims, *dims], [*self.counters, *counters])


class Generator:
    def __init__(self, seed, kinds):
        self.random, self.kinds = random.Random(seed), kinds
        self.constants, self.lines, self.names = {}, [], 0

    def program(self):
        scope = Scope(["%x"], [], [])
        for _ in range(2):
            getattr(self, self.pick(self.kinds))(scope, 2)
        total = self.define(f"arith.addi {scope.numbers[-1]}, {self.pick(scope.numbers)} : i32")
        constants = [f"{name} = arith.constant {value} : {type}" for (value, type), name in self.constants.items()]
        return HEADER + "\n".join([*constants, *self.lines, f"return {total} : i32", "}"])

    def pick(self, choices):
        return self.random.choice(choices)

    def fresh(self):
        self.names += 1
        return f"%v{self.names}"

    def define(self, text):
        self.lines.append(f"{(name := self.fresh())} = {text}")
        return name

    def constant(self, value, type="index"):
        return self.constants.setdefault((value, type), self.fresh())

    def body(self, scope, depth):
        if depth and self.random.random() < 0.4:
            getattr(self, self.pick(self.kinds))(scope, depth - 1)
            return
        for _ in range(self.random.randint(1, 4)):
            if depth and self.random.random() < 0.3:
                getattr(self, self.pick(self.kinds))(scope, depth - 1)
            else:
                self.pick([self.load, self.load, self.store, self.compute, self.count, self.show])(scope)

    def access(self, scope):
        buffer, type = self.pick(BUFFERS)
        subscript = f"{self.pick(scope.dims)} mod 4" if scope.dims and self.random.random() < 0.5 else self.pick("0123")
        return f"{buffer}[{subscript}] : {type}"

    def load(self, scope):
        scope.numbers.append(self.define(f"affine.load {self.access(scope)}"))

    def store(self, scope):
        self.lines.append(f"affine.store {self.pick(scope.numbers)}, {self.access(scope)}")

    def compute(self, scope):
        name = self.pick(["addi", "subi", "muli", "xori"])
        scope.numbers.append(self.define(f"arith.{name} {scope.numbers[-1]}, {self.pick(scope.numbers)} : i32"))

    def count(self, scope):
        counter = self.pick(scope.counters or ["%n"])
        if self.random.random() < 0.4:
            counter = self.define(f"affine.min affine_map<(i, n) -> (3, n - i)>({counter}, %n)")
        elif self.random.random() < 0.5:
            amount = self.pick(["%m", self.constant(3), self.constant(-2)])
            counter = self.define(f"arith.{self.pick(['addi', 'muli'])} {counter}, {amount} : index")
        scope.numbers.append(self.define(f"arith.index_cast {counter} : index to i32"))
        self.compute(scope)

    def show(self, scope):
        self.lines.append(f"vector.print {scope.numbers[-1]} : i32")

    def loop(self, dialect, header, suffix, outer, inner, depth, prologue=None):
        count = self.pick([0, 1, 1, 2])
        carried, result = [self.fresh() for _ in range(count)], self.fresh()
        inits = [outer.numbers[-1], self.pick(outer.numbers)]
        types = ", ".join(["i32"] * count)
        if count:
            pairs = ", ".join(f"{name} = {init}" for name, init in zip(carried, inits))
            header = f"{result}:{count} = {header} iter_args({pairs}) -> ({types})"
        self.lines.append(f"{header}{suffix} {{")
        inner.numbers += carried
        if prologue:
            inner.numbers.append(self.define(prologue))
        self.body(inner, depth)
        yielded = [inner.numbers[-1], self.pick(inner.numbers)][:count]
        self.lines.append(f"{dialect}.yield {', '.join(yielded)} : {types} }}" if count else "}")
        outer.numbers += [f"{result}#{position}" for position in range(count)]

    def affine_for(self, scope, depth):
        counter, step = self.fresh(), self.pick([1, 1, 2, 3])
        lower = self.pick(["0", "0", "2", "%m", *(f"affine_map<(i) -> (i)>({dim})" for dim in scope.dims[-1:])])
        upper = self.pick(["1", "4", "9", "%n", "%m", "min affine_map<()[n] -> (n, 6)>()[%n]"])
        inner = scope.inner(dims=[counter], counters=[counter])
        self.loop("affine", f"affine.for {counter} = {lower} to {upper} step {step}", "", scope, inner, depth)

    def scf_for(self, scope, depth):
        counter = self.fresh()
        lower = self.pick([self.constant(0), self.constant(0), self.constant(3), "%m"])
        upper = self.pick([self.constant(1), self.constant(4), self.constant(8), "%n", "%n", "%m"])
        step = self.pick([self.constant(1), self.constant(3), "%s"])
        header = f"scf.for {counter} = {lower} to {upper} step {step}"
        self.loop("scf", header, "", scope, scope.inner(counters=[counter]), depth)

    def narrow_for(self, scope, depth):
        counter, sign = self.fresh(), self.pick(["", "unsigned"])
        lower, upper = (self.constant(self.pick([-128, -100, -1, 0, 60, 127]), "i8") for _ in range(2))
        if self.random.random() < 0.4:
            upper = self.define("arith.index_cast %n : index to i8")
        header = f"scf.for {sign} {counter} = {lower} to {upper} step {self.constant(self.pick([50, 60, 127]), 'i8')}"
        self.loop("scf", header, " : i8", scope, scope.inner(), depth, f"arith.extsi {counter} : i8 to i32")

    def condition(self, scope):
        numbers = self.pick(scope.numbers), self.constant(self.pick([0, 9]), "i32")
        return self.define("arith.cmpi slt, {}, {} : i32".format(*numbers))

    def region(self, scope, depth, closing):
        inner = scope.inner()
        if self.random.random() < 0.8:
            self.body(inner, depth)
        self.lines.append(f"scf.yield {inner.numbers[-1]}, {self.pick(inner.numbers)} : i32, i32 {closing}")

    def branch(self, scope, depth, condition=None):
        flag = condition or self.condition(scope)
        for _ in range(1 if condition else self.random.randint(1, 2)):
            self.lines.append(f"{(result := self.fresh())}:2 = scf.if {flag} -> (i32, i32) {{")
            self.region(scope, depth, "} else {")
            self.region(scope, 0, "}")
            scope.numbers += [f"{result}#0", f"{result}#1"]

    def switch(self, scope, depth):
        selector = self.pick(["%n", self.constant(4), *scope.counters])
        self.lines.append(f"{(result := self.fresh())}:2 = scf.index_switch {selector} -> i32, i32 case 4 {{")
        self.region(scope, depth, "} case -3 {")
        self.region(scope, 0, "} default {")
        self.region(scope, 0, "}")
        scope.numbers += [f"{result}#0", f"{result}#1"]

    def scf_while(self, scope, depth):
        result, left, value, passed, first, second = (self.fresh() for _ in range(6))
        inits = f"{left} = %n, {value} = {scope.numbers[-1]}"
        self.lines.append(f"{result}:3 = scf.while ({inits}) : (index, i32) -> (index, i32, i32) {{")
        before = scope.inner([value])
        goes_on = self.define(f"arith.cmpi sgt, {left}, {self.constant(2)} : index")
        if self.random.random() < 0.6:
            self.branch(before, 0, goes_on)
        operands = f"{left}, {before.numbers[-1]}, {self.pick(before.numbers[-2:])}"
        self.lines.append(f"scf.condition({goes_on}) {operands} : index, i32, i32 }} do {{")
        self.lines.append(f"^body({passed}: index, {first}: i32, {second}: i32):")
        after = scope.inner([first, second], counters=[passed])
        self.body(after, depth)
        fewer = self.define(f"arith.subi {passed}, %s : index")
        self.lines.append(f"scf.yield {fewer}, {self.pick(after.numbers[-3:])} : index, i32 }}")
        scope.numbers += [f"{result}#1", f"{result}#2"]


def program(seed, *kinds):
    return Generator(seed, kinds).program()


def schedule(*steps, match="scf.for"):
    """A module whose main sequence binds `%loops` to the ops of this name and then takes the steps."""
    body = "\n".join(steps).replace("!op", "!transform.any_op").replace("!for", '!transform.op<"scf.for">')
    type = f'!transform.op<"{match}">'
    return f"""
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.readonly}}) {{
    %loops = transform.structured.match ops{{["{match}"]}} in %root : (!transform.any_op) -> {type}
    {body}
    transform.yield
  }}
}}"""
