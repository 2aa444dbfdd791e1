"""Text that is read and printed again, against known spellings and against mlir-opt."""

import random
from pathlib import Path

import pytest
from fuzz.damage import mutations

from loopwright.ir.attributes import FloatAttr
from loopwright.ir.diagnostics import Error
from loopwright.ir.floats import FLOAT_TYPES
from loopwright.syntax.options import PrintOptions
from loopwright.syntax.parser import parse_attribute, parse_module
from loopwright.syntax.printer import to_text
from loopwright.syntax.repeats import Repeats

SAMPLE = Path(__file__).with_name("sample.mlir").read_text()
GENERIC = PrintOptions(generic=True)


def reprint(text, options=None):
    return to_text(parse_module(text, "<stdin>", allow_unregistered=True), options)


def test_printed_text_is_a_fixed_point_in_both_forms():
    assert reprint(SAMPLE) == SAMPLE
    assert reprint(reprint(SAMPLE, GENERIC)) == SAMPLE


def test_locations_survive_a_round_trip():
    located = reprint(SAMPLE, PrintOptions(debuginfo=True))

    assert 'loc("<stdin>":8:12)' in located
    assert reprint(located, PrintOptions(debuginfo=True)) == located


def test_a_byte_order_mark_crlf_and_tabs_change_nothing():
    assert reprint("\ufeff" + SAMPLE.replace("\n", "\r\n").replace("  ", "\t")) == SAMPLE


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--mlir-print-op-generic",
        "--mlir-print-debuginfo",
        "--mlir-print-debuginfo --mlir-pretty-debuginfo --mlir-print-local-scope",
        "--mlir-print-value-users",
        "--mlir-print-unique-ssa-ids",
        "--mlir-print-skip-regions",
        "--mlir-elide-elementsattrs-if-larger=2 --mlir-elide-resource-strings-if-larger=8",
        "--mlir-print-elementsattrs-with-hex-if-larger=1",
    ],
)
def test_every_printing_flag_gives_the_bytes_of_mlir_opt(flags, opt, llvm):
    arguments = ["--allow-unregistered-dialect", *flags.split()]

    assert opt(*arguments, stdin=SAMPLE)[1] == llvm.mlir_opt(SAMPLE, *arguments)


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("255 : i8", "-1 : i8"),
        ("0x10", "16 : i64"),
        ("[1, 1.0, 1 : i32, 0x7FF0000000000000 : f64]", "[1, 1.000000e+00, 1 : i32, 0x7FF0000000000000 : f64]"),
        ("0.1 : f16", "9.997550e-02 : f16"),
        ("123456789.0", "0x419D6F3454000000 : f64"),
        ("0.000012345678", "1.2345677999999999E-5 : f64"),
        (r'"a\n\"é\FF"', r'"a\0A\22\C3\A9\FF"'),
        ('{b, "a b" = unit}', '{"a b", b}'),
        ("dense<[[7, 7], [7, 7]]> : tensor<2x2xi32>", "dense<7> : tensor<2x2xi32>"),
        ('dense<"0x05"> : vector<3xi1>', "dense<[true, false, true]> : vector<3xi1>"),
        ("dense<[(1, 2), (3, 4)]> : tensor<2xcomplex<i8>>", "dense<[(1,2), (3,4)]> : tensor<2xcomplex<i8>>"),
        ("sparse<[[0, 1]], [5]> : tensor<2x2xi8>", "sparse<[[0, 1]], 5> : tensor<2x2xi8>"),
        ("[distinct[7]<>, distinct[3]<1>, distinct[7]<>]", "[distinct[0]<>, distinct[1]<1 : i64>, distinct[0]<>]"),
        ("memref<0x4 x f32, affine_map<(i, j) -> (i, j)>, 0>", "memref<0x4xf32>"),
        ("vector<2x[4]xf8E4M3FN>", "vector<2x[4]xf8E4M3FN>"),
        ("() -> (() -> ())", "() -> (() -> ())"),
        ("#user<thing<1>>", "#user.thing<1>"),
        ("#arith<fastmath<ninf, nnan>>", "#arith.fastmath<nnan,ninf>"),
        ("affine_set<(i)[mod] : (i <= mod)>", "affine_set<(d0)[s0] : (-d0 + s0 >= 0)>"),
        ('loc(fused["a":1:2 to :5, unknown, fused["b", "a":1:2 to :5]])', 'loc(fused["a":1:2 to :5, "b"])'),
    ],
)
def test_attributes_are_printed_in_normal_form(written, printed):
    assert to_text(parse_attribute(written)) == printed


