"""Pipelines of passes and their text: `builtin.module(func.func(cse,canonicalize{top-down=false}))`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loopwright.ir import registry as op_registry
from loopwright.ir.diagnostics import LimitError, PassError
from loopwright.ir.traits import Traits
from loopwright.passes.options import closing_position, format_options, parse_options
from loopwright.passes.registry import Pass, lookup, pass_names, suggestion
from loopwright.syntax.aliases import PASSES as OLDER_PASSES

ANY, MODULE, FUNCTION = "any", "builtin.module", "func.func"
MAX_DEPTH = 64


class Step:
    """A pass with the options that it was given."""

    def __init__(self, definition: Pass, options: str = "") -> None:
        self.definition, self.options = definition, parse_options(definition, options)

    def __str__(self) -> str:
        options = format_options(self.definition, self.options)
        return self.definition.name + (f"{{{options}}}" if options else "")


class Pipeline:
    """What to run on each op named `anchor`: passes, and pipelines for the ops directly inside it."""

    def __init__(self, anchor: str = ANY, items: list[Step | Pipeline] | None = None) -> None:
        self.anchor, self.items = anchor, items or []

    def add(self, step: Step) -> None:
        """Append a pass, nesting it if it runs on another kind of op."""
        anchor = step.definition.anchor
        if anchor in (None, self.anchor) or anchor == MODULE:
            self.items.append(step)
        elif self.items and isinstance(last := self.items[-1], Pipeline) and last.anchor == anchor:
            last.items.append(step)
        else:
            self.items.append(Pipeline(anchor or ANY, [step]))

    def one_by_one(self) -> Iterator[tuple[Step, Pipeline]]:
        """Each pass, with a pipeline that runs it alone on the same ops."""
        for item in self.items:
            if isinstance(item, Step):
                yield item, Pipeline(self.anchor, [item])
            else:
                yield from ((step, Pipeline(self.anchor, [alone])) for step, alone in item.one_by_one())

    def __str__(self) -> str:
        return f"{self.anchor}({','.join(map(str, self.items))})"

    def pretty(self) -> str:
        """The text with one pass on each line."""
        items = ",\n".join(item.pretty() if isinstance(item, Pipeline) else str(item) for item in self.items)
        return "\n  ".join([f"{self.anchor}(", *items.splitlines()]) + "\n)"


def find_pass(name: str) -> Pass | None:
    """A pass by its present name or an older one."""
    return lookup(OLDER_PASSES.get(name, name))


def require_pass(name: str) -> Pass:
    definition = find_pass(name)
    if definition is None:
        raise PassError(
            f"'{name}' does not refer to a registered pass or pass pipeline{suggestion(name, pass_names())}"
        )
    return definition


def parse_pipeline(text: str) -> Pipeline:
    """Parse `anchor(...)`. Nothing is nested implicitly."""
    text = text.strip()
    anchor, _, inner = text.partition("(")
    if not anchor or not inner.endswith(")"):
        raise PassError(
            "expected pass pipeline to be wrapped with the anchor operation type, e.g. 'builtin.module(...)'"
        )
    return _build(anchor.strip(), _scan(inner[:-1]), nest=False)


def parse_passes(text: str, anchor: str) -> Pipeline:
    """Parse a whole pipeline for `anchor`, or just the list inside one, where function passes nest themselves."""
    elements = _scan(text)
    if len(elements) == 1 and elements[0].inner is not None and elements[0].name in (anchor, ANY):
        return parse_pipeline(text)
    return _build(anchor, elements, nest=True)


class _Element:
    """`name{options}` or `name(inner)`, before any name is looked up."""

    def __init__(self, name: str) -> None:
        self.name, self.options = name, ""
        self.inner: list[_Element] | None = None


def _scan(text: str) -> list[_Element]:
    if not text.strip():
        return []
    open_lists: list[list[_Element]] = [[]]
    while True:
        name = re.split("[,(){]", text, maxsplit=1)[0]
        element, text = _Element(name.strip()), text[len(name) :]
        if element.name or not text.startswith(")") or open_lists[-1]:
            open_lists[-1].append(element)
        if text.startswith("{"):
            end = closing_position(text, 0)
            if end < 0:
                raise PassError("missing closing '}' while processing pass options")
            element.options, text = text[1:end], text[end + 1 :].lstrip()
        if text.startswith("("):
            if len(open_lists) > MAX_DEPTH:
                raise LimitError(f"the pipeline is nested more than {MAX_DEPTH} deep")
            element.inner, text = [], text[1:]
            open_lists.append(element.inner)
            continue
        while text.startswith(")"):
            if len(open_lists) == 1:
                raise PassError("encountered extra closing ')' creating unbalanced parentheses while parsing pipeline")
            open_lists.pop()
            text = text[1:].lstrip()
        if not text:
            break
        if not text.startswith(","):
            raise PassError("expected ',' after parsing pipeline")
        text = text[1:]
    if len(open_lists) > 1:
        raise PassError("encountered unbalanced parentheses while parsing pipeline")
    return open_lists[0]


def _build(anchor: str, elements: list[_Element], nest: bool) -> Pipeline:
    pipeline = Pipeline(anchor)
    for element in elements:
        if element.inner is not None:
            _check_inner_anchor(element)
            pipeline.items.append(_build(element.name, element.inner, nest=False))
            continue
        step = Step(require_pass(element.name), element.options)
        required = step.definition.anchor
        if nest:
            pipeline.add(step)
        elif required in (None, anchor) or anchor == ANY:
            pipeline.items.append(step)
        else:
            raise PassError(
                f"Can't add pass '{element.name}' restricted to '{required}' on a PassManager intended to run on "
                f"'{anchor}', did you intend to nest?"
            )
    return pipeline


def _check_inner_anchor(element: _Element) -> None:
    """Refuse an anchor that can match nothing, which mlir-opt ignores in silence."""
    name = element.name
    dialect, dot, _ = name.partition(".")
    if element.options:
        raise PassError(f"'{name}' has both options and nested passes")
    if name == ANY or (dot and dialect not in op_registry.DIALECTS and not suggestion(dialect, ("func", "builtin"))):
        return
    kind = op_registry.lookup(name)
    if kind is None:
        hint = suggestion(name, (FUNCTION, MODULE, ANY))
        raise PassError(f"'{name}' is not an operation that passes can run on{hint}")
    if not kind.traits & Traits.ISOLATED:
        raise PassError(f"trying to schedule a pass on '{name}', an operation not marked as 'IsolatedFromAbove'")
