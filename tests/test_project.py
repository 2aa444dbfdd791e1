"""The generated pages of the manual, and the package as it is installed."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from loopwright.tools.opt.manual import generated_pages

ROOT = Path(__file__).parent.parent


def test_the_generated_pages_are_current():
    for path, content in generated_pages(ROOT / "docs").items():
        assert path.read_text("utf-8") == content, f"{path.name} is out of date: run `make docs`"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_wheel_installed_elsewhere_runs_the_main_job(tmp_path):
    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = {path.relative_to(source / "src") for path in (source / "src").rglob("*") if path.is_file()}
    options = {"cwd": tmp_path, "env": {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}}

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source, **options)
    run(sys.executable, "-m", "venv", "--without-pip", venv, **options)
    install = ["--python", venv / "bin/python", "install", "--no-index", "--no-deps", "--no-compile"]
    run(sys.executable, "-m", "pip", *install, *tmp_path.glob("*.whl"), **options)
    [packages] = venv.glob("lib/*/site-packages")
    assert {file for file in files if not (packages / file).exists()} == set()

    # The dependencies are borrowed, so that no network is needed. This does not bring the editable install along.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    example = shutil.copy(ROOT / "examples/matmul.mlir", tmp_path)
    assert "vector<" in run(venv / "bin/loopwright-opt", "-O3", example, **options)
    assert "identical" in run(venv / "bin/loopwright", "bench", example, **options)
