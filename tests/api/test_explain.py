"""`loopwright explain`, its page in a real browser, and what notebooks show."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import pytest

import loopwright
from loopwright.tools.main import main

BLUR = Path(__file__).parents[2] / "examples/blur.mlir"
BLOCKED = """\
func.func private @scramble(memref<30x512xf64>)
func.func @f(%in: memref<512xf64>, %out: memref<30x512xf64>) {
  %roots = memref.alloc() : memref<512xf64>
  %table = memref.alloc() : memref<30x512xf64>
  affine.for %i = 0 to 512 {
    %x = affine.load %in[%i] : memref<512xf64>
    %y = math.sqrt %x : f64
    affine.store %y, %roots[%i] : memref<512xf64>
  }
  affine.for %j = 0 to 30 {
    affine.for %i = 0 to 512 {
      %x = affine.load %roots[%i] : memref<512xf64>
      %y = func.call @mix(%x) : (f64) -> f64
      affine.store %y, %table[%j, %i] : memref<30x512xf64>
    }
  }
  func.call @scramble(%table) : (memref<30x512xf64>) -> ()
  affine.for %j = 0 to 30 {
    affine.for %i = 0 to 512 {
      %x = affine.load %table[%j, %i] : memref<30x512xf64>
      affine.store %x, %out[%j, %i] : memref<30x512xf64>
    }
  }
  return
}
func.func private @mix(f64) -> f64
"""
MARKUP = "</script></title><img src=x onerror=alert(1)>[red]{{7*7}}"
ODD_NAMES = BLOCKED.replace("@scramble", f'@"{MARKUP}\\1B[2J"').replace("@f", f'@"{MARKUP}"') + f"// {MARKUP}\n"


@pytest.fixture
def explain(tmp_path, capsys, monkeypatch):
    def run(text, *flags, status=0):
        monkeypatch.chdir(tmp_path)
        Path("in.mlir").write_text(text)
        assert main(["explain", "in.mlir", *flags]) == status
        out, err = capsys.readouterr()
        assert bool(err) == bool(status)
        return out or err

    return run


def test_it_names_the_call_and_the_recomputation_that_prevent_fusion(explain):
    _, first, second, third = explain(BLOCKED, "--cpu", "x86-64-v3", "--threads", "1").split("\n\n")
    assert first.startswith("in.mlir:5: affine.for, 512 iterations in @f")
    assert re.search(r"done  vectorize: .*lanes 4", first)
    assert re.search(r"not done  fuse .*asked on a copy.*recompute the affine.for at 5:3.*tolerance", second)
    assert "try  raise `compute-tolerance`" in second
    assert re.search(r"not done  fuse .*the call to @scramble at 17:3", third)


def test_repeated_remarks_are_merged():
    first, _, last = loopwright.explain(BLOCKED, "affine-loop-fusion,affine-loop-fusion").sections
    assert [(finding.kind, finding.step, finding.lines) for finding in last.findings] == [("not done", "fuse", (18,))]
    assert [finding.text for finding in first.findings] == ["into the nest at 10:3, which says why"]


def test_lines_are_those_of_the_file_whatever_its_locations_say():
    text = BLOCKED.replace("  }\n", "  } loc(#elsewhere)\n") + '#elsewhere = loc("model.py":99:1)'
    assert [section.line for section in loopwright.explain(text, "cse").sections] == [5, 10, 18]


def test_a_module_keeps_the_lines_of_its_text_until_it_is_changed():
    module = loopwright.parse("\n" * 100 + BLOCKED, "in.mlir")
    assert "in.mlir:105: affine.for" in str(loopwright.explain(module, "cse"))
    loopwright.unroll(module.loops()[-1], 2)
    report = loopwright.explain(module, "cse")
    assert "affine.for" in str(module).splitlines()[report.sections[0].line - 1]


def test_the_picture_has_copies_and_no_arc_that_others_imply():
    nest = """affine.for %i = 0 to 8 { %x = affine.load %a[%i] : memref<8xf32>
      %y = arith.addf %x, %x : f32 affine.store %y, %a[%i] : memref<8xf32> }\n"""
    text = f"""func.func @f(%a: memref<8xf32>, %b: memref<8xf32>) {{\n{nest * 3}
      memref.copy %a, %b : memref<8xf32> to memref<8xf32> return }} // {"x" * 5000}"""
    page = loopwright.explain(text, "cse").html()
    assert ": memref.copy</text>" in page and "x" * 2000 not in page
    assert page.count('class="arc flow"') == 2


@pytest.mark.parametrize("flags", [[], ["-p", "affine-loop-fusion"]])
def test_times_are_printed_and_on_the_page(explain, flags):
    out = explain(BLUR.read_text(), "--time", "--seconds", "0", "--html", "out.html", *flags)
    speed_up = re.search(r"speed-up: (\S+)\nresults: identical", out)[1]
    assert f"<dd>{speed_up}</dd>" in Path("out.html").read_text()


def test_bad_input_is_one_message(explain):
    assert explain("func.func @f(", status=1).startswith("in.mlir:1:13: error:")
    assert "Did you mean 'cse'" in explain("", "-p", "cze", status=1)
    assert "go with --time" in explain("", "other.mlir", status=1)
    assert explain("") == "in.mlir with -O3: 0 loop nests\n"


def test_names_stay_text_on_a_terminal_and_in_a_notebook(explain, monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    out = explain(ODD_NAMES, "-p", "affine-loop-fusion")
    assert MARKUP in out and "\x1b[2J" not in out
    module = loopwright.parse(ODD_NAMES)
    for shown in module, module.clone().run("affine-loop-fusion"), loopwright.explain(module, "affine-loop-fusion"):
        assert "<img" not in shown._repr_html_() and MARKUP in unescape(shown._repr_html_())


PROBE = """<script>
const texts = (selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent);
const click = (element) => element.dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true}));
const seen = {images: document.images.length, heading: texts("h3")[0], buffers: texts(".buffers title")};
click(document.getElementById("L7"));
seen.fromSource = texts("#optimized :is(.chosen, .related)");
click([...document.querySelectorAll("#optimized li")].find((line) => line.textContent.includes("call @mix")));
seen.fromResult = texts("#source .chosen");
click(document.querySelector("svg .call"));
seen.fromPicture = texts("#source .chosen");
document.body.textContent = JSON.stringify(seen);
</script>"""


def test_the_page_in_a_browser(explain, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium")
    page = tmp_path / "page.html"
    page.write_text(explain(ODD_NAMES, "--html", "-").replace("</body>", PROBE + "</body>"))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(unescape(re.search(r"<body>(.*)</body>", document, re.DOTALL)[1]))
    assert seen["images"] == 0 and MARKUP in seen["heading"]
    assert {"%roots", "%table"} <= set(seen["buffers"])
    assert any("math.sqrt" in line and "vector<" in line for line in seen["fromSource"])
    assert seen["fromResult"] == [ODD_NAMES.splitlines()[12]]
    assert seen["fromPicture"] == [ODD_NAMES.splitlines()[16]]
