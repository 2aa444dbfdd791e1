"""`loopwright-opt` as a user runs it."""

import json
import os
import signal
import subprocess
import sys

import pytest

PROGRAM = """\
func.func @f(%x: i32) -> i32 {
  %a = arith.addi %x, %x : i32
  %b = arith.addi %x, %x : i32
  %c = arith.muli %a, %b : i32
  return %c : i32
}
"""
SHARED = """\
module {
  func.func @f(%arg0: i32) -> i32 {
    %0 = arith.addi %arg0, %arg0 : i32
    %1 = arith.muli %0, %0 : i32
    return %1 : i32
  }
}

"""
BROKEN = "func.func @f() {\n  return %nothing : i32\n}\n"
DEAD_FUNCTION = "func.func private @unused() {\n  return\n}\n"
FAILING = DEAD_FUNCTION + '"other.op"() ({\n}) : () -> ()\n'
COMMAND = [sys.executable, "-m", "loopwright.tools.opt"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-cse"],
        ["--cse", "-", "-o", "-"],
        ["--pass-pipeline=builtin.module(func.func(cse))"],
        ["-p", "any(any( cse ))"],
        ["-p=builtin.module()", "-p=builtin.module(cse)"],
    ],
)
def test_ways_to_name_a_pass(opt, arguments):
    assert opt(*arguments, stdin=PROGRAM) == (0, SHARED, "")


def test_empty_input_gives_an_empty_module(opt):
    assert opt().out == "module {\n}\n\n"


def test_a_byte_order_mark_and_crlf_are_accepted(opt):
    assert opt("-cse", stdin="\ufeff" + PROGRAM.replace("\n", "\r\n")).out == SHARED


def test_arguments_from_a_file(opt, tmp_path):
    (tmp_path / "flags").write_text("'-canonicalize=top-down=0 max-iterations=3'\n-cse")
    assert opt(f"@{tmp_path}/flags", stdin=PROGRAM).out == SHARED


def test_an_argument_file_may_not_include_itself(opt, tmp_path):
    (tmp_path / "flags").write_text(f"@{tmp_path}/flags")
    assert "recursive expansion" in opt(f"@{tmp_path}/flags").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-canonicalise"], "Unknown command line argument '-canonicalise'. Did you mean '--canonicalize'?"),
        (["-canonicalize=topdown=1"], "no such option topdown for pass 'canonicalize'. Did you mean 'top-down'?"),
        (["-canonicalize=top-down=7"], "invalid value '7' for option 'top-down': expected bool"),
        (["-canonicalize=region-simplify=most"], "expected disabled|normal|aggressive"),
        (["-canonicalize={top-down=1}"], "no such option"),
        (
            ["-p", "builtin.module(func(cse))"],
            "'func' is not an operation that passes can run on. Did you mean 'func.func'?",
        ),
        (["-p", "builtin.module(arith.addi(cse))"], "IsolatedFromAbove"),
        (
            ["-p", "builtin.module(cze)"],
            "'cze' does not refer to a registered pass or pass pipeline. Did you mean 'cse'?",
        ),
        (["-p", "builtin.module(func.func(optimize))"], "restricted to 'builtin.module'"),
        (["-p", "cse"], "wrapped with the anchor operation type"),
        (["-p", "any(cse{a)"], "missing closing '}'"),
        (["-p", "any(any(cse)"], "unbalanced parentheses"),
        (["-p", "any(" * 100 + ")" * 100], "nested more than 64 deep"),
        (["-p", "func.func(cse)"], "can't run 'func.func' pass manager on 'builtin.module' op"),
        (["-p", "any(cse)", "-cse"], "can't be used with individual pass options"),
        (["-o"], "requires a value"),
        (["a.mlir", "b.mlir"], "Too many positional arguments"),
        (["absent.mlir"], "cannot open input file 'absent.mlir': No such file or directory"),
        (["--emit-bytecode"], "mlir-opt --emit-bytecode"),
        (["--remarks-filter=("], "invalid remark filter"),
        (["--load-plugin=absent_plugin"], "cannot load the plugin 'absent_plugin'"),
    ],
)
def test_a_wrong_command_line_gets_one_line(opt, arguments, message):
    status, out, err = opt(*arguments)
    assert (status, out) == (1, "")
    assert message in err
    assert err.count("error") == 1


def test_older_option_values_are_read_and_todays_are_printed(opt):
    err = opt("-canonicalize=region-simplify=false", "-dump-pass-pipeline").err
    assert "canonicalize{  max-iterations=10 max-num-rewrites=-1 region-simplify=disabled" in err


