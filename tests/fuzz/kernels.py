"""The shapes of code that -O3 has strategies for, each with random faults that may forbid the strategy."""

from contextlib import nullcontext
from functools import partial, reduce

from fuzz.writer import MARGIN, Writer


class Kernel(Writer):
    def body(self):
        self.faults = self.pick(0, 0, 0.05, 0.2)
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


KERNELS = (Contraction, Solver, Stencil, Recurrence, Stages, Pivots)
