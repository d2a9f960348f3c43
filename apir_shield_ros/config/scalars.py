"""How rcl types one YAML scalar, and how to write a value so that it keeps its type.

rcl does not follow YAML's rules: it tries a list of boolean words, then C's `strtoll` and `strtod`.
"""

import json
import math
import re
import sys

from apir_shield_ros.errors import ConfigError

Scalar = bool | int | float | str


def _spellings(*words: str) -> frozenset[str]:
    return frozenset(form for word in words for form in (word, word.title(), word.upper()))


_TRUE = _spellings("y", "yes", "true", "on")
_FALSE = _spellings("n", "no", "false", "off")
_YAML_FLOATS = {".nan": math.nan, ".NaN": math.nan, ".NAN": math.nan} | {
    f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in _spellings("inf")
}
_C = re.ASCII | re.IGNORECASE
_C_INTEGER = re.compile(r"[+-]?(?:(?P<hex>0x[0-9a-f]+)|(?P<octal>0[0-7]*)|[1-9]\d{0,18})", _C)
_C_DECIMAL = re.compile(r"[+-]?(?P<digits>\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?", _C)
_C_HEX = re.compile(r"[+-]?0x(?P<digits>[\da-f]+(?:\.[\da-f]*)?|\.[\da-f]+)(?:p[+-]?\d+)?", _C)
_C_NAMED = re.compile(r"([+-]?)(?:(inf)(?:inity)?|(nan)(?:\(\w*\))?)", _C)
_C_SPACE = " \t\n\v\f\r"
_INT64 = range(-(2**63), 2**63)
_BARE_WORD = re.compile(r"[A-Za-z_/][\w/*.-]*", re.ASCII)
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def parse_scalar(text: str) -> tuple[Scalar, str | None]:
    """The value that rcl gives an unquoted scalar and, if that is a trap, a warning about it."""
    if text in _TRUE or text in _FALSE:
        return text in _TRUE, None
    if text in _YAML_FLOATS:
        return _YAML_FLOATS[text], None
    number = text.lstrip(_C_SPACE)
    if match := _C_INTEGER.fullmatch(number):
        integer = int(number, 16 if match["hex"] else 8 if match["octal"] else 10)
        if integer in _INT64:
            if match["octal"] and abs(integer) > 7:
                return integer, f"ROS reads {text} as the octal number {integer}; drop the zero"
            return integer, None
    if match := _C_NAMED.fullmatch(number):
        return float(match[1] + (match[2] or match[3])), None
    if match := _C_DECIMAL.fullmatch(number) or _C_HEX.fullmatch(number):
        try:
            real = float.fromhex(number) if match.re is _C_HEX else float(number)
        except OverflowError:
            real = math.inf
        if match["digits"].strip("0.") and not sys.float_info.min <= abs(real) < math.inf:
            return text, f"{text[:40]} is out of the range of a double"
        return real, None
    return text, None


def format_scalar(value: object) -> str:
    """Text that both rcl and an ordinary YAML reader take for exactly `value`."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int) and value in _INT64:
        return str(value)
    if isinstance(value, float) and not 0 < abs(value) < sys.float_info.min:
        if not math.isfinite(value):
            return ".nan" if math.isnan(value) else ".inf" if value > 0 else "-.inf"
        mantissa, e, exponent = repr(float(value)).partition("e")
        return mantissa + ("" if "." in mantissa else ".0") + e + exponent
    if isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value):
        is_word = _BARE_WORD.fullmatch(value) and value.lower() != "null"
        if is_word and parse_scalar(value) == (value, None):
            return value
        quoted = json.dumps(value, ensure_ascii=False)
        return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted)
    raise ConfigError(f"a ROS parameter file cannot hold {value!r}")
