"""Seeded random loop nests of the kinds that -O3 restructures, with the arrays to run them on."""

import random

import numpy as np

TYPES = {"f64": np.float64, "f32": np.float32, "i32": np.int32, "i16": np.int16}
MARGIN = 3


class Nests:
    """One function over a few square arrays, whose subscripts stay in bounds whatever the loops do."""

    def __init__(self, seed, size=None):
        self.random = rng = random.Random(seed)
        self.size = size or rng.choice([5, 19, 37, 70, 133])
        self.type = rng.choice(list(TYPES))
        self.dynamic = rng.random() < 0.25
        self.ranks = {"A": 2, "B": 2, "C": 2, "x": 1, "y": 1}
        self.lines, self.count = [], 0
        locals_ = {"T": 2, "u": 1, "s": 0} if rng.random() < 0.5 else {}
        noalias = " {llvm.noalias}" * (rng.random() < 0.7)
        arguments = ", ".join(f"%{name}: {self.memref(name)}{noalias}" for name in self.ranks)
        self.arguments = list(self.ranks)
        self.emit(f"%zero = arith.constant 0 : index\n%side = memref.dim %x, %zero : {self.memref('x')}")
        self.emit(f"%n = affine.apply affine_map<()[s0] -> (s0 - {MARGIN})>()[%side]")
        for name, rank in locals_.items():
            self.local(name, rank)
        for _ in range(rng.randint(1, 3)):
            self.loop([], [], rng.randint(1, 3))
        for name in locals_:
            self.emit(f"memref.dealloc %{name} : {self.memref(name)}")
        self.text = f"func.func @f({arguments}) {{\n" + "\n".join(self.lines) + "\nreturn\n}\n"

    def arrays(self):
        rng = np.random.default_rng(self.size)
        shapes = ([self.size + 2 * MARGIN] * self.ranks[name] for name in self.arguments)
        return [(rng.uniform(-1, 1, s) * (1 if self.is_float else 99)).astype(TYPES[self.type]) for s in shapes]

    @property
    def is_float(self):
        return self.type[0] == "f"

    def memref(self, name):
        side = "?" if self.dynamic else self.size + 2 * MARGIN
        return f"memref<{f'{side}x' * self.ranks[name]}{self.type}>"

    def emit(self, line):
        self.lines.append(line)

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def value(self, text):
        name = self.name()
        self.emit(f"{name} = {text}")
        return name

    def constant(self):
        number = self.random.choice([0.25, -0.5, 0.125]) if self.is_float else self.random.choice([3, -7, 5])
        return self.value(f"arith.constant {number} : {self.type}")

    def local(self, name, rank):
        self.ranks[name] = rank
        self.emit(f"%{name} = memref.alloc({', '.join(['%side'] * rank * self.dynamic)}) : {self.memref(name)}")
        counters = [self.name() for _ in range(rank)]
        self.lines += [f"affine.for {counter} = 0 to %side {{" for counter in counters]
        self.emit(f"affine.store {self.constant()}, %{name}[{', '.join(counters)}] : {self.memref(name)}")
        self.emit("}" * rank)

    def subscript(self, counter):
        rng = self.random
        if counter is None:
            return str(rng.randint(0, MARGIN))
        return rng.choices(
            [counter, f"{counter} + {rng.randint(-2, 2)}", f"symbol(%n) - {counter}", f"{counter} floordiv 2"],
            [12, 4, 1, 0.3],
        )[0]

    def element(self, counters):
        name = self.random.choice(list(self.ranks))
        chosen = self.random.sample([*counters, None, None][: max(len(counters), self.ranks[name])], self.ranks[name])
        if self.random.random() < 0.6:
            chosen.sort(key=lambda counter: counters.index(counter) if counter else -1)
        return f"%{name}[{', '.join(map(self.subscript, chosen))}] : {self.memref(name)}"

    def combine(self, lhs, rhs):
        rng, kind = self.random, "f" if self.is_float else "i"
        if rng.random() < 0.15:
            test = self.value(f"arith.cmp{kind} {'olt' if self.is_float else 'slt'}, {lhs}, {rhs} : {self.type}")
            return self.value(f"arith.select {test}, {lhs}, {rhs} : {self.type}")
        return self.value(f"arith.{rng.choice(['add', 'add', 'sub', 'mul'])}{kind} {lhs}, {rhs} : {self.type}")

    def expression(self, counters, values):
        rng = self.random
        result = self.value(f"affine.load {self.element(counters)}")
        for _ in range(rng.randint(0, 2)):
            known = values and rng.random() < 0.4
            other = rng.choice(values) if known else self.value(f"affine.load {self.element(counters)}")
            result = self.combine(result, other)
        return self.combine(result, self.constant()) if rng.random() < 0.4 else result

    def statement(self, counters, values):
        rng, target = self.random, self.element(counters)
        result = self.expression(counters, values)
        if rng.random() < 0.6:
            result = self.combine(self.value(f"affine.load {target}"), result)
        guard = rng.random()
        if guard < 0.1:
            condition = rng.choice(["d0 - d1 >= 0", "d0 - 9 >= 0", "d0 + d1 - 12 == 0", "d0 mod 3 == 0"])
            self.emit(f"affine.if affine_set<(d0, d1) : ({condition})>({counters[-1]}, {counters[0]}) {{")
        elif guard < 0.16:
            compare = "cmpf ogt" if self.is_float else "cmpi sgt"
            self.emit(f"scf.if {self.value(f'arith.{compare}, {result}, {self.constant()} : {self.type}')} {{")
        self.emit(f"affine.store {result}, {target}" + "\n}" * (guard < 0.16))
        values.append(result)

    def bounds(self, counters):
        rng = self.random
        lower, upper = str(MARGIN), rng.choice(["%n"] * 6 + [str(MARGIN + 3), str(MARGIN)])
        if counters and rng.random() < 0.35:
            edge = f"affine_map<(d0) -> (d0 + {rng.randint(0, 1)})>({rng.choice(counters)})"
            lower, upper = rng.choice([(edge, "%n"), (lower, edge.replace("+ 1", "+ 0"))])
        return f"{lower} to {upper}" + " step 2" * (rng.random() < 0.08)

    def loop(self, counters, values, depth):
        rng, counter = self.random, self.name()
        header, inner = f"affine.for {counter} = {self.bounds(counters)}", [*counters, counter]
        if counters and rng.random() < 0.3:
            start, carried = self.expression(counters, values), self.name()
            result = self.value(f"{header} iter_args({carried} = {start}) -> {self.type} {{")
            known = [*values, carried] if rng.random() < 0.3 else list(values)
            if rng.random() < 0.3:
                self.statement(inner, known)
            self.emit(f"affine.yield {self.combine(carried, self.expression(inner, known))} : {self.type}\n}}")
            self.emit(f"affine.store {result}, {self.element(counters)}")
            values.append(result)
            return
        self.emit(header + " {")
        known = list(values)
        for _ in range(rng.choice([1, 1, 1, 2, 2, 3])):
            if depth > 1 and rng.random() < 0.8:
                self.loop(inner, known, depth - 1)
            else:
                self.statement(inner, known)
        self.emit("}")
