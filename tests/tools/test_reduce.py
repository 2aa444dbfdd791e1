"""`loopwright reduce`, and the `check` command that its tests often run."""

import pytest

from loopwright.execution.checking import DIFFER, check
from loopwright.syntax.parser import parse_module
from loopwright.tools.main import main
from loopwright.tools.reduce.edits import numbers_in, with_number
from loopwright.tools.reduce.search import Reducer

PROGRAM = """
memref.global "private" constant @table : memref<3xi32> = dense<[1, 2, 3]>
func.func private @unused(i32)
func.func @helper(%x: i32) -> i32 {
  %y = arith.muli %x, %x : i32
  return %y : i32
}
func.func @main(%a: memref<40x24xi32> {llvm.noalias}, %n: i32, %flag: i1) -> i32 {
  %table = memref.get_global @table : memref<3xi32>
  cf.cond_br %flag, ^work, ^skip
^work:
  affine.for %i = 0 to 40 {
    affine.for %j = 0 to 24 {
      %t = affine.load %table[%j mod 3] : memref<3xi32>
      %v = affine.load %a[%i, %j] : memref<40x24xi32>
      %w = func.call @helper(%t) : (i32) -> i32
      scf.if %flag {
        %s = arith.subi %v, %n : i32
        %u = arith.addi %s, %w : i32
        affine.store %u, %a[%i, %j] : memref<40x24xi32>
      }
    }
  }
  cf.br ^skip
^skip:
  return %n : i32
}
"""


@pytest.fixture
def program(tmp_path):
    path = tmp_path / "program.mlir"
    path.write_text(PROGRAM)
    return path


def test_a_miscompiled_program_shrinks_to_its_core():
    def is_miscompiled(text):
        return check(parse_module(text), parse_module(text.replace("subi", "addi")), trials=4).status == DIFFER

    reducer = Reducer(PROGRAM, is_miscompiled, lambda reducer: None)
    reducer.run()
    assert is_miscompiled(reducer.best)
    assert len(reducer.best.splitlines()) <= 11
    assert not any(word in reducer.best for word in ("@table", "@helper", "affine.for", "scf.if", "40", "cond_br"))


def test_numbers_shrink_but_names_and_types_do_not():
    text = "%c32 = op %32#2, 32, 2.5e+32, 0x32 {a = -32} : memref<32x7x32xf32>"
    assert numbers_in(text) == [32, 7]
    assert with_number(text, 32, 2) == "%c32 = op %32#2, 2, 2.5e+32, 0x32 {a = -32} : memref<2x7x2xf32>"


@pytest.mark.parametrize("command", ["grep -q arith.muli", "cat {} | grep -q arith.muli", 'grep -q arith.muli "$1"'])
def test_the_command_writes_a_valid_program_on_which_the_test_holds(program, command, capsys):
    assert main(["reduce", str(program), "--test", command]) == 0
    output, progress = capsys.readouterr()
    assert "arith.muli" in str(parse_module(output)) and len(output.splitlines()) <= 6
    assert "reduced from 27 lines" in progress


@pytest.mark.parametrize(("command", "reason"), [("echo why; false", "exited with 1\nwhy"), ("sleep 9; :", "ran for")])
def test_a_test_that_does_not_hold_at_first_is_an_error(program, command, reason, capsys):
    output = program.with_name("out.mlir")
    assert main(["reduce", str(program), "--test", command, "--timeout", "0.5", "-o", str(output)]) == 1
    assert reason in capsys.readouterr().err and not output.exists()


@pytest.mark.parametrize(("old", "new", "status"), [("%s, %w", "%w, %s", 0), ("%v, %n", "%n, %v", 1), ("%v,", "", 2)])
def test_the_exit_status_of_check(program, old, new, status):
    after = program.with_name("after.mlir")
    after.write_text(PROGRAM.replace(old, new))
    assert main(["check", str(program), str(after), "--trials", "4"]) == status
