"""Renders a job to objects. The operator's workers and the CLI share this code, so their output is equal."""

import posixpath
from typing import NamedTuple

from kustodian.engine.build import Engine
from kustodian.engine.cache import Cache
from kustodian.engine.kustomization import FILE_NAMES
from kustodian.engine.plugin import Generator, HelmOptions
from kustodian.engine.resource import Resource
from kustodian.errors import BuildError, KustodianError, suggest_close_match
from kustodian.manifest.identity import strip_hash_suffix
from kustodian.manifest.values import JsonObject, plain
from kustodian.plugins.sops import SopsDecryptor
from kustodian.render.child_builds import prepare_child_build
from kustodian.render.error_redaction import redact_error
from kustodian.render.instrumentation import InstrumentedRegistry
from kustodian.render.job import RenderJob
from kustodian.render.result import RenderResult
from kustodian.render.substitution import VariableSubstitutor
from kustodian.source.git.commit_tree import CommitTree
from kustodian.source.remotes.pinned import PinnedResolver


class RenderDependencies(NamedTuple):
    """The collaborators of a render. `plugins` and `decryptor` have state, and must not be reused."""

    plugins: InstrumentedRegistry
    decryptor: SopsDecryptor
    cache: Cache
    helm: HelmOptions


def render_job(job: RenderJob, resolver: PinnedResolver, dependencies: RenderDependencies) -> RenderResult:
    """Build the kustomization of `job`, apply its overlay, and substitute its variables.

    `resolver` supplies the commit and the remote inputs. Errors are redacted.
    """
    plugins, decryptor, cache, helm = dependencies
    engine = Engine(
        plugins,
        resolver,
        decryptor=decryptor,
        decrypt_all=True,
        hash_ciphertext=job.hash_ciphertext,
        cache=cache,
        helm=helm._replace(
            is_sandboxed=True, default_namespace=job.release_namespace or helm.default_namespace
        ),
        restricted=False,  # As in Flux, any file of the commit may be read. The tree enforces that boundary.
        on_plugin_run=plugins.record_plugin_run,
    )
    secrets: set[str] = set()
    try:
        tree = CommitTree(resolver.provider, job.url, job.commit)
        root = _resolve_source_path(tree, job)
        chart = _create_chart_generator(tree, root, job)
        resources = engine.build_resources(
            tree,
            root,
            overlay=job.overlay,
            implicit=True,
            merges_overlay=job.merges_overlay,
            file_selection=job.file_selection,
            root_generator=chart,
        )
        secrets.update(decryptor.decrypted_values)
        objects = [plain(resource.content) for resource in resources]
        if job.variables is not None:
            substitutor = VariableSubstitutor(job.variables, job.secret_variables, secrets)
            objects = [
                _substitute_variables(substitutor, *pair) for pair in zip(objects, resources, strict=True)
            ]
    except KustodianError as error:
        raise redact_error(error, secrets.union(decryptor.decrypted_values)) from None
    return RenderResult(
        objects=[prepare_child_build(content, job.url, job.commit) for content in objects],
        used_pins=tuple(resolver.used_pins),
        read_paths=tree.read_paths,
        generated_base_names={
            index: strip_hash_suffix(objects[index]["metadata"]["name"])
            for index, resource in enumerate(resources)
            if resource.needs_hash
        },
        plugins=plugins.used_plugins,
        secrets=frozenset(secrets),
        is_deterministic=plugins.is_deterministic and not chart,
        undecrypted_files=tuple(decryptor.undecrypted_files),
        plugin_seconds=dict(plugins.seconds_by_kind),
    )


def _resolve_source_path(tree: CommitTree, job: RenderJob) -> str:
    path, file_type = tree.resolve(f"/{job.path}")
    if file_type == "directory":
        return path
    if file_type == "file":
        raise BuildError(f'spec.source.path "{job.path}" is a file; set it to a directory')
    parent, name = posixpath.split(path)
    siblings = tree.list(parent) if tree.resolve(parent)[1] == "directory" else []
    hint = suggest_close_match(name, siblings)
    raise BuildError(f'spec.source.path "{job.path}" does not exist at commit {job.commit[:12]}{hint}')


def _create_chart_generator(tree: CommitTree, root: str, job: RenderJob) -> Generator | None:
    """Return the generator for the directory `root` if that is a Helm chart without a kustomization."""

    def has_file(name: str) -> bool:
        return tree.resolve(posixpath.join(root, name))[1] == "file"

    if not job.file_selection and not any(map(has_file, FILE_NAMES)) and has_file("Chart.yaml"):
        from kustodian.render.chart_source import ChartSourceGenerator

        return ChartSourceGenerator.parse(job.helm or {})
    if job.helm is not None:
        raise BuildError(
            f'spec.helm is set, but spec.source.path "{job.path}" is not rendered as a chart, '
            "which requires a Chart.yaml, no kustomization and no spec.source.directory"
        )
    return None


def _substitute_variables(
    substitutor: VariableSubstitutor, content: JsonObject, origin: Resource
) -> JsonObject:
    """Substitute in `content`, and report an error at the source location of `origin`."""
    try:
        return substitutor.substitute_object(content)
    except BuildError as error:
        raise origin.error(error.message) from None
