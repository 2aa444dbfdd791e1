"""The progress line: on a terminal, and nowhere else."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

SLOW = """
import time
from loopwright.api.extend import function_pass

@function_pass("dawdle")
def dawdle(function, cx):
    '''Take a while.'''
    time.sleep(0.8)
"""
COMMANDS = {
    "loopwright.tools.opt --load-plugin=slow.py -dawdle": b"dawdle on @f[2J",
    "loopwright explain --load-plugin=slow.py -p dawdle": b"optimizing f.mlir",
}


def run(command, folder, stderr):
    (folder / "slow.py").write_text(SLOW)
    (folder / "f.mlir").write_text('func.func @"f\\1B[2J"() { return }')
    line = [sys.executable, "-m", *command.split(), "f.mlir"]
    environment = os.environ | {"TERM": "xterm"}
    return subprocess.run(line, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=stderr, check=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_terminal_sees_long_work_and_is_left_clean(command, tmp_path):
    screen, terminal = pty.openpty()
    run(command, tmp_path, terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # the end of a terminal's output
        while more := os.read(screen, 4096):
            shown += more
    os.close(screen)
    assert COMMANDS[command] in shown and shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize("command", COMMANDS)
def test_a_pipe_sees_nothing(command, tmp_path):
    assert run(command, tmp_path, subprocess.PIPE).stderr == b""
