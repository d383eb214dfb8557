"""Expands `${VAR}` in one string, in Flux's dialect of shell parameter expansion."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

MAX_NESTING_DEPTH = 16
MAX_EXPANDED_LENGTH = 8 << 20

_EXPRESSION_START = re.compile(
    r"\$\{(?:#(?P<length_of>\w+)|(?P<name>\w+)(?P<operator>:[-=?+]?|=|\^\^?|,,?|##?|%%?|/[/#%]?)?)"
)
# The tokens of each parser state. One character is a delimiter; two are `${` or an escape sequence.
_TOP_LEVEL_TOKENS = re.compile(r"\$[${]")
_ARGUMENT_TOKENS = re.compile(r"\$\{|\}")
_OFFSET_TOKENS = re.compile(r"\$\{|[:}]")
_SEARCH_TOKENS = re.compile(r"\$[${]|\\[/\\]|[/}]")
_REPLACEMENT_TOKENS = re.compile(r"\$[${]|\\[/\\]|\}")
_DEFAULT_OPERATORS = ("=", ":=", ":-")
_CASE_OPERATORS: dict[str, Callable[[str], str]] = {
    "": str,
    "^": lambda value: value[:1].upper() + value[1:],
    "^^": str.upper,
    ",": lambda value: value[:1].lower() + value[1:],
    ",,": str.lower,
}


class ExpansionError(Exception):
    """An expression is invalid. `variable` is not in the message, because it may be part of a secret."""

    def __init__(self, message: str, variable: str = "") -> None:
        super().__init__(message)
        self.variable = variable


class VariableExpander:
    """A recursive-descent parser that expands `variables` in one `template`."""

    def __init__(self, template: str, variables: Mapping[str, str]) -> None:
        self.expansions: list[tuple[str, str]] = []
        """The variable name and the result of each evaluated expression."""
        self._template = template
        self._variables = variables
        self._position = 0
        self._depth = 0
        self._is_in_unused_default = False

    def expand(self) -> str:
        """Return the expanded template, or raise `ExpansionError`."""
        return self._expand_until_delimiter(_TOP_LEVEL_TOKENS)[0]

    def _expand_until_delimiter(self, tokens: re.Pattern[str]) -> tuple[str, str]:
        """Expand up to a delimiter in `tokens` or to the end, and return the result and the delimiter."""
        fragments, length = [], 0
        while token := tokens.search(self._template, self._position):
            fragments.append(self._template[self._position : token.start()])
            self._position = token.end()
            if len(token[0]) == 1:
                return "".join(fragments), token[0]
            fragments.append(self._expand_expression(token.start()) if token[0] == "${" else token[0][1])
            length += len(fragments[-1])
            _check_length(length)
        if self._depth:
            raise ExpansionError("a ${ has no closing brace")
        return "".join(fragments) + self._template[self._position :], ""

    def _expand_expression(self, start: int) -> str:
        match = _EXPRESSION_START.match(self._template, start)
        if match is None:
            raise ExpansionError("${ is not followed by a variable name")
        if self._depth == MAX_NESTING_DEPTH:
            raise ExpansionError(f"variables are nested more than {MAX_NESTING_DEPTH} deep")
        name, operator = match["length_of"] or match["name"], match["operator"] or ""
        self._position = match.end()
        self._depth += 1
        is_unused = self._is_in_unused_default
        self._is_in_unused_default |= operator in (*_DEFAULT_OPERATORS, ":?") and bool(
            self._variables.get(name)
        )
        arguments = self._parse_arguments(name, operator)
        self._is_in_unused_default = is_unused
        self._depth -= 1
        if is_unused:
            return "0"  # The result is discarded, but may have to parse as an offset.
        if operator in _DEFAULT_OPERATORS and not self._variables.get(name):
            return arguments[0]
        if name not in self._variables or (operator == ":?" and not self._variables[name]):
            raise ExpansionError("a variable has no value and no default", name)
        value = self._variables[name]
        result = str(len(value)) if match["length_of"] else _apply_operator(operator, value, arguments)
        self.expansions.append((name, result))
        return result

    def _parse_arguments(self, name: str, operator: str) -> list[str]:
        is_closed = self._template.startswith("}", self._position)
        if operator == ":+" or (operator in _CASE_OPERATORS and not is_closed):
            raise ExpansionError("the syntax after the variable name is not supported", name)
        if operator in _CASE_OPERATORS:
            self._position += 1
            return []
        if operator == ":":
            first_tokens, second_tokens = _OFFSET_TOKENS, _ARGUMENT_TOKENS
        elif operator.startswith("/"):
            first_tokens, second_tokens = _SEARCH_TOKENS, _REPLACEMENT_TOKENS
        else:
            first_tokens = second_tokens = _ARGUMENT_TOKENS
        argument, delimiter = self._expand_until_delimiter(first_tokens)
        arguments = (
            [argument] if delimiter == "}" else [argument, self._expand_until_delimiter(second_tokens)[0]]
        )
        if operator == ":" and not all(re.fullmatch(r" *-?[0-9]{1,9}", number) for number in arguments):
            raise ExpansionError("the offset and length of a substring must be integers", name)
        return arguments


def _apply_operator(operator: str, value: str, arguments: list[str]) -> str:
    if operator in _CASE_OPERATORS:
        return _CASE_OPERATORS[operator](value)
    if operator == ":":
        suffix = value[int(arguments[0]) :]
        return suffix[: int(arguments[1])] if arguments[1:] else suffix
    if operator[0] == "/":
        return _replace_substring(operator, value, *arguments)
    return _trim_pattern(operator, value, arguments[0]) if operator[0] in "#%" else value


def _replace_substring(operator: str, value: str, old: str, new: str = "") -> str:
    """Replace `old` with `new` in `value`. Unlike the shell, Flux treats `old` as a literal, not a glob."""
    if operator == "/#":
        return new + value.removeprefix(old) if value.startswith(old) else value
    if operator == "/%":
        return value.removesuffix(old) + new if value.endswith(old) else value
    count = value.count(old) if operator == "//" else 1
    _check_length(count * len(new))
    return value.replace(old, new, count)


def _trim_pattern(operator: str, value: str, pattern: str) -> str:
    """Remove the prefix (`#`) or suffix (`%`) of `value` that matches the glob `pattern`."""
    pattern = re.sub(
        r"\\(.)", lambda escape: re.sub(r"([*?[])", r"[\1]", escape[1]), pattern.replace("[^", "[!")
    )
    lengths = range(1, len(value) + 1)
    for length in reversed(lengths) if len(operator) == 2 else lengths:
        if operator[0] == "#" and fnmatchcase(value[:length], pattern):
            return value[length:]
        if operator[0] == "%" and fnmatchcase(value[-length:], pattern):
            return value[:-length]
    return value


def _check_length(length: int) -> None:
    if length > MAX_EXPANDED_LENGTH:
        raise ExpansionError(
            f"the expanded value is longer than the limit of {MAX_EXPANDED_LENGTH >> 20} MiB"
        )