def test_an_error_shows_the_line_and_a_caret(opt):
    status, _, err = opt(stdin=BROKEN)
    assert status == 1
    assert err.startswith("<stdin>:2:10: error: ")
    assert err.splitlines()[1:3] == ["  return %nothing : i32", "         ^"]


def test_a_failed_run_leaves_the_output_file_alone(opt, tmp_path):
    output = tmp_path / "out.mlir"
    output.write_text("precious")
    assert opt("-o", output, "-split-input-file", stdin=f"{PROGRAM}// -----\n{BROKEN}").status == 1
    assert output.read_text() == "precious"
    assert os.listdir(tmp_path) == ["out.mlir"]


def test_the_input_may_be_overwritten_through_a_link(opt, tmp_path):
    file, link = tmp_path / "file.mlir", tmp_path / "link.mlir"
    file.write_text(PROGRAM)
    file.chmod(0o640)
    link.symlink_to(file)
    assert opt(link, "-cse", f"-o={link}").status == 0
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == (SHARED, 0o640, True)


def test_split_input_goes_on_after_a_failure_and_keeps_line_numbers(opt):
    status, out, err = opt("-split-input-file", "-cse", stdin=f"{PROGRAM}// -----\n{BROKEN}// -----\n{PROGRAM}")
    assert (status, out) == (1, f"{SHARED}// -----\n// -----\n{SHARED}")
    assert err.startswith("<stdin>:9:10: error: ")


def test_a_near_miss_of_the_split_marker_is_a_warning(opt):
    assert "1:1: warning: near miss with file split marker" in opt("-split-input-file", stdin="// ----\n").err


@pytest.mark.parametrize(
    ("comment", "complaint"),
    [
        ("// expected-error @+1 {{undeclared SSA}}", None),
        ("// expected-error @below {{undeclared SSA}}", None),
        ("// expected-error-re @+1 {{un{{[a-z]+}} SSA}}", None),
        ("", "unexpected error: use of undeclared SSA"),
        ("// expected-error {{undeclared SSA}}", 'expected error "undeclared SSA" was not produced'),
        ("// expected-warning @+1 {{undeclared SSA}}", "unexpected error"),
    ],
)
def test_verify_diagnostics(opt, comment, complaint):
    status, _, err = opt("-verify-diagnostics", stdin=BROKEN.replace("{\n", f"{{\n{comment}\n"))
    assert (status, err) == (0, "") if complaint is None else status == 1 and complaint in err


def test_only_expected_diagnostics(opt):
    assert opt("-verify-diagnostics=only-expected", stdin=BROKEN) == (0, "", "")


def test_dumps_after_a_change_only(opt):
    err = opt("-cse", "-cse", "-mlir-print-ir-after-all", "-mlir-print-ir-after-change", stdin=PROGRAM).err
    assert err == f"// -----// IR Dump After CSE (cse) //----- //\n{SHARED}"


def test_dumps_to_a_tree_of_files(opt, tmp_path):
    opt("-p=any(func.func(cse),cse)", "-mlir-print-ir-after=cse", f"-mlir-print-ir-tree-dir={tmp_path}", stdin=PROGRAM)
    files = sorted(
        str(path.relative_to(tmp_path / "builtin_module_no-symbol-name")) for path in tmp_path.rglob("*.mlir")
    )
    assert files == ["0_cse.mlir", "func_func_f/0_0_cse.mlir"]


def test_a_dump_after_failure(opt):
    err = opt("-allow-unregistered-dialect", "-cse", "-symbol-dce", "-mlir-print-ir-after-failure", stdin=FAILING).err
    assert err.startswith("// -----// IR Dump After SymbolDCE Failed (symbol-dce) //----- //")


def test_timing(opt):
    flags = ["-p=builtin.module(func.func(cse),canonicalize)", "-mlir-timing"]
    names = [line.partition(")  ")[2] for line in opt(*flags, stdin=PROGRAM).err.splitlines()[6:]]
    assert names == ["Parser", "'func.func' Pipeline", "  CSE", "Canonicalizer", "Output", "Rest", "Total"]
    assert json.loads(opt(*flags, "-mlir-output-format=json", stdin=PROGRAM).err)[-1]["wall"]["percentage"] == 100


