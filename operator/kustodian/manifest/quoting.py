"""Formats strings as Go's YAML library does: choice of style, escaping and line folding."""

from kustodian.manifest.scalars import YAML_1_1_BOOLEANS, resolve_scalar

DEFAULT_WIDTH = 80
UNLIMITED_WIDTH = 1 << 62
MAX_SIMPLE_KEY_BYTES = 128
"""A longer key is written in the explicit `? key` form."""

_INDICATORS = frozenset("#,[]{}&*!|>'\"%@`")
_LINE_BREAKS = ("\n", "\u2028", "\u2029")
_NAMED_ESCAPES = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029', '0abtnvfre"\\N_LP', strict=True))
_PRINTABLE_ASCII = bytes([10, *range(32, 127)])


def format_string(text: str, column: int, indent: int, width: int = DEFAULT_WIDTH) -> str:
    """Format `text` as a scalar at `column`, with further lines at `indent` and no final newline."""
    if "\n" in text:
        style = "|"
    elif is_ambiguous(text):
        style = '"'
    else:
        style = ""
    return format_styled_string(text, style, column, indent, width)


def format_styled_string(text: str, style: str, column: int, indent: int, width: int = DEFAULT_WIDTH) -> str:
    """Format `text` like `format_string`, in `style` or in the closest style that can represent it."""
    if style == "|":
        if can_be_block_scalar(text):
            return _format_literal_block(text, indent)
    elif style != '"' and _is_printable(text):
        if not has_line_break(text):
            if not style and _can_be_plain(text):
                return _fold_line(text, column, indent, width)
            return _fold_line("'" + text.replace("'", "''") + "'", column, indent, width, quote_length=1)
        if not _has_space_beside_break(text, " {}") and not _has_space_beside_break(text, "{} "):
            return _format_single_quoted_lines(text, column, indent, width)
    return _fold_line(
        f'"{_escape_string(text)}"', column, indent, width, quote_length=1, can_escape_spaces=True
    )


def can_be_block_scalar(text: str, *, allow_tabs: bool = False) -> bool:
    """Return whether a block scalar can represent `text`. Set `allow_tabs` for version 3 of the library."""
    text = text.replace("\t", "_") if allow_tabs else text
    return text[-1:] not in " " and _is_printable(text) and not _has_space_beside_break(text, " {}")


def format_block_header(text: str, style: str, indent_width: int) -> str:
    """Return the header of a block scalar that is indented by `indent_width` relative to its key or dash."""
    header = f"{style}{indent_width}" if text.startswith((" ", *_LINE_BREAKS)) else style
    if not text.endswith(_LINE_BREAKS):
        return header + "-"
    return header + "+" if len(text) == 1 or text[-2] in _LINE_BREAKS else header


def has_line_break(text: str) -> bool:
    """Return whether `text` contains a newline, U+2028 or U+2029."""
    return "\n" in text or "\u2028" in text or "\u2029" in text


def is_ambiguous(text: str) -> bool:
    """Return whether a YAML 1.1 or 1.2 parser would resolve the unquoted `text` to a non-string type."""
    if resolve_scalar(text) is not text or text in YAML_1_1_BOOLEANS:
        return True
    if text[0] not in "+-0123456789":
        return False
    if text[4:5] == "-" and text[:4].isdigit():
        from kustodian.manifest.timestamps import parse_timestamp

        return parse_timestamp(text) is not None
    return ":" in text and _is_base_60(text)


def _is_base_60(text: str) -> bool:
    integer_part, _, fraction = text.partition(".")
    first, *rest = integer_part[integer_part[0] in "+-" :].split(":")
    return (
        text.isascii()
        and first[:1].isdigit()
        and not (first + fraction).strip("0123456789_")
        and all(part.isdigit() and len(part) <= 2 and int(part) < 60 for part in rest)
    )


