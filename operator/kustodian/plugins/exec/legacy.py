"""Kustomize's legacy exec protocol: the configuration in a file, and YAML documents on stdin and stdout."""

import re
from collections.abc import Iterator

from kustodian.plugins.exec.base import ExecPlugin, Invocation
from kustodian.sdk import Config, ConfigError, Context, JsonObject, Resource, dump_documents

_MAX_VARIABLE_BYTES = 131_071  # On Linux, execve fails with a longer environment variable.
_TOKEN = re.compile(r"""(\s+)|\\(.?)|'([^']*)'|"((?:[^"\\]|\\.)*)"|(\#.*)|([^\s\\'"\#]+)|(['"])""", re.DOTALL)


class _ArgumentFields(Config):
    args_one_liner: str = ""
    args_from_file: str = ""


class LegacyExecPlugin(ExecPlugin):
    """Runs an executable with its configuration file, `argsOneLiner` and `argsFromFile` as arguments."""

    def run_executable(self, objects: list[JsonObject] | None, context: Context) -> list[Resource]:
        fields = _ArgumentFields.parse(self._config.content, lenient=True)
        arguments = list(filter(None, _split_arguments(fields.args_one_liner)))
        if fields.args_from_file:
            content = context.loader.read(fields.args_from_file).decode("utf-8-sig", "surrogateescape")
            arguments += filter(None, (line.lstrip(" ") for line in re.split(r"\r?\n", content)))
        with self._prepare_invocation(context) as invocation:
            config_path, variables = write_plugin_config(self._config, invocation)
            process = invocation.run([config_path, *arguments], dump_documents(objects or ()), variables)
        return self._extract_resources(self._parse_documents(process.output()))


def write_plugin_config(config: Resource, invocation: Invocation) -> tuple[str, dict[str, str]]:
    """Write `config` to a temporary file of `invocation`. Return its path and the protocol's variables."""
    content, path = dump_documents([config.content]), f"{invocation.temporary_directory}/kust-plugin-config"
    with open(path, "wb") as file:
        file.write(content)
    variables = {"KUSTOMIZE_PLUGIN_CONFIG_ROOT": invocation.working_directory}
    if len(b"KUSTOMIZE_PLUGIN_CONFIG_STRING=" + content) <= _MAX_VARIABLE_BYTES:
        variables["KUSTOMIZE_PLUGIN_CONFIG_STRING"] = content.decode()
    return path, variables


def _split_arguments(line: str) -> Iterator[str]:
    """Split `line` as kustomize does: unlike `shlex`, it unescapes any character within double quotes."""
    argument = ""
    for space, escaped, single_quoted, double_quoted, comment, unquoted, open_quote in _TOKEN.findall(line):
        if open_quote:
            raise ConfigError("has an unterminated quote", "argsOneLiner")
        argument += escaped + single_quoted + re.sub(r"(?s)\\(.)", r"\1", double_quoted) + unquoted
        if space or comment:
            yield argument
            argument = ""
    yield argument
