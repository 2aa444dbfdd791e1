"""What every generator does: draw from a seed, and write lines with fresh names."""

import random
from contextlib import contextmanager


class Text:
    def __init__(self, seed):
        self.random, self.lines, self.names = random.Random(seed), [], 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def emit(self, line):
        self.lines.append(line)

    def value(self, text):
        self.emit(f"{(name := self.name())} = {text}")
        return name

    @contextmanager
    def region(self, header):
        self.emit(header + " {")
        yield
        self.emit("}")
