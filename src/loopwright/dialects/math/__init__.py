"""Elementary functions, roundings and bit counts."""

from loopwright.dialects.math.exact import AbsF, AbsI, Ceil, ClampF, CopySign, CountLeadingZeros, CountTrailingZeros, CtPop, Floor, Fma, IPowI, IsFinite, IsInf, IsNaN, IsNormal, Round, RoundEven, Trunc
from loopwright.dialects.math.functions import Acos, Acosh, Asin, Asinh, Atan, Atan2, Atanh, Cbrt, Cos, Cosh, Erf, Erfc, Exp, Exp2, ExpM1, FPowI, Log, Log10, Log1p, Log2, PowF, Rsqrt, Sin, Sincos, Sinh, Sqrt, Tan, Tanh

__all__ = ['AbsF', 'AbsI', 'Acos', 'Acosh', 'Asin', 'Asinh', 'Atan', 'Atan2', 'Atanh', 'Cbrt', 'Ceil', 'ClampF', 'CopySign', 'Cos', 'Cosh', 'CountLeadingZeros', 'CountTrailingZeros', 'CtPop', 'Erf', 'Erfc', 'Exp', 'Exp2', 'ExpM1', 'FPowI', 'Floor', 'Fma', 'IPowI', 'IsFinite', 'IsInf', 'IsNaN', 'IsNormal', 'Log', 'Log10', 'Log1p', 'Log2', 'PowF', 'Round', 'RoundEven', 'Rsqrt', 'Sin', 'Sincos', 'Sinh', 'Sqrt', 'Tan', 'Tanh', 'Trunc']
