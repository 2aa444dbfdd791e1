"""Damaging a program's text."""

import random
import re


def mutations(text, seed, count):
    """Copies of the text with a few tokens dropped or replaced, or a line repeated under another result name."""
    generator = random.Random(seed)
    tokens = re.findall(r"\s+|[%#^@!]?[\w.]+|.", text)
    choices = [*tokens, "-1", "9" * 20, "i0", "none", "?", "*", '"', "\\", "\udcff", "memref<*xf32>", "({})"]
    for _ in range(count):
        changed = list(tokens)
        for position in generator.sample(range(len(tokens)), generator.randint(1, 2)):
            similar = [token for token in tokens if token[0] == tokens[position][0]]
            changed[position] = generator.choice(["", generator.choice(choices), generator.choice(similar)])
        lines = "".join(changed).splitlines(keepends=True)
        position = generator.randrange(len(lines))
        if generator.random() < 0.5:
            lines.insert(position, re.sub(r"^ *%\w+", "%copy", lines[position]))
        yield "".join(lines)
