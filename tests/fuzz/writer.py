"""Writing one random function over a few arrays, and making the arguments to call it with."""

import math
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from fuzz.text import Text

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
    pitch: str = ""  # if the memref is flat, the distance between rows. Rows overlap if it is less than `%side`

    @property
    def is_plain(self):
        return not (self.channels or self.pitch)


class Writer(Text):
    """The text of `@f`. Subclasses write the loops in `body`, and arrays become arguments as they are asked for.

    An exact program holds small whole numbers in floats, so that regrouping its sums changes no result.
    """

    types = ("f64", "f32", "f32", "i32", "i32", "i64", "i16")
    roominess = 0

    def __init__(self, seed, sizes, is_exact=False):
        super().__init__(seed)
        rng = self.random
        self.seed, self.size, self.is_exact = seed, rng.choice(sizes), is_exact
        self.type = rng.choice(list(FLOATS) if is_exact else self.types)
        self.is_float = self.type in FLOATS
        self.is_dynamic, self.may_alias = self.chance(0.35), self.chance(0.3) and not is_exact
        if self.is_dynamic and self.chance(0.1):
            self.size = rng.randint(0, 2)
        self.elements = self._elements()
        self.extension = self.pick("extsi", "extui")
        self.flatness, self.raggedness = self.pick(0, 0, 0, 0, 0.5, 1), self.pick(0, 0, 0.4)
        self.shorter = MARGIN + rng.randint(-1, self.size)  # `%m`, a second bound
        self.room = 2 if self.chance(self.roominess) else 1  # with 2, arrays also hold the sum of two counters
        self.asks_for_size = self.chance(0.3)
        self.channels = rng.randint(2, 4) if self.chance(0.12) else 0
        self.arguments, self.locals = [], []
        self.prologue, self.callees = [], {}
        self.tiny = []  # the counters of the tiny loops that are open
        self.table = None
        self.body()

    def body(self):
        raise NotImplementedError

    def _elements(self):
        """The element types of the arrays. Values are converted to the type of the computation and back."""
        if self.is_exact or self.chance(0.85 if self.is_float else 0.6):
            return [self.type]
        return list(FLOATS) if self.is_float else self.pick(list(INTEGERS), ["i8"], ["i8", self.type], ["i16"])

    def _upper(self, bound):
        return "%m" if bound == "%n" and self.chance(self.raggedness) else bound

    @contextmanager
    def loop(self, lower=MARGIN, upper="%n", step=1):
        counter = self.name()
        with self.region(f"affine.for {counter} = {lower} to {self._upper(upper)} step {step}"):
            yield counter

    @contextmanager
    def nest(self, depth, lower=MARGIN, upper="%n"):
        counters = [self.name() for _ in range(depth)]
        self.lines += [f"affine.for {counter} = {lower} to {self._upper(upper)} {{" for counter in counters]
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
        header = f"{result} = affine.for {counter} = {lower} to {self._upper(upper)}"
        with self.region(f"{header} iter_args({carried} = {start}) -> {self.type}"):
            self.emit(f"affine.yield {step(counter, carried)} : {self.type}")
        return result

    @staticmethod
    def at(counter, offset=0):
        """A loop bound that follows an outer counter."""
        return f"affine_map<(d0) -> (d0 + {offset})>({counter})"

    def _array(self, rank, is_strided=False):
        is_flat = rank > 1 and not is_strided and self.chance(self.flatness)
        pitch = self.pick("%side", "%side", "%side", "%n") * is_flat
        return Array(self.name(), self.pick(*self.elements), rank, self.channels * self.chance(0.7), is_strided, pitch)

    def plain_argument(self, rank):
        """An array of the computation's type that `memref.load` can take with a subscript per dimension."""
        self.arguments.append(Array(self.name(), self.type, rank))
        return self.arguments[-1]

    def argument(self, rank):
        self.arguments.append(self._array(rank, is_strided=rank > 0 and self.chance(0.06)))
        return self.arguments[-1]

    def local(self, rank):
        """A buffer with every element set."""
        array = self._array(rank)
        self.locals.append(array)
        sizes = ["%side"] * rank
        if array.pitch:
            product = " * ".join(["s0"] * rank + [str(array.channels or 1)])
            sizes = [self.name()]
            self.prologue.append(f"{sizes[0]} = affine.apply affine_map<()[s0] -> ({product})>()[%side]")
        self.prologue.append(
            f"{array.name} = memref.alloc({', '.join(sizes * self.is_dynamic)}) : {self.memref(array)}"
        )
        with self.nest(rank, 0, "%side") as counters, self.nest(bool(array.channels), 0, array.channels) as channel:
            place = self._element(array, [*counters, *channel])
            self.emit(f"affine.store {self.convert(self.constant(), self.type, array.element)}, {place}")
        return array

    def view(self, matrix):
        """A row, a column or the transpose of a plain matrix."""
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
        return (self.size + MARGIN) * self.room + MARGIN

    def shape(self, array):
        sizes = [self.side] * array.rank + [array.channels] * bool(array.channels)
        return [math.prod(sizes)] if array.pitch else sizes

    def memref(self, array):
        sizes = ["?" if self.is_dynamic and axis < array.rank else size for axis, size in enumerate(self.shape(array))]
        layout = f", strided<[{', '.join('?' * len(sizes))}], offset: ?>" * array.is_strided
        return f"memref<{''.join(f'{size}x' for size in sizes)}{array.element}{layout}>"

    def place(self, array, subscripts):
        channel = self.tiny[-1] if self.tiny and self.chance(0.9) else self.random.randrange(array.channels or 1)
        return self._element(array, [*subscripts, channel] if array.channels else subscripts)

    def _element(self, array, subscripts):
        if array.pitch:
            static = self.size + MARGIN if array.pitch == "%n" else self.side
            pitches = [f"symbol({array.pitch})" if self.is_dynamic else static] * (array.rank - 1) + [array.channels]
            flat, *inner = subscripts
            for pitch, subscript in zip(pitches, inner):
                flat = f"({flat}) * {pitch} + {subscript}"
            subscripts = [flat]
        return f"{array.name}[{', '.join(map(str, subscripts))}] : {self.memref(array)}"

    def convert(self, value, source, target):
        if source == target:
            return value
        widens = int(source[1:]) < int(target[1:])
        cast = ("extf" if widens else "truncf") if self.is_float else (self.extension if widens else "trunci")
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

    def index(self, expression, *counters):
        """The value of an affine expression in `d0`, `d1` ... and `s0`, which is `%side`."""
        dims = ", ".join(f"d{position}" for position in range(len(counters)))
        return self.value(f"affine.apply affine_map<({dims})[s0] -> ({expression})>({', '.join(counters)})[%side]")

    def number(self, number):
        return self.value(f"arith.constant {number} : index")

    def parity(self, *counters):
        """The header of a branch that is taken where the counters add up to an even number, or to an odd one."""
        dims, odd = [f"d{position}" for position in range(len(counters))], self.pick(0, 1)
        if self.chance(0.5):
            condition = f"({' + '.join(dims)} + {odd}) mod 2 == 0"
            return f"affine.if affine_set<({', '.join(dims)}) : ({condition})>({', '.join(counters)})"
        name, operand = self.pick(("remui", 2), ("remsi", 2), ("andi", 1))
        total, operand, odd = self.index(" + ".join(dims), *counters), self.number(operand), self.number(odd)
        rest = self.value(f"arith.{name} {total}, {operand} : index")
        return "scf.if " + self.value(f"arith.cmpi {self.pick('eq', 'ne')}, {rest}, {odd} : index")

    def lookup(self, counter):
        """A subscript that depends on data."""
        self.table = self.table or Array(self.name(), "i32", 1)
        entry = self.value(f"affine.load {self.place(self.table, [counter])}")
        return self.value(f"arith.index_cast {entry} : i32 to index")

    def constant(self):
        floats = (2.0, -1.0, -2.0) if self.is_exact else (0.25, -0.5, 0.125)
        number = self.pick(*floats) if self.is_float else self.pick(3, -7, 5)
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
        if self.is_exact:
            return self.arith("div", lhs, self.constant())
        if self.is_float:
            return self.arith("div", lhs, self.arith("add", self.arith("mul", rhs, rhs), self.constant()))
        name = self.pick("divsi", "remsi", "divui", "remui", "floordivsi", "ceildivsi")
        if self.chance(0.5):
            return self.value(f"arith.{name} {lhs}, {self.constant()} : {self.type}")
        positive = self.less(self.value(f"arith.constant 0 : {self.type}"), rhs)
        return self.choose(f"scf.if {positive}", lambda: self.value(f"arith.{name} {lhs}, {rhs} : {self.type}"), lhs)

    def mix_bits(self, lhs, rhs):
        """What code for pixels and hashes does with integers."""
        if self.chance(0.6):
            return self.arith(self.pick("and", "or", "xor", "maxs", "minu", "maxu"), lhs, rhs)
        if self.chance(0.3):
            return self.value(f"math.absi {self.arith('sub', lhs, rhs)} : {self.type}")
        amount = self.value(f"arith.constant {self.pick(1, 4, 7, 8)} : {self.type}")
        return self.arith(self.pick("shl", "shrs", "shru"), self.arith(self.pick("add", "mul"), lhs, rhs), amount)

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
        if draw < 0.3 and not self.is_float:
            return self.mix_bits(lhs, rhs)
        return self.arith(self.pick("add", "add", "sub", "mul"), lhs, rhs)

    @property
    def parameters(self):
        return [*self.arguments, *filter(None, [self.table])]

    @property
    def text(self):
        noalias = " {llvm.noalias}" * (not self.may_alias)
        arguments = "".join(f"{array.name}: {self.memref(array)}{noalias}, " for array in self.parameters)
        return "\n".join(
            [
                *self.callees.values(),
                f"func.func @f({arguments}%size: index, %bound: index) {{",
                *self._sizes(),
                f"%n = affine.apply affine_map<()[s0] -> ((s0 - {MARGIN}) floordiv {self.room})>()[%side]",
                *self.prologue,
                *self.lines,
                *(f"memref.dealloc {array.name} : {self.memref(array)}" for array in self.locals),
                "return\n}\n",
            ]
        )

    def _sizes(self):
        if not self.is_dynamic:
            return f"%side = arith.constant {self.side} : index", f"%m = arith.constant {self.shorter} : index"
        same, first = "affine.apply affine_map<()[s0] -> (s0)>()", self.arguments[0]
        dim = f"memref.dim {first.name}, %zero : {self.memref(first)}"
        side = dim if self.asks_for_size and first.rank and not first.pitch else f"{same}[%size]"
        return "%zero = arith.constant 0 : index", f"%side = {side}", f"%m = {same}[%bound]"

    def inputs(self, overlap=False):
        """Fresh arguments, and the memory that holds them with guards between them.

        With `overlap`, arrays that may alias do, at a small distance.
        """
        rng, arguments, memories = np.random.default_rng(self.seed), [], {}
        for array in self.parameters:
            shape, step = self.shape(array), 2 if array.is_strided else 1
            count, start = math.prod(shape) * step, GUARD + int(rng.integers(4))
            shares = overlap and self.may_alias and array is not self.table
            key = (array.element, count) if shares else array.name
            if key not in memories:
                memories[key] = self._numbers(rng, array, count + 2 * GUARD + 4)
            elements = memories[key][start : start + count : step].reshape(shape)
            arguments.append(elements.swapaxes(0, array.rank - 1) if array.is_strided and start % 2 else elements)
        return [*arguments, self.side, self.shorter], list(memories.values())

    def _numbers(self, rng, array, count):
        if array is self.table:
            return rng.integers(0, self.side, count).astype(np.int32)
        if self.is_exact:
            return rng.integers(-1, 2 if self.type == "f32" else 9, count).astype(DTYPES[array.element])
        if self.is_float:
            return rng.uniform(-0.5, 0.5, count).astype(DTYPES[array.element])
        largest = 99 if self.seed % 2 else np.iinfo(DTYPES[array.element]).max
        return rng.integers(-largest - 1, largest, count, DTYPES[array.element], endpoint=True)
