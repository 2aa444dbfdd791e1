"""Loop nests with no plan behind them, whose subscripts stay in bounds whatever the loops do."""

from contextlib import nullcontext

from fuzz.writer import MARGIN, Writer

CONDITIONS = ("d0 - d1 >= 0", "d0 - 5 >= 0", "d0 + d1 - 9 == 0", "d0 mod 3 == 0", "d0 - 4 >= 0, 20 - d1 >= 0")
CAPPED = "min affine_map<()[s0] -> (s0, 21)>()[%n]"


class Nests(Writer):
    roominess = 0.25

    def body(self):
        self.wildness = self.pick(0.3, 1, 1, 2)
        self.arrays = [self.argument(rank) for rank in (2, 2, 1, self.pick(0, 1, 2))]
        self.arrays += [self.local(self.pick(0, 1, 2, 2)) for _ in range(self.pick(0, 0, 1, 2))]
        if self.chance(0.15) and self.arrays[0].is_plain:
            self.arrays.append(self.view(self.arrays[0]))
        if self.chance(0.1):  # few arrays make many dependences
            self.arrays = [self.arrays[0], self.arrays[-1], self.alias(self.arrays[0])]
        values = []
        for _ in range(self.pick(1, 1, 2, 2, 3)):
            if self.rarely(0.15):
                values.append(self.load(*self.element([])) if self.chance(0.5) else self.constant())
                self.store(values[-1], *self.element([]))
            self.any_loop([], values, self.pick(1, 2, 2, 2, 3))

    def alias(self, array):
        alias = array._replace(name=self.name())
        self.emit(f"{alias.name} = memref.assume_alignment {array.name}, 1 : {self.memref(array)}")
        return alias

    def rarely(self, probability):
        return self.chance(probability * self.wildness)

    def subscript(self, counter, counters):
        if counter is None:
            return self.random.randint(0, MARGIN)
        if self.tiny and self.chance(0.4):
            return f"{counter} + {self.tiny[-1]} - 1"
        if self.room > 1 and self.chance(0.3):
            return f"{counter} + {self.pick(counter, f'{counter} + 1', 'symbol(%n)', *counters)}"
        if self.rarely(0.07):
            return self.pick(f"symbol(%n) - {counter}", f"{counter} floordiv 2", f"{counter} mod 4")
        return f"{counter} + {self.random.randint(-2, 2) * self.rarely(0.25)}"

    def element(self, counters):
        array = self.pick(*self.arrays)
        chosen = self.random.sample([*counters, None, None][: max(len(counters), array.rank)], array.rank)
        if self.chance(0.7):
            chosen.sort(key=lambda counter: counters.index(counter) if counter else -1)
        return array, *(self.subscript(counter, counters) for counter in chosen)

    def scattered_place(self, counters):
        """An element that data chooses, if some array has the type of the computation."""
        arrays = [array for array in self.arrays if array.rank and array.element == self.type and array.is_plain]
        if not arrays:
            return None
        array = self.pick(*arrays)
        subscripts = [self.pick(*counters), self.lookup(self.pick(*counters))][-array.rank :]
        self.random.shuffle(subscripts)
        return self.place(array, subscripts)

    def operand(self, counters, values):
        if values and self.chance(0.3):
            return self.pick(*values)
        if self.rarely(0.03) and (place := self.scattered_place(counters)):
            return self.value(f"memref.load {place}")
        if self.rarely(0.04):
            number = self.value(f"arith.index_cast {self.pick(*counters)} : index to i32")
            if self.is_float:
                return self.value(f"arith.sitofp {number} : i32 to {self.type}")
            return self.convert(number, "i32", self.type)
        return self.load(*self.element(counters))

    def condition(self, counters, value):
        if self.chance(0.2):
            return self.parity(*counters[-2:])
        if self.chance(0.6):
            return f"affine.if affine_set<(d0, d1) : ({self.pick(*CONDITIONS)})>({counters[-1]}, {counters[0]})"
        return f"scf.if {self.less(value, self.constant())}"

    def expression(self, counters, values):
        result = self.operand(counters, values)
        for _ in range(self.pick(0, 1, 1, 2)):
            result = self.combine(result, self.operand(counters, values))
        if self.rarely(0.05):
            return self.choose(self.condition(counters, result), lambda: self.operand(counters, values), result)
        return self.combine(result, self.constant()) if self.chance(0.3) else result

    def statement(self, counters, values):
        if not self.tiny and self.chance(0.6 if self.channels else 0.04):
            with self.tiny_loop():
                self.statement(counters, list(values))
            return
        result = self.expression(counters, values)
        values.append(result)
        if self.rarely(0.12):
            with self.region(self.condition(counters, result)):
                self.write(counters, result)
                if self.chance(0.3):
                    self.emit("} else {")
                    self.write(counters, self.constant())
        else:
            self.write(counters, result)

    def write(self, counters, value):
        if self.rarely(0.03) and (place := self.scattered_place(counters)):
            self.emit(f"memref.store {self.combine(self.value(f'memref.load {place}'), value)}, {place}")
        elif self.rarely(0.02):
            self.write_by_call(counters, value)
        elif self.chance(0.55):
            self.update(lambda old: self.combine(old, value), *self.element(counters))
        else:
            self.store(value, *self.element(counters))

    def write_by_call(self, counters, value):
        array = self.pick(*self.arrays)
        if array.is_plain:
            body = f"affine.store %p2, {self.place(array._replace(name='%p0'), ['symbol(%p1)'] * array.rank)}"
            operands = [array.name, self.pick(*counters), self.convert(value, self.type, array.element)]
            types = [self.memref(array), "index", array.element]
            self.emit(self.call(f"set_{array.name[1:]}", operands, types, "", body + "\nreturn"))

    def bounds(self, counters):
        lower, upper = MARGIN, "%n"
        if self.rarely(0.15):
            upper = self.pick(*(MARGIN + min(trips, self.size) for trips in (0, 1, 3)), CAPPED)
        if self.rarely(0.05):
            lower = f"max affine_map<()[s0] -> (s0 - 4, {MARGIN})>()[%n]"
        if counters and self.rarely(0.05):
            bound = self.pick(f"d0 floordiv 2 + {MARGIN}", f"d0 mod 4 + {MARGIN}", "d0 + 4")
            upper = f"min affine_map<(d0)[s0] -> ({bound}, s0)>({counters[-1]})[%n]"
        elif counters and self.rarely(0.25):
            outer = self.pick(*counters)
            lower, upper = self.pick((self.at(outer, self.pick(0, 1)), "%n"), (lower, self.at(outer, self.pick(0, 1))))
        return lower, upper

    def any_loop(self, counters, values, depth):
        if counters and self.chance(0.25):
            values.append(self.reduction(counters, values))
            self.write(counters, values[-1])
            return
        with self.loop(*self.bounds(counters), self.pick(2, 3) if self.rarely(0.08) else 1) as counter:
            inner, known, arrays = [*counters, counter], list(values), list(self.arrays)
            if self.rarely(0.06):
                self.arrays.append(self.cell(self.expression(inner, known)))
            for _ in range(self.pick(1, 1, 1, 1, 2, 2, 3)):
                if depth > 1 and self.chance(0.8):
                    self.any_loop(inner, known, depth - 1)
                else:
                    self.statement(inner, known)
            self.arrays = arrays

    def cell(self, value):
        """A scalar on the stack that lives for one iteration."""
        array = self._array(0)._replace(channels=0)
        self.emit(f"{array.name} = memref.alloca() : {self.memref(array)}")
        self.store(value, array)
        return array

    def reduction(self, counters, values):
        def step(counter, carried):
            inner, known = [*counters, counter], [*values, carried] if self.rarely(0.25) else list(values)
            if self.rarely(0.25):
                self.statement(inner, known)
            return self.combine(carried, self.expression(inner, known))

        return self.carry(*self.bounds(counters), self.expression(counters, values), step)


class Band(Nests):
    """One perfect nest around one plain statement, which is what tiling, vectorization and staging look for."""

    types = ("i32",)

    def body(self):
        self.wildness = self.pick(0.3, 1, 2)
        first, second = self.plain_argument(2), self.plain_argument(2)
        self.arrays = [first, first, second, second, self.alias(first)]
        with self.loop(*self.bounds([])) as i, self.loop(*self.bounds([i]), self.pick(1, 1, 1, 2)) as j:
            value = self.combine(self.load(*self.element([i, j])), self.load(*self.element([i, j])))
            with self.region(self.condition([i, j], value)) if self.chance(0.15) else nullcontext():
                self.store(value, *self.element([i, j]))
