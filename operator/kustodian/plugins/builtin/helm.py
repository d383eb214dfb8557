"""Renders a Helm chart by running the `helm` executable."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from tempfile import TemporaryDirectory
from typing import Any, Literal

from kustodian.plugins.builtin import helm_chart
from kustodian.plugins.builtin.helm_runner import Flags, HelmRunner, format_flags, parse_output
from kustodian.sdk import (
    EMPTY_NULL,
    BuildError,
    ConfigError,
    Context,
    Generator,
    HelmOptions,
    JsonObject,
    Loader,
    Resource,
    dump_documents,
    is_null,
    load_documents,
)

# Helm removes these functions from chart templates, but not from the release name template.
_UNSAFE_TEMPLATE_FUNCTION = re.compile(r"\b(env|expandenv|getHostByName)\b")


class HelmChartInflationGenerator(Generator):
    """Generates the resources that `helm template` renders for a local or remote chart."""

    name: str
    version: str = ""
    repo: str = ""
    devel: bool = False
    chart_home: str = ""
    config_home: str = ""
    release_name: str = ""
    name_template: str = ""
    namespace: str = ""
    values_file: str = ""
    additional_values_files: Sequence[str] = ()
    values_inline: Mapping[str, Any] = {}
    values_merge: Literal["", "override", "merge", "replace"] = ""
    api_versions: Sequence[str] = ()
    kube_version: str = ""
    include_crds: bool = False
    skip_hooks: bool = False
    skip_tests: bool = False
    debug: bool = False

    def generate(self, context: Context) -> Iterable[Resource]:
        if context.helm is None:
            raise BuildError(f'the chart "{self.name}" is rendered only with --enable-helm')
        self._validate_config(context.helm)
        with ExitStack() as stack:
            temp_directory = stack.enter_context(TemporaryDirectory(prefix="kustodian-helm-"))
            helm = HelmRunner(context.helm, temp_directory, self.config_home)
            chart_path, read_file = self._locate_chart(context.loader, helm, stack)
            values_contents = [
                self._build_values_file(read_file, chart_path),
                *map(read_file, self.additional_values_files),
            ]
            output = helm.render_chart(self.release_name, chart_path, values_contents, self._build_flags())
        return parse_output(output, self.name)

    @property
    def _chart_directory(self) -> str:
        release = f"{self.name}-{self.version}" if self.version and self.repo else ""
        return posixpath.normpath(posixpath.join(self.chart_home or "charts", release, self.name))

    def _validate_config(self, options: HelmOptions) -> None:
        if not self.name:
            raise ConfigError("is required", "name")
        for field, value in (("name", self.name), ("releaseName", self.release_name)):
            if value.startswith("-"):
                raise ConfigError("must not begin with a dash", field)
        if options.is_sandboxed and (match := _UNSAFE_TEMPLATE_FUNCTION.search(self.name_template)):
            raise ConfigError(f"may not call {match[0]} in the operator", "nameTemplate")

    def _locate_chart(
        self, loader: Loader, helm: HelmRunner, stack: ExitStack
    ) -> tuple[str, Callable[[str], bytes]]:
        """Return the chart's path on disk, and a function that reads files as if it were in `chartHome`."""
        if loader.resolve(self._chart_directory)[1] == "directory":
            return stack.enter_context(loader.export_to_disk(self._chart_directory)), loader.read
        if not self.repo:
            raise BuildError(f'there is no chart at "{self._chart_directory}", and no `repo` to pull it from')
        if helm.options.is_sandboxed:
            archive = helm.write_file("chart.tgz", loader.fetch_chart(self.repo, self.name, self.version))
        else:
            archive = self._pull_chart(helm)
            if not self._chart_directory.startswith(("/", "../")):
                # Like kustomize, cache the chart in `chartHome` for the next build.
                root = stack.enter_context(loader.export_to_disk())
                helm_chart.extract_archive(archive, f"{root}/{self._chart_directory}")

        def read_file(path: str) -> bytes:
            member_path = posixpath.normpath(path).removeprefix(f"{self._chart_directory}/")
            is_in_chart = member_path != posixpath.normpath(path)
            content = helm_chart.read_archive_file(archive, member_path) if is_in_chart else None
            return loader.read(path) if content is None else content

        return archive, read_file

    def _pull_chart(self, helm: HelmRunner) -> str:
        """Run `helm pull`, and return the path of the archive."""
        is_oci = self.repo.startswith("oci://")
        source = [f"{self.repo.rstrip('/')}/{self.name}"] if is_oci else ["--repo", self.repo, self.name]
        destination = f"{helm.temp_directory}/pulled"
        os.mkdir(destination)
        options = format_flags({"--version": self.version, "--devel": self.devel})
        helm.run(["pull", "--destination", destination, *source, *options])
        for name in os.listdir(destination):
            return f"{destination}/{name}"
        raise BuildError(f'helm pull produced no archive for the chart "{self.name}"')

    def _build_values_file(self, read_file: Callable[[str], bytes], chart_path: str) -> bytes:
        """Return the values file's content, combined with `values_inline` according to `values_merge`."""
        if self.values_inline and self.values_merge == "replace":
            return dump_documents([dict(self.values_inline)])
        path = self.values_file or f"{self._chart_directory}/values.yaml"
        content = read_file(path) if self.values_file or helm_chart.has_values_file(chart_path) else b""
        if not self.values_inline:
            return content
        try:
            file_values: object = next((document.content for document in load_documents(content)), {})
            if not isinstance(file_values, dict):
                raise BuildError("values must be a map")
        except BuildError as error:
            error.set_location(path)
            raise
        inline_values = dict(self.values_inline)
        if self.values_merge == "merge":
            return dump_documents([_merge_values(inline_values, file_values)])
        return dump_documents([_merge_values(file_values, inline_values)])

    def _build_flags(self) -> Flags:
        return {
            "--namespace": self.namespace,
            "--name-template": self.name_template,
            "--api-versions": self.api_versions,
            "--kube-version": self.kube_version,
            "--include-crds": self.include_crds,
            "--skip-tests": self.skip_tests,
            "--no-hooks": self.skip_hooks,
            "--debug": self.debug,
            "--devel": self.devel,
        }


def _merge_values(base: JsonObject, override: JsonObject) -> JsonObject:
    """Merge `override` into `base` as kustomize patches an unknown kind, but preserve the scalar types."""
    if override.get("$patch") == "replace":
        base = {}
    merged = {key: _remove_empty_nulls(value) for key, value in base.items() if value is not EMPTY_NULL}
    for key, value in override.items():
        if is_null(value) or (isinstance(value, dict) and value.get("$patch") == "delete"):
            merged.pop(key, None)
        elif isinstance(value, dict):
            base_value = merged.get(key)
            merged[key] = _merge_values(base_value if isinstance(base_value, dict) else {}, value)
        elif key != "$patch":
            merged[key] = value
    return merged


def _remove_empty_nulls(value: Any) -> Any:
    return _merge_values(value, {}) if isinstance(value, dict) else value
