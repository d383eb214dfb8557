"""The spec of a KustomizeBuild: the user's desired state for one deployment."""

import re
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from kustodian.api.health_check import HealthCheck
from kustodian.api.model import Model, PatternConstraint
from kustodian.manifest.values import JsonObject

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_DURATION_TERM_PATTERN = "([0-9]+(?:[.][0-9]+)?)(ms|s|m|h)"
_PIN_TYPE_MESSAGE = "a pin needs either commit (a repository) or sha256 (a file), and not both"
MISSING_COMMIT_MESSAGE = (
    "spec.source.commit is required unless spec.track is set, or a parent build with the same "
    "spec.source.url applies this build; `kustodian pin` sets it"
)
URL_PASSWORD_PATTERN = "^[^/]*://[^/]*:[^/]*@"
URL_PASSWORD_MESSAGE = (
    "must not contain a password, which every reader of the build would see; "
    "put it in the Secret of spec.source.secretRef"
)
_URL_PASSWORD_RULE: JsonObject = {
    "rule": f"!self.matches('{URL_PASSWORD_PATTERN}')",
    "message": URL_PASSWORD_MESSAGE,
}

Commit = Annotated[
    str,
    PatternConstraint(
        "[0-9a-f]{40}|[0-9a-f]{64}",
        "must be a full commit of 40 or 64 lower-case hex digits, not a branch, a tag or a short SHA; "
        "`kustodian pin` sets it",
        max_length=255,
    ),
]
Sha256 = Annotated[str, PatternConstraint("[0-9a-f]{64}", "must be 64 lower-case hex digits", max_length=255)]
Duration = Annotated[
    str, PatternConstraint(f"({_DURATION_TERM_PATTERN})+", "must be a duration such as 90s or 1h30m", 32)
]
Name = Annotated[
    str, PatternConstraint("[a-z0-9]([-.a-z0-9]*[a-z0-9])?", "must be the name of a Kubernetes object", 253)
]
Namespace = Annotated[
    str, PatternConstraint("[a-z0-9]([-a-z0-9]*[a-z0-9])?", "must be the name of a namespace", 63)
]
Pointer = Annotated[str, Field(pattern="^/", max_length=1024)]
Url = Annotated[str, Field(min_length=1, max_length=2048)]


class SecretRef(Model):
    """A Secret in the build's namespace."""

    name: Name
    """The name of the Secret."""


class Pin(Model):
    """Pins the content of one remote reference that the repository itself does not pin."""

    model_config = ConfigDict(
        json_schema_extra={
            "x-kubernetes-validations": [
                {"rule": "has(self.commit) != has(self.sha256)", "message": _PIN_TYPE_MESSAGE}
            ]
        }
    )

    url: Url
    """The URL of the repository or file, as the kustomization specifies it."""
    ref: str | None = None
    """The branch or tag that the kustomization specifies. Omit it if there is none."""
    commit: Commit | None = None
    """The commit to use for a repository."""
    sha256: Sha256 | None = None
    """The expected SHA-256 digest of a file or a Helm chart."""

    @model_validator(mode="after")
    def _validate_pin_type(self) -> Self:
        if (self.commit is None) == (self.sha256 is None):
            raise ValueError(_PIN_TYPE_MESSAGE)
        return self


class Directory(Model):
    """Selects the manifests of a path that has no kustomization, like Argo CD's `directory`."""

    recurse: bool = False
    """Whether to include the files of subdirectories."""
    include: list[str] = Field([], max_length=100)
    """Glob patterns for file paths relative to `path`, in which * also matches /. Defaults to all files."""
    exclude: list[str] = Field([], max_length=100)
    """Glob patterns for files to omit. They take precedence over `include`."""


class UrlCredentials(Model):
    """Credentials for the remote bases, files and charts under one URL."""

    url: Url = Field(json_schema_extra={"x-kubernetes-validations": [_URL_PASSWORD_RULE]})
    """A prefix of whole path segments, such as https://charts.example.com or oci://ghcr.io/org."""
    secret_ref: SecretRef
    """A Secret with the keys of `source.secretRef`."""


