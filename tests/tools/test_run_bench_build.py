"""`loopwright run`, `bench` and `build`."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from loopwright.tools.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
AXPY = """func.func @axpy(%a: f64, %x: memref<?xf64>, %y: memref<?xf64>) -> index {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf64>
  affine.parallel (%i) = (0) to (symbol(%n)) {
    %xi = affine.load %x[%i] : memref<?xf64>
    %yi = affine.load %y[%i] : memref<?xf64>
    %scaled = arith.mulf %a, %xi : f64
    %sum = arith.addf %scaled, %yi : f64
    affine.store %sum, %y[%i] : memref<?xf64>
  }
  return %n : index
}
"""


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs the command line in an empty folder that has the given text as k.mlir."""
    monkeypatch.chdir(tmp_path)

    def run(line, text=AXPY):
        Path("k.mlir").write_text(text)
        return main(line.split()), *capfd.readouterr()

    return run


@pytest.fixture
def link():
    compiler = shutil.which("cc") or shutil.which("clang") or pytest.skip("needs a C compiler")

    def run(source, *options):
        Path("main.c").write_text(source)
        subprocess.run([compiler, "-Wall", "-Werror", "main.c", *options, "-lm", "-lpthread"], check=True)

    return run


@pytest.mark.parametrize("mode", ["", "-O0", "--interpret"])
def test_run_with_files(command, mode):
    np.save("x.npy", [1.0, 2.0])
    assert command(f"run k.mlir {mode} -2.5 x.npy x.npy --save out") == (0, "2\n%arg2 =\n[-1.5 -3. ]\n", "")
    assert np.load("out/arg2.npy").tolist() == [-1.5, -3]


def test_missing_arguments_are_drawn_from_the_seed(command):
    first = command("run k.mlir --size 3")
    assert first[1].startswith("3\n")
    assert first == command("run k.mlir --size 3 --interpret") != command("run k.mlir --size 3 --seed 1")


@pytest.mark.parametrize("mode", ["", "--interpret"])
def test_run_has_the_runners_helpers(command, mode):
    status, output, _ = command(f"run k.mlir {mode}", (EXAMPLES / "pascal.mlir").read_text())
    assert (status, output.splitlines()[-2:]) == (0, [" [1,   4,   6,   4,   1]]", "16"])


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("run k.mlir x", AXPY, "argument 0 (%arg0: f64) of @axpy: 'x' is not a number"),
        ("run k.mlir 1 no.npy", AXPY, "no.npy: No such file"),
        ("run k.mlir 1 _ _ 4", AXPY, "takes 3 arguments"),
        ("run k.mlir --entry g", AXPY, "no function @g; it has @axpy"),
        ("run k.mlir --threads 0", AXPY, "threads must be from 1"),
        ("run k.mlir", AXPY + "func.func @g() { return }", "choose one with --entry"),
        ("run k.mlir", "func.func @f( {", "k.mlir:1:"),
        ("run k.mlir false", 'func.func @f(%c: i1) { cf.assert %c, "oops"\n return }', "k.mlir:1:24: error: assertion"),
        ("build k.mlir -o k.so", AXPY, "must end in .o"),
        ("build k.mlir -o k.o", "func.func @free() { return }", "the symbol 'free' is in use"),
    ],
)
def test_errors(command, line, text, message):
    status, _, errors = command(line, text)
    assert status == 1 and message in errors


def test_a_crash_is_reported(command):
    text = """func.func @f(%i: index, %m: memref<4xf32>) -> f32 {
      %x = memref.load %m[%i] : memref<4xf32>
      return %x : f32
    }"""
    status, _, errors = command(f"run k.mlir {2**55}", text)
    assert status == 1 and "crashed" in errors and "--interpret" in errors
    assert "k.mlir:2:" in command(f"run k.mlir {2**55} --interpret", text)[2]


