"""`--mlir-timing`: where the time went."""

from __future__ import annotations

from collections.abc import Iterator
from time import perf_counter

from loopwright.ir.core import Op
from loopwright.passes.manager import Observer
from loopwright.passes.pipeline import Pipeline, Step
from loopwright.tools.opt.titles import title

_RULE = f"==={'-' * 73}==="


class _Entry:
    def __init__(self, name: str, seconds: float, parts: list[_Entry] | None = None) -> None:
        self.name, self.seconds, self.parts = name, seconds, parts or []

    def flatten(self, depth: int = 0) -> Iterator[tuple[int, _Entry]]:
        yield depth, self
        for part in self.parts:
            yield from part.flatten(depth + 1)


class Timer(Observer):
    """Adds up the time of each stage: a step of a pipeline, `Parser` or `Output`."""

    def __init__(self) -> None:
        self.created = self.started = perf_counter()
        self.seconds: dict[Step | str, float] = {}

    def start(self) -> None:
        self.started = perf_counter()

    def stop(self, stage: Step | str) -> None:
        self.seconds[stage] = self.seconds.get(stage, 0.0) + perf_counter() - self.started

    def before(self, step: Step, op: Op) -> None:
        self.start()

    def after(self, step: Step, op: Op) -> None:
        self.stop(step)

    failed = after

    def report(self, pipeline: Pipeline, as_list: bool, as_json: bool) -> str:
        total = perf_counter() - self.created
        parser, output = (_Entry(name, self.seconds.get(name, 0.0)) for name in ("Parser", "Output"))
        entries = [parser, *map(self._entry, pipeline.items), output]
        rest = total - sum(entry.seconds for entry in entries)
        entries = [*(_by_name(entries) if as_list else entries), _Entry("Rest", rest), _Entry("Total", total)]
        if as_json:
            import json

            return json.dumps([_as_json(entry, total) for entry in entries], indent=1)
        lines = [_RULE, f"{'':25}... Execution time report ...", _RULE, f"  Total Execution Time: {total:.4f} seconds"]
        lines += ["", "  ----Wall Time----  ----Name----"]
        for entry in entries:
            for depth, row in entry.flatten():
                lines.append(f"  {row.seconds:8.4f} ({100 * row.seconds / total:5.1f}%)  {'  ' * depth}{row.name}")
        return "\n".join(lines)

    def _entry(self, item: Step | Pipeline) -> _Entry:
        if isinstance(item, Step):
            return _Entry(title(item.definition.name), self.seconds.get(item, 0.0))
        parts = [self._entry(inner) for inner in item.items]
        return _Entry(f"'{item.anchor}' Pipeline", sum(part.seconds for part in parts), parts)


def _by_name(entries: list[_Entry]) -> list[_Entry]:
    """One entry for each name, slowest first."""
    merged: dict[str, _Entry] = {}
    for entry in entries:
        for _, row in entry.flatten():
            merged.setdefault(row.name, _Entry(row.name, 0.0)).seconds += row.seconds
    return sorted(merged.values(), key=lambda entry: -entry.seconds)


def _as_json(entry: _Entry, total: float) -> dict[str, object]:
    wall = {"duration": round(entry.seconds, 4), "percentage": round(100 * entry.seconds / total, 1)}
    return {"wall": wall, "name": entry.name, "passes": [_as_json(part, total) for part in entry.parts]}
