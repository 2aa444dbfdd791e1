"""The flags of `loopwright-opt`, other than passes."""

from __future__ import annotations

from typing import Any, Literal

SPLIT_MARKER = "// -----"


class Flag:
    """`kind` is what `parse_value` takes. `bare` is the value of a flag that may be given without one."""

    def __init__(self, name: str, help: str, kind: Any = bool, default: object = None, bare: str | None = None) -> None:
        self.name, self.help, self.kind = name, help, kind
        self.default = False if kind is bool and default is None else default
        self.bare = "true" if kind is bool else bare


class ListFlag(Flag):
    """A flag that may repeat, and whose value is a list separated by commas."""

    def __init__(self, name: str, help: str) -> None:
        super().__init__(name, help, str, ())


SECTIONS = {
    "Input and output": [
        Flag("o", "The output file. A failed run leaves it as it was.", str, "-"),
        Flag("allow-unregistered-dialect", "Accept ops, types and attributes of any dialect."),
        Flag("no-implicit-module", "Do not wrap the input in a module."),
        Flag("split-input-file", "Process the parts between markers separately.", str, bare=SPLIT_MARKER),
        Flag("output-split-marker", "The line between the parts of the output.", str, SPLIT_MARKER),
        Flag("emit-bytecode", "Not supported: says how to convert the output."),
        ListFlag("load-plugin", "Import a .py file or a module that declares passes, rules or ops."),
    ],
    "Optimization": [
        Flag("pass-pipeline", "The passes to run, as builtin.module(func.func(cse)). Also -p.", str),
        Flag("fast-math", "Let -O1 to -O3 fuse multiply-adds and reassociate."),
        Flag("cpu", "The processor that -O1 to -O3 tune for.", str, "native"),
        Flag("threads", "The threads that -O1 to -O3 plan for; 0 means every usable core.", int, 0),
        Flag("dump-pass-pipeline", "Print the pipeline, with every option, to stderr."),
        Flag("mlir-disable-threading", "Accepted and ignored: passes run on one thread."),
    ],
    "Checking": [
        Flag("verify-each", "Verify the IR after each pass.", default=True),
        Flag("check-each", "Run the program after each pass, and name the first pass that changes a result."),
        Flag("verify-roundtrip", "Check that the input, once printed, parses to the same IR."),
        Flag(
            "verify-diagnostics",
            "Match diagnostics with expected-* comments.",
            Literal["all", "only-expected"],
            bare="all",
        ),
        Flag("mlir-very-unsafe-disable-verifier-on-parsing", "Do not verify the input."),
        Flag("mlir-print-op-on-diagnostic", "Show the op that a verifier error is about.", default=True),
        Flag("mlir-disable-diagnostic-notes", "Leave the notes out of diagnostics."),
        Flag(
            "mlir-diagnostic-verbosity-level",
            "The least severe diagnostics to show.",
            Literal["errors", "warnings", "remarks"],
            "remarks",
        ),
    ],
    "Printing": [
        Flag("mlir-print-op-generic", "Print every op in the generic form."),
        Flag("mlir-print-debuginfo", "Print locations."),
        Flag("mlir-pretty-debuginfo", "Print locations in a short form that does not parse."),
        Flag("mlir-print-local-scope", "Print maps, sets and locations in place, without aliases."),
        Flag("mlir-print-unique-ssa-ids", "Never reuse a value's number in another region."),
        Flag("mlir-print-value-users", "List the users of each value in a comment."),
        Flag("mlir-print-skip-regions", "Leave regions out."),
        Flag("mlir-use-nameloc-as-prefix", "Name values after their name locations."),
        Flag("mlir-print-assume-verified", "Accepted and ignored: printing does not verify."),
        Flag("mlir-elide-elementsattrs-if-larger", "Leave out dense constants with more elements than this.", int),
        Flag("mlir-elide-resource-strings-if-larger", "Leave out resources with more characters than this.", int),
        Flag(
            "mlir-print-elementsattrs-with-hex-if-larger",
            "Print larger dense constants in hex; -1 means never.",
            int,
            100,
        ),
    ],
    "IR dumps": [
        ListFlag("mlir-print-ir-before", "Print the IR to stderr before these passes."),
        ListFlag("mlir-print-ir-after", "Print the IR to stderr after these passes."),
        Flag("mlir-print-ir-before-all", "Print the IR before every pass."),
        Flag("mlir-print-ir-after-all", "Print the IR after every pass."),
        Flag("mlir-print-ir-after-change", "Leave out the dump after a pass that changed nothing."),
        Flag("mlir-print-ir-after-failure", "Print the IR after a pass only if it failed."),
        Flag("mlir-print-ir-module-scope", "Dump the whole module, not just the op that the pass ran on."),
        Flag("mlir-print-ir-tree-dir", "Write each dump to a file under this folder.", str),
    ],
    "Timing": [
        Flag("mlir-timing", "Report the time of each stage to stderr."),
        Flag("mlir-timing-display", "How to arrange the times.", Literal["tree", "list"], "tree"),
        Flag("mlir-output-format", "The format of the times.", Literal["text", "json"], "text"),
    ],
    "Reproducers": [
        Flag("mlir-pass-pipeline-crash-reproducer", "If a pass fails, write the input and pipeline to this file.", str),
        Flag("mlir-pass-pipeline-local-reproducer", "Reproduce just the failing pass, on the IR that it was given."),
        Flag("mlir-generate-reproducer", "Write the input and pipeline to this file in any case.", str),
        Flag("run-reproducer", "Run the pipeline that is stored in the input."),
    ],
    "Remarks": [
        Flag("debug", "Say why each transform was or was not applied."),
        ListFlag("debug-only", "Likewise, for these passes."),
        Flag("remarks-filter", "Show the remarks of passes whose whole name matches this regular expression.", str),
        Flag("remarks-filter-passed", "Likewise, for transforms that were applied.", str),
        Flag("remarks-filter-missed", "Likewise, for transforms that were declined.", str),
        Flag("remarks-filter-failed", "Likewise, for transforms that failed.", str),
        Flag("remarks-filter-analyse", "Likewise, for findings of analyses.", str),
        Flag("remark-format", "Diagnostics on stderr, or a YAML file.", Literal["emitRemark", "yaml"], "emitRemark"),
        Flag("remarks-output-file", "The file for YAML remarks.", str, "mlir-remarks.yaml"),
        Flag(
            "remark-policy", "Every remark, or the last for each transform and place.", Literal["all", "final"], "all"
        ),
    ],
    "Information": [
        Flag("help", "Show the flags, and the passes with their options. Also -h."),
        Flag("list-passes", "List the passes."),
        Flag("show-dialects", "List the dialects."),
        Flag("version", "Show the version."),
    ],
}
FLAGS = {flag.name: flag for section in SECTIONS.values() for flag in section}
SYNONYMS = {
    "p": "pass-pipeline",
    "h": "help",
    "help-hidden": "help",
    "help-list": "help",
    "load-pass-plugin": "load-plugin",
    "load-dialect-plugin": "load-plugin",
}
LEVELS = ("O0", "O1", "O2", "O3")
