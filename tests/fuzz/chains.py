"""Random chains of producers and consumers, with the footprints that fusion has to get right."""

from fuzz.text import Text

ROW, GRID = "memref<20xi32>", "memref<20x20xi32>"
ARGUMENTS = {"%a": ROW, "%b": ROW, "%c": ROW, "%g": GRID, "%h": GRID}
TEMPORARIES = {"%t": ROW, "%u": ROW, "%w": GRID}
VIEW = "memref<18xi32, strided<[1], offset: 2>>"
HELPERS = f"""
func.func private @bump(%m: {ROW}) {{
  %v = affine.load %m[1] : {ROW}
  %s = arith.addi %v, %v : i32
  affine.store %s, %m[2] : {ROW}
  return
}}
func.func private @square(%x: i32) -> i32 {{
  %s = arith.muli %x, %x : i32
  return %s : i32
}}
func.func private @log(i32)
"""


class Chain(Text):
    """Counters stay below 6 and subscripts below 18. `wildness` is how often a choice is an unusual one."""

    def __init__(self, seed):
        super().__init__(seed)
        self.wildness = self.pick(0.05, 0.15, 0.4)
        self.extent = self.pick("4", "5", "%n")
        self.is_stencil = self.chance(0.25)
        self.written, self.results = [], ["%k"]
        self.types = {**ARGUMENTS, **TEMPORARIES, "%view": VIEW}

    def rarely(self, scale=1.0):
        return self.chance(self.wildness * scale)

    def subscript(self, counters, preferred):
        i, j = self.random.choice(counters), self.random.choice(counters)
        if not self.rarely():
            return f"{preferred} + {self.random.randint(0, 2) * self.is_stencil}"
        plain = [i, f"{i} + 1", f"{i} + 2", f"{preferred} + 1", f"5 - {i}", f"{i} * 2", "0", "3"]
        mixed = [f"{i} mod 3", f"{i} floordiv 2", f"{i} + {j}", f"{i} * 2 + {j}", f"{i} + symbol(%n)"]
        return self.random.choice(plain + mixed)

    def place(self, buffer, counters):
        preferred = [counters[0], counters[-1]][-self.types[buffer].count("x") :]
        return f"{buffer}[{', '.join(self.subscript(counters, counter) for counter in preferred)}]"

    def load(self, counters):
        known = self.written and self.chance(0.7)
        buffer = self.random.choice(self.written[-2:] if known else [*ARGUMENTS, "%view"])
        type = self.types[buffer]
        if type == ROW and self.rarely(0.15):
            lanes = self.value(f"affine.vector_load {self.place(buffer, counters)} : {type}, vector<2xi32>")
            return self.value(f"vector.reduction <add>, {lanes} : vector<2xi32> into i32")
        if type == ROW and self.rarely(0.15):
            square = self.value(f"arith.muli {counters[0]}, {counters[-1]} : index")
            return self.value(f"memref.load {buffer}[{self.value(f'arith.andi {square}, %three : index')}] : {type}")
        return self.value(f"affine.load {self.place(buffer, counters)} : {type}")

    def statement(self, counters, value):
        for _ in range(self.random.randint(1, 2)):
            scaled = self.value(f"arith.muli {value}, %k : i32")
            value = self.value(f"arith.addi {scaled}, {self.load(counters)} : i32")
        if self.rarely(0.2):
            value = self.value(f"func.call @square({value}) : (i32) -> i32")
        if self.rarely(0.15):
            self.emit(f"func.call @log({value}) : (i32) -> ()")
        fitting = [name for name, type in self.types.items() if type.count("x") == min(len(counters), 2)]
        buffer = self.random.choice(list(self.types) if self.rarely() else fitting)
        is_guarded = self.rarely(0.3)
        if is_guarded:
            flag = self.value(f"arith.cmpi slt, {value}, %k : i32")
            guards = [f"affine.if affine_set<(d0) : (d0 - 2 >= 0)>({counters[-1]})", f"scf.if {flag}"]
            self.emit(self.random.choice(guards) + " {")
        self.lines += [f"affine.store {value}, {self.place(buffer, counters)} : {self.types[buffer]}", "}" * is_guarded]
        self.targets.append(buffer)
        return value

    def loop(self, counters, depth):
        outside = dict(self.types)
        counter, lower, upper, step = self.name(), "0", self.extent, 1
        if self.rarely():
            lower = self.pick("0", "0", "1", "2")
            upper = self.random.choice(
                ["0", "2", "3", "6", "%n", *(f"affine_map<(d0) -> (d0 + 1)>({c})" for c in counters)]
            )
            step = self.pick(1, 1, 2, 3)
        header = f"affine.for {counter} = {lower} to {upper} step {step}"
        result, value = (self.name(), self.name()) if self.rarely(0.4) else (None, "%k")
        self.emit(f"{result} = {header} iter_args({value} = %k) -> i32 {{" if result else header + " {")
        counters = [*counters, counter]
        if self.rarely(0.3):
            cell = self.value(f"memref.alloca() : {ROW}")
            self.emit(f"memref.copy %c, {cell} : {ROW} to {ROW}")
            self.types[cell] = ROW
            self.written.append(cell)
        for _ in range(1 + self.rarely()):
            if depth > 1 and not self.rarely(0.5):
                value = self.loop(counters, depth - 1) or value
            else:
                value = self.statement(counters, value)
        self.lines += [f"affine.yield {value} : i32" if result else "", "}"]
        self.types = outside
        self.written, self.targets = (
            [name for name in names if name in outside] for names in (self.written, self.targets)
        )
        return result

    def body(self):
        self.lines += [f"{name} = memref.alloc() : {type}" for name, type in TEMPORARIES.items()]
        for name, type in TEMPORARIES.items():
            if self.is_stencil or self.rarely(2):
                self.emit(f"memref.copy {'%a' if type == ROW else '%g'}, {name} : {type} to {type}")
        self.emit(f"%view = memref.subview {self.pick('%a', '%b', '%t')}[2] [18] [1] : {ROW} to {VIEW}")
        repeats = self.rarely(0.7)
        self.lines += ["affine.for %time = 0 to 2 {"] * repeats
        depth = self.random.randint(1, 2)
        for _ in range(self.random.randint(2, 4)):
            self.targets = []
            result = self.loop([], self.random.randint(1, 3) if self.rarely() else depth)
            self.results += [result] if result and not repeats else []
            self.written += self.targets
            if self.rarely(0.3):
                self.emit(f"func.call @bump({self.pick('%a', '%b', '%c')}) : ({ROW}) -> ()")
        self.lines += ["}"] * repeats
        self.lines += [f"memref.dealloc {name} : {type}" for name, type in TEMPORARIES.items()]
        total = "%k"
        for result in self.results:
            total = self.value(f"arith.addi {total}, {result} : i32")
        return "\n".join([*self.lines, f"return {total} : i32"])


def program(seed):
    """The text of a module with `@kernel(%a, %b, %c, %g, %h, %n) -> i32`. It may read unwritten memory."""
    arguments = ", ".join(f"{name}: {type} {{llvm.noalias}}" for name, type in ARGUMENTS.items())
    return f"""{HELPERS}
func.func @kernel({arguments}, %n: index) -> i32 {{
%k = arith.constant 3 : i32
%three = arith.constant 3 : index
{Chain(seed).body()}
}}"""
