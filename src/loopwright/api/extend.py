"""In one place, what it takes to build IR and to declare an op, a rule or a pass."""

from loopwright.ir import codecs, constraints
from loopwright.ir.affine import AffineMap, Dim, Sym
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Op, Region, Value
from loopwright.ir.fields import Body, Operand, Operands, OptionalProperty, Property, Result, Results
from loopwright.ir.interfaces import Access, Loop
from loopwright.ir.rules import RuleSet, canonical
from loopwright.ir.traits import Effects, Traits
from loopwright.passes.registry import Context, Option, any_pass, function_pass, module_pass
from loopwright.syntax.parser import parse_attribute, parse_type
from loopwright.transforms.simplify.greedy import apply_rules

__all__ = [
    "Access",
    "AffineMap",
    "Block",
    "Body",
    "Builder",
    "Context",
    "Dim",
    "Effects",
    "Loop",
    "Op",
    "Operand",
    "Operands",
    "Option",
    "OptionalProperty",
    "Property",
    "Region",
    "Result",
    "Results",
    "RuleSet",
    "Sym",
    "Traits",
    "Value",
    "any_pass",
    "apply_rules",
    "canonical",
    "codecs",
    "constraints",
    "function_pass",
    "module_pass",
    "parse_attribute",
    "parse_type",
]
