"""The entry point of a build: traverses the kustomizations, then runs the final steps once."""

from collections.abc import Callable, Iterator, Sequence

from kustodian.engine.accumulator import ResourceAccumulator
from kustodian.engine.cache import Cache, DependencyTracker
from kustodian.engine.file_selection import FileSelection
from kustodian.engine.kustomization import KustomizationFile, find_kustomization_files
from kustodian.engine.loader import Decryptor, Loader, LoaderOptions
from kustodian.engine.name_hash_input import NameHashInputs
from kustodian.engine.origin import ORIGIN_ANNOTATION, TRANSFORMATIONS_ANNOTATION, Origin
from kustodian.engine.overlay_merge import merge_overlay
from kustodian.engine.plugin import Context, Generator, HelmOptions, PluginProvider
from kustodian.engine.resource import Resource
from kustodian.engine.runner import run_plugin
from kustodian.engine.steps import BuiltinStep
from kustodian.engine.traversal import IncludeContext, KustomizationTraversal, PluginRunHook
from kustodian.errors import BuildError
from kustodian.manifest.block_entries import EntryCache
from kustodian.manifest.values import JsonObject
from kustodian.source.trees.tree import RemoteResolver, Tree

KUSTOMIZE_VERSION = "v5.8.1"
_OBJECT_SOURCE_FIELDS = (
    "resources",
    "components",
    "generators",
    "configMapGenerator",
    "secretGenerator",
    "helmCharts",
)


