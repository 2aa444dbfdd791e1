"""Every example in the manual runs, and every link leads somewhere. support/examples.py has the conventions."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import loopwright
from loopwright.ir import limits
from support import examples

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, llvm):
    folders = [Path(sys.executable).parent, os.environ["PATH"]]
    scripts = "\n".join(text for language, text, _ in examples.blocks(page) if language in ("sh", "console"))
    if re.search(r"^cc ", scripts, re.MULTILINE) and not shutil.which("cc") and not os.environ.get("CI"):
        pytest.skip("needs a C compiler")
    if "mlir-opt " in scripts:
        folders.insert(1, Path(llvm.tool("mlir-opt")).resolve().parent)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    done = subprocess.run(
        [sys.executable, "-P", examples.__file__, page],
        cwd=tmp_path,
        env={**os.environ, "PATH": os.pathsep.join(map(str, folders))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", examples.BLOCK.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_reference_names_the_whole_api():
    reference = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in loopwright.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_the_stated_limits_are_the_real_ones():
    page = (ROOT / "docs/contracts.md").read_text("utf-8")
    stated = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert [name for name, value in stated.items() if f"| {value:,} |" not in page] == []


@pytest.mark.parametrize(
    ("language", "text"),
    [("python", "assert 1 == 2"), ("pycon", ">>> 1 + 1\n3\n"), ("sh", "false\ntrue\n"), ("console", "$ echo a\nb\n")],
)
def test_a_wrong_example_fails(language, text):
    with pytest.raises(AssertionError):
        examples.run_block(language, text, "page.md:1", {})
