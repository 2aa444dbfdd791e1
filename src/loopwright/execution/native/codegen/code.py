"""Writing the text of one LLVM function. Text is twenty times quicker to make than llvmlite's objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from struct import pack
from typing import NamedTuple

from loopwright.optimizer.machine import Machine

_FLOAT_WIDTHS = {"half": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}


class Kind(NamedTuple):
    """An LLVM type: a scalar, or a vector of them."""

    scalar: str
    lanes: int = 0

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.scalar}>" if self.lanes else self.scalar

    @property
    def is_float(self) -> bool:
        return self.scalar in _FLOAT_WIDTHS

    @property
    def width(self) -> int:
        return _FLOAT_WIDTHS.get(self.scalar) or int(self.scalar[1:])

    @property
    def suffix(self) -> str:
        """How the name of an intrinsic spells this type."""
        scalar = "p0" if self.scalar == "ptr" else f"f{self.width}" if self.is_float else self.scalar
        return f"v{self.lanes}{scalar}" if self.lanes else scalar

    def of(self, scalar: str) -> Kind:
        return Kind(scalar, self.lanes)

    def integers(self, width: int = 0) -> Kind:
        return self.of(f"i{width or self.width}")

    def bits(self, patterns: Sequence[int]) -> Reg:
        """The constant with these bits in its lanes, or one pattern in all."""
        integers = self.integers()
        if not self.lanes:
            text = str(patterns[0])
        elif len(patterns) == 1:
            text = f"splat ({integers.scalar} {patterns[0]})"
        else:
            text = "<" + ", ".join(f"{integers.scalar} {pattern}" for pattern in patterns) + ">"
        return Reg(self, f"bitcast ({integers} {text} to {self})" if self.is_float else text)

    def constant(self, number: float) -> Reg:
        """`number` in every lane. This type must hold it exactly."""
        if not self.is_float:
            return self.bits([int(number)])
        if self.width > 64:
            return self.bits([_long_float_bits(number, self.width)])
        return self.bits([int.from_bytes(pack("<d" if self.width == 64 else "<f", number), "little")])

    @property
    def zero(self) -> Reg:
        return Reg(self, "zeroinitializer")

    @property
    def poison(self) -> Reg:
        return Reg(self, "poison")


def _long_float_bits(number: float, width: int) -> int:
    from loopwright.ir.floats import FLOAT_TYPES, to_bits

    return to_bits(float(number), FLOAT_TYPES[f"f{width}"])


class Reg(NamedTuple):
    """An LLVM value: a register, a global or a constant."""

    kind: Kind
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def known(self) -> int | None:
        """The value of a scalar integer constant."""
        return int(self.name) if self.name[0] in "-0123456789" else None


BIT, INT, LONG, POINTER, VOID = Kind("i1"), Kind("i32"), Kind("i64"), Kind("ptr"), Kind("void")
NULL, FALSE, TRUE = Reg(POINTER, "null"), Reg(BIT, "false"), Reg(BIT, "true")


def long(number: int | Reg) -> Reg:
    return Reg(LONG, str(number)) if isinstance(number, int) else number


def record(kinds: Iterable[Kind]) -> Kind:
    return Kind("{" + ", ".join(map(str, kinds)) + "}")


def returned_kind(kinds: Sequence[Kind]) -> Kind:
    return record(map(_returnable, kinds)) if kinds else VOID


def _returnable(kind: Kind) -> Kind:
    """LLVM 22 garbles some returned vectors of odd-width integers, such as `<24 x i7>`."""
    is_odd = kind.lanes and not kind.is_float and kind.width.bit_count() > 1
    return kind.integers(1 << kind.width.bit_length()) if is_odd else kind


def quoted(data: bytes) -> str:
    """An LLVM string literal with every byte escaped."""
    return '"\\' + data.hex("\\") + '"' if data else '""'


class Assembly:
    """The text of one LLVM module."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.numbers = count()  # shared by all functions, so that an outlined body can keep its registers' names
        self.definitions: list[str] = []
        self.declarations: dict[str, str] = {}

    def text(self) -> str:
        return "\n".join([*self.definitions, *self.declarations.values(), ""])

    def string(self, text: str) -> Reg:
        """A constant C string."""
        data, name = text.encode("utf-8", "surrogateescape") + b"\0", f"@lw.text.{next(self.numbers)}"
        self.definitions.append(f"{name} = private constant [{len(data)} x i8] c{quoted(data)}")
        return Reg(POINTER, name)