def random_floats(names, count):
    generator = random.Random(1)
    types = [FLOAT_TYPES[name] for name in names]
    return [FloatAttr(generator.getrandbits(type.width), type) for type in types for _ in range(count)]


def test_floats_read_back_exactly():
    for attribute in random_floats([name for name, type in FLOAT_TYPES.items() if type.width <= 64], 100):
        assert parse_attribute(to_text(attribute)) is attribute


def test_floats_are_spelled_as_mlir_opt_spells_them(llvm):
    values = random_floats(["f16", "bf16", "f32", "f64", "f8E5M2", "f128"], 200)
    listed = ", ".join(f"0x{value.bits:X} : {value.type}" for value in values)
    text = f"module attributes {{user.values = [{listed}]}} {{}}"

    assert reprint(text) + "\n" == llvm.mlir_opt(text)


def test_older_spellings_are_read_and_todays_are_printed():
    older = """
        func @outside(f32)
        func @f(%n: i32) {
          %m = alloc() : memref<f32>
          %c = constant 7.0 : f32
          %s = "std.addf"(%c, %c) : (f32, f32) -> f32
          %t = arith.maxf %s, %c : f32
          %p = cmpi "slt", %n, %n : i32
          br ^next
        ^next:
          store %t, %m[] : memref<f32>
          return
        }"""
    module = parse_module(older)

    assert "func.func private @outside(f32)" in to_text(module)
    assert [op.name for op in module.children()[1].children()] == [
        *("memref.alloc", "arith.constant", "arith.addf", "arith.maximumf", "arith.cmpi"),
        *("cf.br", "memref.store", "func.return"),
    ]


def test_ops_of_other_dialects_pass_without_a_flag_and_keep_their_aliases_meaning():
    text = '#m = affine_map<(d0) -> (d0)>\n%0 = "tensor.empty"() {a = #sparse_tensor.x<#m>} : () -> tensor<2xf32>'

    assert "{a = #sparse_tensor.x<affine_map<(d0) -> (d0)>>}" in to_text(parse_module(text))


def test_lines_that_look_alike_keep_their_own_meaning():
    loads = ["%a[%i, %j]", "%a[%j, %i]", "%a[%i, %i]", "%a[%j, %j]", "%a[%i, %j]"]
    body = "".join(f"%v{n} = affine.load {load} : memref<4x4xf32>\n" for n, load in enumerate(loads))
    body += '%w = affine.load %a[%i, %j] : memref<4x4xf32>\n loc("late")\n'
    ops = parse_module(f"func.func @f(%a: memref<4x4xf32>, %i: index, %j: index) {{\n{body}return\n}}").children()[0]

    positions = [[index.index for index in op.operands[1:]] for op in ops.children()[:5]]
    assert positions == [[1, 2], [2, 1], [1], [2], [1, 2]]
    assert to_text(ops.children()[5].loc) == 'loc("late")'


def outcome(text):
    try:
        return reprint(text, PrintOptions(debuginfo=True))
    except Error as error:
        assert error.diagnostic.loc.position, text
        return str(error)


@pytest.mark.parametrize("options", [None, GENERIC])
def test_damaged_text_gives_only_located_errors_and_the_same_with_no_line_remembered(options, monkeypatch):
    texts = list(mutations(reprint(SAMPLE, options), seed=2, count=600))
    outcomes = [outcome(text) for text in texts]
    monkeypatch.setattr(Repeats, "learn", lambda *arguments: None)

    assert [outcome(text) for text in texts] == outcomes
    assert 10 < sum("error:" not in text for text in outcomes) < 500


LONG_HEX = "0x" + bytes(range(256)).hex() * 300


@pytest.mark.parametrize(
    ("type", "printed"),
    [
        ("19200xi32", "0x" + LONG_HEX[2:].upper()),
        ("9600xcomplex<f32>", "0x" + LONG_HEX[2:].upper()),
        ("2x!a.b", LONG_HEX),
    ],
    ids=["numbers", "complex", "strings"],
)
def test_a_long_string_in_hexadecimal_keeps_its_bytes(opt, type, printed):
    source = f'module attributes {{a.b = dense<"{LONG_HEX}"> : tensor<{type}>}} {{}}'

    assert f'dense<"{printed}"> : tensor<{type}>' in opt("-allow-unregistered-dialect", stdin=source).out


@pytest.mark.parametrize(
    ("tail", "message"),
    [("00", "hex data size is invalid"), ("0", "hex digits"), ("  ", "hex digits"), ("0g", "hex digits")],
)
def test_a_fault_in_a_long_string_in_hexadecimal_is_named(opt, tail, message):
    assert message in opt(stdin=f'module attributes {{a.b = dense<"{LONG_HEX}{tail}"> : tensor<19200xi32>}} {{}}').err
