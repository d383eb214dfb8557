"""Renders the files of templates/, where `{{ name }}` is a value and `{{ name | yaml }}` a YAML scalar."""

import re
from pathlib import Path

from kustodian.manifest.quoting import UNLIMITED_WIDTH, format_string
from kustodian.sdk import ConfigError

# A namespace is two names joined by a hyphen, and is limited to 63 characters.
MAX_NAME_LENGTH = 31

_TEMPLATES_DIRECTORY = Path(__file__).with_name("templates")
_SUFFIX = ".tmpl"
_PLACEHOLDER = re.compile(r"\{\{ (?P<name>\w+)(?P<as_yaml> \| yaml)? \}\}")


def render_template(template: str, output_directory: str = ".", /, **values: str) -> dict[str, str]:
    """Render the directory `template` with `values`, and return the content by path in `output_directory`."""

    def format_placeholder(placeholder: re.Match[str]) -> str:
        value = values[placeholder["name"]]
        return format_string(value, 0, 0, UNLIMITED_WIDTH) if placeholder["as_yaml"] else value

    template_directory = _TEMPLATES_DIRECTORY / template
    files = {}
    for file in sorted(template_directory.rglob(f"*{_SUFFIX}")):
        path = Path(output_directory, file.relative_to(template_directory)).as_posix().removesuffix(_SUFFIX)
        files[path] = _PLACEHOLDER.sub(format_placeholder, file.read_text())
    return files


def validate_name(option: str, name: str) -> str:
    """Return `name` if it is safe in a path and unquoted in a template, or raise an error for `option`."""
    if len(name) > MAX_NAME_LENGTH or not re.fullmatch("[a-z]([-a-z0-9]*[a-z0-9])?", name):
        raise ConfigError(
            f"{name!r} must begin with a letter, end in a letter or digit, "
            f"and have at most {MAX_NAME_LENGTH} lower-case letters, digits and hyphens",
            option,
        )
    return name
