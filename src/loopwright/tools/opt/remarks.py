"""Choosing and showing remarks: `-debug-only` and the `--remarks-*` flags."""

from __future__ import annotations

import re
from collections.abc import Iterable

from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.remarks import Remark
from loopwright.passes.pipeline import find_pass
from loopwright.passes.registry import pass_names, suggestion
from loopwright.tools.opt.command_line import Settings
from loopwright.tools.opt.flags import LEVELS
from loopwright.tools.process import UsageError, report

_FILTERS = {"passed": "passed", "missed": "missed", "failed": "failed", "analysis": "analyse"}
_DEBUG_TYPES = {
    "affine-fusion": "affine-loop-fusion",
    "affine-licm": "affine-loop-invariant-code-motion",
    "affine-parallel": "affine-parallelize",
    "early-vect": "affine-super-vectorize",
    "greedy-rewriter": "canonicalize",
    "inlining": "inline",
    "licm": "loop-invariant-code-motion",
    "loop-coalescing": "affine-loop-coalescing",
    "transform-dialect": "transform-interpreter",
    **dict.fromkeys(LEVELS, "optimize"),
}
"""The names that `-debug-only` has in LLVM's debug builds, where they differ from the pass's."""


class RemarkFilter:
    def __init__(self, settings: Settings) -> None:
        self.show_all, self.only_final = settings["debug"], settings["remark-policy"] == "final"
        self.debugged = {name for given in settings["debug-only"] for name in _debugged_passes(given)}
        self.patterns = {
            kind: [
                _compile(text) for text in (settings["remarks-filter"], settings[f"remarks-filter-{suffix}"]) if text
            ]
            for kind, suffix in _FILTERS.items()
        }

    def select(self, remarks: Iterable[Remark]) -> list[Remark]:
        chosen = [remark for remark in remarks if self._wants(remark)]
        if self.only_final:
            return list({(remark.loc.position, remark.category, remark.name): remark for remark in chosen}.values())
        return chosen

    def _wants(self, remark: Remark) -> bool:
        if self.show_all or remark.category in self.debugged:
            return True
        return any(pattern.fullmatch(remark.category) for pattern in self.patterns[remark.kind])


def _debugged_passes(given: str) -> list[str]:
    if definition := find_pass(_DEBUG_TYPES.get(given, given)):
        return [definition.name]
    report(f"warning: -debug-only names no pass '{given}'{suggestion(given, [*pass_names(), *_DEBUG_TYPES])}")
    return []


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise UsageError(f"invalid remark filter '{pattern}': {error.msg}") from None


def _arguments(remark: Remark) -> dict[str, str]:
    texts = {"Remark" if remark.kind in ("passed", "analysis") else "Reason": remark.reason}
    texts["Suggestion"] = getattr(remark.reason, "suggestion", None) or ""
    texts.update((name.title().replace("_", ""), figure) for name, figure in remark.figures.items())
    return {name: str(text) for name, text in texts.items() if str(text)}


def as_diagnostic(remark: Remark) -> Diagnostic:
    parts = [
        f"[{remark.kind.title()}] {remark.name}",
        f"Category:{remark.category}",
        f"Function={remark.function}" if remark.function else "",
        ", ".join(f"{name}={text}" for name, text in _arguments(remark).items()),
    ]
    return Diagnostic("remark", " | ".join(filter(None, parts)), remark.loc)


def as_yaml(remark: Remark) -> str:
    """One document in the format of LLVM's optimization records."""
    from json import dumps  # a JSON string is a YAML string too

    def scalar(text: str) -> str:
        return text if re.fullmatch(r"[A-Za-z][\w.-]*", text) else dumps(text)

    file, line, column = remark.loc.position or ("<unknown>", 0, 0)
    lines = [
        f"--- !{'Failure' if remark.kind == 'failed' else remark.kind.title()}",
        f"Pass:            {scalar(remark.category)}",
        f"Name:            {scalar(remark.name)}",
        f"DebugLoc:        {{ File: {scalar(file)}, Line: {line}, Column: {column} }}",
        f"Function:        {scalar(remark.function or '<unknown function>')}",
        "Args:" if _arguments(remark) else "Args:            []",
        *(f"  - {name + ':':<16} {scalar(text)}" for name, text in _arguments(remark).items()),
    ]
    return "\n".join([*lines, "...", ""])
