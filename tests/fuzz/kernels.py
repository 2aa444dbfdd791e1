"""The shapes of code that -O3 has strategies for, each with random faults that may forbid the strategy."""

from contextlib import nullcontext
from functools import partial, reduce

from fuzz.writer import MARGIN, Writer


class Kernel(Writer):
    def body(self):
        self.faults = 0 if self.is_exact else self.pick(0, 0, 0.05, 0.2)
        self.write()

    def write(self):
        raise NotImplementedError

    def fault(self):
        return self.chance(self.faults)

    def read(self, array, *subscripts):
        """An element, or by a fault a neighbour or the mirror image."""
        subscripts = [f"{subscript} + {self.pick(-1, 1) * self.fault()}" for subscript in subscripts]
        return self.load(array, *(subscripts[::-1] if self.fault() else subscripts))

    def per_channel(self):
        return self.tiny_loop() if self.channels and not self.tiny else nullcontext()

    def accumulate(self, term, lower, upper, array, *subscripts):
        """Fold `term(k)` into one element, in memory or in a carried value."""
        fold = self.minimum if self.chance(0.15) else partial(self.arith, self.pick("add", "sub"))
        if self.chance(0.6):
            with self.loop(lower, upper) as k:
                self.update(lambda old: fold(old, term(k)), array, *subscripts)
        else:
            start = self.load(array, *subscripts) if self.chance(0.7) else self.constant()
            self.store(self.carry(lower, upper, start, lambda k, old: fold(old, term(k))), array, *subscripts)

    def neighbourhood(self, sources, counters, reach=1):
        """A damped sum of elements near the counters."""
        points = [
            self.read(self.pick(*sources), *(f"{c} + {self.random.randint(-reach, reach)}" for c in counters))
            for _ in range(self.random.randint(2, 4))
        ]
        total = reduce(lambda a, b: self.combine(a, b) if self.fault() else self.arith("add", a, b), points)
        return self.arith("mul", total, self.constant())


class Contraction(Kernel):
    """One or two matrix products or matrix-vector products, the second of which may use the first."""

    def write(self):
        source = self.argument(2)
        for remaining in reversed(range(self.pick(1, 1, 2))):
            rank = self.pick(1, 2, 2) if source.rank == 2 else 1
            target = self.local(rank) if remaining and self.chance(0.6) else self.argument(rank)
            other = self.argument(2 if rank == 2 else 3 - source.rank)
            self.product(target, source, target if self.fault() else source if self.chance(0.15) else other)
            source = target

    def product(self, target, left, right):
        def factor(array, outer, k):
            return self.read(array, *([k] if array.rank == 1 else self.pick([outer, k], [k, outer])))

        def term(k):
            return self.arith("mul", factor(left, outputs[0], k), factor(right, outputs[-1], k))

        with self.loop() as i:
            limits = self.pick((MARGIN, "%n"), (MARGIN, "%n"), (MARGIN, self.at(i, 1)), (self.at(i), "%n"))
            with self.loop(*limits) if target.rank == 2 else nullcontext() as j, self.per_channel():
                outputs = [i, j][: target.rank]
                if self.chance(0.4):
                    self.update(lambda old: self.arith("mul", old, self.constant()), target, *outputs)
                self.accumulate(term, *(limits if self.chance(0.25) else (MARGIN, "%n")), target, *outputs)
                if self.chance(0.3):
                    self.update(lambda old: self.combine(old, self.constant()), target, *outputs)


