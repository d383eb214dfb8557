"""Implements `configMapGenerator` and `secretGenerator`."""

from collections.abc import Iterator

from kustodian.plugins.annotations.decryption import is_decryption_disabled
from kustodian.sdk import Context, KeyValueGenerator, Resource


class ConfigMapGenerator(KeyValueGenerator):
    """Generates a ConfigMap from literals, files and env files. As in Flux, SOPS files stay encrypted."""

    def generate(self, context: Context) -> Iterator[Resource]:
        yield self.config_map(self.pairs(context.loader.read_raw))


class SecretGenerator(KeyValueGenerator):
    """Generates a Secret of `type` from literals, files and env files."""

    type: str = ""

    def generate(self, context: Context) -> Iterator[Resource]:
        stays_encrypted = is_decryption_disabled({"annotations": dict(self.options.annotations)})
        yield self.secret(
            self.pairs(context.loader.read_raw)
            if stays_encrypted
            else self.pairs(context.loader.read, context.loader.read),
            self.type,
        )
