"""Terminal output: colors, progress and prompts on a TTY, and plain text otherwise."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple, TextIO

# Commit subjects, manifests and statuses are untrusted input, and must not inject escape sequences.
_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Style(Enum):
    """An ANSI SGR code."""

    PLAIN = ""
    BOLD = "1"
    FAINT = "2"
    RED = "31"
    GREEN = "32"
    YELLOW = "33"


class Styled(NamedTuple):
    """A string with the style that it has on a terminal."""

    text: str
    style: Style = Style.PLAIN


Text = str | Styled


def print_line(*segments: Text) -> None:
    """Print the concatenated `segments` to standard output, with control characters escaped."""
    use_color = _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")
    line = ""
    for text, style in map(_to_styled, segments):
        escaped = escape_control_characters(text)
        line += f"\x1b[{style.value}m{escaped}\x1b[0m" if use_color and style.value else escaped
    print(line)


def print_stderr(message: str) -> None:
    """Print the diagnostic `message` to standard error, after any buffered standard output."""
    sys.stdout.flush()
    print(escape_control_characters(message), file=sys.stderr)


def print_table(rows: Sequence[Sequence[Text]], indent: str = "", *, truncate: bool = True) -> None:
    """Print `rows` in aligned columns after `indent`. `truncate` fits the last column to a terminal."""
    styled_rows = [[_to_styled(cell) for cell in row] for row in rows]
    widths = [max(len(cell.text) for cell in column) + 3 for column in zip(*styled_rows, strict=True)][:-1]
    terminal_width = os.get_terminal_size(sys.stdout.fileno()).columns if _is_terminal(sys.stdout) else 0
    max_width = (
        max(terminal_width - len(indent) - sum(widths), 30) if terminal_width and truncate else sys.maxsize
    )
    for *leading_cells, last_cell in styled_rows:
        text = " ".join(last_cell.text.split())
        cells = [
            Styled(cell.text.ljust(width), cell.style)
            for cell, width in zip(leading_cells, widths, strict=True)
        ]
        cells.append(Styled(text if len(text) <= max_width else f"{text[: max_width - 1]}…", last_cell.style))
        while len(cells) > 1 and not cells[-1].text.strip():
            cells.pop()
        print_line(indent, *cells[:-1], Styled(cells[-1].text.rstrip(), cells[-1].style))


def print_json(value: object) -> None:
    """Print `value` as indented JSON."""
    import orjson

    print(orjson.dumps(value, option=orjson.OPT_INDENT_2).decode())


@contextmanager
def show_progress(message: str) -> Iterator[None]:
    """Show `message` for the duration of the block, if standard error is a terminal."""
    is_visible = _is_terminal(sys.stderr)
    if is_visible:
        # Line wrapping is disabled, so that erasing one line erases the whole message.
        print(f"\x1b[?7l{escape_control_characters(message)}…\x1b[?7h", end="\r", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        if is_visible:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def prompt_confirmation(prompt: str) -> bool:
    """Print `prompt`, and return whether the user answers yes. An empty answer or EOF means no."""
    sys.stdout.flush()
    print(f"{prompt} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, pluralized unless `count` is 1."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def abbreviate_digest(digest: str | None) -> str:
    """Return the first ten characters of `digest`, a commit SHA or a checksum."""
    return (digest or "")[:10]


def escape_control_characters(text: str) -> str:
    """Replace the control characters in `text`, except tab and newline, with backslash escapes."""
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)


def _to_styled(text: Text) -> Styled:
    return text if isinstance(text, Styled) else Styled(text)


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"
