"""`-verify-diagnostics`: matching diagnostics with the `expected-error {{...}}` comments of the input."""

from __future__ import annotations

import re
from collections.abc import Iterable

from loopwright.ir.diagnostics import Diagnostic, ParseError
from loopwright.ir.locations import Source, SourceLoc

_COMMENT = re.compile(
    r"expected-(error|note|remark|warning)(-re)? *(?:@([+-]\d{1,9}|above|below|unknown))? *\{\{(.*)\}\}[ \t]*$",
    re.MULTILINE,
)


class _Expectation:
    def __init__(self, comment: re.Match[str], source: Source, comment_lines: set[int]) -> None:
        self.severity, is_pattern, designator, self.text = comment.groups()
        self.loc = SourceLoc(source, comment.start())
        self.line = _target_line(self.loc.position[1], designator, comment_lines)
        self.met = False
        parts = re.split(r"\{\{(.*?)\}\}", self.text) if is_pattern else [self.text]
        try:
            self.pattern = re.compile("".join(f"(?:{p})" if n % 2 else re.escape(p) for n, p in enumerate(parts)))
        except re.error as error:
            raise ParseError(f"invalid regex: {error.msg}", self.loc) from None


def _target_line(line: int, designator: str | None, comment_lines: set[int]) -> int | None:
    if designator == "unknown":
        return None
    if designator not in ("above", "below"):
        return line + int(designator or 0)
    while line in comment_lines:
        line += 1 if designator == "below" else -1
    return line


def mismatches(source: Source, diagnostics: Iterable[Diagnostic], only_expected: bool) -> list[Diagnostic]:
    """An error for each diagnostic that no comment expects, and for each comment that none met.

    Notes need no comment: we add hints that mlir-opt does not, and they must not break a test written for it.
    """
    comments = list(_COMMENT.finditer(source.text))
    comment_lines = {source.position(comment.start())[0] for comment in comments}
    expectations = [_Expectation(comment, source, comment_lines) for comment in comments]
    problems = []
    for main in diagnostics:
        for diagnostic in (main, *main.notes):
            if not _meet(expectations, diagnostic, source) and diagnostic is main and not only_expected:
                problems.append(Diagnostic("error", f"unexpected {main.severity}: {main.message}", main.loc))
    for unmet in expectations:
        if not unmet.met:
            problems.append(
                Diagnostic("error", f'expected {unmet.severity} "{unmet.text}" was not produced', unmet.loc)
            )
    return problems


def _meet(expectations: list[_Expectation], diagnostic: Diagnostic, source: Source) -> bool:
    position = diagnostic.loc.position
    line = position[1] if position and position[0] == source.name else None
    matching = [
        expectation
        for expectation in expectations
        if (expectation.line, expectation.severity) == (line, diagnostic.severity)
        and expectation.pattern.search(diagnostic.message)
    ]
    if matching:
        min(matching, key=lambda expectation: expectation.met).met = True
    return bool(matching)
