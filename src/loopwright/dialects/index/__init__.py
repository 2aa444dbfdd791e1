"""Arithmetic on `index`."""

from loopwright.dialects.index.ops import Add, And, BoolConstant, CastS, CastU, CeilDivS, CeilDivU, Cmp, Constant, DivS, DivU, FloorDivS, MaxS, MaxU, MinS, MinU, Mul, Or, RemS, RemU, Shl, ShrS, ShrU, SizeOf, Sub, XOr

__all__ = ['Add', 'And', 'BoolConstant', 'CastS', 'CastU', 'CeilDivS', 'CeilDivU', 'Cmp', 'Constant', 'DivS', 'DivU', 'FloorDivS', 'MaxS', 'MaxU', 'MinS', 'MinU', 'Mul', 'Or', 'RemS', 'RemU', 'Shl', 'ShrS', 'ShrU', 'SizeOf', 'Sub', 'XOr']