class Code:
    """The body of a function. Where an operand may be a number, that stands for a constant of the other's type."""

    def __init__(self, assembly: Assembly) -> None:
        self.assembly = assembly
        self.lines: list[str] = []
        self.label = "entry"
        self.flags = ""  # the fast-math flags that floating-point instructions get
        self._stack_slots: list[str] = []

    def define(
        self, name: str, result: Kind, parameters: Iterable[object], linkage: str = "", traits: str = ""
    ) -> None:
        """Add the finished function to the module."""
        heading = f"define {linkage} {result} @{name}({', '.join(map(str, parameters))}) nounwind {traits}"
        heading += ' "prefer-vector-width"="512"' * (self.assembly.machine.vector_bytes == 64)
        self.assembly.definitions.append("\n".join([heading + " {", "entry:", *self._stack_slots, *self.lines, "}"]))

    # Instructions

    def fresh(self, kind: Kind) -> Reg:
        return Reg(kind, f"%v{next(self.assembly.numbers)}")

    def do(self, instruction: str) -> None:
        self.lines.append(instruction)

    def value(self, kind: Kind, instruction: str) -> Reg:
        result = self.fresh(kind)
        self.lines.append(f"{result.name} = {instruction}")
        return result

    def binary(self, opcode: str, lhs: Reg, rhs: Reg | float) -> Reg:
        other = rhs if isinstance(rhs, Reg) else lhs.kind.constant(rhs)
        return self.value(lhs.kind, f"{opcode}{self.flags * lhs.kind.is_float} {lhs}, {other.name}")

    def compare(self, predicate: str, lhs: Reg, rhs: Reg | float) -> Reg:
        other = rhs if isinstance(rhs, Reg) else lhs.kind.constant(rhs)
        opcode = "fcmp" + self.flags if lhs.kind.is_float else "icmp"
        return self.value(lhs.kind.of("i1"), f"{opcode} {predicate} {lhs}, {other.name}")

    def select(self, condition: Reg, chosen: Reg, other: Reg) -> Reg:
        return self.value(chosen.kind, f"select {condition}, {chosen}, {other}")

    def cast(self, opcode: str, operand: Reg, kind: Kind) -> Reg:
        return operand if operand.kind == kind else self.value(kind, f"{opcode} {operand} to {kind}")

    def resize(self, operand: Reg, width: int, is_signed: bool = True) -> Reg:
        opcode = "trunc" if width < operand.kind.width else "sext" if is_signed else "zext"
        return self.cast(opcode, operand, operand.kind.integers(width))

    def invoke(self, result: Kind, callee: str, arguments: Iterable[object], traits: str = "") -> Reg:
        flags = self.flags * result.is_float
        instruction = f"call{flags} {result} {callee}({', '.join(map(str, arguments))}) {traits}"
        if result == VOID:
            self.do(instruction)
            return VOID.poison
        return self.value(result, instruction)

    def call(self, result: Kind, name: str, *arguments: Reg, traits: str = "") -> Reg:
        """Call a function that is defined elsewhere."""
        if name not in self.assembly.declarations:
            kinds = ", ".join(str(argument.kind) for argument in arguments)
            self.assembly.declarations[name] = f"declare {result} @{name}({kinds}) nounwind {traits}"
        return self.invoke(result, f"@{name}", arguments)

    def intrinsic(self, name: str, first: Reg, *others: Reg) -> Reg:
        """Call an intrinsic whose result is of its first operand's type."""
        return self.call(first.kind, f"llvm.{name}.{first.kind.suffix}", first, *others)

    def pack(self, fields: Sequence[Reg]) -> Reg:
        packed = record(field.kind for field in fields).poison
        for position, field in enumerate(fields):
            packed = self.value(packed.kind, f"insertvalue {packed}, {field}, {position}")
        return packed

    def unpack(self, packed: Reg, kinds: Iterable[Kind]) -> list[Reg]:
        return [self.value(kind, f"extractvalue {packed}, {position}") for position, kind in enumerate(kinds)]

    # Index arithmetic, which never wraps

    def add(self, lhs: Reg, rhs: Reg | int) -> Reg:
        rhs = long(rhs)
        first, second = lhs.known, rhs.known
        if first is not None and second is not None:
            return long(first + second)
        return rhs if first == 0 else lhs if second == 0 else self.binary("add nsw", lhs, rhs)

    def multiply(self, lhs: Reg, rhs: Reg | int) -> Reg:
        rhs = long(rhs)
        first, second = lhs.known, rhs.known
        if first is not None and second is not None:
            return long(first * second)
        if first == 1 or second == 0:
            return rhs
        return lhs if second == 1 or first == 0 else self.binary("mul nsw", lhs, rhs)

    # Memory

    def stack_slot(self, size: int, alignment: int = 16) -> Reg:
        slot = self.fresh(POINTER)
        self._stack_slots.append(f"{slot.name} = alloca [{size} x i8], align {alignment}")
        return slot

    def advance(self, pointer: Reg, steps: Reg | int, size: int = 1, inside: bool = True) -> Reg:
        """`pointer + steps * size` in bytes. Unless `inside`, that may lie beyond the buffer."""
        steps = long(steps)
        if steps.known == 0:
            return pointer
        instruction = f"getelementptr {'inbounds' * inside} [{size} x i8], {pointer}, {steps}"
        return self.value(Kind("ptr", steps.kind.lanes), instruction)

    def load(self, kind: Kind, pointer: Reg, alignment: int = 8) -> Reg:
        return self.value(kind, f"load {kind}, {pointer}, align {alignment}")

    def store(self, value: Reg, pointer: Reg, alignment: int = 8) -> None:
        self.do(f"store {value}, {pointer}, align {alignment}")

    # Lanes

    def extract(self, vector: Reg, lane: Reg | int) -> Reg:
        return self.value(Kind(vector.kind.scalar), f"extractelement {vector}, {long(lane)}")

    def insert(self, vector: Reg, element: Reg, lane: Reg | int) -> Reg:
        return self.value(vector.kind, f"insertelement {vector}, {element}, {long(lane)}")

    def gather_lanes(self, elements: Sequence[Reg]) -> Reg:
        vector = Kind(elements[0].kind.scalar, len(elements)).poison
        for lane, element in enumerate(elements):
            vector = self.insert(vector, element, lane)
        return vector

    def shuffle(self, first: Reg, lanes: Sequence[int], second: Reg | None = None) -> Reg:
        """The given lanes of `first` followed by `second`. Lane -1 is left undefined."""
        size = first.kind.lanes
        if second is None and len(lanes) == size and list(lanes) == list(range(size)):
            return first
        if second is not None and second.kind.lanes != size:
            longest = max(size, second.kind.lanes)
            lanes = [lane if lane < size else lane - size + longest for lane in lanes]
            first, second = self.pad(first, longest), self.pad(second, longest)
        mask = ", ".join(f"i32 {lane}" if lane >= 0 else "i32 poison" for lane in lanes)
        instruction = f"shufflevector {first}, {second or first.kind.poison}, <{len(lanes)} x i32> <{mask}>"
        return self.value(Kind(first.kind.scalar, len(lanes)), instruction)

    def pad(self, vector: Reg, lanes: int) -> Reg:
        return self.shuffle(vector, [lane if lane < vector.kind.lanes else -1 for lane in range(lanes)])

    def concatenate(self, vectors: Sequence[Reg]) -> Reg:
        while len(vectors) > 1:
            pairs = zip(vectors[::2], vectors[1::2])
            joined = [self.shuffle(a, range(a.kind.lanes + b.kind.lanes), b) for a, b in pairs]
            vectors = [*joined, *vectors[2 * len(joined) :]]
        return vectors[0]

    def splat(self, element: Reg, lanes: int) -> Reg:
        """`element` in every lane; itself if there are none."""
        if not lanes:
            return element
        kind = Kind(element.kind.scalar, lanes)
        single = self.insert(kind.poison, element, 0)
        return self.value(kind, f"shufflevector {single}, {kind.poison}, {kind.of('i32').zero}")

    def lanes_below(self, positions: Sequence[int], limit: Reg) -> Reg:
        """A mask of the lanes whose position, which is not negative, is less than an index."""
        if len(positions) * LONG.width > 8 * self.assembly.machine.vector_bytes:  # narrower lanes take fewer registers
            clamped = self.intrinsic("smin", self.intrinsic("smax", limit, long(0)), long(max(positions) + 1))
            limit = self.resize(clamped, INT.width)
        limits = self.splat(limit, len(positions))
        return self.compare("sgt", limits, limits.kind.bits(positions))

    # Control flow

    def new_label(self) -> str:
        return f"b{next(self.assembly.numbers)}"

    def start(self, label: str) -> None:
        self.lines.append(f"{label}:")
        self.label = label

    def jump(self, label: str) -> None:
        self.do(f"br label %{label}")

    def leave_if(self, condition: Reg, label: str) -> None:
        """Branch to `label`, or carry on in a new block."""
        onward = self.new_label()
        self.do(f"br {condition}, label %{label}, label %{onward}")
        self.start(onward)

    def fork(self, condition: Reg) -> list[str]:
        """Branch on a condition. Gives the labels to start, for true and for false."""
        labels = [self.new_label(), self.new_label()]
        self.do(f"br {condition}, label %{labels[0]}, label %{labels[1]}")
        return labels

    def give_back(self, results: Sequence[Reg]) -> Kind:
        """Return from one of our own functions. Gives its result type."""
        fields = [self.cast("zext", result, _returnable(result.kind)) for result in results]
        self.do(f"ret {self.pack(fields)}" if results else "ret void")
        return returned_kind([result.kind for result in results])

    def call_own(self, callee: str, arguments: Sequence[Reg], results: Sequence[Kind], traits: str = "") -> list[Reg]:
        """Call one of our own functions."""
        fields = self.unpack(self.invoke(returned_kind(results), callee, arguments, traits), map(_returnable, results))
        return [self.cast("trunc", field, kind) for field, kind in zip(fields, results)]

    def switch(self, selector: Reg, cases: Iterable[int]) -> list[str]:
        """Branch on a number. Gives the labels to start: the default's, then each case's."""
        default, labels = self.new_label(), {case: self.new_label() for case in cases}
        table = " ".join(f"{selector.kind} {case}, label %{label}" for case, label in labels.items())
        self.do(f"switch {selector}, label %{default} [{table}]")
        return [default, *labels.values()]

    @contextmanager
    def when(self, condition: Reg) -> Iterator[None]:
        join = Join(self, ())
        self.leave_if(self.binary("xor", condition, 1), join.label)
        yield
        join.jump(())
        join.start()

    @contextmanager
    def repeat(self, lower: Reg | int, upper: Reg) -> Iterator[Reg]:
        loop = CountedLoop(self, long(lower), upper, long(1))
        yield loop.index
        loop.end()


