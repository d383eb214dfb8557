"""The base classes of plugins, and the context that they receive. Builtins use the same API."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self, TypeGuard

from kustodian.engine.config import Config
from kustodian.engine.loader import Loader
from kustodian.engine.resource import Resource
from kustodian.engine.resource_set import Resources


class Capabilities(NamedTuple):
    """What a chart sees of a cluster."""

    kube_version: str
    api_versions: tuple[str, ...]
    """Each served group/version and group/version/Kind."""
    unlisted_versions: tuple[str, ...] = ()
    """The API versions whose kinds are unknown, because discovery has not succeeded for them."""


class HelmOptions(NamedTuple):
    """How a build runs Helm."""

    command: str = "helm"
    api_versions: Sequence[str] = ()
    kube_version: str = ""
    debug: bool = False
    is_sandboxed: bool = False
    """Set in the operator: a chart must be in the commit or pinned, and can access nothing else."""
    default_release_name: str = "release-name"
    """The release name of a chart that is the source of a build."""
    default_namespace: str = ""
    """The release namespace of a chart for which no kustomization sets one."""
    get_capabilities: Callable[[], Capabilities] | None = None
    """Returns the defaults for `api_versions` and `kube_version`, if the build has a cluster."""


DEFAULT_HELM_OPTIONS = HelmOptions()


class Context(NamedTuple):
    """What a plugin can access of the kustomization that lists it."""

    loader: Loader
    helm: HelmOptions | None
    """None when Helm is not enabled."""


class Metadata(Config):
    """The `metadata` of a kustomization or a plugin configuration."""

    name: str = ""
    namespace: str = ""
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}


class Plugin(Config):
    """The base class of plugins. Its annotated fields are parsed from its configuration object."""

    lenient: ClassVar[bool] = False
    """Set it to ignore unknown fields, for compatibility with an executable that the plugin replaces."""

    api_version: str = ""
    kind: str = ""
    metadata: Metadata = Metadata()

    @classmethod
    def from_config(cls, config: Resource) -> Self:
        """Create the plugin from its configuration object `config`."""
        # Object metadata has many fields that `Metadata` omits.
        metadata = Metadata.parse(config.get("metadata"), lenient=True)
        lenient = cls.lenient or config.id.api_version == "builtin"
        return cls.parse({**config.content, "metadata": metadata}, lenient=lenient)


class Generator(Plugin):
    """A plugin that is listed under `generators`."""

    def generate(self, context: Context) -> Iterable[Resource]:
        """Yield new resources. Their `needs_hash` and `behavior` work as for a `configMapGenerator`."""
        raise TypeError(f"{type(self).__name__} must define generate()")


class Transformer(Plugin):
    """A plugin that is listed under `transformers`."""

    def transform(self, resources: Resources, context: Context) -> None:
        """Modify, add or remove `resources` in place."""
        raise TypeError(f"{type(self).__name__} must define transform()")


class Validator(Plugin):
    """A plugin that is listed under `validators`."""

    def validate(self, resources: Resources, context: Context) -> Iterable[Exception]:
        """Yield `resource.error(...)` for each violation in `resources`. The build fails and reports all."""
        raise TypeError(f"{type(self).__name__} must define validate()")


class PluginProxy(Generator, Transformer, Validator):
    """The base class of a plugin's wrapper. The engine runs it only in the roles of the `wrapped` plugin."""

    def __init__(self, wrapped: Plugin) -> None:
        super().__init__(kind=wrapped.kind or type(wrapped).__name__)
        self.wrapped = wrapped


def has_role[P: Plugin](plugin: Plugin, role: type[P]) -> TypeGuard[P]:
    """Return whether `plugin`, or the plugin that it wraps, is an instance of the base class `role`."""
    return isinstance(plugin.wrapped if isinstance(plugin, PluginProxy) else plugin, role)


class PluginProvider(Protocol):
    """Provides the engine's plugins. Its methods raise `BuildError`."""

    def get_builtin(self, kind: str) -> type[Plugin]:
        """Return the builtin `kind`, which implements a kustomization field or a final step of the build."""

    def create_plugin(self, config: Resource, context: Context) -> Plugin:
        """Create the plugin for `config`, an object under `generators`, `transformers` or `validators`."""

    def find_executable_plugin(self, path: str, context: Context) -> Plugin | None:
        """Return a plugin for the `generators` entry `path` if that file is an executable, else None."""
