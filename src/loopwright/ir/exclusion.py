"""The one lock that keeps threads out of each other's way, and `fork` out of theirs.

isl counts steps for the whole process, and LLVM is not safe to share. A child that is forked while another thread is
at work would also inherit, locked for ever, the locks that imports and `cached_property` take. Running a program does
not take the lock.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


def exclusive(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def locked(*arguments: P.args, **options: P.kwargs) -> T:
        with LOCK:
            return function(*arguments, **options)

    return locked
