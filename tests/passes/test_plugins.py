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


PLAIN = """
from loopwright.api.extend import Effects, Op, Operand, Property, Result, codecs, module_pass

class Scale(Op):
    name = "toy.scale"
    syntax = "{x} by {factor} {attrs} : {result.type}"
    effects = Effects.NONE
    x, result, factor = Operand(like="result"), Result(), Property(codecs.INT64)

    def evaluate(self, x):
        return x * self.factor

@module_pass("toy-show")
def show(module, cx, *, sizes: list[int] = [], loud: bool = False, count=3):
    print(sizes, loud, 6 // count)
"""
SCALED = """func.func @f() -> i32 {
  %x = arith.constant 7 : i32
  %y = toy.scale %x by 6 : i32
  return %y : i32
}"""


def run_plugin(folder, plugin, *flags):
    (folder / "toy.py").write_text(plugin)
    command = [sys.executable, "-m", "loopwright.tools.opt", "--load-plugin=toy.py", *flags]
    return subprocess.run(command, cwd=folder, input=SCALED, capture_output=True, text=True, check=False)


def test_properties_and_options_without_marks(tmp_path):
    done = run_plugin(tmp_path, PLAIN, "-toy-show=sizes=1,2 loud count=2", "-canonicalize", "--dump-pass-pipeline")
    assert done.stdout.startswith("[1, 2] True 3\n") and "arith.constant 42 : i32" in done.stdout
    assert "toy-show{count=2 loud=true sizes={1,2}}" in done.stderr


def test_a_fault_in_a_plugin_is_reported_at_its_line(tmp_path):
    assert "toy.py:8: TypeError: " in run_plugin(tmp_path, PLAIN.replace("codecs.INT64", "")).stderr
