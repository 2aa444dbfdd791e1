"""Reading a command line as LLVM's tools do: one dash equals two, and passes are flags that keep their order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from loopwright.ir.diagnostics import PassError
from loopwright.passes.options import parse_value
from loopwright.passes.pipeline import MODULE, Pipeline, Step, find_pass, parse_pipeline, require_pass
from loopwright.passes.plugins import load_installed_plugins, load_plugin
from loopwright.passes.registry import pass_names, suggestion
from loopwright.syntax.aliases import FLAGS as OLDER_FLAGS
from loopwright.tools.opt.flags import FLAGS, LEVELS, SYNONYMS, Flag, ListFlag
from loopwright.tools.process import UsageError, read_input, report


class Settings(dict[str, Any]):
    """The value of every flag, by name."""

    def __init__(self) -> None:
        super().__init__((name, flag.default) for name, flag in FLAGS.items())
        self.input = "-"
        self.steps: list[Step] = []

    def pipeline(self, anchor: str = MODULE) -> Pipeline:
        """The passes to run on a top-level op named `anchor`."""
        if self["pass-pipeline"] is not None:
            return parse_pipeline(self["pass-pipeline"])
        pipeline = Pipeline(anchor)
        for step in self.steps:
            pipeline.add(step)
        return pipeline


def parse_command_line(arguments: Sequence[str]) -> Settings:
    settings = Settings()
    inputs: list[str] = []
    pass_flags: list[tuple[str, str, str]] = []
    words = _expand_files(arguments, ())
    for word in words:
        name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
        flag = FLAGS.get(SYNONYMS.get(name) or OLDER_FLAGS.get(name, name))
        if word == "--":
            inputs += words
        elif word == "-" or not word.startswith("-"):
            inputs.append(word)
        elif flag is None:
            pass_flags.append((word, name, value))
        else:
            _store(settings, flag, value if equals else flag.bare or next(words, None))
    load_installed_plugins()
    for plugin in settings["load-plugin"]:
        load_plugin(plugin)
    settings.steps = [_step(settings, *pass_flag) for pass_flag in pass_flags]
    if len(inputs) > 1:
        raise UsageError(f"Too many positional arguments specified: '{inputs[0]}' and '{inputs[1]}'. Give one input")
    settings.input = inputs[0] if inputs else "-"
    _check(settings)
    return settings


def _expand_files(arguments: Sequence[str], open_files: tuple[str, ...]) -> Iterator[str]:
    """Replace each `@file` by the words in it."""
    for word in arguments:
        if not word.startswith("@"):
            yield word
            continue
        if word in open_files:
            raise UsageError(f"recursive expansion of '{word}'")
        import shlex

        try:
            words = shlex.split(read_input(word[1:])[0])
        except ValueError as error:
            raise UsageError(f"cannot read the arguments in '{word[1:]}': {error}") from None
        yield from _expand_files(words, (*open_files, word))


def _store(settings: Settings, flag: Flag, text: str | None) -> None:
    if text is None:
        raise UsageError(f"the --{flag.name} option requires a value")
    if isinstance(flag, ListFlag):
        settings[flag.name] += tuple(filter(None, text.split(",")))
        return
    try:
        settings[flag.name] = parse_value(text, flag.kind)
    except ValueError:
        expected = "|".join(get_args(flag.kind)) or flag.kind.__name__
        raise UsageError(f"invalid value '{text}' for the --{flag.name} option: expected {expected}") from None


def _step(settings: Settings, word: str, name: str, options: str) -> Step:
    if name in LEVELS and not options:
        step = Step(require_pass("optimize"))
        step.options = {
            "level": LEVELS.index(name),
            "fast_math": settings["fast-math"],
            "cpu": settings["cpu"],
            "threads": settings["threads"],
        }
        return step
    definition = find_pass(name)
    if definition is None:
        hint = suggestion(name, [*FLAGS, *LEVELS, *pass_names()], "--") or ". Try 'loopwright-opt --help'"
        raise UsageError(f"Unknown command line argument '{word}'{hint}")
    return Step(definition, options)


def _check(settings: Settings) -> None:
    """Refuse what cannot work before any input is read."""
    if settings["pass-pipeline"] is not None and settings.steps:
        raise PassError("'-pass-pipeline' option can't be used with individual pass options")
    if settings["emit-bytecode"]:
        raise UsageError("MLIR bytecode is not supported. Pipe the output through 'mlir-opt --emit-bytecode'")
    if not any(step.definition.name == "optimize" for step in settings.steps):
        for name in ("fast-math", "cpu", "threads"):
            if settings[name] != FLAGS[name].default:
                report(f"warning: --{name} has no effect without one of -O0 to -O3")
    for name in ("mlir-print-ir-before", "mlir-print-ir-after"):
        settings[name] = tuple(require_pass(given).name for given in settings[name])
    settings.pipeline()
