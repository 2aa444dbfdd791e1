"""Complex numbers."""

from loopwright.dialects.complex.ops import Abs, Add, Angle, Atan2, Bitcast, Conj, Constant, Cos, Create, Div, Equal, Exp, Expm1, Im, Log, Log1p, Mul, Neg, NotEqual, Pow, Powi, Re, Rsqrt, Sign, Sin, Sqrt, Sub, Tan, Tanh

__all__ = ['Abs', 'Add', 'Angle', 'Atan2', 'Bitcast', 'Conj', 'Constant', 'Cos', 'Create', 'Div', 'Equal', 'Exp', 'Expm1', 'Im', 'Log', 'Log1p', 'Mul', 'Neg', 'NotEqual', 'Pow', 'Powi', 'Re', 'Rsqrt', 'Sign', 'Sin', 'Sqrt', 'Sub', 'Tan', 'Tanh']
