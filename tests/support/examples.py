"""Runs the examples of one page of the manual, in order, in the current folder: `python examples.py PAGE`.

| A block marked | Is |
|---|---|
| any language, with a first line such as `// name.mlir` or `# name.py` | saved under that name |
| `python`, `pycon` | run in one namespace for the page; `pycon` as a doctest |
| `sh` | run by bash, less the lines that set up a checkout |
| `console` | run command by command, and the output compared; `...` matches anything |
| `python fragment`, `sh fragment`, or any other language | only shown |
"""

import doctest
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

BLOCK = re.compile(r"^( *)```(.*)\n((?s:.*?))^\1```$", re.MULTILINE)
FILE_NAME = re.compile(r"(?://|#) ([\w-]+\.\w+)\n")
SET_UP = re.compile(r"^(make|pip|git|cd)\b.*\n?", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    """The language, text and first line number of each fenced block."""
    text = page.read_text("utf-8")
    return [(m[2].strip(), dedent(m[3]), text.count("\n", 0, m.start(3)) + 1) for m in BLOCK.finditer(text)]


def shell(script, *flags):
    command = ["bash", *flags, "-c", SET_UP.sub("", script)]
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def run_session(text):
    """A command may fail only if its output is shown."""
    for command, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        done = shell(command)
        matches = doctest.OutputChecker().check_output(expected, done.stdout, FLAGS)
        assert matches if expected else done.returncode == 0, f"$ {command}\n{done.stdout}"


def run_block(language, text, place, namespace):
    if name := FILE_NAME.match(text):
        Path(name[1]).write_text(text, "utf-8")
    elif language == "python":
        exec(compile(text, place, "exec"), namespace)
    elif language == "pycon":
        test = doctest.DocTestParser().get_doctest(text, namespace, place, place, 0)
        assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
        namespace.update(test.globs)
    elif language in ("sh", "bash"):
        done = shell(text, "-e", "-o", "pipefail")
        assert done.returncode == 0, done.stdout
    elif language == "console":
        run_session(text)


if __name__ == "__main__":
    page, namespace = Path(sys.argv[1]), {"__name__": "__main__"}
    for language, text, line in blocks(page):
        print(f"running {page.name}:{line}", flush=True)
        run_block(language, text, f"{page.name}:{line}", namespace)
