"""Rewrite rules: functions, indexed by the class of op that they match."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value

Outcome = Value | Sequence[Value] | bool | None
"""The values that replace the op's results; True if the rule made its own edits; None or False if none."""

Rule = Callable[[Any, Builder], Outcome]
RuleT = TypeVar("RuleT", bound=Rule)


class RuleSet:
    def __init__(self) -> None:
        self._rules: list[tuple[tuple[type[Op], ...], Rule]] = []
        self._by_kind: dict[type[Op], list[Rule]] = {}

    def rule(self, *kinds: type[Op]) -> Callable[[RuleT], RuleT]:
        """Declare a rule for these classes and their subclasses. Its builder points before the op."""

        def add(rule: RuleT) -> RuleT:
            self._rules.append((kinds, rule))
            self._by_kind = {}
            return rule

        return add

    def for_kind(self, kind: type[Op]) -> list[Rule]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [rule for kinds, rule in self._rules if issubclass(kind, kinds)]
        return self._by_kind[kind]


canonical = RuleSet()
"""What `canonicalize` applies. A dialect's rules are in its `rules` module, which the driver imports."""
