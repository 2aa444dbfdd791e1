"""The names that `import loopwright` offers."""

import numpy as np
import pytest

import loopwright

PROGRAM = """
func.func @add_six(%m: memref<4xi32>) {
  affine.for %i = 0 to 4 {
    %two = arith.constant 2 : i32
    %three = arith.constant 3 : i32
    %six = arith.muli %two, %three : i32
    %old = affine.load %m[%i] : memref<4xi32>
    %new = arith.addi %six, %old : i32
    affine.store %new, %m[%i] : memref<4xi32>
  }
  return
}
func.func private @unused()
"""


def test_every_exported_name_exists():
    assert all(getattr(loopwright, name) for name in loopwright.__all__)
    assert not hasattr(loopwright, "prase")


@pytest.mark.parametrize("pipeline", ["builtin.module(func.func(canonicalize),symbol-dce)", "canonicalize,symbol-dce"])
def test_run_changes_the_module_and_returns_remarks(pipeline):
    module = loopwright.parse(PROGRAM)
    original = module.clone()
    remarks = module.run(pipeline)
    assert "arith.constant 6 : i32" in str(module)
    assert [(remark.category, remark.function) for remark in remarks] == [("symbol-dce", "unused")]
    assert list(original.functions) == ["add_six", "unused"]


def test_load_names_the_file_in_errors(tmp_path):
    path = tmp_path / "bad.mlir"
    path.write_text("func.func @f() {\n  nonsense\n}")
    with pytest.raises(loopwright.ParseError, match=r"bad\.mlir:2:3: error"):
        loopwright.load(path)


def test_a_path_stands_for_its_file(tmp_path):
    path, values = tmp_path / "six.mlir", np.zeros(4, np.int32)
    path.write_text(PROGRAM)
    loopwright.compile(path).add_six(values)
    loopwright.interpret(path, "add_six", values)
    assert values.tolist() == [12] * 4 and loopwright.check(path, PROGRAM)
    assert f"{path}:3: affine.for" in str(loopwright.explain(path))


@pytest.mark.parametrize("call", [loopwright.parse, loopwright.compile, loopwright.explain])
def test_a_file_name_in_place_of_text_gets_advice(call):
    with pytest.raises(loopwright.ParseError, match=r"use loopwright\.load"):
        call("six.mlir")


def test_the_interpreter_takes_its_limits():
    with pytest.raises(loopwright.LimitError):
        loopwright.interpret(PROGRAM, "add_six", np.zeros(4, np.int32), fuel=3)


def test_errors_are_typed():
    module = loopwright.parse(PROGRAM)
    with pytest.raises(loopwright.PassError, match="Did you mean 'cse'"):
        module.run("cze")
    with pytest.raises(loopwright.Error, match="Did you mean 'add_six'"):
        module.function("addsix")


@pytest.mark.parametrize("prepare", [str, loopwright.parse])
def test_text_and_modules_both_run(prepare):
    values = np.arange(4, dtype=np.int32)
    loopwright.interpret(prepare(PROGRAM), "add_six", values)
    loopwright.compile(prepare(PROGRAM), opt=0).add_six(values)
    assert values.tolist() == [12, 13, 14, 15]


def test_check_tells_a_right_rewrite_from_a_wrong_one():
    module = loopwright.parse(PROGRAM)
    module.run("canonicalize")
    assert loopwright.check(PROGRAM, module)
    assert not loopwright.check(module, PROGRAM.replace("arith.muli", "arith.addi"))
