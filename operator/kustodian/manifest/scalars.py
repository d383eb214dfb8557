"""Resolves unquoted scalars by kustomize's rules, which match neither YAML 1.1 nor YAML 1.2.

Kustomize parses resources with version 3 of Go's YAML library, where `yes` is a string. It parses its
configuration and writes its output with version 2, where `yes` is true. Both use Go's number syntax.
"""

from kustodian.errors import BuildError
from kustodian.manifest.values import (
    EMPTY_NULL,
    KeywordScalar,
    SourceFloat,
    SourceInt,
    get_source_text,
    plain,
)

_INFINITY = float("inf")
_NUMBER_START = frozenset("+-.0123456789")
_NUMBER_CHARACTERS = "+-._0123456789abcdefABCDEFoOxX"
_BASE_BY_PREFIX = {"0x": 16, "0X": 16, "0o": 8, "0O": 8, "0b": 2, "0B": 2}


def _create_source_number(
    number_type: type[SourceInt | SourceFloat], value: float, text: str
) -> SourceInt | SourceFloat:
    number = number_type(value)
    number.text = text
    return number


_KEYWORDS: dict[str, object] = {
    "": EMPTY_NULL,
    "null": None,
    "true": True,
    "false": False,
    **{text: KeywordScalar(text, None) for text in ("~", "Null", "NULL")},
    **{text: KeywordScalar(text, True) for text in ("True", "TRUE")},
    **{text: KeywordScalar(text, False) for text in ("False", "FALSE")},
    **{text: _create_source_number(SourceFloat, float("nan"), text) for text in (".nan", ".NaN", ".NAN")},
    **{
        sign + text: _create_source_number(SourceFloat, float(sign + "inf"), sign + text)
        for sign in ("", "+", "-")
        for text in (".inf", ".Inf", ".INF")
    },
}

YAML_1_1_BOOLEANS = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "off", "Off", "OFF"), False),
}
"""The keywords that are booleans in YAML 1.1 only."""


def resolve_scalar(text: str) -> object:
    """Return the value of the unquoted scalar `text` in a resource. A string is returned as `text` itself."""
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    if text[0] not in _NUMBER_START or text.strip(_NUMBER_CHARACTERS) or not text.isascii():
        return text
    digits = text if text[0] == "." else text.replace("_", "")
    integer = _parse_integer(digits)
    if integer is not None:
        return integer if str(integer) == text else _create_source_number(SourceInt, integer, text)
    try:
        number = float(digits)
    except ValueError:
        return text
    return _create_source_number(SourceFloat, number, text) if abs(number) < _INFINITY else text


def resolve_config_scalar(text: str) -> object:
    """Return the value of the unquoted scalar `text` in configuration, which kustomize converts to JSON."""
    if text in YAML_1_1_BOOLEANS:
        return YAML_1_1_BOOLEANS[text]
    value = plain(resolve_scalar(text))
    return narrow_float(value) if isinstance(value, float) else value


def format_key(value: object) -> str:
    """Convert the map key `value` to a string, as kubectl does."""
    if isinstance(value, str):
        return str(value)
    value = plain(value)
    if value is None or isinstance(value, (dict, list)):
        raise BuildError("a key must be a string, a number or a boolean; put it in quotes")
    return format_float(value) if isinstance(value, float) else get_source_text(value)


def narrow_float(number: float) -> float:
    """Return `number` as an int if it is integral and fits in 64 bits, as Go's JSON round trip does."""
    if not number.is_integer():
        return number
    digits, point_index = _get_shortest_digits(number)
    integer = int(digits.ljust(point_index, "0")) * (-1 if number < 0 else 1)
    return integer if -(2**63) <= integer < 2**64 else number


def format_float(number: float) -> str:
    """Format the finite `number` in Go's shortest form, which uses an exponent from one million up."""
    if not abs(number) < _INFINITY:
        raise BuildError("JSON cannot represent infinity or NaN; put the value in quotes")
    if abs(number) < 1e6:
        return float.__repr__(number).removesuffix(".0")
    digits, point_index = _get_shortest_digits(number)
    mantissa = f"{digits[0]}.{digits[1:]}".rstrip(".")
    return f"{'-' if number < 0 else ''}{mantissa}e+{point_index - 1:02}"


def format_decimal(number: float) -> str:
    """Format the finite `number` with the fewest digits and no exponent."""
    digits, point_index = _get_shortest_digits(number)
    if not number:
        return format_float(number)
    digits = "0" * (1 - point_index) + digits.ljust(point_index, "0")
    integer_length = max(point_index, 1)
    return f"{'-' if number < 0 else ''}{digits[:integer_length]}.{digits[integer_length:]}".rstrip(".")


def _get_shortest_digits(number: float) -> tuple[str, int]:
    """Return the fewest digits that identify `number`, and the index of the decimal point in them."""
    mantissa, _, exponent = float.__repr__(abs(number)).partition("e")
    integer_part, _, fraction = mantissa.partition(".")
    digits = (integer_part + fraction).lstrip("0")
    return digits.rstrip("0") or "0", len(digits) - len(fraction) + int(exponent or 0)


def _parse_integer(text: str) -> int | None:
    """Parse `text` as a 64-bit integer in Go's syntax, or return None."""
    if text[:3] in ("0b-", "0b+", "0o-", "0o+"):  # Go's library also accepts a sign after these prefixes.
        text = text[2] + text[:2] + text[3:]
    sign = text[0] if text[0] in "+-" else ""
    digits = text[len(sign) :]
    base = _BASE_BY_PREFIX.get(digits[:2])
    if base is None:
        base = 8 if digits.startswith("0") else 10
    else:
        digits = digits[2:]
    if not digits.isalnum() or (base != 16 and not digits.isdigit()) or "x" in digits.lower():
        return None
    try:
        value = int(sign + digits, base)
    except ValueError:
        return None
    return value if -(2**63) <= value < (2**63 if sign else 2**64) else None
