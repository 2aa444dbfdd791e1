"""The description of a machine, from which every tile size and vector width follows."""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from loopwright.ir.diagnostics import PassError

KIB = 1024
LINE = 64  # bytes in a cache line
_X86, _ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
_FAMILIES = {  # triple, vector bytes, vector registers: LLVM's names for such processors
    (_X86, 16, 16): "x86-64 x86-64-v2 nehalem westmere sandybridge ivybridge",
    (_X86, 32, 16): "x86-64-v3 haswell broadwell skylake alderlake raptorlake meteorlake"
    " arrowlake lunarlake znver1 znver2 znver3",
    (_X86, 64, 32): "x86-64-v4 skylake-avx512 cascadelake icelake-client icelake-server tigerlake sapphirerapids"
    " emeraldrapids graniterapids znver4 znver5",
    (_ARM, 16, 32): "aarch64 cortex-a53 cortex-a55 cortex-a72 cortex-a76 cortex-a78 neoverse-n1 neoverse-n2 neoverse-v1"
    " neoverse-v2 neoverse-v3 apple-m1 apple-m2 apple-m3 apple-m4",
}


@dataclass(frozen=True)
class Machine:
    triple: str
    cpu: str
    features: str
    vector_bytes: int
    registers: int
    threads: int = 1
    l1: int = 32 * KIB
    l2: int = 512 * KIB

    @property
    def has_wide_lanes(self) -> bool:
        """Whether vectors of 64-bit integers can be multiplied, and converted to and from floating point."""
        return self.vector_bytes == 64

    @property
    def multiplies_pairs(self) -> bool:
        """Whether one instruction multiplies 16-bit integers and adds neighbouring products."""
        return self.triple.startswith("x86")

    @staticmethod
    def host(threads: int | None = None) -> Machine:
        """This machine. By default it uses every core that the process may run on."""
        return replace(_read_host(), threads=threads or _usable_cores())

    @staticmethod
    def named(cpu: str, threads: int | None = None) -> Machine:
        """A processor by LLVM's name for it, or `native`."""
        if cpu == "native":
            return Machine.host(threads)
        for (triple, vector_bytes, registers), names in _FAMILIES.items():
            if cpu in names.split():
                if _read_host().triple.partition("-")[0] in (triple.partition("-")[0], "arm64" * (triple == _ARM)):
                    triple = _read_host().triple
                name = "generic" if cpu == "aarch64" else cpu
                return Machine(triple, name, "", vector_bytes, registers, threads or _usable_cores())
        raise PassError(f"unknown CPU '{cpu}'; choose from: native {' '.join(_FAMILIES.values())}")


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@cache
def _read_host() -> Machine:
    import llvmlite.binding as llvm

    features, triple = llvm.get_host_cpu_features(), llvm.get_process_triple()
    vector_bytes = 64 if features.get("avx512bw") else 32 if features.get("avx2") else 16
    registers = 16 if triple.startswith("x86") and vector_bytes < 64 else 32
    caches = {
        f"l{level}": int((index / "size").read_text().strip().removesuffix("K")) * KIB
        for index in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")
        if (index / "size").exists()
        and (level := int((index / "level").read_text())) <= 2
        and (index / "type").read_text().strip() != "Instruction"
    }
    return Machine(triple, llvm.get_host_cpu_name(), features.flatten(), vector_bytes, registers, **caches)
