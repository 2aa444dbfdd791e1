"""The interpreter of the transform dialect. Each module but `state` says how to run one family of its ops."""

from loopwright.passes.schedule import cleanup, control, handles, loops
from loopwright.passes.schedule.state import State

__all__ = ["State", "cleanup", "control", "handles", "loops"]