class Source(Model):
    """The repository, commit and path to deploy."""

    # Only the API server and `parse_strict` apply this rule, so that a build stored without it still parses.
    url: Url = Field(json_schema_extra={"x-kubernetes-validations": [_URL_PASSWORD_RULE]})
    """The URL of the git repository: https, http, ssh, or user@host:path. It must not have a password."""
    commit: Commit = Field("", exclude_if=lambda commit: not commit)
    """The full commit SHA, of 40 or 64 hex digits. If it is omitted, `track` or a parent build sets it."""
    ref: str | None = None
    """The branch or tag that `track` and `kustodian pin` follow. `track` defaults to the default branch."""
    path: str = Field(".", max_length=4096)
    """The directory to build. Without a kustomization it is a Helm chart if it has a Chart.yaml, and
    otherwise all manifests under it are included."""
    directory: Directory | None = None
    """Selects the manifests of a path that has no kustomization, like Argo CD's `directory`."""
    secret_ref: SecretRef | None = None
    """A Secret with credentials for the repository's host. Its keys are username, password, bearerToken
    and ca.crt for https, or identity and known_hosts for ssh."""
    credentials: list[UrlCredentials] | None = Field(None, max_length=32)
    """Credentials for remote bases, files and charts. The entry with the longest matching `url` is used."""
    pins: list[Pin] = Field([], max_length=1000)
    """Pins for remote references that the repository itself does not pin."""


class Helm(Model):
    """The release of the chart at `source.path`."""

    release_name: Name | None = None
    """The value of .Release.Name. Defaults to the name of the build."""
    values_files: list[Annotated[str, Field(min_length=1, max_length=4096)]] = Field([], max_length=100)
    """Files that override the chart's values.yaml, relative to the chart. Later entries take precedence."""
    values: JsonObject = Field({})
    """Values that override those of `valuesFiles`. A null removes the chart's default."""


class VariableSource(Model):
    """A ConfigMap or a Secret in the build's namespace, each key of which is a variable."""

    kind: Literal["ConfigMap", "Secret"]
    """The kind of the object."""
    name: Name
    """The name of the object."""
    optional: bool = False
    """Whether to ignore the object if it does not exist."""


class Substitute(Model):
    """Values for ${VARIABLES} in the rendered objects."""

    vars: dict[str, str] = Field({})
    """Variables by name. They take precedence over those from `from`."""
    from_: list[VariableSource] = Field([], alias="from", max_length=100)
    """ConfigMaps and Secrets that contain variables. Later entries take precedence."""


class Decryption(Model):
    """How SOPS files are decrypted."""

    secret_ref: SecretRef | None = None
    """A Secret whose entries ending in .agekey contain age keys, and those ending in .asc OpenPGP keys.
    They are used in addition to the keys that are mounted in the operator."""
    name_hash: Literal["Ciphertext", "Plaintext"] | None = None
    """What the name suffix of a generated object with decrypted data is computed from. The default is
    Ciphertext. Plaintext gives kustomize's suffix, against which a reader of the name can test guesses."""


class Target(Model):
    """Selects rendered objects, like the target of a kustomize patch. An object must match every field that
    is set. The group, version, kind, namespace and name are anchored regular expressions."""

    group: str | None = None
    """The API group."""
    version: str | None = None
    """The API version, without its group."""
    kind: str | None = None
    """The kind."""
    namespace: str | None = None
    """The namespace."""
    name: str | None = None
    """The name. A generated object also matches without its hash suffix."""
    label_selector: str | None = None
    """A selector of labels, such as `app=web,tier!=cache`."""
    annotation_selector: str | None = None
    """A selector of annotations, with the syntax of a label selector."""


class IgnoreRule(Model):
    """Fields that keep their live value."""

    target: Target = Field(default_factory=Target)
    """Selects the objects to which the rule applies. Defaults to all objects."""
    paths: list[Pointer] = Field(min_length=1)
    """The fields, as JSON pointers such as /spec/replicas."""


class Dependency(Model):
    """Another KustomizeBuild."""

    name: Name
    """The name of the build."""
    namespace: Namespace | None = None
    """The namespace of the build. Defaults to the namespace of this build."""


class Webhook(Model):
    """Accepts requests to poll the repository now."""

    secret_ref: SecretRef
    """A Secret whose key `token` is the secret of the webhook."""


class RequiredStatuses(Model):
    """The commit statuses or check runs that a commit needs before it is deployed."""

    forge: Literal["GitHub", "GitLab", "Gitea"]
    """The API that serves the statuses."""
    secret_ref: SecretRef
    """A Secret with `token` or the keys of a GitHub App, and optionally the forge's base URL in `address`."""
    statuses: list[Annotated[str, Field(min_length=1, max_length=255)]] = Field(min_length=1, max_length=20)
    """The names of the statuses or check runs that must be successful."""
    soak: Duration = "0s"
    """The time for which all of them must have been successful."""


