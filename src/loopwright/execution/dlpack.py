"""Views of arrays that offer DLPack, also of the narrow floats that NumPy's own importer refuses."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

_UNSIGNED = 1
_NARROW_FLOATS = {  # DLPack's type codes, and the names that ml_dtypes has for them
    4: "bfloat16",
    7: "float8_e3m4",
    8: "float8_e4m3",
    9: "float8_e4m3b11fnuz",
    10: "float8_e4m3fn",
    11: "float8_e4m3fnuz",
    12: "float8_e5m2",
    13: "float8_e5m2fnuz",
    14: "float8_e8m0fnu",
}
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}  # of the type code, by the name of the capsule
_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def type_code(capsule: object) -> ctypes.c_uint8:
    """The field of the tensor's description, which belongs to whoever holds the capsule."""
    name = _name_of(capsule)
    if name not in _CODE_OFFSETS:
        raise BufferError("its capsule holds no tensor")
    return ctypes.c_uint8.from_address(_pointer_in(capsule, name) + _CODE_OFFSETS[name])


class _AsBits:
    """Offers an array of narrow floats as unsigned integers, and remembers what they were."""

    def __init__(self, array: Any) -> None:
        self.array, self.dtype_name = array, ""

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.array.__dlpack__(**options)
        code = type_code(capsule)
        if code.value in _NARROW_FLOATS:
            self.dtype_name, code.value = _NARROW_FLOATS[code.value], _UNSIGNED
        return capsule


def view_of(array: Any) -> NDArray[Any]:
    exporter: Any = _AsBits(array)
    view: NDArray[Any] = np.from_dlpack(exporter)
    if exporter.dtype_name:
        import ml_dtypes

        view = view.view(getattr(ml_dtypes, exporter.dtype_name))
    return view
