"""Random control flow graphs."""

from fuzz.text import Text


class Graph(Text):
    """Writes a function whose blocks jump forward at will, and backward while some fuel is left."""

    def __init__(self, seed):
        super().__init__(seed)
        self.blocks = self.random.randint(2, 7)

    def edge(self, targets, values, fuel):
        return f"^b{self.random.choice(targets)}({self.random.choice(values)}, {fuel} : i32, i32)"

    def block(self, number):
        choose, fuel = self.random.choice, f"%fuel{number}"
        values = ["%x", "%y", "%zero", "%one", f"%a{number}", f"%a{number}"]
        self.emit(f"^b{number}(%a{number}: i32, {fuel}: i32):")
        for _ in range(choose([0, 0, 1, 1, 3])):
            step = choose(["arith.addi", "arith.subi", "load", "store", "call"])
            if step == "store":
                self.emit(f"memref.store {choose(values)}, %m[] : memref<i32>")
            elif step == "load":
                values.append(self.value("memref.load %m[] : memref<i32>"))
            elif step == "call":
                values.append(self.value(f"call @smaller({choose(values)}, %one) : (i32, i32) -> i32"))
            else:
                values.append(self.value(f"{step} {choose(values)}, {choose(values)} : i32"))
        self.emit(self.terminator(number, values, fuel))

    def terminator(self, number, values, fuel):
        choose, later = self.random.choice, range(number + 1, self.blocks)
        kind = choose(["br", "br", "cond_br", "cond_br", "switch", "loop", "return"]) if later else "return"
        if kind == "return":
            return f"return {choose(values)} : i32"
        first, second, third = (self.edge(later, values, fuel) for _ in range(3))
        if kind == "loop":
            left = self.value(f"arith.subi {fuel}, %one : i32")
            condition = self.value(f"arith.cmpi sgt, {left}, %zero : i32")
            return f"cf.cond_br {condition}, {self.edge(range(number + 1), values, left)}, {first}"
        if kind == "switch":
            return f"cf.switch {choose(values)} : i32, [default: {first}, 0: {second}, {choose([1, -1])}: {third}]"
        return f"cf.br {first}" if kind == "br" else f"cf.cond_br {choose(['%go', '%go', '%true'])}, {first}, {second}"

    def program(self):
        for number in range(self.blocks):
            self.block(number)
        body = "\n".join(self.lines)
        return f"""
        func.func private @smaller(%a: i32, %b: i32) -> i32 {{
          %less = arith.cmpi slt, %a, %b : i32
          cf.cond_br %less, ^first, ^second
        ^first:
          return %a : i32
        ^second:
          return %b : i32
        }}
        func.func @f(%m: memref<i32>, %go: i1, %x: i32, %y: i32) -> i32 {{
          %zero = arith.constant 0 : i32
          %one = arith.constant 1 : i32
          %three = arith.constant 3 : i32
          %true = arith.constant true
          cf.br ^b0({self.random.choice(["%x", "%one"])}, %three : i32, i32)
        {body}
        }}"""