class Solver(Kernel):
    """Substitutions and factorizations, in place over a triangle."""

    def write(self):
        self.matrix = self.argument(2)
        with self.loop() as i:
            self.pick(self.substitute, self.substitute_columns, self.factor, self.factor, self.intervals)(i)

    def finish(self, pivot, array, *subscripts):
        if self.chance(0.7):
            self.update(lambda old: self.combine(old, self.read(self.matrix, pivot, pivot)), array, *subscripts)

    def product(self, first, second):
        return self.arith("mul", self.read(*first), self.read(*second))

    def substitute(self, i):
        x, mirror = self.argument(1), self.pick("{}", "{}", "symbol(%n) - {}").format
        row, upper = mirror(i), self.at(i, int(self.fault()))
        self.accumulate(lambda k: self.product((self.matrix, row, mirror(k)), (x, mirror(k))), MARGIN, upper, x, row)
        self.finish(row, x, row)

    def substitute_columns(self, i):
        x, limits = self.argument(2), self.pick((MARGIN, self.at(i)), (self.at(i, 1), "%n"))
        with self.loop() as j:
            self.accumulate(lambda k: self.product((self.matrix, i, k), (x, k, j)), *limits, x, i, j)
            self.finish(i, x, i, j)

    def factor(self, i):
        a, is_symmetric = self.matrix, self.chance(0.5)

        def term(k):
            return self.product((a, i, k), (a, j, k) if is_symmetric else (a, k, j))

        with self.loop(MARGIN, self.at(i)) as j:
            self.accumulate(term, MARGIN, self.at(j, int(self.fault())), a, i, j)
            self.finish(j, a, i, j)
        with self.loop(self.at(i), self.at(i, 1) if is_symmetric else "%n") as j:
            self.accumulate(term, MARGIN, self.at(i), a, i, j)

    def intervals(self, i):
        """Each interval is made of two shorter ones."""
        a, row = self.matrix, f"symbol(%n) + 2 - {i}"
        first = f"affine_map<(d0)[s0] -> (s0 + 3 - d0)>({i})[%n]"
        with self.loop(first) as j:
            self.accumulate(lambda k: self.product((a, row, k), (a, f"{k} + 1", j)), first, self.at(j), a, row, j)


class Stencil(Kernel):
    """A time loop of sweeps, between buffers or in place."""

    def write(self):
        rank = self.pick(1, 2, 2, 2, 3 if self.size < 50 else 2)
        fields = [self.argument(rank) for _ in range(self.pick(1, 2, 2, 3))]
        if len(fields) > 1 and self.chance(0.2):
            fields[1] = self.local(rank)
        with self.loop(0, self.pick(4, 5, 9, 21, "%n") if rank < 3 else 5):
            for source, target in zip(fields, [*fields[1:], fields[0]]):
                if self.fault():
                    with self.nest(rank - 1) as edge:
                        self.store(self.constant(), target, self.pick(2, 3, "symbol(%n)"), *edge)
                with self.nest(rank, MARGIN + self.fault()) as counters, self.per_channel():
                    value = self.neighbourhood([source], counters, self.pick(0, 1, 1, 1, 2))
                    if self.chance(0.3):
                        value = self.arith("sub", value, self.read(target, *counters))
                    self.store(value, target, *counters)


class Recurrence(Kernel):
    """Tables in which each cell needs cells above it and to its left."""

    def write(self):
        tables, row, column = [self.argument(2) for _ in range(self.pick(1, 1, 2))], self.argument(1), self.argument(1)
        earlier = [(0, -1), (-1, 0), (-1, -1), (-1, 1), (0, -2), (-2, 1), (-1, 2), (1, 0)]
        with self.nest(2) as (i, j):
            value = self.combine(self.read(row, i), self.read(column, j))
            for table in tables:
                for up, left in [*earlier[: self.pick(1, 2, 2, 3)], self.pick(*earlier)]:
                    value = self.combine(self.read(self.pick(*tables), f"{i} + {up}", f"{j} + {left}"), value)
                self.store(self.arith("mul", value, self.constant()), table, i, j)
            if self.chance(0.2):
                self.update(lambda best: self.minimum(best, value), self.argument(0))


class Stages(Kernel):
    """A pipeline through temporaries, in which each stage reads around its element."""

    def write(self):
        rank, count = self.pick(1, 2, 2, 2), self.random.randint(2, 4)
        buffers = [self.argument(rank)]
        for stage in range(1, count + 1):
            is_kept = stage == count or self.chance(0.15)
            target = self.pick(*buffers) if self.fault() else self.argument(rank) if is_kept else self.local(rank)
            with self.nest(rank) as counters, self.per_channel():
                self.store(self.neighbourhood(buffers[-2:], counters, self.pick(0, 1, 1, 2)), target, *counters)
            buffers.append(target)
        if rank == 2 and self.chance(0.3):
            with self.loop() as i:
                self.accumulate(
                    lambda k: self.read(buffers[-1], *self.pick((i, k), (k, i))), MARGIN, "%n", self.argument(1), i
                )


class Pivots(Kernel):
    """Each step updates a matrix from one of its own rows and columns."""

    def write(self):
        a, fold = self.argument(2), self.pick(self.minimum, partial(self.arith, "sub"))
        with self.loop() as k:
            lower = self.pick(MARGIN, MARGIN, self.at(k, 1), self.at(k))
            if self.chance(0.3):
                with self.loop(lower) as i:
                    self.update(lambda old: self.combine(old, self.read(a, k, k)), a, i, k)
            with self.nest(2, lower) as (i, j):
                term = self.arith(self.pick("add", "mul"), self.read(a, i, k), self.read(a, k, j))
                self.update(lambda old: fold(old, term), a, i, j)