class Window(Model):
    """A recurring period in which the commit may change."""

    schedule: str = Field(min_length=1, max_length=200)
    """The start times, as a cron expression of five fields."""
    duration: Duration
    """The length of the period, such as 8h."""
    time_zone: str = Field("UTC", min_length=1, max_length=64)
    """The IANA time zone of `schedule`, such as Europe/Berlin."""


class Track(Model):
    """Sets `source.commit` to the head of a branch or a tag, whenever that changes the render."""

    interval: Duration = "1m"
    """The time between two polls of the repository, at least 1s."""
    semver: str | None = Field(None, min_length=1, max_length=512)
    """A version range such as ">=1.2 <2". The highest matching tag is followed instead of `source.ref`."""
    webhook: Webhook | None = None
    """Accepts requests to poll the repository now."""
    require: RequiredStatuses | None = None
    """The commit statuses or check runs that a commit needs before it is deployed."""
    windows: list[Window] = Field([], max_length=20)
    """The periods in which the commit may change. By default it may always change."""


class BuildSpec(Model):
    """The source to deploy, the ServiceAccount to impersonate, and the delivery policy."""

    model_config = ConfigDict(
        json_schema_extra={
            "x-kubernetes-validations": [
                {"rule": "has(self.source.commit) || has(self.track)", "message": MISSING_COMMIT_MESSAGE}
            ]
        }
    )

    source: Source
    """The repository, commit and path to deploy."""
    track: Track | None = None
    """Sets `source.commit` to the head of a branch or a tag, whenever that changes the render."""
    service_account_name: Name
    """The ServiceAccount in the build's namespace that the operator impersonates to manage objects."""
    default_namespace: Namespace | None = None
    """The namespace of the objects that name none. Defaults to overlay.namespace, or else to the build's."""
    overlay: JsonObject = Field({})
    """Kustomization fields to apply on top of the path: namespace, images, patches and so on."""
    overlay_mode: Literal["Layer", "Merge"] | None = None
    """Layer, the default, applies `overlay` to the output of the path. Merge adds its fields to the path's
    own kustomization, as Flux and Argo CD do."""
    helm: Helm | None = None
    """The release name and values, if `source.path` is a Helm chart."""
    substitute: Substitute | None = None
    """Values for ${VARIABLES} in the rendered objects. Without this field nothing is substituted."""
    decryption: Decryption | None = None
    """Keys for SOPS files, in addition to those that are mounted in the operator."""
    prune: Literal["Safe", "All", "None"] = "Safe"
    """Which objects are deleted when they are removed from the render. Safe retains Namespaces, CRDs,
    PersistentVolumes, PersistentVolumeClaims and the owners of PersistentVolumeClaims."""
    deletion_policy: Literal["Prune", "Orphan"] = "Prune"
    """What happens to the objects when the build is deleted: Prune deletes them according to `prune`, and
    Orphan leaves them running."""
    approval: Literal["Auto", "Manual"] = "Auto"
    """Manual requires approval for every plan. Auto requires it only for a high-risk plan."""
    drift: Literal["Correct", "Report"] = "Correct"
    """Whether out-of-band changes to the objects are reverted, or only reported in the status."""
    ignore: list[IgnoreRule] = Field([])
    """Fields that are excluded from drift detection, and keep their live value."""
    wait: bool = True
    """Whether Ready requires the objects to be healthy. If false, they only have to be applied."""
    health_checks: list[HealthCheck] | None = Field(None, max_length=100)
    """Health checks in CEL, with the fields of Flux's healthCheckExprs. They take precedence over the
    cluster's defaults and the built-in checks."""
    timeout: Duration = "5m"
    """The timeout for the objects to become healthy, such as 90s or 1h30m."""
    rollback: bool = False
    """Whether to roll back to the last healthy revision when this one fails."""
    depends_on: list[Dependency] = Field([], max_length=100)
    """Builds that must be Ready before this one is applied."""
    suspend: bool = False
    """Whether to suspend reconciliation: nothing is applied, corrected or pruned."""

    @property
    def timeout_seconds(self) -> float:
        return parse_duration(self.timeout)

    def get_default_namespace(self, build_namespace: str) -> str:
        """Return the namespace of the objects that name none, for a build in `build_namespace`."""
        return self.default_namespace or str(self.overlay.get("namespace") or build_namespace)


def parse_duration(duration: str) -> float:
    """Return the Go-style `duration` in seconds, or 0 if it is invalid."""
    if not re.fullmatch(f"({_DURATION_TERM_PATTERN})+", duration):
        return 0
    return sum(
        float(count) * _UNIT_SECONDS[unit] for count, unit in re.findall(_DURATION_TERM_PATTERN, duration)
    )
