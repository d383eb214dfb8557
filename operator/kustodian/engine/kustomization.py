"""Finds and validates a kustomization file. Each builtin validates the entries of its own field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal

from kustodian.engine.config import Config, ConfigError
from kustodian.engine.field_specs import FieldSpecs
from kustodian.engine.key_value_generator import GeneratorOptions
from kustodian.engine.loader import Loader
from kustodian.engine.plugin import Metadata
from kustodian.engine.variables import Variable
from kustodian.errors import BuildError, KustodianError, suggest_close_match
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject

FILE_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_API_VERSIONS = {
    "Kustomization": "kustomize.config.k8s.io/v1beta1",
    "Component": "kustomize.config.k8s.io/v1alpha1",
}
_OBJECT_SOURCE_FIELD = re.compile(
    rb"(?mi)^(resources|bases|components|generators|configMapGenerator|secretGenerator|helmCharts):"
    rb"(?=((?:\s|#.*)*+(?:-\s|\[\s*+[^\]]))?)"
)
"""A top-level field that adds objects. The second group is set if the field has entries."""


class Labels(Config):
    """An entry of `labels`."""

    pairs: Mapping[str, str] = {}
    include_selectors: bool = False
    include_templates: bool = False
    include_volume_claim_templates: bool = False
    fields: FieldSpecs = FieldSpecs()


class HelmGlobals(Config):
    """The `helmGlobals` field."""

    chart_home: str = ""
    config_home: str = ""


class LegacyHelmChart(Config):
    """An entry of the deprecated `helmChartInflationGenerator`."""

    chart_name: str = ""
    chart_version: str = ""
    chart_repo_url: str = ""
    chart_home: str = ""
    chart_repo_name: str = ""
    helm_bin: str = ""
    helm_home: str = ""
    values: str = ""
    values_local: JsonObject | None = None
    values_merge: str = ""
    release_name: str = ""
    release_namespace: str = ""
    extra_args: Sequence[str] = ()


class Kustomization(Config):
    """The fields of a Kustomization or a Component."""

    api_version: str = ""
    kind: Literal["", "Kustomization", "Component"] = ""
    metadata: Metadata = Metadata()
    openapi: Mapping[str, str] = {}

    resources: Sequence[str] = ()
    bases: Sequence[str] = ()
    components: Sequence[str] = ()
    configurations: Sequence[str] = ()
    crds: Sequence[str] = ()

    config_map_generator: Sequence[JsonObject] = ()
    secret_generator: Sequence[JsonObject] = ()
    generator_options: GeneratorOptions = GeneratorOptions()
    helm_globals: HelmGlobals = HelmGlobals()
    helm_charts: Sequence[JsonObject] = ()
    helm_chart_inflation_generator: Sequence[LegacyHelmChart] = ()
    generators: Sequence[str] = ()

    patches_strategic_merge: Sequence[str] = ()
    patches: Sequence[JsonObject] = ()
    namespace: str = ""
    name_prefix: str = ""
    name_suffix: str = ""
    labels: Sequence[Labels] = ()
    common_labels: Mapping[str, str] = {}
    common_annotations: Mapping[str, str] = {}
    patches_json6902: Sequence[JsonObject] = ()
    replicas: Sequence[JsonObject] = ()
    images: Sequence[JsonObject] = ()
    image_tags: Sequence[JsonObject] = ()
    replacements: Sequence[JsonObject] = ()
    transformers: Sequence[str] = ()
    validators: Sequence[str] = ()

    vars: Sequence[Variable] = ()
    sort_options: JsonObject | None = None
    build_metadata: Sequence[Literal["originAnnotations", "transformerAnnotations", "managedByLabel"]] = ()


class KustomizationFile:
    """A parsed kustomization, with the loader of its directory."""

    def __init__(
        self, loader: Loader, name: str, content: object = None, *, allow_header_only: bool = False
    ) -> None:
        """Load the file `name`, or parse `content` if it is set; `name` then identifies it in errors.

        `allow_header_only` accepts a kustomization that has only `apiVersion` and `kind`.
        """
        self.loader = loader
        self.name = name
        self._is_file = content is None
        with self.add_error_location():
            if content is None:
                content = loader.load_value(name)
                self._check_nothing_is_ignored()
            self.fields = fields = Kustomization.parse(content)
            self.content: JsonObject = content if isinstance(content, dict) else {}
            self.is_component = fields.kind == "Component"
            expected = _API_VERSIONS[fields.kind or "Kustomization"]
            if fields.api_version not in ("", expected):
                raise ConfigError(f"must be {expected}", "apiVersion")
            is_empty = all(
                value == "" or name in ("api_version", "kind") for name, value in vars(fields).items()
            )
            if is_empty and not (allow_header_only and fields.kind):
                raise BuildError("the kustomization is empty: for no objects, write `resources: []`")

    @classmethod
    def find(cls, loader: Loader, *, allow_header_only: bool = False) -> KustomizationFile:
        """Load the only kustomization file in the root of `loader`, with `allow_header_only`."""
        names = find_kustomization_files(loader)
        if len(names) > 1:
            raise BuildError(f"has both {' and '.join(names)}: keep one", file=loader.describe("."))
        if not names:
            suggestion = suggest_close_match(FILE_NAMES[0], loader.tree.list(loader.root))
            raise BuildError(f"has no kustomization.yaml{suggestion}", file=loader.describe("."))
        return cls(loader, names[0], allow_header_only=allow_header_only)

    @contextmanager
    def add_error_location(self, *path: str | int) -> Iterator[None]:
        """Locate an error at the field `path` of this file, or else extend its chain of includes."""
        try:
            yield
        except KustodianError as error:
            file = self.loader.describe(self.name) if self._is_file else self.name
            if error.file is None:
                error.set_location(
                    file, self._find_line_number((isinstance(error, ConfigError) and error.path) or path)
                )
            elif error.file != file:
                line = self._find_line_number(path)
                error.included_from.append(f"{file}:{line}" if line else file)
            raise

    def _check_nothing_is_ignored(self) -> None:
        """Raise if a repeated field or a later document lists objects, which kustomize drops."""
        documents = self.loader.documents(self.name, is_config=True)
        if ignored := next(
            (document for document in documents[1:] if lookup(document.content, ("resources",))), None
        ):
            message = "a kustomization is one YAML document: merge this one into the first"
            raise BuildError(message, file=self.loader.describe(self.name), line=ignored.line)
        fields = _OBJECT_SOURCE_FIELD.findall(self.loader.read_raw(self.name)) if len(documents) == 1 else []
        filled_names = set()
        for name, entries in fields:
            if name.lower() in filled_names:
                raise BuildError(f'duplicate key "{name.decode()}"; merge the two lists')
            if entries:
                filled_names.add(name.lower())

    def _find_line_number(self, path: Sequence[str | int]) -> int | None:
        from kustodian.manifest.line_numbers import find_line_number

        return find_line_number(self.loader.read_raw(self.name), path) if path and self._is_file else None


def find_kustomization_files(loader: Loader, directory: str = ".") -> list[str]:
    """Return the names of the kustomization files in `directory`."""
    return [name for name in FILE_NAMES if loader.resolve(f"{directory}/{name}")[1] == "file"]
