"""Schedules: ops that say how to transform other ops. `passes.schedule` runs them."""

from loopwright.dialects.transform import control, handles, rewrites

__all__ = ["control", "handles", "rewrites"]