class Checkerboard(Kernel):
    """Sweeps in place over the cells of one colour, chosen by a test or by the inner loop's start and step."""

    def write(self):
        grid = self.argument(2)
        with self.loop(0, self.pick(1, 2, 5)):
            for colour in range(self.pick(1, 2, 2)):
                with self.loop() as i:
                    if self.chance(0.3):
                        with self.loop(f"affine_map<(d0) -> ((d0 + {colour}) mod 2 + {MARGIN})>({i})", step=2) as j:
                            self.relax(grid, i, j)
                    else:
                        with self.loop() as j, self.region(self.parity(*self.pick([i, j], [i, j], [i], [j]))):
                            self.relax(grid, i, j)

    def relax(self, grid, i, j):
        offsets = self.random.sample([(0, 0), (0, 1), (0, -1), (1, 0), (-1, 0)], self.pick(2, 4))
        points = [self.read(grid, f"{i} + {down}", f"{j} + {right}") for down, right in offsets]
        self.store(self.arith("mul", reduce(partial(self.arith, "add"), points), self.constant()), grid, i, j)


class RollingRows(Kernel):
    """A recurrence that keeps only its last rows: one in place, two that are copied, or some that take turns."""

    def write(self):
        self.down, self.across = self.argument(1), self.argument(1)
        self.pick(self.in_place, self.copied, self.copied, self.in_turns)(self.pick(self.argument, self.local))

    def cell(self, i, j, *neighbours):
        value = self.combine(self.read(self.down, i), self.read(self.across, j))
        for neighbour in self.random.sample(neighbours, self.pick(2, 3, 3)):
            value = self.combine(neighbour(), value)
        return self.arith("mul", value, self.constant())

    def keep(self, array, *row):
        if array in self.locals:
            with self.loop(self.pick(MARGIN, "affine_map<()[s0] -> (s0 - 1)>()[%n]")) as j:
                self.store(self.load(array, *row, j), self.argument(1), j)

    def in_place(self, make):
        def step(j, diagonal):
            above = self.read(row, j)
            self.store(self.cell(i, j, lambda: above, lambda: diagonal, partial(self.read, row, f"{j} - 1")), row, j)
            return above

        row = make(1)
        with self.loop() as i:
            corner = self.load(row, MARGIN - 1)
            self.store(self.read(self.down, i), row, MARGIN - 1)
            self.carry(MARGIN, "%n", corner, step)
        self.keep(row)

    def copied(self, make):
        last, row = make(1), make(1)
        with self.loop() as i:
            if self.chance(0.7):
                self.store(self.read(self.down, i), row, MARGIN - 1)
            with self.loop() as j:
                places = (last, j), (last, f"{j} - 1"), self.pick((row, f"{j} - 1"), (last, f"{j} + 1"))
                self.store(self.cell(i, j, *(partial(self.read, *place) for place in places)), row, j)
            with self.loop(self.pick(MARGIN - 1, MARGIN - 1, MARGIN) + self.fault()) as j:
                self.store(self.read(row, j), last, j)
        self.keep(self.pick(last, row))

    def in_turns(self, make):
        rows, count = make(2), self.pick(2, 2, 3)
        with self.nest(2) as (i, j):
            this, last = f"{i} mod {count}", f"({i} - {1 + self.fault()}) mod {count}"
            places = (last, j), (last, f"{j} - 1"), (this, f"{j} - 1")
            self.store(self.cell(i, j, *(partial(self.load, rows, *place) for place in places)), rows, this, j)
        self.keep(rows, self.pick(0, 1))


