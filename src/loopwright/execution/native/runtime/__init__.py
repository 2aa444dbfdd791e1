"""What generated code calls: the allocator and the thread pool, written in LLVM IR so that no C compiler is needed."""

from __future__ import annotations

from pathlib import Path
from string import Template

CACHE_BYTES, CACHE_BLOCKS = 256 << 20, 64
"""The most that the allocator keeps of freed memory."""

POLL_NANOSECONDS = 25_000_000
"""How long an idle worker looks for work before it sleeps."""

CONTEXT_BYTES = 32
"""The size of `%context`. Its first word is the failure, its second the number of threads; the rest starts as zero."""

_MADV_NORMAL, _MADV_HUGEPAGE = 0, 14


def source(triple: str) -> str:
    """The runtime's IR for one target."""
    text = "".join((Path(__file__).parent / name).read_text() for name in ("memory.ll", "threads.ll"))
    return Template(text).substitute(
        CACHE_BYTES=CACHE_BYTES,
        CACHE_BLOCKS=CACHE_BLOCKS,
        POLL_NANOSECONDS=POLL_NANOSECONDS,
        HUGE_PAGES=_MADV_HUGEPAGE if "linux" in triple else _MADV_NORMAL,
        PAUSE="x86.sse2.pause()" if triple.startswith("x86") else "aarch64.isb(i32 15)",
    )
