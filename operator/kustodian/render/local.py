"""Renders a KustomizeBuild as the operator would, in this process with the user's keys and credentials."""

import base64
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kustodian.api.build import KustomizeBuild
from kustodian.api.names import BUILD_KIND, GROUP
from kustodian.api.spec import BuildSpec
from kustodian.engine.cache import Cache
from kustodian.engine.documents import extract_resources
from kustodian.engine.plugin import DEFAULT_HELM_OPTIONS, HelmOptions
from kustodian.engine.resource import Resource, to_string_map
from kustodian.errors import BuildError, KustodianError
from kustodian.manifest.load import load_documents
from kustodian.manifest.values import JsonObject
from kustodian.plugins.sops import SopsDecryptor, load_user_keyring
from kustodian.render.instrumentation import InstrumentedRegistry
from kustodian.render.job import RenderJob
from kustodian.render.pipeline import RenderDependencies, render_job
from kustodian.render.result import RenderResult
from kustodian.render.variables import VariableSource, merge_variables
from kustodian.source.remotes.local_provider import LocalContentProvider
from kustodian.source.remotes.pinned import PinnedResolver


class RenderOptions(NamedTuple):
    """The command-line options of a local render."""

    key_files: Sequence[str] = ()
    enable_alpha_plugins: bool = False
    """Run installed plugins. As in the operator, an executable from the repository never runs."""
    helm_command: str = "helm"
    allow_placeholders: bool = False
    """Continue if no key decrypts a file, and list the file in `RenderResult.undecrypted_files`."""
    helm: HelmOptions = DEFAULT_HELM_OPTIONS
    """The release and the capabilities that a chart sees. `helm_command` replaces its command."""

    def for_build(self, name: str, namespace: str) -> RenderOptions:
        """Return these options for the build `name` in `namespace`, which are the defaults of a release."""
        return self._replace(helm=self.helm._replace(default_release_name=name, default_namespace=namespace))

    def create_dependencies(self) -> RenderDependencies:
        """Create the dependencies of one render."""
        decryptor = SopsDecryptor(load_user_keyring(self.key_files), use_placeholders=self.allow_placeholders)
        plugins = InstrumentedRegistry(is_operator=self.enable_alpha_plugins)
        return RenderDependencies(plugins, decryptor, Cache(), self.helm._replace(command=self.helm_command))


DEFAULT_OPTIONS = RenderOptions()


def render_spec(
    spec: BuildSpec,
    options: RenderOptions = DEFAULT_OPTIONS,
    *,
    variables: Mapping[str, str] = {},
    secret_variables: Iterable[str] = (),
) -> RenderResult:
    """Render `spec`. `variables` are the merged entries of `spec.substitute.from`."""
    job = RenderJob.from_spec(spec, variables, secret_variables)
    return render_job(job, PinnedResolver(LocalContentProvider(), job.pins), options.create_dependencies())


def render_file(
    path: str,
    options: RenderOptions = DEFAULT_OPTIONS,
    complete_spec: Callable[[BuildSpec, RenderOptions], BuildSpec] = lambda spec, _: spec,
) -> list[JsonObject]:
    """Return the objects of every build in the file at `path`. `complete_spec` may add a commit and pins."""
    objects = []
    for build in read_builds(path):
        variables, secret_names = load_variables_from_file(path, build)
        build_options = options.for_build(build.metadata.name, build.metadata.namespace)
        objects += render_spec(
            complete_spec(build.spec, build_options),
            build_options,
            variables=variables,
            secret_variables=secret_names,
        ).objects
    return objects


def read_builds(path: str, *, required: bool = True) -> list[KustomizeBuild]:
    """Return the builds in the file `path`, or in stdin for `-`: at least one if `required`."""
    builds = []
    for resource in _load_resources(path):
        if (resource.id.group, resource.kind) == (GROUP, BUILD_KIND):
            try:
                builds.append(KustomizeBuild.parse_strict(resource.content))
            except BuildError as error:
                raise resource.error(error.message) from None
    if required and not builds:
        raise BuildError(f"there is no {BUILD_KIND} of {GROUP} in the file", file=path)
    return builds


def load_variables_from_file(path: str, build: KustomizeBuild) -> tuple[dict[str, str], Set[str]]:
    """Merge `spec.substitute.from` of `build` from the objects in the file at `path`, without a cluster."""
    has_references = build.spec.substitute and build.spec.substitute.from_
    try:
        return load_variables(_load_resources(path) if has_references else (), build)
    except BuildError as error:
        error.set_location(path)
        raise


def load_variables(candidates: Iterable[Resource], build: KustomizeBuild) -> tuple[dict[str, str], Set[str]]:
    """Merge `spec.substitute.from` of `build` from the ConfigMaps and Secrets among `candidates`."""
    resources = {
        (resource.kind, resource.name): resource
        for resource in candidates
        if resource.namespace in ("", build.metadata.namespace)
    }
    sources = []
    for reference in build.spec.substitute.from_ if build.spec.substitute else []:
        kind, name = reference.kind, reference.name
        if resource := resources.get((kind, name)):
            sources.append(VariableSource(_decode_entries(resource), is_secret=kind == "Secret"))
        elif not reference.optional:
            raise BuildError(
                f'spec.substitute.from needs {kind} "{name}", and this command does not read the cluster: '
                f"add it to the input, as in `(cat FILE; echo ---; kubectl get {kind.lower()} "
                f"{name} -o yaml) | kustodian build -f -`"
            )
    return merge_variables(sources)


def _decode_entries(resource: Resource) -> dict[str, str]:
    """Return the entries of the ConfigMap or Secret `resource`."""
    entries = to_string_map(resource.get("data"))
    if resource.kind != "Secret":
        return entries
    if resource.get("sops"):
        raise resource.error("the Secret is encrypted; decrypt it with `sops decrypt`")
    try:
        decoded = {name: base64.b64decode(value).decode() for name, value in entries.items()}
    except ValueError:
        raise resource.error("data is not base64-encoded UTF-8") from None
    return decoded | to_string_map(resource.get("stringData"))


def _load_resources(path: str) -> list[Resource]:
    try:
        data = Path(path).read_bytes() if Path(path).is_file() else _read_pipe(path)
    except OSError as error:
        raise BuildError(f"cannot be read: {error.strerror}", file=path) from None
    try:
        return extract_resources(load_documents(data, config=True), path)  # Scalars get kubectl's types.
    except KustodianError as error:
        error.set_location(path)
        raise


@cache
def _read_pipe(path: str) -> bytes:
    """Read standard input or the pipe at `path`. It can be read only once, so the result is cached."""
    return sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
