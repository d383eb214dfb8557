"""Generators that replace three third-party SOPS plugins, so that their repositories build unchanged."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from kustodian.plugins.annotations.generator import apply_generator_annotations
from kustodian.plugins.sops.shell_env import parse_shell_env
from kustodian.sdk import (
    BuildError,
    Config,
    ConfigError,
    Context,
    Generator,
    GeneratorOptions,
    JsonObject,
    KeyValueGenerator,
    Loader,
    Metadata,
    Resource,
    get_source_text,
    is_null,
    load_documents,
    parse_resources,
)

_GENERATOR_ONLY_ANNOTATIONS = ("config.kubernetes.io/function", "config.kubernetes.io/local-config")


class SOPSGenerator(KeyValueGenerator, GeneratorOptions):
    """A `secretGenerator` whose sources are encrypted. Its options may also be top-level fields."""

    type: str = ""

    def generate(self, context: Context) -> Iterator[Resource]:
        variables = _decrypt_env_files([*self.envs, self.env], context.loader)
        pairs = KeyValueGenerator(literals=self.literals, files=self.files).pairs(context.loader.decrypt)
        self.options = self.options.with_defaults(self)
        yield self.secret([*variables.items(), *pairs], self.type)


class SecretFrom(Config):
    """An item of the KSOPS field `secretFrom`."""

    metadata: Metadata
    type: str = ""
    files: Sequence[str] = ()
    binary_files: Sequence[str] = ()
    envs: Sequence[str] = ()

    def generate_secret(self, loader: Loader) -> Resource:
        """Return the Secret, decrypting its sources with `loader`."""
        binary_data = _decrypt_files(self.binary_files, loader)
        string_data = {}
        for key, value in _decrypt_files(self.files, loader).items():
            try:
                string_data[key] = value.decode()
            except UnicodeDecodeError:
                binary_data[key] = value
        for path in self.envs:
            string_data |= parse_shell_env(loader.decrypt(path), loader.describe(path))
        return _build_secret(self.metadata, self.type, binary_data, string_data)


class Ksops(Generator):
    """KSOPS: `files` are encrypted manifests, and each item of `secretFrom` generates a Secret."""

    lenient: ClassVar[bool] = True

    files: Sequence[str] | None = None
    secret_from: Sequence[SecretFrom] | None = None

    def generate(self, context: Context) -> Iterator[Resource]:
        if self.files is None and self.secret_from is None:
            raise ConfigError("files or secretFrom is required")
        for path in self.files or ():
            resources = parse_resources(context.loader.decrypt(path), context.loader.describe(path))
            yield from map(apply_generator_annotations, resources)
        for source in self.secret_from or ():
            yield apply_generator_annotations(source.generate_secret(context.loader))


class SopsSecretGenerator(Generator):
    """Generates a Secret with the generator's own metadata. A later source overrides an earlier one."""

    lenient: ClassVar[bool] = True

    envs: Sequence[str] = ()
    files: Sequence[str] = ()
    type: str = ""
    behavior: str = ""
    disable_name_suffix_hash: bool = False

    def generate(self, context: Context) -> Iterator[Resource]:
        data: dict[str, bytes] = {}
        for path in self.envs:
            if path.endswith((".yaml", ".yml", ".json")):
                data |= _decrypt_top_level_fields(path, context.loader)
            else:
                data |= _decrypt_env_files([path], context.loader)
        data |= _decrypt_files(self.files, context.loader)
        secret = apply_generator_annotations(_build_secret(self.metadata, self.type, data, {}))
        secret.needs_hash = secret.needs_hash or not self.disable_name_suffix_hash
        secret.behavior = self.behavior or secret.behavior
        yield secret


def _decrypt_env_files(paths: Sequence[str], loader: Loader) -> dict[str, bytes]:
    return dict(KeyValueGenerator(envs=paths).pairs(loader.decrypt))


def _decrypt_files(sources: Sequence[str], loader: Loader) -> dict[str, bytes]:
    return dict(KeyValueGenerator(files=sources).pairs(loader.decrypt))


def _decrypt_top_level_fields(path: str, loader: Loader) -> dict[str, bytes]:
    documents = load_documents(loader.decrypt(path))
    fields = {key: value for document in documents for key, value in document.content.items()}
    for key, value in fields.items():
        if isinstance(value, (dict, list)):
            message = f'the value of "{key}" is not a scalar; list the file under files'
            raise BuildError(message, file=loader.describe(path))
    return {key: b"" if is_null(value) else get_source_text(value).encode() for key, value in fields.items()}


def _build_secret(
    metadata: Metadata, secret_type: str, data: Mapping[str, bytes], string_data: Mapping[str, str]
) -> Resource:
    if not metadata.name:
        raise ConfigError("is required", "metadata", "name")
    annotations = {
        key: value for key, value in metadata.annotations.items() if key not in _GENERATOR_ONLY_ANNOTATIONS
    }
    fields = {
        "metadata": _omit_empty_fields({**vars(metadata), "annotations": annotations}),
        "type": secret_type,
        "stringData": string_data,
        # Unlike kustomize's secretGenerator, these plugins do not wrap base64. The name hash depends on that.
        "data": {key: b64encode(value).decode() for key, value in data.items()},
    }
    return Resource({"apiVersion": "v1", "kind": "Secret", **_omit_empty_fields(fields)})


def _omit_empty_fields(fields: JsonObject) -> JsonObject:
    return {key: value for key, value in fields.items() if value}
