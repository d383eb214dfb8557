"""The input of a render as plain values, so that a worker need not import the pydantic API models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kustodian.engine.file_selection import FileSelection
from kustodian.errors import BuildError
from kustodian.manifest.values import JsonObject
from kustodian.source.pin import Pin
from kustodian.source.url import parse_url

if TYPE_CHECKING:
    from kustodian.api.spec import BuildSpec


@dataclass(frozen=True, repr=False)
class RenderJob:
    """The source, overlay and variables of one render."""

    url: str
    commit: str
    path: str
    pins: list[Pin]
    overlay: JsonObject
    variables: dict[str, str] | None
    """None if substitution is disabled."""
    secret_variables: frozenset[str]
    hash_ciphertext: bool = True
    """False if `spec.decryption.nameHash` is Plaintext."""
    merges_overlay: bool = False
    """True if `spec.overlayMode` is Merge."""
    file_selection: FileSelection | None = None
    helm: JsonObject | None = None
    """The fields of `spec.helm`."""
    release_namespace: str = ""
    """The default `.Release.Namespace` of a chart. If it is empty, the build's namespace is used."""

    @property
    def source_pin(self) -> Pin:
        return Pin(self.url, commit=self.commit)

    @classmethod
    def from_spec(
        cls, spec: BuildSpec, variables: Mapping[str, str], secret_variables: Iterable[str]
    ) -> RenderJob:
        """Create a job for `spec`, with the `variables` and `secret_variables` of `spec.substitute.from`."""
        source, inline_variables = spec.source, spec.substitute.vars if spec.substitute else {}
        parse_url(source.url)  # The CLI rejects the same URLs as the operator.
        if not source.commit:
            raise BuildError("spec.source.commit is not set; run `kustodian pin`")
        if not source.commit.strip("0"):
            raise BuildError("spec.source.commit is a placeholder; run `kustodian pin`")
        return cls(
            url=source.url,
            commit=source.commit,
            path=source.path,
            pins=[Pin(pin.url, pin.ref or "", pin.commit or "", pin.sha256 or "") for pin in source.pins],
            overlay=spec.overlay,
            variables={**variables, **inline_variables} if spec.substitute else None,
            secret_variables=frozenset(secret_variables).intersection(variables).difference(inline_variables),
            hash_ciphertext=not spec.decryption or spec.decryption.name_hash != "Plaintext",
            helm=spec.helm.to_api_dict() if spec.helm else None,
            release_namespace=spec.get_default_namespace(""),
            merges_overlay=spec.overlay_mode == "Merge",
            file_selection=FileSelection(
                directory.recurse, tuple(directory.include), tuple(directory.exclude)
            )
            if (directory := source.directory)
            else None,
        )
