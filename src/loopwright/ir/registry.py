"""Op classes by name. A dialect is imported when one of its ops is first asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loopwright.ir.core import Op

_BUNDLED = "affine arith builtin cf complex func index math memref scf transform ub vector"
DIALECTS: dict[str, str] = {name: f"loopwright.dialects.{name}" for name in _BUNDLED.split()}
"""The module that declares each dialect."""

OPS: dict[str, type[Op]] = {}


def register(kind: type[Op]) -> None:
    OPS[kind.name] = kind
    DIALECTS.setdefault(kind.name.partition(".")[0], kind.__module__)


def lookup(name: str) -> type[Op] | None:
    if name not in OPS and (module := DIALECTS.get(name.partition(".")[0])):
        import_module(module)
    return OPS.get(name)
