"""HTML for notebooks and reports. Every value passes through Jinja's escaping, so names from the input stay text."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

from loopwright.ir.remarks import Remarks

if TYPE_CHECKING:
    from jinja2 import Environment

NOTEBOOK_ROWS = 500
"""The lines of a module, or the remarks, that a notebook shows."""

LONGEST_LINE = 1000
"""The characters that are shown of a line. A dense constant may have millions."""


def printable(text: str) -> str:
    """The text with escapes for control characters, which a terminal would obey, and for undecodable bytes."""
    return re.sub(r"[^\n\t -~]", lambda found: found[0] if found[0].isprintable() else ascii(found[0])[1:-1], text)


def shortened(text: str, length: int = LONGEST_LINE) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


@cache
def _templates() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("loopwright.api"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(template: str, **values: object) -> str:
    return printable(_templates().get_template(template).render(values))


class RemarkTable(Remarks):
    """Remarks that show one to a line at a prompt, and as a table in a notebook."""

    def __repr__(self) -> str:
        return "\n".join(map(repr, self)) or "no remarks"

    def _repr_html_(self) -> str:
        return render("remarks.html", remarks=self, most=NOTEBOOK_ROWS)
