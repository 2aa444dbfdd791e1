"""A line that says what is going on, shown on a terminal once the work has taken a while."""

from __future__ import annotations

import os
import sys
import time

DELAY, PERIOD = 0.5, 0.25  # seconds
_ERASE = "\r\x1b[K"


class Progress:
    """Use as `with Progress("checking") as progress`, and set `text` as the work goes on. A pipe gets nothing.

    A timer's signal draws the line. A thread would disturb timings and `fork`, and rich takes too long to import.
    """

    def __init__(self, text: str, wanted: bool = True) -> None:
        self.text, self._is_drawn = text, False
        self._is_active = wanted and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def __enter__(self) -> Progress:
        if self._is_active:
            import signal

            self._start = time.monotonic()
            self._former_handler = signal.signal(signal.SIGALRM, self._draw)
            signal.setitimer(signal.ITIMER_REAL, DELAY, PERIOD)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_active:
            import signal

            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, self._former_handler)
        if self._is_drawn:
            os.write(sys.stderr.fileno(), _ERASE.encode())

    def _draw(self, *_: object) -> None:
        line = f"[{time.monotonic() - self._start:.0f} s] {self.text}"
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        shown = "".join(filter(str.isprintable, line))[: width - 1]  # a line that wraps cannot be erased
        self._is_drawn = True
        os.write(sys.stderr.fileno(), (_ERASE + shown).encode())
