"""The kernels in kernels/: each is a description (NAME.json) and two templates, in MLIR and in C."""

import json
import re
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "kernels"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))


class Kernel:
    def __init__(self, name: str, size: str) -> None:
        self.name = name
        self.description = json.loads((FOLDER / f"{name}.json").read_text())
        self.function, self.extents = self.description["function"], self.description["sizes"][size]

    def _number(self, formula: str) -> float:
        return eval(formula, {"__builtins__": {}}, self.extents)

    def source(self, language: str) -> str:
        template = (FOLDER / f"{self.name}.{language}.in").read_text()
        return re.sub(r"\$\{([^}]*)\}", lambda formula: str(self._number(formula[1])), template)

    def arrays(self) -> list[np.ndarray]:
        """The same seeded arguments on every call."""
        random = np.random.default_rng(0)
        arrays = []
        for argument in self.description["args"]:
            distribution, *limits = argument["fill"]
            values = getattr(random, distribution)(
                *map(self._number, limits), list(map(self._number, argument["shape"]))
            )
            arrays.append(values.astype(argument["dtype"]))
        return arrays

    def agrees(self, got: list[np.ndarray], expected: list[np.ndarray]) -> bool:
        """Bit for bit, unless the kernel calls elementary functions, whose last bits depend on the library."""
        ulps = self.description["ulps"]
        return all(
            a.tobytes() == b.tobytes() or (ulps and np.abs(a - b).max() <= ulps * np.spacing(np.abs(b).max()))
            for a, b in zip(got, expected, strict=True)
        )
