"""One run of `loopwright-opt`: each part of the input is parsed, transformed and printed."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from loopwright.ir.core import Op
from loopwright.ir.diagnostics import Diagnostic, Error, PassError
from loopwright.ir.locations import Source, SourceLoc
from loopwright.ir.remarks import Remark
from loopwright.passes.manager import Observer, PassManager
from loopwright.passes.pipeline import Pipeline, Step
from loopwright.passes.registry import Context
from loopwright.syntax.options import PrintOptions
from loopwright.syntax.parser import ParsedFile, parse_file
from loopwright.syntax.printer import to_text
from loopwright.tools.opt.command_line import Settings
from loopwright.tools.opt.flags import SECTIONS
from loopwright.tools.opt.remarks import RemarkFilter, as_diagnostic, as_yaml
from loopwright.tools.opt.timing import Timer
from loopwright.tools.process import read_input, report, write_output
from loopwright.tools.progress import Progress

_SEVERITIES = {"errors": ("error",), "warnings": ("error", "warning"), "remarks": ("error", "warning", "remark")}
_WRITING_FLAGS = ("mlir-print-ir-", "dump-pass-pipeline", "check-each")
_LARGE_INPUT = 1 << 20


class _Announcer(Observer):
    def __init__(self, progress: Progress) -> None:
        self.progress = progress

    def before(self, step: Step, op: Op) -> None:
        self.progress.text = step.definition.name + (f" on @{op.symbol_name}" if op.symbol_name else "")


class Job:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.timer = settings, Timer()
        self.print_options = _print_options(settings)
        self.remark_filter = RemarkFilter(settings)
        self.yaml_remarks: list[Remark] = []
        self.pipeline = Pipeline()  # the one that ran last
        writes_meanwhile = any(value for name, value in settings.items() if name.startswith(_WRITING_FLAGS))
        self.progress = Progress("", wanted=not writes_meanwhile)

    def run(self) -> int:
        settings = self.settings
        if any(settings[flag.name] for flag in SECTIONS["Information"]):
            from loopwright.tools.opt.manual import information

            write_output("-", information(settings))
            return 0
        outcomes = [self._process(part) for part in _split(Source(*read_input(settings.input)), settings)]
        succeeded = all(success for _, success in outcomes)
        if succeeded or settings["o"] == "-":
            marker = f"{settings['output-split-marker']}\n" if settings["output-split-marker"] else ""
            pieces = [piece for output, _ in outcomes for piece in (marker, *output)]
            write_output(settings["o"], *pieces[1:])
        if settings["remark-format"] == "yaml":
            write_output(settings["remarks-output-file"], "".join(map(as_yaml, self.yaml_remarks)))
        if settings["mlir-timing"]:
            as_list, as_json = settings["mlir-timing-display"] == "list", settings["mlir-output-format"] == "json"
            report(self.timer.report(self.pipeline, as_list, as_json))
        return 0 if succeeded else 1

    def _process(self, source: Source) -> tuple[list[str], bool]:
        """The pieces of output for one part of the input, and whether the part counts as a success."""
        cx = Context()
        output, errors = [], []
        try:
            with self.progress:
                output = [self._transform(source, cx), "\n"]
        except Error as error:
            errors = error.diagnostics
        remarks = self.remark_filter.select(cx.remarks)
        if self.settings["remark-format"] == "yaml":
            self.yaml_remarks += remarks
            remarks = []
        diagnostics = [*map(as_diagnostic, remarks), *cx.diagnostics, *errors]
        if mode := self.settings["verify-diagnostics"]:
            from loopwright.tools.opt.expectations import mismatches

            diagnostics = errors = mismatches(source, diagnostics, mode == "only-expected")
        for diagnostic in diagnostics:
            self._show(diagnostic)
        return output, not errors

    def _transform(self, source: Source, cx: Context) -> str:
        self.progress.text = f"reading {source.name}"
        self.timer.start()
        with _kept_for_good() if len(source.text) > _LARGE_INPUT else nullcontext():
            parsed = self._parse(source)
        self.timer.stop("Parser")
        stored = parsed.external_resources.pop("mlir_reproducer", {})
        if self.settings["verify-roundtrip"]:
            self._verify_roundtrip(parsed.root)
        self._run_passes(parsed.root, stored, cx)
        self.progress.text = "printing"
        self.timer.start()
        output = to_text(parsed.root, self.print_options, parsed.external_resources)
        self.timer.stop("Output")
        return output

    def _parse(self, source: Source) -> ParsedFile:
        return parse_file(
            source.text,
            source.name,
            allow_unregistered=self.settings["allow-unregistered-dialect"],
            verify=not self.settings["mlir-very-unsafe-disable-verifier-on-parsing"],
            implicit_module=not self.settings["no-implicit-module"],
        )

    def _verify_roundtrip(self, root: Op) -> None:
        generic = PrintOptions(generic=True)
        for options in (PrintOptions(), generic):
            again = self._parse(Source(to_text(root, options), "<roundtrip>")).root
            if to_text(again, generic) != to_text(root, generic):
                raise PassError("the printed IR does not parse back to the same IR", root.loc)

    def _run_passes(self, root: Op, stored: dict[str, str | bool], cx: Context) -> None:
        settings = self.settings
        self.pipeline, verify_each = settings.pipeline(root.name), settings["verify-each"]
        observers: list[Observer] = []
        if any(value for name, value in settings.items() if name.endswith("reproducer")):
            from loopwright.tools.opt import reproducers

            if settings["run-reproducer"]:
                self.pipeline, verify_each = reproducers.stored_run(stored, self.pipeline, verify_each)
            observers += reproducers.prepare(settings, root, self.pipeline, verify_each)
        if any(value for name, value in settings.items() if name.startswith("mlir-print-ir-")):
            from loopwright.tools.opt.dumps import Dumper

            observers.append(Dumper(settings, self._render))
        if settings["dump-pass-pipeline"]:
            report(f"Pass Manager with {len(self.pipeline.items)} passes:\n{self.pipeline.pretty()}\n")
        manager = PassManager(cx, [*observers, _Announcer(self.progress), self.timer], verify_each)
        if settings["check-each"]:
            from loopwright.tools.opt.check_each import run_checked

            run_checked(manager, self.pipeline, root)
        else:
            manager.run(self.pipeline, root)

    def _render(self, op: Op, may_be_invalid: bool = False) -> str:
        options = self.print_options._replace(generic=True) if may_be_invalid else self.print_options
        return to_text(op, options).rstrip("\n") + "\n"

    def _show(self, diagnostic: Diagnostic) -> None:
        if self.settings["mlir-disable-diagnostic-notes"]:
            diagnostic.notes = []
        elif not self.settings["mlir-print-op-on-diagnostic"]:
            diagnostic.notes = [n for n in diagnostic.notes if not n.message.startswith("see current operation")]
        if diagnostic.severity in _SEVERITIES[self.settings["mlir-diagnostic-verbosity-level"]]:
            report(diagnostic)


def _print_options(settings: Settings) -> PrintOptions:
    return PrintOptions(
        generic=settings["mlir-print-op-generic"],
        debuginfo=settings["mlir-print-debuginfo"],
        pretty_debuginfo=settings["mlir-pretty-debuginfo"],
        local_scope=settings["mlir-print-local-scope"],
        unique_ssa_ids=settings["mlir-print-unique-ssa-ids"],
        value_users=settings["mlir-print-value-users"],
        skip_regions=settings["mlir-print-skip-regions"],
        nameloc_as_prefix=settings["mlir-use-nameloc-as-prefix"],
        elide_elements_larger=settings["mlir-elide-elementsattrs-if-larger"],
        hex_elements_larger=settings["mlir-print-elementsattrs-with-hex-if-larger"],
        elide_resource_strings_larger=settings["mlir-elide-resource-strings-if-larger"],
    )


@contextmanager
def _kept_for_good() -> Iterator[None]:
    """Spare the collector from tracing what is made inside, which would take a tenth of the whole run."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _split(source: Source, settings: Settings) -> Iterator[Source]:
    """The parts of the input, each padded so that its lines keep their numbers."""
    marker = settings["split-input-file"]
    if not marker:
        yield source
        return
    offset = 0
    for part in source.text.split(marker):
        if len(marker) > 2 and (near_miss := part.find(marker[:-1])) >= 0:
            report(Diagnostic("warning", "near miss with file split marker", SourceLoc(source, offset + near_miss)))
        line, column = source.position(offset)
        yield Source("\n" * (line - 1) + " " * (column - 1) + part, source.name)
        offset += len(part) + len(marker)
