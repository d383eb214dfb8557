"""Translates the fields of a kustomization to builtin plugins, in kustomize's order of execution."""

from collections.abc import Iterator
from typing import NamedTuple

from kustodian.engine.accumulator import ResourceAccumulator
from kustodian.engine.config import ConfigError
from kustodian.engine.field_specs import FieldSpec, FieldSpecs
from kustodian.engine.field_tables import CLAIM_TEMPLATE_LABELS, FieldTables
from kustodian.engine.key_value_generator import GeneratorOptions
from kustodian.engine.kustomization import Kustomization, Labels
from kustodian.engine.origin import Origin
from kustodian.engine.plugin import Context, PluginProvider
from kustodian.engine.runner import run_plugin
from kustodian.manifest.values import JsonObject

_METADATA_LABELS = FieldSpecs([FieldSpec(path="metadata/labels", create=True)])


class BuiltinStep(NamedTuple):
    """One run of the builtin `kind` with the configuration `config`."""

    path: tuple[str | int, ...]
    """The field of the kustomization that declares the step."""
    kind: str
    config: JsonObject
    config_key: str = ""
    """The key of `config` that holds the value at `path`, if that is not `config` itself."""

    def run(
        self,
        plugins: PluginProvider,
        accumulator: ResourceAccumulator,
        context: Context,
        origin: Origin | None = None,
    ) -> None:
        """Run the builtin on `accumulator`. The path of a `ConfigError` is relative to the kustomization."""
        role = "generators" if self.kind.endswith("Generator") else "transformers"
        try:
            for key in self.config:
                if key.lower() in ("apiversion", "kind", "metadata"):
                    raise ConfigError("unknown field", key)
            plugin = plugins.get_builtin(self.kind).parse(self.config)
            run_plugin(role, plugin, accumulator, context, origin, config=self.config)
        except ConfigError as error:
            if error.file:
                raise
            path = error.path[1:] if error.path[:1] == (self.config_key,) else error.path
            raise ConfigError(error.detail, *self.path, *path) from None


def build_generator_steps(fields: Kustomization, namespace: str) -> Iterator[BuiltinStep]:
    """Yield the generators of `fields`. `namespace`, the nearest in the include chain, is Helm's default."""
    options = fields.generator_options
    for field, kind, entries in (
        ("configMapGenerator", "ConfigMapGenerator", fields.config_map_generator),
        ("secretGenerator", "SecretGenerator", fields.secret_generator),
    ):
        for index, entry in enumerate(entries):
            yield BuiltinStep((field, index), kind, _merge_generator_options(entry, options, field, index))

    helm_globals = {
        "chartHome": fields.helm_globals.chart_home,
        "configHome": fields.helm_globals.config_home,
    }
    charts = [(("helmCharts", index), chart) for index, chart in enumerate(fields.helm_charts)]
    for index, legacy in enumerate(fields.helm_chart_inflation_generator):
        helm_globals = {
            "chartHome": legacy.chart_home or helm_globals["chartHome"],
            "configHome": legacy.helm_home or helm_globals["configHome"],
        }
        chart: JsonObject = {
            "name": legacy.chart_name,
            "version": legacy.chart_version,
            "repo": legacy.chart_repo_url,
            "valuesFile": legacy.values,
            "valuesInline": legacy.values_local,
            "valuesMerge": legacy.values_merge,
            "releaseName": legacy.release_name,
        }
        charts.append((("helmChartInflationGenerator", index), chart))
    for path, chart in charts:
        config = helm_globals | chart | {"namespace": chart.get("namespace") or namespace}
        yield BuiltinStep(path, "HelmChartInflationGenerator", config)


def build_transformer_steps(fields: Kustomization, tables: FieldTables) -> Iterator[BuiltinStep]:
    """Yield the transformers of `fields`, with their field specs from `tables`."""
    if fields.patches_strategic_merge:
        config: JsonObject = {"paths": fields.patches_strategic_merge}
        yield BuiltinStep(("patchesStrategicMerge",), "PatchStrategicMergeTransformer", config, "paths")
    for index, patch in enumerate(fields.patches):
        yield BuiltinStep(("patches", index), "PatchTransformer", patch)
    if fields.namespace:
        config = {"namespace": fields.namespace, "fieldSpecs": tables.namespace}
        yield BuiltinStep(("namespace",), "NamespaceTransformer", config)
    if fields.name_prefix:
        config = {"prefix": fields.name_prefix, "fieldSpecs": tables.name_prefix}
        yield BuiltinStep(("namePrefix",), "PrefixTransformer", config)
    if fields.name_suffix:
        config = {"suffix": fields.name_suffix, "fieldSpecs": tables.name_suffix}
        yield BuiltinStep(("nameSuffix",), "SuffixTransformer", config)
    for index, labels in enumerate(fields.labels):
        config = {"labels": labels.pairs, "fieldSpecs": _get_label_field_specs(labels, tables)}
        yield BuiltinStep(("labels", index), "LabelTransformer", config)
    if fields.labels or fields.common_labels:
        config = {"labels": fields.common_labels, "fieldSpecs": tables.common_labels}
        yield BuiltinStep(("commonLabels",), "LabelTransformer", config)
    if fields.common_annotations:
        config = {"annotations": fields.common_annotations, "fieldSpecs": tables.common_annotations}
        yield BuiltinStep(("commonAnnotations",), "AnnotationsTransformer", config)
    for index, patch in enumerate(fields.patches_json6902):
        config = {
            "jsonOp" if key == "patch" else key: value for key, value in patch.items() if key != "options"
        }
        yield BuiltinStep(("patchesJson6902", index), "PatchJson6902Transformer", config)
    for field, entries, kind, config_key, specs in (
        ("replicas", fields.replicas, "ReplicaCountTransformer", "replica", tables.replicas),
        ("images", fields.images, "ImageTagTransformer", "imageTag", tables.images),
        ("imageTags", fields.image_tags, "ImageTagTransformer", "imageTag", tables.images),
    ):
        for index, entry in enumerate(entries):
            yield BuiltinStep((field, index), kind, {config_key: entry, "fieldSpecs": specs}, config_key)
    if fields.replacements:
        config = {"replacements": fields.replacements}
        yield BuiltinStep(("replacements",), "ReplacementTransformer", config, "replacements")


def _merge_generator_options(entry: JsonObject, defaults: GeneratorOptions, *path: str | int) -> JsonObject:
    """Return the generator `entry`, declared at `path`, with its options merged over `defaults`."""
    if not vars(defaults):
        return entry
    key = next((key for key in entry if key.lower() == "options"), "options")
    try:
        return entry | {key: GeneratorOptions.parse(entry.get(key)).with_defaults(defaults)}
    except ConfigError as error:
        raise ConfigError(error.detail, *path, key, *error.path) from None


def _get_label_field_specs(labels: Labels, tables: FieldTables) -> FieldSpecs:
    specs = labels.fields.merge(tables.labels)
    if labels.include_selectors:
        return specs.merge(tables.common_labels)
    if labels.include_volume_claim_templates:
        specs = specs.merge(CLAIM_TEMPLATE_LABELS)
    if labels.include_templates:
        specs = specs.merge(tables.template_labels)
    return specs.merge(_METADATA_LABELS)
