"""Unstructured control flow: branches between blocks, and assertions."""

from loopwright.dialects.cf.ops import Assert, Branch, CondBranch, Switch

__all__ = ["Assert", "Branch", "CondBranch", "Switch"]
