"""Traverses the kustomizations depth first: each accumulates its resources, then runs its steps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from kustodian.engine.accumulator import RenderedBase, ResourceAccumulator
from kustodian.engine.documents import parse_resources
from kustodian.engine.field_tables import DEFAULT_TABLES, EMPTY_TABLES, FieldTables
from kustodian.engine.kustomization import KustomizationFile
from kustodian.engine.loader import Loader, LoaderOptions
from kustodian.engine.origin import Origin
from kustodian.engine.plugin import Context, HelmOptions, Plugin, PluginProvider
from kustodian.engine.resource import Resource
from kustodian.engine.resource_set import check_resource_count
from kustodian.engine.runner import add_config_location, run_plugin
from kustodian.engine.schema import Schema
from kustodian.engine.steps import BuiltinStep, build_generator_steps, build_transformer_steps
from kustodian.errors import BuildError
from kustodian.manifest.identity import ResourceId
from kustodian.source.reference import is_remote

MAX_DEPTH = 100
MAX_VISITS = 100_000
_LARGE_BUILD_OBJECTS = 20_000
_BUILT_IN_SCHEMA_VERSION = "v1.21.2"
_CACHE_BYTES_PER_RESOURCE = 500

PluginRunHook = Callable[[str, float], None]
"""Receives the kind of a plugin and the duration of its run in seconds."""


class IncludeContext(NamedTuple):
    """What a kustomization inherits from the chain of kustomizations that include it."""

    ancestors: tuple[Loader, ...] = ()
    origin: Origin | None = None
    """None unless `buildMetadata` requests origins."""
    namespace: str = ""


class KustomizationTraversal:
    """The recursive traversal of one build."""

    def __init__(
        self,
        options: LoaderOptions,
        plugins: PluginProvider,
        helm: HelmOptions | None,
        on_plugin_run: PluginRunHook | None,
    ) -> None:
        self.schema = Schema()
        self._options = options
        self._plugins = plugins
        self._helm = helm
        self._on_plugin_run = on_plugin_run
        self._visit_count = 0
        self._added_count = 0
        self._uncounted_file: KustomizationFile | None = None

    def apply(
        self, file: KustomizationFile, accumulator: ResourceAccumulator, include: IncludeContext
    ) -> None:
        """Apply `file` to `accumulator`: an empty one, or its parent's for a component or `spec.overlay`."""
        fields = file.fields
        if not include.ancestors:
            self._uncounted_file = file
        include = IncludeContext(
            (*include.ancestors, file.loader), include.origin, fields.namespace or include.namespace
        )
        self._select_schema(file)
        for field, entries in (("resources", fields.resources), ("bases", fields.bases)):
            for index, entry in enumerate(entries):
                with file.add_error_location(field, index):
                    initial_count = len(accumulator.resources)
                    self._accumulate_entry(entry, accumulator, include)
                    self._check_object_limit(len(accumulator.resources) - initial_count)
        self._merge_field_tables(file, accumulator)
        with file.add_error_location():
            steps = list(build_generator_steps(fields, include.namespace))
        self._run_builtins(steps, file, accumulator, include)
        self._run_listed_plugins("generators", file, accumulator, include)
        for index, entry in enumerate(fields.components):
            with file.add_error_location("components", index):
                self._apply_component(entry, accumulator, include)
        with file.add_error_location():
            steps = list(build_transformer_steps(fields, accumulator.tables))
        self._run_builtins(steps, file, accumulator, include)
        self._run_listed_plugins("transformers", file, accumulator, include)
        self._run_listed_plugins("validators", file, accumulator, include)
        for index, variable in enumerate(fields.vars):
            with file.add_error_location("vars", index):
                variable.bind_resource(accumulator.resources)
                accumulator.add_variables([variable])

    def _accumulate_entry(
        self, entry: str, accumulator: ResourceAccumulator, include: IncludeContext
    ) -> None:
        """Add the resources of `entry`, a file or a base, to `accumulator`."""
        loader, path, is_file = self._resolve_entry(entry, include.ancestors[-1])
        origin = include.origin and include.origin.join(entry, is_file=is_file)
        if not is_file:
            base_loader = self._enter_directory(loader, path, include)
            accumulator.add_base(self._get_base(base_loader, include._replace(origin=origin)))
            return
        resources = loader.resources(path)
        if origin:
            origin.annotate(resources)
        for resource in resources:
            accumulator.resources.add(resource)

    def _check_object_limit(self, added_count: int) -> None:
        """Record `added_count` more objects. Once the build is large, count all its objects ahead."""
        self._added_count += added_count
        if self._uncounted_file and self._added_count > _LARGE_BUILD_OBJECTS:
            from kustodian.engine.object_count import ObjectCounter

            file, self._uncounted_file = self._uncounted_file, None
            check_resource_count(ObjectCounter(self._resolve_entry, MAX_DEPTH).count_objects(file))

    def _get_base(self, loader: Loader, include: IncludeContext) -> RenderedBase:
        """Return the output of the kustomization at the root of `loader`, from the cache if possible."""

        def render_base() -> tuple[tuple[RenderedBase, int], int]:
            file = KustomizationFile.find(loader)
            if file.is_component:
                raise BuildError(f"{loader.describe('.')} is a Component: list it under components")
            accumulator, initial_count = ResourceAccumulator(self.schema), self.schema.lookup_count
            self.apply(file, accumulator, include)
            size = _CACHE_BYTES_PER_RESOURCE * len(accumulator.resources)
            return (accumulator.to_base(), self.schema.lookup_count - initial_count), size

        if self.schema.is_selected:
            return render_base()[0][0]
        key = ("base", loader.remote, loader.root, include.origin)
        base, lookup_count = self._options.tracker.get_or_compute(key, render_base)
        # A cache hit must count as a use of the built-in schema too, since `Schema.select` depends on that.
        self.schema.lookup_count += bool(lookup_count)
        return base

    def _apply_component(self, entry: str, accumulator: ResourceAccumulator, include: IncludeContext) -> None:
        loader, path, is_file = self._resolve_entry(entry, include.ancestors[-1])
        if is_file:
            raise BuildError(f'"{entry}" is a file, but a component must be a directory')
        file = KustomizationFile.find(self._enter_directory(loader, path, include))
        if not file.is_component:
            raise BuildError(f'"{entry}" is not a Component: set that kind, or list it under resources')
        self.apply(file, accumulator, include._replace(origin=include.origin and include.origin.join(entry)))
        accumulator.tables = EMPTY_TABLES.merge(accumulator.tables)

    def _resolve_entry(self, entry: str, loader: Loader) -> tuple[Loader, str, bool]:
        """Return the loader and the path for `entry` of `loader`, and whether it is a file."""
        if is_remote(entry) and loader.resolve(entry)[1] != "file":
            path = self._options.tracker.open_remote(entry)
            loader = Loader(self._options, "/", entry)
            return loader, path, loader.resolve(path)[1] == "file"
        if not entry:
            raise BuildError("the entry is empty")
        file_type = loader.resolve(entry)[1]
        if file_type is None:
            raise loader.build_not_found_error(entry)
        if file_type == "directory" and entry.startswith("/"):
            raise BuildError(f'"{entry}" is absolute: use a path relative to the kustomization')
        return loader, entry, file_type == "file"

    def _enter_directory(self, parent: Loader, path: str, include: IncludeContext) -> Loader:
        """Return a loader for the directory `path`, after checking for cycles and the traversal limits."""
        loader = Loader(self._options, parent.resolve(path)[0], parent.remote)
        root_prefix = loader.root.rstrip("/") + "/"
        for ancestor in include.ancestors:
            if ancestor.remote == loader.remote and f"{ancestor.root}/".startswith(root_prefix):
                raise BuildError(
                    f'cycle detected: "{path}" is or contains {ancestor.describe(".")}, which includes it'
                )
        self._visit_count += 1
        if len(include.ancestors) > MAX_DEPTH:
            raise BuildError(f"kustomizations are nested more than {MAX_DEPTH} deep, which is the limit")
        if self._visit_count > MAX_VISITS:
            raise BuildError(
                f"the build includes more than {MAX_VISITS:,} kustomizations, which is the limit"
            )
        return loader

    def _select_schema(self, file: KustomizationFile) -> None:
        openapi = file.fields.openapi
        if not openapi:
            return
        self._options.tracker.mark_uncacheable()
        with file.add_error_location("openapi"):
            if "path" in openapi:
                if openapi.get("version"):
                    raise BuildError("openapi accepts a version or a path, not both")
                document = file.loader.load_value(openapi["path"])
                # Ignoring a schema, or dropping the built-in one, would make a patch drop list items.
                if file.is_component or self.schema.is_custom:
                    self.schema.extend(document)
                elif not self.schema.is_selected:
                    self.schema.select(document)
            elif self.schema.is_selected:
                return
            elif openapi.get("version", "") in ("", _BUILT_IN_SCHEMA_VERSION):
                self.schema.select(None)
            else:
                raise BuildError(f"the only built-in openapi version is {_BUILT_IN_SCHEMA_VERSION}")

    def _merge_field_tables(self, file: KustomizationFile, accumulator: ResourceAccumulator) -> None:
        """Merge the default tables, and the `configurations` and `crds` of `file`, into `accumulator`."""
        custom_tables = EMPTY_TABLES
        for index, path in enumerate(file.fields.configurations):
            with file.add_error_location("configurations", index):
                custom_tables = custom_tables.merge(file.loader.load_config(path, FieldTables).to_sorted())
        with file.add_error_location("configurations"):
            accumulator.tables = accumulator.tables.merge(DEFAULT_TABLES.merge(custom_tables))
        for index, path in enumerate(file.fields.crds):
            from kustodian.engine.crds import extract_field_tables

            with file.add_error_location("crds", index):
                accumulator.tables = accumulator.tables.merge(
                    extract_field_tables(file.loader.load_value(path))
                )

    def _run_builtins(
        self,
        steps: Sequence[BuiltinStep],
        file: KustomizationFile,
        accumulator: ResourceAccumulator,
        include: IncludeContext,
    ) -> None:
        for step in steps:
            origin = include.origin and include.origin.join(file.name)._replace(
                plugin=ResourceId("", "builtin", step.kind, "", "")
            )
            if step.kind.startswith("Helm"):
                self._options.tracker.mark_uncacheable()
            with file.add_error_location(*step.path):
                step.run(self._plugins, accumulator, Context(file.loader, self._helm), origin)

    def _run_listed_plugins(
        self, role: str, file: KustomizationFile, accumulator: ResourceAccumulator, include: IncludeContext
    ) -> None:
        """Run the plugins that the field `role` of `file` lists, those with inline configurations first."""
        entries: Sequence[str] = getattr(file.fields, role)
        if not entries:
            return
        context = Context(file.loader, self._helm)
        configs = ResourceAccumulator(self.schema)
        items: list[tuple[int, Resource | Plugin]] = []
        for index, entry in sorted(enumerate(entries), key=lambda pair: not _is_inline(pair[1])):
            with file.add_error_location(role, index):
                items += (
                    (index, item) for item in self._load_entry(role, entry, configs, file, include, context)
                )
        for index, item in items:
            config = item if isinstance(item, Resource) else None
            with file.add_error_location(role, index), add_config_location(config):
                plugin = self._plugins.create_plugin(item, context) if isinstance(item, Resource) else item
                if not config or config.id.api_version != "builtin" or config.kind.startswith("Helm"):
                    self._options.tracker.mark_uncacheable()
                origin = include.origin and (
                    include.origin.for_plugin(config) if config else include.origin.join(entries[index])
                )
                on_duration = (
                    partial(self._on_plugin_run, config.kind) if config and self._on_plugin_run else None
                )
                run_plugin(
                    role,
                    plugin,
                    accumulator,
                    context,
                    origin,
                    on_duration,
                    config.content if config else None,
                )

    def _load_entry(
        self,
        role: str,
        entry: str,
        configs: ResourceAccumulator,
        file: KustomizationFile,
        include: IncludeContext,
        context: Context,
    ) -> Iterator[Resource | Plugin]:
        """Add the configurations in `entry` to `configs` and yield them; for an executable, its plugin."""
        start = len(configs.resources)
        if _is_inline(entry):
            try:
                inline_configs = parse_resources(entry)
            except BuildError as error:
                raise BuildError(error.message) from None
            if include.origin:
                include.origin.join(file.name).annotate(inline_configs)
            for config in inline_configs:
                config.line = None
                configs.resources.add(config)
        elif (
            role == "generators"
            and not is_remote(entry)
            and (plugin := self._plugins.find_executable_plugin(entry, context))
        ):
            yield plugin
        else:
            self._accumulate_entry(entry, configs, include)
        yield from configs.resources.get_from_index(start)


def _is_inline(entry: str) -> bool:
    return "\n" in entry or entry.lstrip().startswith("{") or not entry.strip()
