"""Rewrite rules: functions, indexed by the class of op that they match."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from loopwright.ir.builder import Builder
from loopwright.ir.core import Op, Value
from loopwright.ir.remarks import Remarks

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

    def reporting(self, remarks: Remarks, name: str, reason: Callable[[Op], str]) -> RuleSet:
        """The same rules, leaving a remark on each op that they rewrite. None of them may erase the op itself."""

        def reported(rule: Rule) -> Rule:
            def apply(op: Op, build: Builder) -> Outcome:
                outcome = rule(op, build)
                if outcome is not None and outcome is not False:
                    remarks.passed(name, op, reason(op))
                return outcome

            return apply

        rules = RuleSet()
        rules._rules = [(kinds, reported(rule)) for kinds, rule in self._rules]
        return rules


canonical = RuleSet()
"""What `canonicalize` applies. A dialect's rules are in its `rules` module, which the driver imports."""
