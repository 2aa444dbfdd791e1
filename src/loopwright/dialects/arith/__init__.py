"""Integer and floating-point arithmetic on scalars, vectors and tensors."""

from loopwright.dialects.arith.casts import Bitcast, ExtF, ExtSI, ExtUI, FPToSI, FPToUI, IndexCast, IndexCastUI, SIToFP, ScalingExtF, ScalingTruncF, TruncF, TruncI, UIToFP
from loopwright.dialects.arith.comparisons import CmpF, CmpI, Select
from loopwright.dialects.arith.constant import Constant
from loopwright.dialects.arith.flags import FASTMATH, FastMath, NO_FASTMATH, fastmath_flags, fastmath_text, overflow_flags
from loopwright.dialects.arith.floats import AddF, DivF, MaxNumF, MaximumF, MinNumF, MinimumF, MulF, NegF, RemF, SubF
from loopwright.dialects.arith.integers import AddI, AddUIExtended, AndI, CeilDivSI, CeilDivUI, DivSI, DivUI, FloorDivSI, MaxSI, MaxUI, MinSI, MinUI, MulI, MulSIExtended, MulUIExtended, OrI, RemSI, RemUI, ShLI, ShRSI, ShRUI, SubI, XOrI
from loopwright.dialects.arith.reductions import REDUCTIONS, REDUCTION_KIND, combiner, neutral_element

__all__ = ['AddF', 'AddI', 'AddUIExtended', 'AndI', 'Bitcast', 'CeilDivSI', 'CeilDivUI', 'CmpF', 'CmpI', 'Constant', 'DivF', 'DivSI', 'DivUI', 'ExtF', 'ExtSI', 'ExtUI', 'FASTMATH', 'FPToSI', 'FPToUI', 'FastMath', 'FloorDivSI', 'IndexCast', 'IndexCastUI', 'MaxNumF', 'MaxSI', 'MaxUI', 'MaximumF', 'MinNumF', 'MinSI', 'MinUI', 'MinimumF', 'MulF', 'MulI', 'MulSIExtended', 'MulUIExtended', 'NO_FASTMATH', 'NegF', 'OrI', 'REDUCTIONS', 'REDUCTION_KIND', 'RemF', 'RemSI', 'RemUI', 'SIToFP', 'ScalingExtF', 'ScalingTruncF', 'Select', 'ShLI', 'ShRSI', 'ShRUI', 'SubF', 'SubI', 'TruncF', 'TruncI', 'UIToFP', 'XOrI', 'combiner', 'fastmath_flags', 'fastmath_text', 'neutral_element', 'overflow_flags']
