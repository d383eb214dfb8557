"""The base class of ConfigMap and Secret generators: key-value sources and generator options."""

import posixpath
import re
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from kustodian.engine.config import Config, ConfigError
from kustodian.engine.plugin import Generator
from kustodian.engine.resource import Resource
from kustodian.errors import BuildError
from kustodian.manifest.styles import quote_if_needed
from kustodian.manifest.values import JsonObject

KeyValuePair = tuple[str, bytes]

_BASE64_WIDTH = 70


class GeneratorOptions(Config):
    """The `generatorOptions` of a kustomization, or the `options` of one generator."""

    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    disable_name_suffix_hash: bool = False
    immutable: bool = False

    def with_defaults(self, defaults: GeneratorOptions) -> GeneratorOptions:
        """Return these options merged over `defaults`."""
        return GeneratorOptions(
            labels={**defaults.labels, **self.labels},
            annotations={**defaults.annotations, **self.annotations},
            disable_name_suffix_hash=self.disable_name_suffix_hash or defaults.disable_name_suffix_hash,
            immutable=self.immutable or defaults.immutable,
        )


class KeyValueGenerator(Generator):
    """A generator with the fields of a `configMapGenerator`."""

    name: str = ""
    namespace: str = ""
    behavior: str = ""
    literals: Sequence[str] = ()
    files: Sequence[str] = ()
    envs: Sequence[str] = ()
    env: str = ""
    options: GeneratorOptions = GeneratorOptions()

    def pairs(
        self, read: Callable[[str], bytes], read_entry: Callable[[str, str], bytes] | None = None
    ) -> Iterator[KeyValuePair]:
        """Yield the keys and values of all sources. `read` returns the content of a file.

        `read_entry`, which also receives the key, replaces it for `files`.
        """
        for path in filter(None, [*self.envs, self.env]):
            yield from _parse_env_file(read(path), path)
        for index, literal in enumerate(self.literals):
            key, separator, value = literal.partition("=")
            if not (key and separator):
                raise ConfigError("must be key=value", "literals", index)
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            yield key, (value[1:-1] if is_quoted else value).encode()
        for index, source in enumerate(self.files):
            key, separator, path = source.rpartition("=")
            if separator and not (key and path and "=" not in key):
                raise ConfigError("must be a path, or key=path", "files", index)
            key = key or posixpath.basename(path)
            yield key, read_entry(path, key) if read_entry else read(path)

    def config_map(self, pairs: Iterable[KeyValuePair]) -> Resource:
        """Return a ConfigMap of `pairs`. A value that is not UTF-8 goes in `binaryData`."""
        fields: dict[str, JsonObject] = {}
        for key, value in _collect_unique_pairs(pairs):
            try:
                text = value.decode()
            except UnicodeDecodeError:
                fields.setdefault("binaryData", {})[key] = _encode_base64(value)
            else:
                fields.setdefault("data", {})[key] = quote_if_needed(text)
        return self._build_resource("ConfigMap", fields)

    def secret(self, pairs: Iterable[KeyValuePair], type: str = "") -> Resource:
        """Return a Secret of `pairs`. `type` defaults to `Opaque`."""
        fields: JsonObject = {
            "data": {key: _encode_base64(value) for key, value in _collect_unique_pairs(pairs)}
        }
        if type or self.behavior != "merge":  # A merge without a type keeps the existing type.
            fields["type"] = type or "Opaque"
        return self._build_resource("Secret", fields)

    def _build_resource(self, kind: str, fields: JsonObject) -> Resource:
        metadata = {
            "name": self.name or self.metadata.name,
            "namespace": self.namespace or self.metadata.namespace,
            "labels": {key: quote_if_needed(value) for key, value in self.options.labels.items()},
            "annotations": dict(self.options.annotations),
        }
        if not metadata["name"]:
            raise ConfigError("is required", "name")
        metadata = {key: value for key, value in metadata.items() if value}
        content = {"apiVersion": "v1", "kind": kind, "metadata": metadata}
        if self.options.immutable:
            fields = {**fields, "immutable": True}
        needs_hash = not self.options.disable_name_suffix_hash
        return Resource(content | fields, needs_hash=needs_hash, behavior=self.behavior)


def _parse_env_file(data: bytes, path: str) -> Iterator[KeyValuePair]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BuildError(f"{path} is not UTF-8: convert it, or list it under files") from None
    for line_number, line in enumerate(text.split("\n"), 1):
        key, _, value = line.removesuffix("\r").lstrip().partition("=")
        if not key or key.startswith("#"):
            continue
        if not re.fullmatch(r"[-._a-zA-Z0-9]+", key):
            raise BuildError(
                f"{path}:{line_number}: the line does not start with a key of letters, digits, '-', '_' and "
                "'.'; multiline values are not supported"
            )
        yield key, value.encode()


def _collect_unique_pairs(pairs: Iterable[KeyValuePair]) -> Iterable[KeyValuePair]:
    """Return `pairs`, or raise if a key is duplicated."""
    values: dict[str, bytes] = {}
    for key, value in pairs:
        if key in values:
            raise BuildError(f'duplicate key "{key}"')
        values[key] = value
    return values.items()


def _encode_base64(data: bytes) -> str:
    """Encode `data`, wrapping long output as kustomize does."""
    text = b2a_base64(data, newline=False).decode()
    if len(text) < _BASE64_WIDTH:
        return text
    return "".join(text[start : start + _BASE64_WIDTH] + "\n" for start in range(0, len(text), _BASE64_WIDTH))
