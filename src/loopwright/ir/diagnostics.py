"""Located messages, and the exceptions that carry them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from loopwright.ir.locations import UNKNOWN, Location, SourceLoc

if TYPE_CHECKING:
    from loopwright.ir.core import Op

_LONGEST_LINE, _CONTEXT = 500, 56


class Diagnostic:
    def __init__(self, severity: str, message: str, loc: Location = UNKNOWN) -> None:
        self.severity, self.message, self.loc = severity, message, loc
        self.notes: list[Diagnostic] = []

    def __str__(self) -> str:
        position = self.loc.position
        place = "{}:{}:{}: ".format(*position) if position else ""
        lines = [f"{place}{self.severity}: {self.message}"]
        if position and isinstance(self.loc, SourceLoc):
            lines += _excerpt(self.loc.source.line(position[1]), position[2] - 1)
        return "\n".join([*lines, *map(str, self.notes)])


def _excerpt(line: str, column: int) -> list[str]:
    """A source line and a caret. Of a very long line, such as a dense constant, only the part around the caret."""
    before, after = line[:column], line[column:]
    if len(line) > _LONGEST_LINE:
        before = before if len(before) <= _CONTEXT else "..." + before[-_CONTEXT:]
        after = after if len(after) <= _CONTEXT else after[:_CONTEXT] + "..."
    return [(before + after).expandtabs(), " " * len(before.expandtabs()) + "^"]


class Error(Exception):
    """The base of every error that loopwright reports. Its text is what the commands print."""

    def __init__(self, message: str, loc: Location = UNKNOWN) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic("error", message, loc)
        self.diagnostics = [self.diagnostic]  # with the further errors that were found along with it

    def note(self, message: str, loc: Location | None = None) -> Self:
        self.diagnostic.notes.append(Diagnostic("note", message, loc or self.diagnostic.loc))
        return self

    def also(self, *others: Error) -> Self:
        self.diagnostics += [diagnostic for other in others for diagnostic in other.diagnostics]
        return self

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class ParseError(Error):
    """The text is not MLIR that we can read."""


class VerifyError(Error):
    """The IR breaks a rule of one of its ops."""

    def __init__(self, message: str, loc: Location = UNKNOWN, op: Op | None = None) -> None:
        super().__init__(message, loc)
        self.op = op


class PassError(Error):
    """A pipeline is malformed, or a pass or transform could not do what was asked."""


class LimitError(Error):
    """The input is past a stated limit."""


class ExecutionError(Error):
    """A program could not be compiled or failed while it ran."""


class UndefinedBehavior(ExecutionError):
    """The program did something that has no meaning, such as dividing by zero."""