class Window(Kernel):
    """Convolution or pooling over a wide window, which steps within the image or is clamped at its borders."""

    def write(self):
        rank, is_clamped = self.pick(1, 2, 2), self.chance(0.3)
        source = self.plain_argument(rank) if is_clamped else self.argument(rank)
        target = source if self.fault() else self.argument(rank)
        weights = self.argument(rank) if self.chance(0.6) else None
        widths = [min(self.pick(1, 3, 5, 7, 9, 16, 31), self.side, 31 if rank == 1 else 9) for _ in range(rank)]
        stride = 1 if is_clamped else self.pick(1, 1, 1, 2)

        def term(*taps):
            if is_clamped:
                clamped = map(self.clamped, counters, taps, widths)
                value = self.value(f"memref.load {self.place(source, list(clamped))}")
            else:
                value = self.load(source, *(f"{counter} * {stride} + {tap}" for counter, tap in zip(counters, taps)))
            return self.arith("mul", value, self.load(weights, *taps)) if weights else value

        def row(tap):
            return self.carry(0, widths[1], self.constant(), lambda k, old: self.arith("add", old, term(tap, k)))

        fitting = f"affine_map<()[s0] -> ((s0 - {max(widths)}) floordiv {stride} + 1)>()[%side]"
        with self.nest(rank, 0, "%side" if is_clamped else fitting) as counters, self.per_channel():
            if rank == 2 and self.chance(0.5):
                with self.loop(0, widths[0]) as tap:
                    self.accumulate(partial(term, tap), 0, widths[1], target, *counters)
            else:
                self.accumulate(term if rank == 1 else row, 0, widths[0], target, *counters)

    def clamped(self, counter, tap, width):
        position = self.index(f"d0 + d1 - {width // 2}", counter, tap)
        if self.chance(0.2):
            return self.value(f"arith.remui {self.index('d0 + s0', position)}, %side : index")
        inside = self.value(f"arith.maxsi {position}, {self.number(0)} : index")
        return self.value(f"arith.minsi {inside}, {self.index('s0 - 1')} : index")


class Indirect(Kernel):
    """Subscripts and bounds that come from data: histograms, lookups and sparse rows."""

    def write(self):
        self.bins, self.source = self.plain_argument(1), self.argument(2)
        for _ in range(self.pick(1, 1, 2)):
            with self.loop() as i:
                self.pick(self.histogram, self.histogram, self.gather, self.sparse_row)(i)

    def bin(self, i, j):
        if self.is_float or self.chance(0.4):
            return self.place(self.bins, [self.lookup(self.pick(i, j, j))])
        bits = self.arith("and", self.read(self.source, i, j), self.value(f"arith.constant 5 : {self.type}"))
        return self.place(self.bins, [self.value(f"arith.index_cast {bits} : {self.type} to index")])

    def histogram(self, i):
        with self.loop() as j:
            place, weight = self.bin(i, j), self.read(self.source, i, j) if self.chance(0.5) else self.constant()
            fold = self.combine if self.fault() else self.pick(self.minimum, *[partial(self.arith, "add")] * 3)
            self.emit(f"memref.store {(total := fold(self.value(f'memref.load {place}'), weight))}, {place}")
            if self.fault():
                self.store(total, self.source, i, j)

    def gather(self, i):
        with self.loop() as j:
            value = self.combine(self.value(f"memref.load {self.bin(i, j)}"), self.read(self.source, i, j))
            self.store(value, *((self.bins, j) if self.fault() else (self.argument(2), i, j)))

    def sparse_row(self, i):
        k, carried, total = self.name(), self.name(), self.name()
        header = f"scf.for {k} = {self.lookup(i)} to {self.lookup(f'{i} + 1')} step {self.number(1)}"
        with self.region(f"{total} = {header} iter_args({carried} = {self.constant()}) -> {self.type}"):
            term = self.value(f"memref.load {self.place(self.bins, [k])}")
            self.emit(f"scf.yield {self.arith('add', carried, term)} : {self.type}")
        self.store(total, self.bins if self.fault() else self.argument(1), i)


class Reductions(Kernel):
    """Sums and minima of rows, of columns or of everything, which later loops may use."""

    def write(self):
        def term(k):
            element = self.read(matrix, *self.pick((i, k), (i, k), (k, i)))
            return self.arith("mul", element, self.read(matrix, i, k)) if self.chance(0.4) else element

        matrix, totals = self.argument(2), self.argument(self.pick(0, 1, 1))
        with self.loop() as i, self.per_channel():
            place = [i][: totals.rank]
            self.accumulate(term, MARGIN, self.pick("%n", "%n", self.at(i)), totals, *place)
            if self.chance(0.4):
                with self.loop() as j:
                    scaled = self.combine(self.read(matrix, i, j), self.constant())
                    target = matrix if self.fault() else self.argument(2)
                    self.store(self.arith("sub", scaled, self.load(totals, *place)), target, i, j)


EXACT_KERNELS = (Contraction, Stages, Window, Indirect, Reductions, Reductions)
"""Without faults, the values of these stay small."""
KERNELS = (
    *(Contraction, Solver, Stencil, Recurrence, Stages, Pivots),
    *(Checkerboard, RollingRows, Window, Indirect, Reductions),
)