def test_ctrl_c_ends_native_code():
    text = 'func.func @f() { vector.print str "started\\n"\n cf.br ^again\n ^again: cf.br ^again }'
    line = [sys.executable, "-u", "-m", "loopwright.tools.main", "run", "-O0", "-"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        process.stdin.write(text)
        process.stdin.close()
        assert process.stdout.readline() == "started\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
        assert process.stdout.read() == ""


@pytest.mark.parametrize("example", ["blur", "column_norms"])
def test_bench(command, example):
    status, output, _ = command("bench k.mlir --seconds 0", (EXAMPLES / f"{example}.mlir").read_text())
    assert status == 0 and "speed-up: " in output and output.endswith("results: identical\n")


def test_run_links_a_library(command, link):
    link(
        "#include <stdint.h>\nint8_t last(int8_t *a, int64_t n) { return a[n - 1]; }", "-shared", "-fPIC", "-o", "l.so"
    )
    np.save("a.npy", np.array([1, -7], "i1"))
    text = """func.func private @last(memref<?xi8>) -> i8
    func.func @main(%a: memref<?xi8>) -> i8 {
      %x = func.call @last(%a) : (memref<?xi8>) -> i8
      return %x : i8
    }"""
    assert command("run k.mlir a.npy --link l.so", text)[1].startswith("-7\n")


EXPORTS = """
func.func private @report(memref<*xf64>, i1) -> f32 attributes {llvm.emit_c_interface}
func.func @"copy */ of"(%m: memref<?xf64, strided<[?], offset: ?>>, %wide: i128) -> (i8, memref<?xf64>, complex<f32>)
    attributes {llvm.emit_c_interface} {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %seven = arith.constant 7 : i128
  %n = memref.dim %m, %c0 : memref<?xf64, strided<[?], offset: ?>>
  %some = arith.cmpi ne, %n, %c0 : index
  cf.assert %some, "100% empty"
  %copy = memref.alloc(%n) : memref<?xf64>
  memref.copy %m, %copy : memref<?xf64, strided<[?], offset: ?>> to memref<?xf64>
  %any = memref.cast %copy : memref<?xf64> to memref<*xf64>
  %x = func.call @report(%any, %true) : (memref<*xf64>, i1) -> f32
  %z = complex.create %x, %x : complex<f32>
  %rest = arith.remsi %wide, %seven : i128
  %small = arith.trunci %rest : i128 to i8
  return %small, %copy, %z : i8, memref<?xf64>, complex<f32>
}
"""
CALLER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "k.h"
float _mlir_ciface_report(memref_unranked *m, bool flag) {
  memref_1d_double *d = m->descriptor;
  return m->rank + flag + d->sizes[0] + d->aligned[d->strides[0]];
}
int main(int count, char **words) {
  double x[4] = {1, 2, 3, 4}, y[4] = {0};
  memref_1d_double odd = {x, x, 1, {count > 1 ? 0 : 2}, {2}};
  copy____of_results first, second;
  printf("%d", (int)axpy(2, x, 4, y, 4));
  copy____of(&first, y, 2, 3, -((__int128_t)1 << 100));
  _mlir_ciface_copy____of(&second, &odd, 9);
  printf(" %d %g %g %d %g\n", first.result0, first.result1.aligned[1], first.result2[1], second.result0,
         second.result1.aligned[1]);
  free(first.result1.allocated);
  free(second.result1.allocated);
  return 0;
}
"""


def test_build_links_from_c(command, link):
    assert command("build k.mlir -o k.o --threads 2", AXPY + EXPORTS) == (0, "", "")
    link(CALLER, "k.o", "-o", "program")
    assert subprocess.check_output(["./program"], text=True) == "4 -2 8 12 2 4\n"
    failed = subprocess.run(["./program", "empty"], capture_output=True, text=True)
    assert failed.returncode == -signal.SIGABRT and "assertion failed: 100% empty" in failed.stderr


def test_build_with_vector_math_and_a_keyword_for_a_name(command, link):
    text = """func.func @double(%m: memref<16xf32>) {
      %x = affine.vector_load %m[0] : memref<16xf32>, vector<16xf32>
      %y = math.exp2 %x : vector<16xf32>
      affine.vector_store %y, %m[0] : memref<16xf32>, vector<16xf32>
      return
    }"""
    assert command("build k.mlir -o k.o", text)[0] == 0
    link('#include "k.h"\nint main(void) { float m[16] = {[9] = 5}; double_(m); return m[9] + 0.5; }', "k.o")
    assert subprocess.run(["./a.out"]).returncode == 32


PRINTING = r"""func.func @main() {
  %floats = arith.constant dense<[1.5, -0.25]> : vector<2xf32>
  %integer = arith.constant -7 : i16
  %index = arith.constant 3 : index
  vector.print str "100%d\n"
  vector.print %floats : vector<2xf32>
  vector.print %integer : i16
  vector.print %index : index
  return
}"""


def test_a_built_main_prints_as_run_does_and_exits_with_zero(command, link):
    assert command("build k.mlir -o k.o", PRINTING)[0] == 0
    link('#include "k.h"', "k.o")
    printed = subprocess.check_output(["./a.out"], text=True)
    assert printed == command("run k.mlir", PRINTING)[1] == "100%d\n( 1.5, -0.25 )\n-7\n3\n"
    link('#include "k.h"\nvoid printNewline(void) {}', "k.o")
    assert subprocess.check_output(["./a.out"], text=True) == "100%d\n( 1.5, -0.25 )-73"


def test_a_main_that_cannot_start_a_program_is_renamed(command, link):
    assert command("build k.mlir -o k.o", AXPY.replace("@axpy", "@main"))[0] == 0
    link('#include "k.h"\nint main(void) { double x = 2, y = 1; main_(3, &x, 1, &y, 1); return y; }', "k.o")
    assert subprocess.run(["./a.out"]).returncode == 7


def test_build_exports_the_chosen_functions(command):
    text = AXPY + "func.func private @hidden() { return }"
    assert command("build k.mlir -o k.o --entry hidden", text)[0] == 0
    assert "void hidden(void);" in Path("k.h").read_text() and "axpy" not in Path("k.h").read_text()


def test_build_for_another_processor(command):
    for output in "k.o", "k.ll":
        assert command(f"build k.mlir -o {output} --cpu neoverse-v2 --threads 4", AXPY + EXPORTS)[0] == 0
    assert Path("k.o").read_bytes()[18] == 183  # ELF's number for aarch64
    assert 'target triple = "aarch64' in Path("k.ll").read_text()
    assert "int64_t axpy(double arg0, double *arg1, int64_t arg1_size0, double *arg2" in Path("k.h").read_text()
