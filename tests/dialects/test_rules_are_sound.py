"""Every fold and rule of the scalar dialects keeps the meaning that `evaluate` gives, on every input tried.

A template is a function body on %x, %y and %z, the condition %p, and the constants %c and %d. Each `{a|b}` in it
is a choice. Narrow types are tried exhaustively and the others on their boundary values.
"""

import itertools
import math
import random
import re
from functools import cache
from importlib import import_module

import pytest

from loopwright.dialects import arith, func
from loopwright.dialects.arith.floats import FloatBinary
from loopwright.dialects.arith.integers import IntegerBinary
from loopwright.dialects.values import Poison, normalizer, to_attribute
from loopwright.execution.interpreter import Machine
from loopwright.ir.diagnostics import UndefinedBehavior
from loopwright.ir.rules import canonical
from loopwright.ir.types import ComplexType, FloatType, FunctionType
from loopwright.ir.verifier import verify
from loopwright.syntax.parser import parse_module, parse_type
from loopwright.transforms.simplify.greedy import canonicalize

SHORTHANDS = {
    "WRAP": "{|overflow<nsw>|overflow<nuw>|overflow<nsw, nuw>}",
    "PREDICATE": "{eq|ne|slt|sle|sgt|sge|ult|ule|ugt|uge}",
    "ORDER": "{false|oeq|ogt|oge|olt|ole|one|ord|ueq|ugt|uge|ult|ule|une|uno|true}",
    "PAIR": "{%x, %c|%c, %x|%x, %x|%c, %d}",
    "BITWISE": "{andi|ori|xori}",
    "EXT": "{extsi|extui}",
    "CAST": "{index_cast|index_castui}",
    "LATTICE": "{add|mul|and|or|xor|maxs|mins|maxu|minu}",
}
KINDS = [kind for kind in vars(arith).values() if isinstance(kind, type)]
INTEGER_OPS = [kind.name for kind in KINDS if issubclass(kind, IntegerBinary)]
FLOAT_OPS = [kind.name for kind in KINDS if issubclass(kind, FloatBinary)]
TEMPLATES = [
    *[(type, f"%r = {op} PAIR : T") for op in INTEGER_OPS for type in ("i1", "i2")],
    *[(type, "%r:2 = arith.mul{s|u}i_extended PAIR : T") for type in ("i1", "i2")],
    ("i3", "%k = arith.constant 1 : T; %r:2 = arith.mul{s|u}i_extended %x, %k : T"),
    ("i2", "%r:2 = arith.addui_extended PAIR : T, i1"),
    ("i3", "%a:2 = arith.mul{s|u}i_extended %x, %y : T; %r = arith.addi %a#0, %c : T"),
    ("i3", "%a = arith.{addi|subi} {%x, %c|%c, %x} WRAP : T; %r = arith.{addi|subi} {%a, %d|%d, %a} WRAP : T"),
    ("i3", "%a = arith.{addi|subi} %x, %y WRAP : T; %r = arith.{addi|subi} {%a, %x|%a, %y|%y, %a} WRAP : T"),
    ("i3", "%a = arith.muli %x, %c WRAP : T; %r = arith.muli %a, %d WRAP : T"),
    ("i2", "%a = arith.muli %x, %c WRAP : T; %r = arith.addi {%a, %y|%y, %a} WRAP : T"),
    ("i3", "%a = arith.muli %x, %y WRAP : T; %r = arith.{divsi|divui} %a, {%x|%y} {|exact} : T"),
    ("i2", "%a = arith.BITWISE %x, {%y|%c} : T; %r = arith.BITWISE {%a, %x|%x, %a|%a, %y} : T"),
    ("i2", "%a = arith.EXT %x : T to i4; %b = arith.EXT %y : T to i4; %r = arith.BITWISE %a, %b : i4"),
    ("i2", "%a = arith.EXT %x : T to i4; %b = arith.EXT %y : T to i4; %r = arith.cmpi {eq|ne|slt}, %a, %b : i4"),
    ("i2", "%a = arith.EXT %x : T to i4; %r = arith.EXT %a : i4 to i6"),
    ("i3", "%a = arith.EXT %x : T to i6; %r = arith.trunci %a WRAP : i6 to {i2|i3|i4}"),
    ("i6", "%a = arith.trunci %x WRAP : T to i4; %r = arith.trunci %a WRAP : i4 to i2"),
    ("i3", "%a = arith.shrsi %x, %c {|exact} : T; %r = arith.trunci %a : T to {i1|i2}"),
    ("i1", "%r = arith.cmpi PREDICATE, PAIR : T"),
    ("i3", "%r = arith.cmpi PREDICATE, PAIR : T"),
    ("i2", "%a = arith.EXT %p : i1 to T; %r = arith.cmpi {ne|eq}, %a, %c : T"),
    ("i2", "%t = arith.constant true; %a = arith.cmpi PREDICATE, %x, %y : T; %r = arith.xori %a, %t : i1"),
    ("i1", "%r = arith.select {%p|%c}, {%c, %d|%x, %x|%x, %y} : T"),
    ("i2", "%r = arith.select %p, %c, %d : T"),
    ("i2", "%a = arith.cmpi {eq|ne|ult}, %x, %y : T; %r = arith.select %a, {%x, %y|%y, %x} : T"),
    ("i2", "%a = arith.select %p, %x, %y : T; %r = arith.select %p, {%a, %z|%z, %a} : T"),
    ("i1", "%a = arith.xori %p, %c : T; %r = arith.select %a, %x, %y : T"),
    ("i2", "%a = ub.poison : T; %r = arith.{select %p,|addi|divui} {%a, %x|%x, %a} : T"),
    ("index", "%a = arith.CAST %x : T to i8; %r = arith.CAST %a : i8 to T"),
    ("index", "%a = arith.CAST %x : T to i64; %r = arith.CAST %a : i64 to T"),
    ("i4", "%a = arith.EXT %x : T to i8; %r = arith.CAST %a : i8 to index"),
    ("i16", "%a = arith.bitcast %x : T to f16; %r = arith.bitcast %a : f16 to {i16|bf16}"),
    ("i6", "%a = arith.{s|u}itofp %x : T to {f8E5M2|f16}; %r = arith.fpto{s|u}i %a : LAST to i4"),
    ("i32", "%a = arith.{s|u}itofp %x : T to {f32|f64}; %r = arith.truncf %a : LAST to bf16"),
    (
        "i6",
        "%k = arith.constant {0.0|4.0|2.5|-2.5|-0.5|10.0|32.0|-32.0|64.0|96.0} : {f16|f8E5M2};"
        "%a = arith.{s|u}itofp %x : T to LAST; %r = arith.cmpf ORDER, %a, %k : LAST",
    ),
    *[("f32", f"%r = {op} PAIR : T") for op in FLOAT_OPS],
    ("f16", "%r = arith.cmpf ORDER, PAIR : T"),
    ("f16", "%a = arith.negf %x : T; %b = arith.negf %y : T; %r = arith.{mulf %a, %b|divf %a, %b|negf %a} : T"),
    ("f32", "%a = arith.extf %x : T to f64; %r = arith.truncf %a {|upward|toward_zero} : f64 to {f32|f16}"),
    ("f32", "%a = arith.truncf {%x|%c} : T to f16; %r = arith.extf %a : f16 to T"),
    ("f32", "%r = math.{exp|log|sqrt|atanh|round|roundeven|ceil|absf|sinh} %c : T"),
    ("index", "%r = index.{add|sub|mul|divs|divu|ceildivs|floordivs|rems|remu|shl|shrs|maxs|minu} PAIR"),
    ("index", "%a = index.LATTICE %x, %c; %r = index.LAST %a, %d"),
    ("index", "%a = index.{maxs|mins|maxu|minu} %x, %c; %r = index.cmp PREDICATE(%a, %d)"),
    ("index", "%k = index.constant 0; %a = index.sub %x, %y; %r = index.cmp {eq|ne|sgt|ult}({%a, %k|%k, %a})"),
    ("complex<f32>", "%r = complex.{add|sub|mul|div} PAIR : T"),
    ("complex<f32>", "%a = complex.{add|sub} %x, %c : T; %r = complex.{add|sub} %a, %c : T"),
    ("complex<f32>", "%a = complex.{neg|conj|exp|log} %x : T; %r = complex.{neg|conj|exp|log} %a : T"),
    ("complex<f32>", "%a = complex.re %x : T; %b = complex.im %x : T; %r = complex.create {%a, %b|%b, %a} : T"),
    ("complex<f32>", "%a = complex.bitcast %x : T to i64; %r = complex.bitcast %a : i64 to T"),
    ("complex<f32>", "%a = complex.bitcast %x : T to i64; %r = arith.bitcast %a : i64 to f64"),
    (
        "f32",
        "%a = complex.create %x, %y : complex<T>; %b = complex.neg %a : complex<T>;"
        "%r = complex.{re|im} %b : complex<T>",
    ),
]
VARIANTS = 16


