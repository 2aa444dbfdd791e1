"""Seeded two-deep affine nests over two matrices, with all subscripts in bounds."""

import random

MATRIX = "memref<28x28xi32>"
_OUTER = ["0 to 8", "0 to 8", "1 to 6", "0 to %n", "0 to 12 step 4", "%n to 12"]
_INNER = [
    *["0 to 8", "0 to 7", "0 to %n", "2 to 9 step 2", "0 to affine_map<(i) -> (i)>(%i)"],
    "affine_map<(i) -> (i)>(%i) to min affine_map<(i) -> (i + 4, 10)>(%i)",
]
_SUBSCRIPTS = [
    *["%i, %j"] * 6,
    *["%j, %i", "%i + 1, %j", "%i, %j + 2", "3, %j", "%i, 0", "%i, %j * 2", "%i, %i + %j"],
    "%i + symbol(%n), %j mod 4",
]


def random_nest(seed):
    draw = random.Random(seed)

    def element(*buffers):
        return f"{draw.choice(buffers)}[{draw.choice(_SUBSCRIPTS)}] : {MATRIX}"

    store = f"affine.store %z, {element('%b', '%b', '%b', '%a', '%alias')}"
    if draw.random() < 0.15:
        store = f"affine.if affine_set<(i, j) : (i - j - 1 >= 0)>(%i, %j) {{\n{store}\n}}"
    return f"""
    func.func @f(%a: {MATRIX}, %b: {MATRIX}, %n: index, %k: i32) {{
      %alias = memref.assume_alignment %a, 4 : {MATRIX}
      affine.for %i = {draw.choice(_OUTER)} {{
        affine.for %j = {draw.choice(_INNER)} {{
          %x = affine.load {element("%a")}
          %y = affine.load {element("%a", "%a", "%b")}
          %p = arith.muli %x, %k : i32
          %z = arith.addi %p, %y : i32
          {store}
        }}
      }}
      return
    }}"""
