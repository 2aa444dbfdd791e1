from typing import Annotated

from loopwright.dialects.transform.control import NamedSequence
from loopwright.ir.attributes import IntegerAttr, StringAttr
from loopwright.ir.core import Op
from loopwright.ir.diagnostics import PassError
from loopwright.passes.registry import Context, Option, any_pass
from loopwright.passes.schedule import State, control
from loopwright.passes.schedule.state import Item

_TAG = "transform.target_tag"


@any_pass("transform-interpreter")
def interpret_schedule(
    root: Op,
    cx: Context,
    *,
    debug_bind_trailing_args: Annotated[
        tuple[str, ...],
        Option("Further arguments of the entry point: ops by name, their results (^name), or integers (#1;2)."),
    ] = (),
    debug_payload_root_tag: Annotated[str, Option(f"Transform only the op whose {_TAG} is this.")] = "",
    disable_expensive_checks: Annotated[bool, Option("Has no effect: stale handles are always caught.")] = False,
    entry_point: Annotated[str, Option("The named sequence to run.")] = "__transform_main",
) -> None:
    """Run a `transform.named_sequence` of the module on the module."""
    entry = next((op for op in root.find(NamedSequence) if op.symbol_name == entry_point), None)
    if entry is None:
        raise PassError(f"could not find a nested named sequence with name: {entry_point}", root.loc)
    payload = _tagged(root, debug_payload_root_tag) if debug_payload_root_tag else root
    arguments: list[list[Item]] = [[payload], *(_bound(payload, text) for text in debug_bind_trailing_args)]
    if len(arguments) != len(entry.function_type.inputs):
        counts = f"{len(entry.function_type.inputs) - 1} extra value bindings, but {len(arguments) - 1}"
        raise PassError(f"operation expects {counts} were provided to the interpreter", entry.loc)
    control.call(State(payload, cx), entry, arguments)


def _tagged(root: Op, tag: str) -> Op:
    found = [op for op in root.walk() if op.attrs.get(_TAG) is StringAttr(tag)]
    if len(found) != 1:
        problem = "repeated operation" if found else "could not find the operation"
        raise PassError(f'{problem} with {_TAG}="{tag}" attribute', root.loc)
    return found[0]


def _bound(payload: Op, text: str) -> list[Item]:
    if text.startswith("#"):
        try:
            return [IntegerAttr(int(number)) for number in text[1:].split(";")]
        except ValueError:
            raise PassError(f"could not parse integer in: {text}", payload.loc) from None
    ops = [op for op in payload.walk_post() if op.name == text.removeprefix("^")]
    return [result for op in ops for result in op.results] if text.startswith("^") else [*ops]