def domain(type):
    if isinstance(type, ComplexType):
        return [complex(a, b) for a in (0.0, -0.0, 1.0, math.inf) for b in (0.0, -0.0, -4.0)]
    if isinstance(type, FloatType):
        return list(map(normalizer(type), (0.0, -0.0, 1.0, -1.0, 0.1, 1e-40, 3e38, math.inf, -math.inf, math.nan)))
    if type.width <= 6:
        return range(1 << type.width)
    edges = (0, 1, 2, -1, 200, 2**31, 2**32, 2**30 + 2**22 + 1, 2**63, 2**63 - 1)
    return list(map(normalizer(type), edges))


def instantiate(template, type, generator):
    """The module for one choice of everything. `LAST` repeats the latest choice that is a type or an op."""
    for name, choices in SHORTHANDS.items():
        template = template.replace(name, choices)
    remembered = ""

    def choose(match):
        nonlocal remembered
        if match[0] == "LAST":
            return remembered
        choice = generator.choice(match[1].split("|"))
        if re.fullmatch(r"f\d\w+", choice) or match[0] == SHORTHANDS["LATTICE"]:
            remembered = choice
        return choice

    body = re.sub(r"\bT\b", str(type), re.sub(r"\{(.*?)\}|LAST", choose, template)).replace(";", "\n")
    dialect, suffix = ("complex", f" : {type}") if isinstance(type, ComplexType) else ("arith", "")
    constants = [to_attribute(generator.choice(domain(type)), type) for _ in range(2)]
    text = "\n".join(f"%{name} = {dialect}.constant {value}{suffix}" for name, value in zip("cd", constants))
    module = parse_module(f"func.func @f(%x: {type}, %y: {type}, %z: {type}, %p: i1) {{\n{text}\n{body}\nreturn }}")
    (function,) = module.find(func.Func)
    end = function.body.entry.terminator
    end.set_operands(end.prev.results)
    function.function_type = FunctionType(function.function_type.inputs, [value.type for value in end.operands])
    return module


