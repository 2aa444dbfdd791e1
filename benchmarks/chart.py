"""Draw docs/performance.svg from the first table of kernels in docs/performance.md."""

import re
from math import log2
from pathlib import Path

from jinja2 import Template

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
CHART = Template(
    """<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{{ 16 * rows|length + 50 }}" font-family="sans-serif"
font-size="11"><rect width="100%" height="100%" fill="white"/>
<text x="110" y="14">Best peer's time / loopwright's, large sizes: <tspan fill="#1f6fb2">one thread</tspan>,
<tspan fill="#d97a1e">two threads</tspan></text>
{% for tick in (1, 2, 4, 8, 16, 32) %}<path d="M{{ x(tick) }} 22v{{ 16 * rows|length + 6 }}" stroke="#ccc"/>
<text x="{{ x(tick) }}" y="{{ 16 * rows|length + 42 }}" text-anchor="middle">{{ tick }}x</text>
{% endfor %}{% for name, one, two in rows %}{% set y = 16 * loop.index + 14 -%}
<text x="104" y="{{ y + 4 }}" text-anchor="end">{{ name }}</text>
<path d="M{{ x(1) }} {{ y - 3 }}H{{ x(one) }}" stroke="#1f6fb2" stroke-width="6"/>
<path d="M{{ x(1) }} {{ y + 3 }}H{{ x(two) }}" stroke="#d97a1e" stroke-width="6"/>
{% endfor %}</svg>
""",
    autoescape=True,
    keep_trailing_newline=True,
)


def main() -> None:
    table = PAGE.read_text().partition("## PolyBench")[2].partition("\n## ")[0]
    found = re.findall(r"^\| ([\w-]+) \|(?: [\d.]+ \|){2} ([\d.]+) \| ([\d.]+) \|", table, re.MULTILINE)
    rows = sorted(((name, float(one), float(two)) for name, one, two in found), key=lambda row: -row[1])
    PAGE.with_suffix(".svg").write_text(CHART.render(rows=rows, x=lambda ratio: round(140 + 85 * log2(ratio))))


if __name__ == "__main__":
    main()
