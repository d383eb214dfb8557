"""Runs the `helm` executable, and parses its output."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from kustodian.plugins.builtin import helm_chart
from kustodian.sdk import BuildError, HelmOptions, Resource, extract_resources, load_documents, run_program

type Flags = Mapping[str, bool | Sequence[str]]


class HelmRunner:
    """Runs `helm` with a configuration directory that exists for one chart only."""

    def __init__(self, options: HelmOptions, temp_directory: str, config_home: str = "") -> None:
        self.options = options
        self.temp_directory = temp_directory
        self._config_home = (
            config_home if config_home and not options.is_sandboxed else f"{temp_directory}/helm"
        )

    def write_file(self, name: str, content: bytes) -> str:
        """Write `content` to the file `name` in the temporary directory, and return its path."""
        with open(f"{self.temp_directory}/{name}", "wb") as file:
            file.write(content)
        return file.name

    def render_chart(
        self, release_name: str, chart_path: str, values: Sequence[bytes], flags: Flags
    ) -> bytes:
        """Run `helm template` on `chart_path` with the contents of the `values` files, and return its output.

        The `flags` that are set take precedence over the options of the build.
        """
        options = self.options
        if options.get_capabilities:
            kube_version, api_versions, unlisted_versions = options.get_capabilities()
            if not (options.api_versions or flags.get("--api-versions")):
                _check_kinds_are_known(chart_path, unlisted_versions)
            options = options._replace(
                kube_version=options.kube_version or kube_version,
                api_versions=options.api_versions or api_versions,
            )
        default_flags: Flags = {
            "--namespace": options.default_namespace,
            "-f": [self.write_file(f"values-{index}.yaml", content) for index, content in enumerate(values)],
            "--api-versions": options.api_versions,
            "--kube-version": options.kube_version,
            "--debug": options.debug,
            # To validate the values, helm would read any file or URL that a schema references.
            "--skip-schema-validation": options.is_sandboxed
            and helm_chart.has_external_schema_reference(chart_path),
        }
        all_flags = {**default_flags, **{flag: value for flag, value in flags.items() if value}}
        return self.run(["template", release_name or "--generate-name", chart_path, *format_flags(all_flags)])

    def run(self, arguments: Sequence[str]) -> bytes:
        """Run `helm` with `arguments`, and return its standard output."""
        is_sandboxed = self.options.is_sandboxed
        minimal_environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": self.temp_directory,
            "KUBECONFIG": os.devnull,
        }
        environment = {
            **(minimal_environment if is_sandboxed else os.environ),
            "HELM_CONFIG_HOME": self._config_home,
            "HELM_CACHE_HOME": f"{self._config_home}/.cache",
            "HELM_DATA_HOME": f"{self._config_home}/.data",
        }
        command = [self.options.command, *arguments]
        return run_program(
            command, environment=environment, directory=self.temp_directory if is_sandboxed else None
        ).output()


def _check_kinds_are_known(chart_path: str, unlisted_versions: Sequence[str]) -> None:
    """Raise if the chart names a kind of `unlisted_versions`, since it would omit what depends on that."""
    if not unlisted_versions:
        return
    pattern, match = re.compile(f"({'|'.join(map(re.escape, unlisted_versions))})/[A-Z]".encode()), None
    with suppress(BuildError):  # A file that is compressed, but no archive, is no template.
        match = next(filter(None, map(pattern.search, helm_chart.iterate_contents(chart_path))), None)
    if match:
        raise BuildError(
            f"the chart checks for a kind of {match[1].decode()}, whose kinds the cluster fails to list; "
            "repair or delete that APIService"
        )


def format_flags(flags: Flags) -> list[str]:
    """Return the arguments for `flags`. A false or empty value omits its flag, and a list repeats it."""
    arguments = []
    for flag, value in flags.items():
        if isinstance(value, bool):
            arguments += [flag] if value else []
        elif value:
            for item in [value] if isinstance(value, str) else value:
                arguments += [flag, item]
    return arguments


def parse_output(output: bytes, chart_name: str, *, uses_helm_dialect: bool = False) -> list[Resource]:
    """Return the objects in the `output` of `helm template` for `chart_name`.

    With `uses_helm_dialect`, YAML is read as by `helm install` instead of kustomize: the last of two
    duplicate keys wins, and `yes` is a boolean.
    """
    try:
        resources = extract_resources(load_documents(output, uses_helm_dialect), None)
    except BuildError as error:
        template = _find_source_template(output, error.line)
        raise BuildError(f"{template or chart_name}: {error.message}") from None
    for resource in resources:
        resource.line = None  # It refers to helm's output, which the user never sees.
        resource.build_flags |= {"helm"}
    return resources


def _find_source_template(output: bytes, line: int | None) -> str:
    """Return the template that produced `line` of helm's `output`, from the preceding `# Source:` comment."""
    preceding_lines = output.split(b"\n")[: (line or -1) + 1]
    sources = [text.removeprefix(b"# Source: ") for text in preceding_lines if text.startswith(b"# Source: ")]
    return sources[-1].decode(errors="replace") if sources else ""