def find_special_characters(text: str) -> set[str]:
    """Return the characters of `text` that are neither printable ASCII nor a newline."""
    special_bytes = text.encode(errors="surrogatepass").translate(None, _PRINTABLE_ASCII)
    return set(special_bytes.decode(errors="surrogatepass"))


def _is_printable(text: str) -> bool:
    return (text.isascii() and text.isprintable()) or all(
        map(_is_printable_character, find_special_characters(text))
    )


def _is_printable_character(character: str) -> bool:
    return " " <= character <= "~" or ("\xa0" <= character <= "\ufffd" and character != "\ufeff")


def _has_space_beside_break(text: str, pattern: str) -> bool:
    return any(pattern.format(line_break) in text for line_break in _LINE_BREAKS)


def _can_be_plain(text: str) -> bool:
    return not (
        text[:1] in _INDICATORS
        or text.startswith((" ", "- ", "? ", "---", "..."))
        or text.endswith((" ", ":"))
        or text in ("-", "?")
        or ": " in text
        or " #" in text
    )


def _escape_string(text: str) -> str:
    # Go's library checks for a byte order mark at the start of the string, not at each character, so
    # it escapes every character of a string that begins with one.
    should_escape_all = text.startswith("\ufeff")
    escape_by_character = {
        character: _escape_character(character)
        for character in set(text)
        if should_escape_all or character in '"\\\u2028\u2029' or not _is_printable_character(character)
    }
    if should_escape_all or len(escape_by_character) > 8:
        return text.translate(str.maketrans(escape_by_character))
    for character in sorted(escape_by_character, key="\\".__ne__):
        text = text.replace(character, escape_by_character[character])
    return text


def _escape_character(character: str) -> str:
    if character in _NAMED_ESCAPES:
        return "\\" + _NAMED_ESCAPES[character]
    code_point = ord(character)
    return (
        f"\\x{code_point:02X}"
        if code_point < 0x100
        else f"\\u{code_point:04X}"
        if code_point < 0x10000
        else f"\\U{code_point:08X}"
    )


def _fold_line(
    text: str, column: int, indent: int, width: int, quote_length: int = 0, can_escape_spaces: bool = False
) -> str:
    """Break `text` at each first space past `width`, except within `quote_length` of either end."""
    lines = []
    start, prefix, end = 0, "", len(text) - quote_length - 1
    space_index = text.find(" ", max(width + 1 - column, quote_length + 1), end)
    while space_index >= 0:
        is_double_space = text[space_index + 1] == " "
        if text[space_index - 1] == " " or (is_double_space and not can_escape_spaces):
            space_index = text.find(" ", space_index + 1, end)
            continue
        lines.append(prefix + text[start:space_index])
        start, prefix = space_index + 1, "\\" if is_double_space else ""
        space_index = text.find(" ", start + max(width + 1 - indent - len(prefix), 0), end)
    if not lines:
        return text
    lines.append(prefix + text[start:])
    return ("\n" + " " * indent).join(lines)


def _split_lines(text: str) -> list[str]:
    """Split printable `text` into lines with their endings. Python's other line breaks are not printable."""
    return text.splitlines(keepends=True)


def _format_single_quoted_lines(text: str, column: int, indent: int, width: int) -> str:
    chunks = []
    lines = _split_lines("'" + text.replace("'", "''") + "'")
    for index, line in enumerate(lines):
        if line in _LINE_BREAKS:
            chunks.append(line)
            continue
        if index and (line != "'" or lines[index - 1].endswith("\n")):
            chunks.append(" " * indent)
        chunks.append(_fold_line(line, indent if index else column, indent, width))
        if line.endswith("\n"):
            chunks.append("\n")
    return "".join(chunks)


def _format_literal_block(text: str, indent: int) -> str:
    indentation = " " * indent
    body = "".join([line if line in _LINE_BREAKS else indentation + line for line in _split_lines(text)])
    return f"{format_block_header(text, '|', 2)}\n{body}".removesuffix("\n")
