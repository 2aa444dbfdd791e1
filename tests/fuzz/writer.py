"""Writing one random function over a few arrays, and making the arguments to call it with."""

import random
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

FLOATS = {"f64": np.float64, "f32": np.float32}
INTEGERS = {"i64": np.int64, "i32": np.int32, "i16": np.int16, "i8": np.int8}
DTYPES = FLOATS | INTEGERS
MARGIN = 3
"""Counters run from here to `%n`, and arrays reach this much further, so a small offset never leaves them."""
GUARD = 256
"""The elements before and after each array that nothing may write."""


class Array(NamedTuple):
    name: str
    element: str
    rank: int
    channels: int = 0  # the size of a short trailing dimension, if there is one
    is_strided: bool = False


class Writer:
    """The text of `@f`. Subclasses write the loops in `body`, and arrays become arguments as they are asked for."""

    def __init__(self, seed, sizes):
        self.random = rng = random.Random(seed)
        self.seed, self.size = seed, rng.choice(sizes)
        self.type = rng.choice(["f64", "f32", "f32", "i32", "i32", "i64", "i16"])
        self.is_float = self.type in FLOATS
        self.is_dynamic, self.is_mixed, self.may_alias = self.chance(0.25), self.chance(0.15), self.chance(0.3)
        self.channels = rng.randint(2, 4) if self.chance(0.12) else 0
        self.arguments, self.locals = [], []
        self.prologue, self.lines, self.callees, self.names = [], [], {}, 0
        self.tiny = []  # the counters of the tiny loops that are open
        self.table = None
        self.body()

    def body(self):
        raise NotImplementedError

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def emit(self, line):
        self.lines.append(line)

    def value(self, text):
        self.emit(f"{(name := self.name())} = {text}")
        return name

    @contextmanager
    def region(self, header):
        self.emit(header + " {")
        yield
        self.emit("}")

    @contextmanager
    def loop(self, lower=MARGIN, upper="%n", step=1):
        counter = self.name()
        with self.region(f"affine.for {counter} = {lower} to {upper} step {step}"):
            yield counter

    @contextmanager
    def nest(self, depth, lower=MARGIN, upper="%n"):
        counters = [self.name() for _ in range(depth)]
        self.lines += [f"affine.for {counter} = {lower} to {upper} {{" for counter in counters]
        yield counters
        self.emit("}" * depth)

    @contextmanager
    def tiny_loop(self):
        with self.loop(0, self.channels or self.pick(2, 3)) as counter:
            self.tiny.append(counter)
            yield counter
            self.tiny.pop()

    def carry(self, lower, upper, start, step):
        """A loop that carries one value, which `step(counter, carried)` advances."""
        counter, carried, result = self.name(), self.name(), self.name()
        header = f"{result} = affine.for {counter} = {lower} to {upper} iter_args({carried} = {start}) -> {self.type}"
        with self.region(header):
            self.emit(f"affine.yield {step(counter, carried)} : {self.type}")
        return result

    @staticmethod
    def at(counter, offset=0):
        """A loop bound that follows an outer counter."""
        return f"affine_map<(d0) -> (d0 + {offset})>({counter})"

    def _array(self, rank, is_strided=False):
        element = self.pick(*(FLOATS if self.is_float else INTEGERS)) if self.is_mixed else self.type
        return Array(self.name(), element, rank, self.channels * self.chance(0.7), is_strided)

    def argument(self, rank):
        self.arguments.append(self._array(rank, is_strided=rank > 0 and self.chance(0.06)))
        return self.arguments[-1]

    def local(self, rank):
        """A buffer with every element set."""
        array = self._array(rank)
        self.locals.append(array)
        sizes = ", ".join(["%side"] * rank * self.is_dynamic)
        self.prologue.append(f"{array.name} = memref.alloc({sizes}) : {self.memref(array)}")
        with self.nest(rank, 0, "%side") as counters, self.nest(bool(array.channels), 0, array.channels) as channel:
            place = f"{array.name}[{', '.join([*counters, *channel])}] : {self.memref(array)}"
            self.emit(f"affine.store {self.convert(self.constant(), self.type, array.element)}, {place}")
        return array

    def view(self, matrix):
        """A row, a column or the transpose of a matrix that has no channels."""
        side, fixed = "%side" if self.is_dynamic else self.side, self.random.randrange(self.side)
        general = matrix._replace(name=self.name(), is_strided=True)
        view = general._replace(name=self.name(), rank=self.pick(1, 1, 2))
        window = self.pick(f"[{fixed}, 0] [1, {side}] [1, 1]", f"[0, {fixed}] [{side}, 1] [1, 1]")
        how = f"subview {general.name}{window}" if view.rank == 1 else f"transpose {general.name} (i, j) -> (j, i)"
        self.emit(f"{general.name} = memref.cast {matrix.name} : {self.memref(matrix)} to {self.memref(general)}")
        self.emit(f"{view.name} = memref.{how} : {self.memref(general)} to {self.memref(view)}")
        return view

    @property
    def side(self):
        return self.size + 2 * MARGIN

    def memref(self, array):
        sizes = ["?" if self.is_dynamic else self.side] * array.rank + [array.channels] * bool(array.channels)
        layout = f", strided<[{', '.join('?' * len(sizes))}], offset: ?>" * array.is_strided
        return f"memref<{''.join(f'{size}x' for size in sizes)}{array.element}{layout}>"

    def place(self, array, subscripts):
        channel = self.tiny[-1] if self.tiny and self.chance(0.9) else self.random.randrange(array.channels or 1)
        subscripts = [*subscripts, channel] if array.channels else subscripts
        return f"{array.name}[{', '.join(map(str, subscripts))}] : {self.memref(array)}"

    def convert(self, value, source, target):
        if source == target:
            return value
        widens = int(source[1:]) < int(target[1:])
        cast = ("extf" if widens else "truncf") if self.is_float else ("extsi" if widens else "trunci")
        return self.value(f"arith.{cast} {value} : {source} to {target}")

    def load(self, array, *subscripts):
        return self.convert(self.value(f"affine.load {self.place(array, subscripts)}"), array.element, self.type)

    def store(self, value, array, *subscripts):
        self.emit(f"affine.store {self.convert(value, self.type, array.element)}, {self.place(array, subscripts)}")

    def update(self, change, array, *subscripts):
        """Replace one element by `change(element)`."""
        place = self.place(array, subscripts)
        old = self.convert(self.value(f"affine.load {place}"), array.element, self.type)
        self.emit(f"affine.store {self.convert(change(old), self.type, array.element)}, {place}")

    def lookup(self, counter):
        """A subscript that depends on data."""
        self.table = self.table or Array(self.name(), "i32", 1)
        entry = self.value(f"affine.load {self.place(self.table, [counter])}")
        return self.value(f"arith.index_cast {entry} : i32 to index")

    def constant(self):
        number = self.pick(0.25, -0.5, 0.125) if self.is_float else self.pick(3, -7, 5)
        return self.value(f"arith.constant {number} : {self.type}")

    def arith(self, name, lhs, rhs):
        return self.value(f"arith.{name}{'f' if self.is_float else 'i'} {lhs}, {rhs} : {self.type}")

    def less(self, lhs, rhs):
        return self.value(f"arith.{'cmpf olt' if self.is_float else 'cmpi slt'}, {lhs}, {rhs} : {self.type}")

    def minimum(self, lhs, rhs):
        if self.chance(0.5):
            return self.value(f"arith.{'minimumf' if self.is_float else 'minsi'} {lhs}, {rhs} : {self.type}")
        return self.value(f"arith.select {self.less(lhs, rhs)}, {lhs}, {rhs} : {self.type}")

    def divide(self, lhs, rhs):
        """A division that is defined for all values. For integers, that may depend on the branch around it."""
        if self.is_float:
            return self.arith("div", lhs, self.arith("add", self.arith("mul", rhs, rhs), self.constant()))
        name = self.pick("divsi", "remsi", "divui", "remui", "floordivsi", "ceildivsi")
        if self.chance(0.5):
            return self.value(f"arith.{name} {lhs}, {self.constant()} : {self.type}")
        positive = self.less(self.value(f"arith.constant 0 : {self.type}"), rhs)
        return self.choose(f"scf.if {positive}", lambda: self.value(f"arith.{name} {lhs}, {rhs} : {self.type}"), lhs)

    def choose(self, header, compute, otherwise):
        result, terminator = self.name(), header.partition(".")[0] + ".yield"
        with self.region(f"{result} = {header} -> {self.type}"):
            self.emit(f"{terminator} {compute()} : {self.type}\n}} else {{\n{terminator} {otherwise} : {self.type}")
        return result

    def call(self, name, operands, types, results, body):
        """Call a private function whose arguments are `%p0`, `%p1` ..."""
        parameters = ", ".join(f"%p{position}: {type}" for position, type in enumerate(types))
        self.callees[name] = f"func.func private @{name}({parameters}) -> ({results}) {{\n{body}\n}}"
        return f"func.call @{name}({', '.join(operands)}) : ({', '.join(types)}) -> ({results})"

    def combine(self, lhs, rhs):
        draw = self.random.random()
        if draw < 0.1:
            return self.minimum(lhs, rhs)
        if draw < 0.14:
            return self.divide(lhs, rhs)
        if draw < 0.16:
            body = f"%r = arith.sub{'f' if self.is_float else 'i'} %p1, %p0 : {self.type}\nreturn %r : {self.type}"
            return self.value(self.call("difference", [lhs, rhs], [self.type] * 2, self.type, body))
        return self.arith(self.pick("add", "add", "sub", "mul"), lhs, rhs)

    @property
    def parameters(self):
        return [*self.arguments, *filter(None, [self.table])]

    @property
    def text(self):
        noalias = " {llvm.noalias}" * (not self.may_alias)
        arguments = "".join(f"{array.name}: {self.memref(array)}{noalias}, " for array in self.parameters)
        side = "affine.apply affine_map<()[s0] -> (s0)>()[%size]"
        return "\n".join(
            [
                *self.callees.values(),
                f"func.func @f({arguments}%size: index) {{",
                f"%side = {side}" if self.is_dynamic else f"%side = arith.constant {self.side} : index",
                f"%n = affine.apply affine_map<()[s0] -> (s0 - {MARGIN})>()[%side]",
                *self.prologue,
                *self.lines,
                *(f"memref.dealloc {array.name} : {self.memref(array)}" for array in self.locals),
                "return\n}\n",
            ]
        )

    def inputs(self, overlap=False):
        """Fresh arguments, and the memory that holds them with guards between them.

        With `overlap`, arrays that may alias do, at a small distance.
        """
        rng, arguments, memories = np.random.default_rng(self.seed), [], {}
        for array in self.parameters:
            shape = [self.side] * array.rank + [array.channels] * bool(array.channels)
            step = 2 if array.is_strided else 1
            count, start = int(np.prod(shape)) * step, GUARD + int(rng.integers(4))
            shares = overlap and self.may_alias and array is not self.table
            key = (array.element, count) if shares else array.name
            if key not in memories:
                memories[key] = self._numbers(rng, array, count + 2 * GUARD + 4)
            elements = memories[key][start : start + count : step].reshape(shape)
            arguments.append(elements.swapaxes(0, array.rank - 1) if array.is_strided and start % 2 else elements)
        return [*arguments, self.side], list(memories.values())

    def _numbers(self, rng, array, count):
        if array is self.table:
            return rng.integers(0, self.side, count).astype(np.int32)
        return (rng.uniform(-1, 1, count) * (0.5 if self.is_float else 99)).astype(DTYPES[array.element])
