"""The commands as a user meets them when something goes wrong: limits, signals, pipes, disks and crashes."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

MATMUL = Path(__file__).parents[2] / "examples" / "matmul.mlir"
SPIN = 'func.func @f() { vector.print str "started\\n"\n cf.br ^again\n ^again: cf.br ^again }'
WILD_STORE = """func.func @f(%m: memref<4xi32>, %x: i32) {
  %far = arith.constant 70368744177664 : index
  affine.for %i = 0 to 400000000 { memref.store %x, %m[%far] : memref<4xi32> }
  return
}"""


def start(line, **options):
    name, *words = line.split()
    entry = ["loopwright.tools.opt"] if name == "opt" else ["loopwright.tools.main", name]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.Popen([sys.executable, "-Bu", "-m", *entry, *words], text=True, **streams)


def finish(process):
    try:
        return process.communicate(timeout=60)[1], process.returncode
    finally:
        process.kill()


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("matmul.mlir").write_text(MATMUL.read_text())
    Path("small.mlir").write_text("func.func @f(%x: i32) -> i32 { return %x : i32 }")


def nest(depth):
    return (
        "func.func @f() {" + "".join(f"affine.for %i{k} = 0 to 1 {{\n" for k in range(depth)) + "}" * depth + "return }"
    )


PAST_A_LIMIT = {
    "nesting": ("opt in.mlir", nest(20_000), "2000"),
    "expression": ("opt in.mlir", f"#map = affine_map<(i) -> ({'(' * 50_000}i{')' * 50_000})>", "limit"),
    "width": ("opt in.mlir", "func.func private @f(i16777216)", "16777215"),
    "memory": (
        "run --interpret in.mlir",
        "func.func @f() { %m = memref.alloc() : memref<99999999999xf64> return }",
        "limit",
    ),
    "unrolling": (
        "opt in.mlir --affine-loop-unroll=unroll-factor=-1",
        "func.func @f() { affine.for %i = 0 to 1000000000000 { vector.print %i : index } return }",
        "limit",
    ),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_a_limit_is_named_at_its_place(limit):
    line, text, named = PAST_A_LIMIT[limit]
    Path("in.mlir").write_text(text)

    message, status = finish(start(line))

    assert status == 1 and message.startswith("in.mlir:") and named in message.splitlines()[0]
    assert len(message) < 1000


@pytest.mark.parametrize("line", ["run --interpret spin.mlir", "run spin.mlir"])
def test_ctrl_c_at_the_terminal_leaves_no_process(line):
    Path("spin.mlir").write_text(SPIN)
    process = start(line, start_new_session=True)
    assert "started\n" in iter(process.stdout.readline, "")

    os.killpg(process.pid, signal.SIGINT)

    assert finish(process) == ("interrupted\n", 130)
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


PRINTING = ["run small.mlir", "bench small.mlir --seconds 0", "check small.mlir small.mlir", "explain matmul.mlir"]


@pytest.mark.parametrize("line", PRINTING)
def test_a_closed_pipe_gives_one_line(line):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        message, status = finish(start(line, stdout=pipe))

    assert status and message.count("\n") == 1 and "Broken pipe" in message


@pytest.mark.parametrize("line", ["opt matmul.mlir -o out.o", "build matmul.mlir -O1 -o out.o"])
def test_a_disk_that_fills_midway_leaves_the_old_file(line):
    Path("out.o").write_text("old")
    before = sorted(os.listdir())

    message, status = finish(start(line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))))

    assert (message, status) == ("error: cannot write output file 'out.o': File too large\n", 1)
    assert sorted(os.listdir()) == before and Path("out.o").read_text() == "old"


@pytest.mark.parametrize("line", ["run wild.mlir", "bench wild.mlir", "check tame.mlir wild.mlir"])
def test_a_native_crash_points_to_the_interpreter(line):
    Path("wild.mlir").write_text(WILD_STORE)
    Path("tame.mlir").write_text(WILD_STORE.replace("70368744177664", "1"))

    with open("report.txt", "w") as report:
        _, status = finish(start(line, stdout=report, stderr=report))

    message = Path("report.txt").read_text()
    assert status == 1 and "crashed" in message and "--interpret" in message


@pytest.mark.parametrize(("text", "shown"), [("\x1b[32m// green", r"'\x1b'"), ("module\u00a0{}", r"'\xa0'")])
def test_an_invisible_character_is_spelled_out(opt, text, shown):
    assert f"error: unexpected character {shown}" in opt(stdin=text).err


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_lines_are_counted_whatever_ends_them(opt, ending):
    assert opt(stdin=ending.join(["// first", "module {", "  wrong", "}"])).err.startswith("<stdin>:3:3: error")


@pytest.mark.parametrize("entry", ["loopwright.tools.main", "loopwright.tools.opt"])
def test_an_entry_point_imports_nothing_before_it_handles_ctrl_c(entry):
    script = f"""
import sys
old = set(sys.modules)
from {entry} import main
print(*sorted(set(sys.modules) - old - set(sys.builtin_module_names)))
class Interrupting:
    def find_spec(*_):
        raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupting())
sys.exit(main())"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)

    assert done.stdout.split() == ["loopwright", "loopwright.tools", entry]
    assert (done.stderr, done.returncode) == ("interrupted\n", 130)


def test_ctrl_c_in_a_finalizer_is_not_lost():
    plugin = "import time\nclass Struck:\n  def __del__(self): raise KeyboardInterrupt\nStruck()\ntime.sleep(50)"
    Path("plugin.py").write_text(plugin)

    assert finish(start("run small.mlir --load-plugin plugin.py")) == ("interrupted\n", 130)
