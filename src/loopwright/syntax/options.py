"""The choices that the printer offers."""

from __future__ import annotations

from typing import NamedTuple


class PrintOptions(NamedTuple):
    """Each field stands for one of mlir-opt's printing flags."""

    generic: bool = False
    debuginfo: bool = False
    pretty_debuginfo: bool = False
    local_scope: bool = False
    unique_ssa_ids: bool = False
    value_users: bool = False
    skip_regions: bool = False
    nameloc_as_prefix: bool = False
    elide_elements_larger: int | None = None
    hex_elements_larger: int = 100  # -1 for never
    elide_resource_strings_larger: int | None = None
