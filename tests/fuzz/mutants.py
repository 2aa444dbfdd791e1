"""Programs that -O3 is known to restructure, with small changes that may forbid that and stay well defined."""

import random
import re
from pathlib import Path

import numpy as np

import loopwright
from fuzz.programs import Program
from loopwright.ir.builder import Builder
from loopwright.ir.interfaces import Access
from loopwright.ir.registry import lookup

ORIGINALS = sorted((Path(__file__).parent.parent / "optimizer" / "programs").glob("*.mlir"))
GUARD = 256  # elements on either side of each array
DIVISIONS = ("arith.remsi", "arith.remui", "arith.divsi", "arith.divui")


def arguments(text, seed=0, least=-2):
    """Seeded arrays for `@f`, each with the memory around it. Dynamic shapes are given in a comment."""
    types = re.findall(r"memref<([\dx?]+)x([fi])(\d+)>", text[text.index("@f(") : text.index(") {\n")])
    given = re.search("// shapes: (.*)", text)
    rng = np.random.default_rng(seed)
    for shape, (_, kind, bits) in zip(given[1].split() if given else (shape for shape, *_ in types), types):
        sizes = tuple(map(int, shape.split("x")))
        count = int(np.prod(sizes)) + 2 * GUARD
        values = rng.uniform(-1, 1, count) if kind == "f" else rng.integers(least, 4, count)
        memory = values.astype(f"{kind}{int(bits) // 8}")
        yield memory[GUARD:-GUARD].reshape(sizes), memory


def earlier(op):
    """The ops that have run whenever `op` does, from the nearest."""
    for level in (op, *op.ancestors()):
        while level := level.prev:
            yield level


def mutate(function, rng):
    """At an element that has been touched already: one more store, or a load in the place of another."""
    op = rng.choice(function.find(Access))
    known = [access for access in (op, *earlier(op)) if isinstance(access, Access)]
    model, operands = rng.choice(known), [value for other in earlier(op) for value in other.results]
    dialect, element = model.name.partition(".")[0], model.buffer.type.element
    address = model.operands[0 if model.results else 1 :]

    def insert(build, name, operands, types):
        return build.insert(lookup(f"{dialect}.{name}")(operands, types, dict(model.attrs)))

    if op.results and op.results[0].type is element and model is not op and rng.random() < 0.5:
        op.results[0].replace_uses(insert(Builder.before(op), "load", address, [element]).results[0])
    elif values := [value for value in (*op.results, *op.operands, *operands[:8]) if value.type is element]:
        insert(Builder.after(op), "store", [rng.choice(values), *address], [])


def is_mutable(function):
    """Whether no data can become a subscript or a divisor."""
    return not any(
        (op.name == "arith.index_cast" and str(op.results[0].type) == "index")
        or (op.name in DIVISIONS and op.operands[1].constant is None)
        for op in function.walk()
    )


def mutant(seed):
    rng = random.Random(f"mutant {seed}")
    path = rng.choice(ORIGINALS)
    text = re.sub(r"math\.(exp|log|tanh)\b", "math.absf", path.read_text())  # their last bits are not fixed
    module = loopwright.parse(text)
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3]) if is_mutable(module.op) else 0):
        mutate(module.op, rng)

    def inputs(overlap=False):
        arrays, memories = zip(*arguments(text, seed, least=1))
        return list(arrays), [memory if memory.dtype.kind == "f" else memory.view(np.int8) for memory in memories]

    return Program(path.stem, str(module), inputs, is_float=True)
