"""Affine maps and sets, over declared names or over SSA values."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.ir import limits
from loopwright.ir.affine import AffineExpr, AffineMap, Const, Dim, IntegerSet, Sym, combine
from loopwright.ir.diagnostics import ParseError
from loopwright.syntax.lexer import Lexer
from loopwright.syntax.scopes import Use

_TIGHT = ("*", "mod", "floordiv", "ceildiv")
_Measured = tuple[AffineExpr, int]  # with the height of its tree as written


def parse_map(lexer: Lexer) -> AffineMap:
    """`(d0)[s0] -> (d0 + s0)`"""
    offset, found = lexer.offset, _map_or_set(lexer)
    if not isinstance(found, AffineMap):
        raise lexer.plain_error("expected AffineMap, but got IntegerSet", offset)
    return found


def parse_set(lexer: Lexer) -> IntegerSet:
    """`(d0)[s0] : (d0 - s0 >= 0)`"""
    offset, found = lexer.offset, _map_or_set(lexer)
    if not isinstance(found, IntegerSet):
        raise lexer.plain_error("expected IntegerSet, but got AffineMap", offset)
    return found


def _map_or_set(lexer: Lexer) -> AffineMap | IntegerSet:
    reader = _Expressions(lexer)
    dims = len(lexer.delimited("(", lambda: reader.declare(Dim(len(reader.names))), " in dimensional identifier list"))
    lexer.delimited("[", lambda: reader.declare(Sym(len(reader.names) - dims)), " in symbol list", optional=True)
    symbols = len(reader.names) - dims
    if lexer.accept("->"):
        return AffineMap(dims, symbols, lexer.delimited("(", reader.expression, " in affine map range"))
    lexer.require(":", "expected '->' or ':'")
    constraints = lexer.delimited("(", reader.constraint, " in integer set constraint list") or [(Const(0), True)]
    return IntegerSet(dims, symbols, (side for side, _ in constraints), (equal for _, equal in constraints))


def parse_subscripts(lexer: Lexer, operand: Callable[[], Use], opener: str) -> tuple[AffineMap, list[Use]]:
    reader = _Expressions(lexer, operand)
    results = lexer.delimited(opener, reader.expression, " in affine map") if opener else [reader.expression()]
    return AffineMap(len(reader.dims), len(reader.symbols), results), reader.dims + reader.symbols


class _Expressions:
    """Reads expressions over `names`. If it can read an `operand`, each new one becomes a dimension or symbol."""

    def __init__(self, lexer: Lexer, operand: Callable[[], Use] | None = None) -> None:
        self.lexer, self.operand = lexer, operand
        self.names: dict[str, AffineExpr] = {}
        self.dims: list[Use] = []
        self.symbols: list[Use] = []

    def declare(self, meaning: AffineExpr) -> None:
        if not self.lexer.at_keyword:
            raise self.lexer.missing("expected bare identifier")
        if self.lexer.token in self.names:
            raise self.lexer.plain_error(f"redefinition of identifier '{self.lexer.token}'")
        self.names[self.lexer.advance()] = meaning

    def constraint(self) -> tuple[AffineExpr, bool]:
        lexer, lhs = self.lexer, self.expression()
        if lexer.token in ("<", ">", "="):
            relation = lexer.advance()
            if lexer.accept("="):
                rhs = self.expression()
                return rhs - lhs if relation == "<" else lhs - rhs, relation == "="
        raise lexer.plain_error("expected '== affine-expr' or '>= affine-expr' at end of affine constraint")

    def expression(self) -> AffineExpr:
        return self._sum(0)[0]

    def _deeper(self, depth: int) -> int:
        if depth >= limits.SHALLOW:
            limits.check_depth(depth + 1, limits.MAX_EXPRESSION_DEPTH, "affine expressions", self.lexer.loc())
        return depth + 1

    def _sum(self, depth: int) -> _Measured:
        total, height = self._product(depth, follows_operator=False)
        while self.lexer.token in ("+", "-"):
            is_added = self.lexer.advance() == "+"
            term, term_height = self._product(depth, follows_operator=True)
            height = self._deeper(max(height, term_height))
            total = total + term if is_added else total - term
        return total, height

    def _product(self, depth: int, follows_operator: bool) -> _Measured:
        lexer = self.lexer
        product, height = self._atom(depth, follows_operator)
        while lexer.token in _TIGHT:
            offset, operator = lexer.offset, lexer.advance()
            factor, factor_height = self._atom(depth, follows_operator=True)
            if not factor.is_symbolic and (operator != "*" or not product.is_symbolic):
                which = "at least one of the multiply operands" if operator == "*" else f"right operand of {operator}"
                message = f"non-affine expression: {which} has to be either a constant or symbolic"
                raise lexer.plain_error(message, offset)
            height = self._deeper(max(height, factor_height))
            product = combine(operator, product, factor)
        return product, height

    def _atom(self, depth: int, follows_operator: bool) -> _Measured:
        lexer = self.lexer
        if lexer.accept("("):
            if lexer.token == ")":
                raise lexer.plain_error("no expression inside parentheses")
            inner = self._sum(self._deeper(depth))
            lexer.expect(")")
            return inner
        if lexer.accept("-"):
            return self._negation(depth, follows_operator)
        if lexer.at_integer:
            offset, value = lexer.offset, lexer.natural()
            if value >= 2**63:
                raise lexer.plain_error("constant too large for index", offset)
            return Const(value), 0
        if lexer.token[:1] == "%":
            return self._value(self.dims, Dim), 0
        if lexer.at_keyword:
            return self._name(), 0
        if follows_operator:
            raise lexer.plain_error("missing right operand of binary operator")
        is_operator = lexer.token in ("+", "*")
        raise lexer.plain_error(
            "missing left operand of binary operator" if is_operator else "expected affine expression"
        )

    def _negation(self, depth: int, follows_operator: bool) -> _Measured:
        is_repeated = self.lexer.token == "-"
        try:
            operand, height = self._atom(self._deeper(depth), follows_operator)
        except ParseError as error:
            if not is_repeated:
                error.also(self.lexer.plain_error("missing operand of negation"))
            raise
        return -operand, self._deeper(height)

    def _name(self) -> AffineExpr:
        lexer = self.lexer
        if lexer.accept("symbol"):
            lexer.require("(", "expected '(' at start of SSA symbol")
            symbol = self._value(self.symbols, Sym)
            lexer.require(")", "expected ')' at end of SSA symbol")
            return symbol
        if lexer.token not in self.names:
            raise lexer.missing("use of undeclared identifier")
        return self.names[lexer.advance()]

    def _value(self, uses: list[Use], kind: type[Dim] | type[Sym]) -> AffineExpr:
        if self.operand is None:
            raise self.lexer.missing("unexpected ssa identifier")
        if self.lexer.token[:1] != "%":
            raise self.lexer.missing("expected ssa identifier")
        use = self.operand()
        if use[0] not in self.names:
            self.names[use[0]] = kind(len(uses))
            uses.append(use)
        return self.names[use[0]]
