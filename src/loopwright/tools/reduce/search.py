"""The search for a smaller program on which a test still holds."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Error
from loopwright.ir.verifier import verify
from loopwright.syntax.parser import parse_module
from loopwright.tools.reduce.edits import EDITS, Edit, numbers_in, with_number


def _parse(text: str) -> Op:
    return parse_module(text, allow_unregistered=True)


def _size(text: str) -> tuple[int, int, int]:
    """What must go down, so that the search ends. Putting a constant in an op's place counts as progress."""
    lines = text.splitlines()
    return len(lines) - sum(".constant " in line for line in lines), len(text), sum(numbers_in(text))


class Reducer:
    """Keeps the smallest valid text so far in `best`. `progress` hears of each test before it runs."""

    def __init__(self, text: str, holds: Callable[[str], bool], progress: Callable[[Reducer], None]) -> None:
        self.best, self.holds, self.progress = text, holds, progress
        self.stage, self.tests = "", 0
        self._tried: set[str] = set()

    def run(self) -> None:
        """Go on until no single edit helps."""
        previous = None
        while self.best != previous:
            previous = self.best
            for edit in EDITS:
                self._apply_everywhere(edit)
                if edit.name == "loops":  # small bounds make the many later tests quick
                    self._shrink_numbers()

    def _accept(self, candidate: str) -> bool:
        try:
            text = str(_parse(candidate)).rstrip() + "\n"
        except Error:
            return False
        if text in self._tried or _size(text) >= _size(self.best):
            return False
        self._tried.add(text)
        self.tests += 1
        self.progress(self)
        if not self.holds(text):
            return False
        self.best = text
        return True

    def _apply_everywhere(self, edit: Edit) -> None:
        """Try all sites at once, then halves, quarters and so on."""
        self.stage = edit.name
        count = len(edit.sites(_parse(self.best)))
        while count:
            start = 0
            while sites := edit.sites(module := _parse(self.best))[start : start + count]:
                for site in sites:
                    edit.apply(site)
                if not self._accept_edited(module):
                    start += count
            count = (count + 1) // 2 if count > 1 else 0

    def _accept_edited(self, module: Op) -> bool:
        try:
            verify(module)  # only a valid module can be printed
        except Error:
            return False
        return self._accept(str(module))

    def _shrink_numbers(self) -> None:
        self.stage = "bounds"
        for number in numbers_in(self.best):
            for smaller in dict.fromkeys((1, 4, number // 2)):
                if smaller < number and self._accept(with_number(self.best, number, smaller)):
                    break
