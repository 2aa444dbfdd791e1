"""Canonicalization of the `memref` ops."""

from loopwright.dialects.memref.rules import buffers, reshapes, views

__all__ = ["buffers", "reshapes", "views"]