def meanings(function, inputs):
    machine = Machine()
    for arguments in inputs:
        try:
            yield machine.call(function, arguments)
        except UndefinedBehavior:
            yield None


@cache
def variants(type, template):
    generator = random.Random(type + template)
    modules = (instantiate(template, parse_type(type), generator) for _ in range(VARIANTS * (1 + template.count(";"))))
    return {str(module): module for module in modules}.values()


@pytest.mark.parametrize(("type", "template"), TEMPLATES)
def test_canonicalization_keeps_every_defined_result(type, template):
    for module in variants(type, template):
        simplified = module.clone()
        canonicalize(simplified)
        verify(simplified)
        (before,), (after,) = module.find(func.Func), simplified.find(func.Func)
        inputs = list(itertools.product(*[domain(arg.type) if arg.users else [0] for arg in before.body.entry.args]))
        for arguments, old, new in zip(inputs, meanings(before, inputs), meanings(after, inputs)):
            story = f"on {arguments}, {old} became {new} in\n{module}\n{simplified}"
            assert old is None or new is not None, story
            assert all(isinstance(a, Poison) or repr(a) == repr(b) for a, b in zip(old or (), new or ())), story


def test_the_templates_reach_every_rule(monkeypatch):
    for dialect in ("arith", "complex", "index"):
        import_module(f"loopwright.dialects.{dialect}.rules")
    ours = re.compile(r"loopwright\.dialects\.(arith|complex|index)\.")
    unreached = {rule for _, rule in canonical._rules if ours.match(rule.__module__)}

    def watched(rule):
        def apply(op, build):
            outcome = rule(op, build)
            if outcome:
                unreached.discard(rule)
            return outcome

        return apply

    monkeypatch.setattr(canonical, "_rules", [(kinds, watched(rule)) for kinds, rule in canonical._rules])
    monkeypatch.setattr(canonical, "_by_kind", {})
    for type, template in TEMPLATES:
        for module in variants(type, template):
            canonicalize(module.clone())
    assert sorted(rule.__name__ for rule in unreached) == []
