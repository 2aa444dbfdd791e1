"""Strings, names and numbers, to and from their spelling."""

from __future__ import annotations

import math
import re

from loopwright.ir import floats
from loopwright.ir.types import FloatType

_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}
_SAFE_DIGITS = 600  # Python may refuse to convert more at once
_HEX_PIECE = 1 << 15  # digits or bytes converted at a time, so that the copies stay in the cache
_SHORT_DIGITS = 6
_MAX_PADDING = 3


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def unquote(token: str) -> str:
    """The value of a string token."""
    if "\\" not in token:
        return token[1:-1]
    data = re.sub(
        rb'\\([nt"\\]|..)', lambda escape: _ESCAPES.get(escape[1]) or bytes([int(escape[1], 16)]), encode(token[1:-1])
    )
    return data.decode("utf-8", "surrogateescape")


def quote(text: str) -> str:
    if text.isascii() and text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    escaped = re.sub(rb"[^ !#-~]", lambda byte: b"\\%02X" % byte[0][0], encode(text).replace(b"\\", b"\\\\"))
    return f'"{escaped.decode()}"'


def keyword_or_string(name: str) -> str:
    is_bare = name.isascii() and name[:1] not in ".$" and name.replace(".", "_").replace("$", "_").isidentifier()
    return name if is_bare else quote(name)


def parse_hex(text: str, start: int, end: int) -> bytes | None:
    """The bytes of `0x` and pairs of digits, if that is what lies between two offsets."""
    if not text.startswith("0x", start, end):
        return None
    starts = range(start + 2, end, _HEX_PIECE)
    try:
        data = b"".join([bytes.fromhex(text[first : min(first + _HEX_PIECE, end)]) for first in starts])
    except ValueError:
        return None
    return data if 2 * len(data) + 2 == end - start else None


def hex_text(data: bytes) -> str:
    pieces = (data[start : start + _HEX_PIECE].hex().upper() for start in range(0, len(data), _HEX_PIECE))
    return "".join(['"0x', *pieces, '"'])


def parse_natural(token: str) -> int:
    if token.startswith("0x"):
        return int(token, 16)
    if len(token) <= _SAFE_DIGITS:
        return int(token)
    half = len(token) // 2
    high: int = parse_natural(token[:-half]) * 10**half
    return high + parse_natural(token[-half:])


def integer_text(value: int) -> str:
    if value.bit_length() <= 3 * _SAFE_DIGITS:
        return str(value)
    half = value.bit_length() * 3 // 20
    high, low = divmod(abs(value), 10**half)
    return "-" * (value < 0) + integer_text(high) + integer_text(low).zfill(half)


def float_text(bits: int, type: FloatType) -> str:
    """Six digits if they give the same number back; else all that the type can need; else the bits in hexadecimal."""
    value = floats.from_bits(bits, type) if floats.fits_double(type) else floats.exact(bits, type)
    if isinstance(value, float) and not math.isfinite(value):
        return f"0x{bits:X}"
    if value == 0:
        return f"{value:e}"
    numerator, denominator = value.as_integer_ratio()
    sign, numerator = "-" * (numerator < 0), abs(numerator)
    digits, exponent = _decimal_digits(numerator, denominator, _SHORT_DIGITS)
    short = f"{sign}{digits[0]}.{digits[1:]:0<{_SHORT_DIGITS}}e{exponent:+03}"
    if floats.to_bits(value.__class__(short), type) == bits:
        return short
    precision = 2 + floats.format_of(type).precision * 59 // 196
    long = _natural_notation(*_decimal_digits(numerator, denominator, precision), precision)
    return sign + long if "." in long else f"0x{bits:X}"


def _decimal_digits(numerator: int, denominator: int, precision: int) -> tuple[str, int]:
    """At most `precision` digits of a binary fraction, and the power of ten of the first.

    MLIR's output comes from cutting to a little more than `precision` digits and then rounding half up.
    """
    places = denominator.bit_length() - 1
    scaled = numerator * 5**places
    cut = max(scaled.bit_length() - (precision * 196 + 58) // 59, 0) * 59 // 196
    digits = str(scaled // 10**cut)
    exponent = len(digits) - 1 + cut - places
    if len(digits) > precision:
        digits = str(int(digits[:precision]) + (digits[precision] >= "5"))
        exponent += len(digits) - precision
    return digits.rstrip("0"), exponent


def _natural_notation(digits: str, exponent: int, precision: int) -> str:
    zeros = exponent + 1 - len(digits)
    if zeros > _MAX_PADDING or exponent >= precision or -exponent > _MAX_PADDING:
        return f"{digits[0]}.{digits[1:] or 0}E{exponent:+}"
    if zeros >= 0:
        return digits + "0" * zeros
    if exponent >= 0:
        return f"{digits[: exponent + 1]}.{digits[exponent + 1 :]}"
    return f"0.{'0' * (-exponent - 1)}{digits}"