def test_a_generated_reproducer_repeats_the_run(opt, tmp_path):
    reproducer = tmp_path / "again.mlir"
    opt("-canonicalize=top-down=0", "-cse", f"-mlir-generate-reproducer={reproducer}", stdin=PROGRAM)
    assert opt(reproducer, "-run-reproducer").out == SHARED
    assert opt(reproducer).out.count("arith.addi") == 2


@pytest.mark.parametrize(("local", "pipeline"), [(False, "cse,symbol-dce"), (True, "symbol-dce")])
def test_a_crash_reproducer_fails_in_the_same_way(opt, tmp_path, local, pipeline):
    reproducer = tmp_path / "crash.mlir"
    flags = [f"-mlir-pass-pipeline-crash-reproducer={reproducer}", f"-mlir-pass-pipeline-local-reproducer={local}"]
    assert opt("-allow-unregistered-dialect", "-cse", "-symbol-dce", *flags, stdin=FAILING).status == 1
    assert f'pipeline: "builtin.module({pipeline})"' in reproducer.read_text()
    assert "unknown symbol table" in opt("-allow-unregistered-dialect", "-run-reproducer", reproducer).err


@pytest.mark.parametrize(
    ("flag", "shown"),
    [
        ("-debug-only=symbol-dce", True),
        ("-debug", True),
        ("-remarks-filter=sym.*", True),
        ("-remarks-filter-passed=symbol-dce", True),
        ("-remarks-filter-missed=.*", False),
        ("-remarks-filter=symbol", False),
        ("-debug-only=cse", False),
    ],
)
def test_remarks(opt, flag, shown):
    remark = "<stdin>:1:1: remark: [Passed] erase-symbol | Category:symbol-dce | Function=unused | Remark=nothing"
    assert opt("-symbol-dce", flag, stdin=DEAD_FUNCTION).err.startswith(remark) == shown


def test_remarks_as_yaml(opt, tmp_path):
    file = tmp_path / "remarks.yaml"
    opt("-symbol-dce", "-remarks-filter=.*", "-remark-format=yaml", f"-remarks-output-file={file}", stdin=DEAD_FUNCTION)
    assert file.read_text().startswith("--- !Passed\nPass:            symbol-dce\nName:            erase-symbol\n")


def test_help_lists_each_pass_with_its_options(opt):
    out = opt("--help").out
    assert "--canonicalize" in out
    assert "region-simplify=<disabled|normal|aggressive>" in out


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_gives_one_line():
    with open("/dev/full", "w") as full:
        done = subprocess.run(COMMAND, input=b"", stdout=full, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (1, b"error: cannot write standard output: No space left on device\n")


def test_a_closed_pipe_gives_one_line():
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        process.stdin.close()
        assert process.stderr.read() == b"error: cannot write standard output: Broken pipe\n"
    assert process.returncode == 1


def test_ctrl_c_gives_one_line(tmp_path):
    plugin = tmp_path / "wait.py"
    plugin.write_text("import time\nprint('ready', flush=True)\ntime.sleep(60)")
    with subprocess.Popen(
        [*COMMAND, f"--load-plugin={plugin}"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read() == b"interrupted\n"
    assert process.returncode == 130


def test_options_of_the_optimizer_need_a_level(opt):
    assert "--fast-math has no effect" in opt("--fast-math").err
    err = opt("--fast-math", "-O2", "--threads=3", "-dump-pass-pipeline").err
    assert "optimize{cpu=native fast-math=true level=2 threads=3}" in err


def test_older_names_of_passes_and_options(opt):
    flags = ["-affine-loop-unroll=unroll-full", "-for-loop-peeling", "-affine-loop-fusion=fusion-compute-tolerance=0"]
    status, _, err = opt(*flags, "-dump-pass-pipeline", "-print-ir-after-all")
    assert status == 0
    assert all(
        text in err for text in ("unroll-factor=-1", "scf-for-loop-peeling{", "{compute-tolerance=0.0", "IR Dump")
    )


def test_check_each_names_the_pass_that_changes_a_result(tmp_path):
    plugin = tmp_path / "wrong.py"
    plugin.write_text(
        "from loopwright.passes.registry import function_pass\n"
        "@function_pass('return-argument')\n"
        "def wrong(function, cx):\n"
        "    function.body.entry.last.set_operands(function.body.entry.args)\n"
    )
    command = [*COMMAND, f"--load-plugin={plugin}", "--check-each", "-cse", "-return-argument", "-canonicalize"]
    done = subprocess.run(command, input=PROGRAM, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "return-argument" in done.stderr
