"""Renders the specs that one diff compares, and tracks the secret values in the renders."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from kustodian.api.spec import BuildSpec
from kustodian.diff.inputs import BuildInput
from kustodian.diff.secret_tracker import SecretTracker
from kustodian.engine.cache import Cache
from kustodian.errors import KustodianError
from kustodian.manifest.redaction import SecretSet
from kustodian.plugins.sops import PLACEHOLDER_PREFIX, Keyring, SopsDecryptor
from kustodian.render.error_redaction import redact_error
from kustodian.render.job import RenderJob
from kustodian.render.local import RenderOptions
from kustodian.render.pipeline import RenderDependencies, render_job
from kustodian.render.result import RenderResult
from kustodian.source.remotes.pinned import PinnedResolver
from kustodian.source.remotes.recording import PinRecorder


class DiffRenderer:
    """Renders specs with a shared cache. The new spec must be rendered first: see `SecretTracker`."""

    def __init__(self, options: RenderOptions, *build_inputs: BuildInput) -> None:
        """`build_inputs` are the versions of the build, starting with the new one."""
        self.secret_tracker = SecretTracker()
        self.secret_tracker.values.update(*(build_input.parent_secrets for build_input in build_inputs))
        self._parent_secrets = SecretSet(self.secret_tracker.values)
        metadata = build_inputs[0].build.metadata
        self._options = options.for_build(metadata.name, metadata.namespace)
        self._cache = Cache()
        self._content_provider = build_inputs[0].side.provider

    def render_spec(
        self,
        spec: BuildSpec,
        variables: Mapping[str, str],
        secret_variables: Iterable[str],
        pins_new_inputs: bool,
    ) -> RenderResult:
        """Render `spec` with `variables`, of which `secret_variables` are the names of the secret ones.

        A remote input without a pin is an error, unless `pins_new_inputs` is set.
        """
        job = RenderJob.from_spec(spec, variables, secret_variables)
        inherited_names = (
            name
            for name, value in (job.variables or {}).items()
            if value in self._parent_secrets or any(self._parent_secrets.find_spans(value))
        )
        job = replace(job, secret_variables=job.secret_variables.union(inherited_names))
        resolver = (PinRecorder if pins_new_inputs else PinnedResolver)(self._content_provider, job.pins)
        rendered, public_render = self._render_job(job, resolver, self._options.create_dependencies()), None
        if rendered.secrets:
            # A chart or plugin may reject a placeholder. Secrets are then detected only by string search.
            with suppress(KustodianError):
                public_render = self._render_without_secrets(job, resolver)
        self.secret_tracker.add_render(rendered, public_render)
        return rendered

    def _render_without_secrets(self, job: RenderJob, resolver: PinnedResolver) -> RenderResult:
        """Render `job` with placeholders for its encrypted values and secret variables."""
        variables = job.variables and job.variables | dict.fromkeys(job.secret_variables, PLACEHOLDER_PREFIX)
        dependencies = self._options.create_dependencies()._replace(
            decryptor=SopsDecryptor(Keyring(), use_placeholders=True)
        )
        return self._render_job(replace(job, variables=variables), resolver, dependencies)

    def _render_job(
        self, job: RenderJob, resolver: PinnedResolver, dependencies: RenderDependencies
    ) -> RenderResult:
        try:
            return render_job(job, resolver, dependencies._replace(cache=self._cache))
        except KustodianError as error:
            raise redact_error(error, self._parent_secrets) from None