class Engine:
    """Builds kustomizations, with the same output as `kustomize build`."""

    def __init__(
        self,
        plugins: PluginProvider,
        remotes: RemoteResolver,
        *,
        decryptor: Decryptor | Callable[[], Decryptor],
        decrypt_all: bool = False,
        hash_ciphertext: bool = False,
        cache: Cache | None = None,
        helm: HelmOptions | None = None,
        restricted: bool = True,
        reorder: bool = True,
        managed_by_label: bool = False,
        on_plugin_run: PluginRunHook | None = None,
    ) -> None:
        """`decryptor` may be a factory, which a build without encrypted files never calls.

        `decrypt_all` decrypts every encrypted file as it is read, not only those of a generator.
        `hash_ciphertext` computes the name hash of an object with decrypted data from its ciphertext.
        `on_plugin_run` receives the kind and the duration in seconds of each successful run of a plugin
        whose configuration is listed under `generators`, `transformers` or `validators`.
        """
        self._plugins = plugins
        self._remotes = remotes
        self._get_decryptor = decryptor if callable(decryptor) else lambda: decryptor
        self._decrypt_all = decrypt_all
        self._hash_ciphertext = hash_ciphertext
        self._cache = cache
        self._helm = helm
        self._restricted = restricted
        self._reorder = reorder
        self._managed_by_label = managed_by_label
        self._on_plugin_run = on_plugin_run

    def build(
        self, tree: Tree, path: str, *, overlay: JsonObject | None = None, implicit: bool = False
    ) -> list[JsonObject]:
        """Return the content of `build_resources`. It is read-only: it shares nodes with the cache."""
        resources = self.build_resources(tree, path, overlay=overlay, implicit=implicit)
        return [resource.content for resource in resources]

    def build_resources(
        self,
        tree: Tree,
        path: str,
        *,
        overlay: JsonObject | None = None,
        implicit: bool = False,
        merges_overlay: bool = False,
        file_selection: FileSelection | None = None,
        root_generator: Generator | None = None,
    ) -> list[Resource]:
        """Build the directory `path` of `tree`, then apply the kustomization `overlay` to the result.

        With `implicit`, a directory without a kustomization file includes all the manifests under it, or
        those of `file_selection`. `merges_overlay` merges `overlay` into the directory's kustomization.
        With `root_generator`, its output is the content of the directory.
        """
        settings = self._decrypt_all, self._restricted, self._hash_ciphertext
        tracker = DependencyTracker(tree, self._remotes, self._cache, settings)
        hash_inputs = NameHashInputs(self._get_decryptor) if self._hash_ciphertext else None
        options = LoaderOptions(
            tracker, self._get_decryptor, self._decrypt_all, self._restricted, EntryCache(), hash_inputs
        )
        loader = _create_root_loader(path, options)
        if root_generator:
            files = [KustomizationFile(loader, loader.describe("."), {"resources": []})]
        else:
            files = [
                _load_root_kustomization(loader, implicit, file_selection, overlay or {}, merges_overlay)
            ]
        if overlay:
            files.append(KustomizationFile(loader, "spec.overlay", overlay))
        if overlay and merges_overlay:
            name = f"{loader.describe('.')} with spec.overlay"
            files = [KustomizationFile(loader, name, merge_overlay(files[0].content, overlay))]
        build_metadata = [option for file in files for option in file.fields.build_metadata]
        origin = None
        if "transformerAnnotations" in build_metadata:
            origin = Origin(records_transformations=True)
        elif "originAnnotations" in build_metadata:
            origin = Origin()

        traversal = KustomizationTraversal(options, self._plugins, self._helm, self._on_plugin_run)
        accumulator = ResourceAccumulator(traversal.schema)
        if root_generator:
            with files[0].add_error_location():
                run_plugin("generators", root_generator, accumulator, Context(loader, self._helm))
        for file in files:
            traversal.apply(
                file, accumulator, IncludeContext(origin=origin, namespace=files[-1].fields.namespace)
            )
        top_file = next((file for file in reversed(files) if file.fields.sort_options is not None), files[0])
        for step in self._build_final_steps(accumulator, build_metadata, top_file):
            with top_file.add_error_location(*step.path):
                step.run(self._plugins, accumulator, Context(loader, self._helm))
        resources = accumulator.resources.detach_all()
        for resource in resources if self._decrypt_all else ():
            self._get_decryptor().decrypt_resource(resource)
        return resources

    def _build_final_steps(
        self, accumulator: ResourceAccumulator, build_metadata: Sequence[str], top_file: KustomizationFile
    ) -> Iterator[BuiltinStep]:
        """Yield the steps that run once per build. Lazily, since vars must read the hashed names."""
        tables = accumulator.tables
        yield BuiltinStep((), "HashTransformer", {})
        yield BuiltinStep((), "NameReferenceTransformer", {"referents": tables.name_reference})
        if accumulator.variables:
            with top_file.add_error_location():
                values = {
                    name: variable.resolve_value(accumulator.resources)
                    for name, variable in accumulator.variables.items()
                }
            yield BuiltinStep((), "VarTransformer", {"values": values, "fieldSpecs": tables.var_reference})
        if self._managed_by_label or "managedByLabel" in build_metadata:
            labels = {"app.kubernetes.io/managed-by": f"kustomize-{KUSTOMIZE_VERSION}"}
            specs = [{"path": "metadata/labels", "create": True}]
            yield BuiltinStep((), "LabelTransformer", {"labels": labels, "fieldSpecs": specs})
        annotations = {
            "originAnnotations": ORIGIN_ANNOTATION,
            "transformerAnnotations": TRANSFORMATIONS_ANNOTATION,
        }
        unrequested = [key for option, key in annotations.items() if option not in build_metadata]
        yield BuiltinStep((), "TidyTransformer", {"drop": unrequested})
        sort_options = top_file.fields.sort_options
        if sort_options is None:
            sort_options = {"order": "legacy" if self._reorder else "fifo"}
        yield BuiltinStep(
            ("sortOptions",), "SortOrderTransformer", {"sortOptions": sort_options}, "sortOptions"
        )


def _create_root_loader(path: str, options: LoaderOptions) -> Loader:
    root, file_type = options.tracker.resolve("", path)
    if file_type == "directory":
        return Loader(options, root)
    tree = options.tracker.get_tree("")
    if file_type is None:
        parent, _, name = root.rpartition("/")
        error = Loader(options, parent or "/").build_not_found_error(name)
        error.set_location(tree.describe(parent or "/"))
        raise error
    raise BuildError("is a file, but a directory is required", file=tree.describe(root))


def _load_root_kustomization(
    loader: Loader,
    implicit: bool,
    file_selection: FileSelection | None,
    overlay: JsonObject,
    merges_overlay: bool,
) -> KustomizationFile:
    if not implicit or find_kustomization_files(loader):
        return KustomizationFile.find(loader, allow_header_only=merges_overlay)
    from kustodian.engine.manifest_scan import find_manifests, find_selected_manifests

    paths = find_selected_manifests(loader, file_selection) if file_selection else find_manifests(loader)
    has_files = any(not name.startswith(".") for name in loader.tree.list(loader.root))
    if has_files and not paths and not any(map(overlay.get, _OBJECT_SOURCE_FIELDS)):
        raise BuildError(
            "has no manifest: correct spec.source.path, or add a kustomization.yaml "
            "with `resources: []` to render nothing",
            file=loader.describe("."),
        )
    return KustomizationFile(loader, loader.describe("."), {"resources": paths})
