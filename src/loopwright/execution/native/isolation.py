"""Running native code in a child process, so that a crash is a message and Ctrl-C ends it at once."""

from __future__ import annotations

import ctypes
import faulthandler
import os
import pickle
import select
import signal
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn, TypeVar

from loopwright.ir.diagnostics import ExecutionError

T = TypeVar("T")
_PR_SET_PDEATHSIG = 1


class Crash(ExecutionError):
    """Native code was ended by a signal."""


class Timeout(ExecutionError):
    """Native code was stopped because it ran for too long."""


def isolated(work: Callable[[], T], timeout: float | None = None) -> T:
    """What `work` returns or raises in a fork of this process. Either must be picklable."""
    sys.stdout.flush()
    sys.stderr.flush()
    receiving, sending = os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of the pool's threads, which the child replaces
        child = os.fork()
    if not child:
        os.close(receiving)
        _serve(work, sending)
    os.close(sending)
    try:
        with open(receiving, "rb") as pipe:
            if not select.select([pipe], [], [], timeout)[0]:
                raise Timeout(f"the program did not end within {timeout:g} s")
            message = pipe.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status or not message:
        cause = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended the process with status {status}"
        raise Crash(f"the native code {cause}; `loopwright run --interpret` shows the line at fault")
    result: T
    result, error = pickle.loads(message)
    if error is not None:
        raise error
    return result


def _serve(work: Callable[[], object], sending: int) -> NoReturn:
    status, c_library = 1, ctypes.CDLL(None)
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and ends this process
        faulthandler.disable()
        if sys.platform == "linux":
            c_library.prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        try:
            outcome: tuple[object, Exception | None] = work(), None
            sys.stdout.flush()
        except Exception as error:
            outcome = None, error
            with suppress(OSError):
                sys.stdout.flush()
        c_library.fflush(None)
        with open(sending, "wb") as pipe:
            pickle.dump(outcome, pipe)
        status = 0
    finally:
        os._exit(status)
