"""A plugin with an op, a rule and a pass. Each test has its own process, as plugins cannot be unloaded."""

import os
import subprocess
import sys

import pytest

PLUGIN = '''
from typing import Annotated

from loopwright.dialects import arith
from loopwright.ir.attributes import StringAttr
from loopwright.ir.core import Op
from loopwright.ir.fields import Operand, Result
from loopwright.ir.rules import canonical
from loopwright.ir.traits import Effects
from loopwright.passes.registry import Option, function_pass


class Twice(Op):
    __slots__ = ()
    name = "toy.twice"
    syntax = "{operand} {attrs} : {result.type}"
    effects = Effects.NONE
    operand, result = Operand(like="result"), Result()


@canonical.rule(Twice)
def twice_is_a_sum(op, build):
    return build.value(arith.AddI, op.operand, op.operand)


@function_pass("toy-label")
def label(function, cx, *, text: Annotated[str, Option("The label.")] = "seen"):
    """Label each function."""
    function.attrs["label"] = StringAttr(text)
'''
PROGRAM = "func.func @f(%x: i32) -> i32 {\n %y = toy.twice %x : i32\n return %y : i32\n}"


@pytest.mark.parametrize("installed", [False, True])
def test_a_plugin_adds_an_op_a_rule_and_a_pass(tmp_path, installed):
    (tmp_path / "toy.py").write_text(PLUGIN)
    command = [sys.executable, "-m", "loopwright.tools.opt", "-toy-label=text=hello", "-canonicalize"]
    if installed:
        metadata = tmp_path / "toy-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: toy\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text("[loopwright.plugins]\ntoy = toy\n")
    else:
        command.append(f"--load-plugin={tmp_path}/toy.py")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    done = subprocess.run(
        command, input=PROGRAM, env={**os.environ, "PYTHONPATH": path}, capture_output=True, text=True, check=False
    )
    assert done.stderr == ""
    assert 'attributes {label = "hello"}' in done.stdout
    assert "arith.addi %arg0, %arg0 : i32" in done.stdout
