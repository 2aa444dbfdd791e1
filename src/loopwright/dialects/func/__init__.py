"""Functions and calls."""

from loopwright.dialects.func.calls import Call, CallIndirect, Constant
from loopwright.dialects.func.functions import Func, FunctionLike, Return

__all__ = ["Call", "CallIndirect", "Constant", "Func", "FunctionLike", "Return"]
