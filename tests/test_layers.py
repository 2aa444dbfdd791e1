"""The order of the packages, and what start-up may load."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import loopwright

SOURCE = Path(loopwright.__file__).parent
LAYERS = ["ir", "syntax", "dialects", "analysis", "transforms", "optimizer", "passes", "execution", "api", "tools"]
SLOW_IMPORTS = {"argparse", "dataclasses", "inspect", "islpy", "jinja2", "llvmlite", "ml_dtypes", "numpy", "rich"}


def imported_modules(node):
    """What a file imports when it runs, which leaves out `if TYPE_CHECKING`."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():
            assert node.level == 0, "imports are absolute"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imported_modules(child)


def test_every_package_is_a_layer():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_follow_the_layer_order(layer):
    later = tuple(f"loopwright.{name}." for name in LAYERS[LAYERS.index(layer) + 1 :])
    offences = [
        f"{path.relative_to(SOURCE)} imports {module}"
        for path in sorted((SOURCE / layer).rglob("*.py"))
        for module in imported_modules(ast.parse(path.read_text()))
        if f"{module}.".startswith(later)
    ]
    assert offences == []


def loaded_by(code, stdin=""):
    script = f"import sys; old = set(sys.modules)\n{code}\nprint(*set(sys.modules) - old, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", script], input=stdin, capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_importing_the_package_loads_nothing_else():
    assert {name for name in loaded_by("import loopwright") if name.startswith("loopwright")} == {"loopwright"}


def test_the_basic_passes_load_no_slow_library():
    program = """
    func.func @f(%m: memref<8xf32>, %x: f32, %go: i1) {
      affine.for %i = 0 to 8 {
        %y = arith.mulf %x, %x : f32
        %z = math.sqrt %y : f32
        scf.if %go {
          memref.store %z, %m[%i] : memref<8xf32>
        }
      }
      cf.br ^end
    ^end:
      return
    }"""
    loaded = loaded_by("from loopwright.tools.opt import run; assert run(['-canonicalize', '-cse']) == 0", program)
    assert loaded & SLOW_IMPORTS == set()