class Join:
    """A block with arguments. Edges to it may be added before or after it starts."""

    def __init__(self, code: Code, kinds: Iterable[Kind]) -> None:
        self.code, self.label = code, code.new_label()
        self.arguments = [code.fresh(kind) for kind in kinds]
        self._edges: list[tuple[str, Sequence[Reg]]] = []
        self._line: int | None = None

    def jump(self, values: Sequence[Reg], metadata: str = "") -> None:
        self._edges.append((self.code.label, values))
        self.code.do(f"br label %{self.label}{metadata}")
        self._write_phis()

    def start(self) -> list[Reg]:
        self.code.start(self.label)
        self._line = len(self.code.lines)
        self.code.do("")
        self._write_phis()
        return self.arguments

    def _write_phis(self) -> None:
        if self._line is not None:
            self.code.lines[self._line] = "\n".join(
                f"{argument.name} = phi {argument.kind} "
                + ", ".join(f"[{values[position].name}, %{label}]" for label, values in self._edges)
                for position, argument in enumerate(self.arguments)
            )


class CountedLoop:
    """Opens a loop; `end` closes it. Afterwards `carried` holds the results."""

    def __init__(
        self, code: Code, lower: Reg, upper: Reg, step: Reg, initial: Sequence[Reg] = (), is_signed: bool = True
    ) -> None:
        self._code, self._step, self._exit = code, step, code.new_label()
        self._increment = "add nsw" if is_signed else "add nuw"
        self._header = Join(code, [lower.kind, *(value.kind for value in initial)])
        self._header.jump([lower, *initial])
        self.index, *self.carried = self._header.start()
        code.leave_if(code.compare("sge" if is_signed else "uge", self.index, upper), self._exit)

    def end(self, following: Sequence[Reg] = (), metadata: str = "") -> list[Reg]:
        self._header.jump([self._code.binary(self._increment, self.index, self._step), *following], metadata)
        self._code.start(self._exit)
        return self.carried
