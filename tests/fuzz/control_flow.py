"""Seeded random programs of structured loops and branches, free of undefined behaviour."""

import numpy as np

from fuzz.text import Text

GRID = "memref<10x10xi32>"
HEADER = f"""
func.func @f(%A: memref<8xi32>, %B: memref<8xi32>, %G: {GRID}, %H: {GRID}, %n: index, %m: index, %s: index, %x: i32)
    -> i32 {{
  %V = memref.subview %A[2] [4] [1] : memref<8xi32> to memref<4xi32, strided<[1], offset: 2>>
"""
BUFFERS = [("%A", "memref<8xi32>"), ("%B", "memref<8xi32>"), ("%V", "memref<4xi32, strided<[1], offset: 2>>")]
SIZES = [(7, 2, 3), (-3, -5, 2), (4, 9, 1), (0, 0, 4), (-4, 5, 3)]


def argument_sets():
    """Among them are empty ranges, and ranges whose upper bound is below the lower one."""
    row, grid = np.arange(8, dtype=np.int32), np.arange(100, dtype=np.int32).reshape(10, 10)
    return [[row.copy(), row * 3 - 7, grid.copy(), 50 - grid, *sizes, 5] for sizes in SIZES]


class Scope:
    def __init__(self, numbers, dims, counters):
        self.numbers, self.dims, self.counters = list(numbers), list(dims), list(counters)

    def inner(self, numbers=(), dims=(), counters=()):
        return Scope([*self.numbers, *numbers], [*self.dims, *dims], [*self.counters, *counters])


