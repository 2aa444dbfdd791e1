"""Integer expressions over named variables: the language of the polyhedral model. Their text is isl's."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from math import gcd


class Floor:
    """`floor(numerator / divisor)`, as one term of a `Linear`. The divisor is positive."""

    __slots__ = ("numerator", "divisor", "_text")

    def __init__(self, numerator: Linear, divisor: int) -> None:
        self.numerator, self.divisor = numerator, divisor
        self._text = f"floor(({numerator})/{divisor})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Floor) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __repr__(self) -> str:
        return self._text


class Linear:
    """A constant plus integer multiples of variables and floors. As a constraint, it means `self >= 0`."""

    __slots__ = ("terms", "constant", "_hash")

    def __init__(self, terms: Mapping[str | Floor, int] | None = None, constant: int = 0) -> None:
        self.terms = {atom: terms[atom] for atom in sorted(terms, key=str) if terms[atom]} if terms else {}
        self.constant = constant
        self._hash = hash((*self.terms.items(), constant))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Linear) and self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return " + ".join([*(f"{factor}*{atom}" for atom, factor in self.terms.items()), str(self.constant)])

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.terms, self.constant + other) if other else self
        terms = dict(self.terms)
        for atom, factor in other.terms.items():
            terms[atom] = terms.get(atom, 0) + factor
        return Linear(terms, self.constant + other.constant)

    def __mul__(self, scale: int) -> Linear:
        return Linear({atom: factor * scale for atom, factor in self.terms.items()}, self.constant * scale)

    def __neg__(self) -> Linear:
        return self * -1

    def __sub__(self, other: Linear | int) -> Linear:
        return self + -other

    def __floordiv__(self, divisor: int) -> Linear:
        whole = {atom: factor // divisor for atom, factor in self.terms.items() if factor % divisor == 0}
        rest = {atom: factor for atom, factor in self.terms.items() if factor % divisor}
        if rest:
            common = gcd(divisor, *rest.values())
            floor = Floor(
                Linear({atom: factor // common for atom, factor in rest.items()}, self.constant % divisor // common),
                divisor // common,
            )
            whole[floor] = whole.get(floor, 0) + 1
        return Linear(whole, self.constant // divisor)

    def __mod__(self, divisor: int) -> Linear:
        return self - (self // divisor) * divisor

    def __getitem__(self, name: str) -> int:
        """The factor of a variable, not counting its appearances in floors."""
        return self.terms.get(name, 0)

    @property
    def variables(self) -> list[str]:
        """Every variable, those in floors too."""
        names = (
            name for atom in self.terms for name in ([atom] if isinstance(atom, str) else atom.numerator.variables)
        )
        return list(dict.fromkeys(names))

    @property
    def floors(self) -> list[Floor]:
        return [atom for atom in self.terms if isinstance(atom, Floor)]

    @property
    def negation(self) -> Linear:
        """The constraint that holds where this one does not."""
        return -self - 1

    def uses(self, names: Collection[str]) -> bool:
        return any(atom in names if isinstance(atom, str) else atom.numerator.uses(names) for atom in self.terms)

    def without(self, atom: str | Floor) -> Linear:
        return Linear({**self.terms, atom: 0}, self.constant)

    def substitute(self, values: Mapping[str, Linear]) -> Linear:
        if not self.uses(values):
            return self
        terms: dict[str | Floor, int] = {}
        constant = self.constant
        for atom, factor in self.terms.items():
            value = values.get(atom) if isinstance(atom, str) else atom.numerator.substitute(values) // atom.divisor
            for inner, scale in value.terms.items() if value else [(atom, 1)]:
                terms[inner] = terms.get(inner, 0) + scale * factor
            constant += value.constant * factor if value else 0
        return Linear(terms, constant)


def variable(name: str) -> Linear:
    return Linear({name: 1})


def number(value: int) -> Linear:
    return Linear(None, value)


def equal(lhs: Linear, rhs: Linear | int) -> tuple[Linear, Linear]:
    """The two constraints of an equality."""
    return lhs - rhs, -(lhs - rhs)


def within(value: Linear, start: Linear, size: int) -> tuple[Linear, Linear]:
    """The constraints of `start <= value < start + size`."""
    return value - start, start + (size - 1) - value


def variables_of(expressions: Iterable[Linear]) -> list[str]:
    return list(dict.fromkeys(name for expression in expressions for name in expression.variables))
