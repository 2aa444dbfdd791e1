"""Fixtures for all tests. The classes behind them are in tests/support."""

import io
import sys
from pathlib import Path

import pytest

from loopwright.tools import opt as opt_command
from support import llvm as llvm_tools
from support.optimizing import Completed, Run

TESTS = Path(__file__).parent


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """Keep compiled code out of the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def optimize():
    """`optimize(source, *flags)` runs passes on MLIR text, or on a `.mlir` file under tests/, and gives a `Run`."""

    def run(source, *flags):
        is_path = isinstance(source, Path) or source.endswith(".mlir")
        return Run((TESTS / source).read_text() if is_path else source, flags)

    return run


@pytest.fixture
def opt(capsys, monkeypatch):
    """`opt(*arguments, stdin=text)` runs `loopwright-opt` in this process and gives its status, out and err."""

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        status = opt_command.run([str(argument) for argument in arguments])
        return Completed(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def llvm():
    """LLVM 22's tools. A test that uses one that is missing is skipped, or fails in CI."""
    return llvm_tools