class ControlFlow(Text):
    """`kinds` names the methods that may write a construct."""

    def __init__(self, seed, kinds):
        super().__init__(seed)
        self.kinds, self.constants = kinds, {}

    def program(self):
        scope = Scope(["%x"], [], [])
        for _ in range(2):
            getattr(self, self.pick(*self.kinds))(scope, 2)
        total = self.value(f"arith.addi {scope.numbers[-1]}, {self.pick(*scope.numbers)} : i32")
        constants = [f"{name} = arith.constant {value} : {type}" for (value, type), name in self.constants.items()]
        return HEADER + "\n".join([*constants, *self.lines, f"return {total} : i32", "}"])

    def constant(self, value, type="index"):
        return self.constants.setdefault((value, type), self.name())

    def body(self, scope, depth):
        if depth and self.chance(0.4):
            getattr(self, self.pick(*self.kinds))(scope, depth - 1)
            return
        for _ in range(self.random.randint(1, 4)):
            if depth and self.chance(0.3):
                getattr(self, self.pick(*self.kinds))(scope, depth - 1)
            else:
                self.pick(self.load, self.load, self.store, self.compute, self.count, self.show)(scope)

    def access(self, scope):
        buffer, type = self.pick(*BUFFERS)
        subscript = f"{self.pick(*scope.dims)} mod 4" if scope.dims and self.chance(0.5) else self.pick(*"0123")
        return f"{buffer}[{subscript}] : {type}"

    def load(self, scope):
        scope.numbers.append(self.value(f"affine.load {self.access(scope)}"))

    def store(self, scope):
        self.emit(f"affine.store {self.pick(*scope.numbers)}, {self.access(scope)}")

    def compute(self, scope):
        name = self.pick("addi", "subi", "muli", "xori")
        scope.numbers.append(self.value(f"arith.{name} {scope.numbers[-1]}, {self.pick(*scope.numbers)} : i32"))

    def count(self, scope):
        counter = self.pick(*(scope.counters or ["%n"]))
        if self.chance(0.4):
            counter = self.value(f"affine.min affine_map<(i, n) -> (3, n - i)>({counter}, %n)")
        elif self.chance(0.25):
            parts = self.name()
            self.emit(f"{parts}:2 = affine.delinearize_index {counter} into ({self.pick(3, '%s')}) : index, index")
            counter = self.value(f"affine.linearize_index [{parts}#1, {parts}#0] by ({self.pick(2, '%s')}) : index")
        elif self.chance(0.5):
            amount = self.pick("%m", self.constant(3), self.constant(-2))
            counter = self.value(f"arith.{self.pick('addi', 'muli')} {counter}, {amount} : index")
        scope.numbers.append(self.value(f"arith.index_cast {counter} : index to i32"))
        self.compute(scope)

    def show(self, scope):
        self.emit(f"vector.print {scope.numbers[-1]} : i32")

    def loop(self, dialect, header, suffix, outer, inner, depth, prologue=None):
        count = self.pick(0, 1, 1, 2)
        carried, result = [self.name() for _ in range(count)], self.name()
        inits = [outer.numbers[-1], self.pick(*outer.numbers)]
        types = ", ".join(["i32"] * count)
        if count:
            pairs = ", ".join(f"{name} = {init}" for name, init in zip(carried, inits))
            header = f"{result}:{count} = {header} iter_args({pairs}) -> ({types})"
        self.emit(f"{header}{suffix} {{")
        inner.numbers += carried
        if prologue:
            inner.numbers.append(self.value(prologue))
        self.body(inner, depth)
        yielded = [inner.numbers[-1], self.pick(*inner.numbers)][:count]
        self.emit(f"{dialect}.yield {', '.join(yielded)} : {types} }}" if count else "}")
        outer.numbers += [f"{result}#{position}" for position in range(count)]

    def affine_for(self, scope, depth):
        counter, step = self.name(), self.pick(1, 1, 2, 3)
        lower = self.pick("0", "0", "2", "%m", *(f"affine_map<(i) -> (i)>({dim})" for dim in scope.dims[-1:]))
        upper = self.pick("1", "4", "9", "%n", "%m", "min affine_map<()[n] -> (n, 6)>()[%n]")
        inner = scope.inner(dims=[counter], counters=[counter])
        self.loop("affine", f"affine.for {counter} = {lower} to {upper} step {step}", "", scope, inner, depth)

    def scf_for(self, scope, depth):
        counter = self.name()
        lower = self.pick(self.constant(0), self.constant(0), self.constant(3), "%m")
        upper = self.pick(self.constant(1), self.constant(4), self.constant(8), "%n", "%n", "%m")
        if self.chance(0.2):
            upper = self.value(f"affine.min affine_map<(i) -> (4, i)>({self.pick('%n', *scope.counters)})")
        step = self.pick(self.constant(1), self.constant(3), "%s")
        header = f"scf.for {counter} = {lower} to {upper} step {step}"
        self.loop("scf", header, "", scope, scope.inner(counters=[counter]), depth)

    def narrow_for(self, scope, depth):
        counter, sign = self.name(), self.pick("", "unsigned")
        lower, upper = (self.constant(self.pick(-128, -100, -1, 0, 60, 127), "i8") for _ in range(2))
        if self.chance(0.4):
            upper = self.value("arith.index_cast %n : index to i8")
        header = f"scf.for {sign} {counter} = {lower} to {upper} step {self.constant(self.pick(50, 60, 127), 'i8')}"
        self.loop("scf", header, " : i8", scope, scope.inner(), depth, f"arith.extsi {counter} : i8 to i32")

    def condition(self, scope):
        numbers = self.pick(*scope.numbers), self.constant(self.pick(0, 9), "i32")
        return self.value("arith.cmpi slt, {}, {} : i32".format(*numbers))

    def arm(self, scope, depth, closing):
        inner = scope.inner()
        if self.chance(0.8):
            self.body(inner, depth)
        self.emit(f"scf.yield {inner.numbers[-1]}, {self.pick(*inner.numbers)} : i32, i32 {closing}")

    def branch(self, scope, depth, condition=None):
        flag = condition or self.condition(scope)
        for _ in range(1 if condition else self.random.randint(1, 2)):
            self.emit(f"{(result := self.name())}:2 = scf.if {flag} -> (i32, i32) {{")
            self.arm(scope, depth, "} else {")
            self.arm(scope, 0, "}")
            scope.numbers += [f"{result}#0", f"{result}#1"]

    def switch(self, scope, depth):
        selector = self.pick("%n", self.constant(4), *scope.counters)
        self.emit(f"{(result := self.name())}:2 = scf.index_switch {selector} -> i32, i32 case 4 {{")
        self.arm(scope, depth, "} case -3 {")
        self.arm(scope, 0, "} default {")
        self.arm(scope, 0, "}")
        scope.numbers += [f"{result}#0", f"{result}#1"]

    def scf_while(self, scope, depth):
        result, left, value, passed, first, second = (self.name() for _ in range(6))
        inits = f"{left} = %n, {value} = {scope.numbers[-1]}"
        self.emit(f"{result}:3 = scf.while ({inits}) : (index, i32) -> (index, i32, i32) {{")
        before = scope.inner([value])
        goes_on = self.value(f"arith.cmpi sgt, {left}, {self.constant(2)} : index")
        if self.chance(0.6):
            self.branch(before, 0, goes_on)
        operands = f"{left}, {before.numbers[-1]}, {self.pick(*before.numbers[-2:])}"
        self.emit(f"scf.condition({goes_on}) {operands} : index, i32, i32 }} do {{")
        self.emit(f"^body({passed}: index, {first}: i32, {second}: i32):")
        after = scope.inner([first, second], counters=[passed])
        self.body(after, depth)
        fewer = self.value(f"arith.subi {passed}, %s : index")
        self.emit(f"scf.yield {fewer}, {self.pick(*after.numbers[-3:])} : index, i32 }}")
        scope.numbers += [f"{result}#1", f"{result}#2"]

    def sweeps(self, scope, depth):
        """Sibling loops over one range, in each of which the iterations are independent."""
        kind = self.pick("forall", "forall", "parallel", "for")
        ranges = [self.range() for _ in range(1 if kind == "for" else self.pick(1, 2))]
        for _ in range(self.pick(1, 2, 2, 3)):
            if self.chance(0.15):
                ranges[0] = self.range()
            counters, result = [self.name() for _ in ranges], self.name()
            reduces = kind == "parallel" and self.chance(0.3)
            init = f" init ({scope.numbers[-1]}) -> i32" * reduces
            with self.region(f"{result} = " * reduces + self.sweep_header(kind, counters, ranges) + init):
                value = self.cell(scope.inner(counters=counters), counters)
                if reduces:
                    with self.region(f"scf.reduce({value} : i32)"):
                        self.emit(f"^fold({(first := self.name())}: i32, {(second := self.name())}: i32):")
                        self.emit(f"scf.reduce.return {self.value(f'arith.addi {first}, {second} : i32')} : i32")
            scope.numbers += [result] * reduces
            if self.chance(0.15):
                self.body(scope, 0)

    def range(self):
        return self.pick(0, 0, 0, 1, 3), self.pick(0, 1, 4, 7, 8, "%n", "%n", "%m"), self.pick(1, 1, 1, 3, "%s")

    def sweep_header(self, kind, counters, ranges):
        def operand(bound):
            is_literal = isinstance(bound, str) or (kind == "forall" and self.chance(0.7))
            return str(bound) if is_literal else self.constant(bound)

        lower, upper, step = (", ".join(map(operand, bounds)) for bounds in zip(*ranges))
        if kind == "for":
            return f"scf.for {counters[0]} = {lower} to {upper} step {step}"
        return f"scf.{kind} ({', '.join(counters)}) = ({lower}) to ({upper}) step ({step})"

    def cell(self, scope, counters):
        """Write this iteration's element of one grid, from that element or from any of the other grid."""
        target, other = self.random.sample(["%G", "%H"], 2)
        own = [*counters, self.constant(2)][:2]
        shifted = [self.value(f"arith.addi {own[0]}, {self.constant(1)} : index"), own[1]]
        source, subscripts = self.pick((target, own), (other, own), (other, own), (other, own[::-1]), (other, shifted))
        self.pick(self.load, self.count)(scope)
        scope.numbers.append(self.value(f"memref.load {source}[{', '.join(subscripts)}] : {GRID}"))
        self.compute(scope)
        self.emit(f"memref.store {scope.numbers[-1]}, {target}[{', '.join(own)}] : {GRID}")
        return scope.numbers[-1]


def program(seed, *kinds):
    return ControlFlow(seed, kinds).program()
