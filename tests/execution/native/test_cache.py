"""The cache of compiled code."""

import subprocess
import sys

import pytest

from loopwright.execution.native import cache, jit, lowering
from loopwright.ir.diagnostics import ExecutionError

TEXT = 'func.func @f(%x: i1) -> i1 {\n  cf.assert %x, "set"\n  return %x : i1\n}'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    jit.compile(TEXT, 0, cache=False)  # the runtime is loaded once, and is no part of what is counted
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "loopwright"


def test_a_repeat_compiles_nothing(folder, monkeypatch):
    jit.compile(TEXT, 0)
    monkeypatch.delattr(lowering, "Lowered")
    with pytest.raises(
        ExecutionError, match=r'<string>:2:3: error: assertion failed: set\n  cf.assert %x, "set"\n  \^'
    ):
        jit.compile(TEXT, 0).f(False)
    assert folder.stat().st_mode & 0o077 == 0


def test_a_repeat_in_a_new_process_loads_no_parser():
    script = (
        f"import sys, loopwright; loopwright.compile({TEXT!r}, opt=0); print('loopwright.syntax.parser' in sys.modules)"
    )
    assert [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)] == [
        "True\n",
        "False\n",
    ]


def test_options_are_part_of_the_key(folder):
    for options in {}, {"threads": 5}, {"fast_math": True}, {"name": "other"}, {}:
        jit.compile(TEXT, 0, **options)
    assert len(list(folder.iterdir())) == 4


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + b"??" + data[101:]]
)
def test_a_damaged_entry_is_replaced(folder, damage):
    jit.compile(TEXT, 0)
    (entry,) = folder.iterdir()
    entry.write_bytes(damaged := damage(entry.read_bytes()))
    assert jit.compile(TEXT, 0).f(True) is True
    assert entry.read_bytes() != damaged


def test_a_folder_that_others_may_write_is_not_used(folder):
    assert cache.cached(("key",), lambda: 1) == cache.cached(("key",), lambda: 2) == 1
    folder.chmod(0o777)
    assert cache.cached(("key",), lambda: 3) == 3


def test_an_unusable_folder_is_no_error(folder):
    folder.write_text("")
    assert jit.compile(TEXT, 0).f(True) is True


def test_the_size_is_bounded(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 5000)
    for number in range(20):
        cache.cached((number,), lambda: bytes(1000))
    assert len(list(folder.iterdir())) == 4
