"""All use of LLVM: optimizing IR, making machine code, and loading that into this process."""

from __future__ import annotations

import ctypes
import os
import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from typing import Any, Literal

import llvmlite.binding as llvm

from loopwright.execution.native import runtime
from loopwright.execution.native.cache import cached
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.exclusion import LOCK
from loopwright.optimizer.machine import Machine

Form = Literal["object", "llvm", "assembly"]
_RUNTIME = "runtime"
_library_numbers = count()


@cache
def _initialize() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    # LLVM turns the selects of a recurrence into branches, which on data like that of an edit distance is 3x slower.
    llvm.set_option("loopwright", "-x86-cmov-converter=false")


def _target(machine: Machine, level: int) -> Any:
    _initialize()
    target = llvm.Target.from_triple(machine.triple)
    return target.create_target_machine(machine.cpu, machine.features, opt=level, reloc="pic", codemodel="small")


def translate(text: str, machine: Machine, level: int, form: Form = "object", support: str = "") -> bytes:
    """Optimize a module of LLVM IR. What it uses of the IR in `support` becomes a private part of it."""
    with LOCK, llvm.create_context() as context, _target(machine, 2) as target, _parsed(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(target.target_data)
        if support:
            extra = llvm.parse_assembly(support, context)
            extra.triple, extra.data_layout = module.triple, module.data_layout
            names = [function.name for function in extra.functions if not function.is_declaration]
            module.link_in(extra)
            for function in module.functions:
                if function.name in names:
                    function.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(speed_level=2 if level else 1)
        options.slp_vectorization = False  # it slows the shapes that the optimizer makes, up to threefold
        options.loop_vectorization = options.loop_interleaving = options.loop_unrolling = level > 0
        with llvm.create_pass_builder(target, options) as builder:
            passes = builder.getModulePassManager()
            passes.run(module, builder)
            llvm.newpassmanagers.NewPassManager._dispose(passes)  # its `close` frees nothing in llvmlite 0.50
            passes.detach()
        if form == "object":
            return bytes(target.emit_object(module))
        return str(module if form == "llvm" else target.emit_assembly(module)).encode()


@contextmanager
def _parsed(text: str, context: Any) -> Iterator[Any]:
    with llvm.parse_assembly(text, context) as module:
        module.verify()
        yield module


class Loaded:
    """Machine code in this process, for as long as this object lives."""

    def __init__(self, code: bytes, symbols: Iterable[str], name: str = "") -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(code)
        for symbol in symbols:
            builder.export_symbol(symbol)
        with LOCK:
            if not name:
                loaded_runtime()
                builder.add_jit_library(_RUNTIME)
            try:
                self._tracker = builder.add_current_process().link(_jit(), name or f"program{next(_library_numbers)}")
            except RuntimeError as error:
                raise ExecutionError(f"cannot load the compiled code: {error}") from None
        weakref.finalize(self, _unload, self._tracker).atexit = False

    def address(self, symbol: str) -> int:
        return int(self._tracker[symbol])


def _unload(tracker: Any) -> None:
    with LOCK:
        tracker.close()


@cache
def _jit() -> Any:
    _initialize()
    if sys.platform == "linux":
        # Wide integers need libgcc's helpers. Code calls libmvec only if this machine has it.
        for library in "libm.so.6", "libgcc_s.so.1", "libmvec.so.1":
            with suppress(OSError):
                ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    return llvm.create_lljit_compiler(use_jit_link=True, suppress_errors=True)


class Runtime:
    """The one allocator and thread pool of this process."""

    def __init__(self) -> None:
        machine, pointer = Machine.host(1), ctypes.c_void_p
        code = cached((_RUNTIME, machine), lambda: translate(runtime.source(machine.triple), machine, 0))
        self._loaded = Loaded(code, ("lw.disown", "lw.recycle", "lw.finish", "lw.after_fork"), _RUNTIME)
        self.disown = ctypes.PYFUNCTYPE(pointer, pointer, pointer)(self._loaded.address("lw.disown"))
        self.recycle = ctypes.PYFUNCTYPE(None, pointer)(self._loaded.address("lw.recycle"))
        self.finish = ctypes.PYFUNCTYPE(None, pointer)(self._loaded.address("lw.finish"))
        os.register_at_fork(after_in_child=ctypes.CFUNCTYPE(None)(self._loaded.address("lw.after_fork")))


loaded_runtime = cache(Runtime)
