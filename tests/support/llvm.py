"""LLVM 22's own tools, as a second opinion."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

HOME = Path("/usr/lib/llvm-22")
TO_LLVM = [
    "--lower-affine",
    "--expand-strided-metadata",
    "--convert-vector-to-scf",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-complex-to-standard",
    "--arith-expand",
    "--convert-vector-to-llvm",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
]


def _missing(what):
    reason = f"needs {what}"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(name):
    """The path of any other program."""
    return shutil.which(name) or _missing(name)


def tool(name):
    """The path of `mlir-opt`, `mlir-runner`, `clang` ..."""
    return shutil.which(f"{name}-22") or shutil.which(str(HOME / "bin" / name)) or _missing(f"{name} from LLVM 22")


def run(name, *arguments, stdin=""):
    """The output of a tool, which must succeed."""
    done = subprocess.run([tool(name), *map(str, arguments)], input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{name} failed:\n{done.stderr}"
    return done.stdout


def mlir_opt(text, *flags):
    return run("mlir-opt", *flags, stdin=text)


def execute(text):
    """What `@main` prints once the real tools have lowered it."""
    library = next(iter(sorted(HOME.glob("lib/libmlir_c_runner_utils.*"))), None) or _missing("the runner's library")
    return run("mlir-runner", "--entry-point-result=void", f"--shared-libs={library}", stdin=mlir_opt(text, *TO_LLVM))
