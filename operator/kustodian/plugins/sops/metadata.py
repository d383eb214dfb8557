"""The `sops` section of a file: its recipients, and the rules that select the encrypted values."""

from collections.abc import Mapping, Sequence
from typing import Any

from kustodian.manifest.timestamps import parse_timestamp
from kustodian.manifest.values import JsonObject
from kustodian.sdk import BuildError, Config, ConfigError, regex_search

_KEY_SERVICE_NAMES = {
    "kms": "AWS KMS",
    "gcp_kms": "Google Cloud KMS",
    "azure_kv": "Azure Key Vault",
    "hc_vault": "HashiCorp Vault",
    "hckms": "Huawei Cloud KMS",
}


class WrappedKey(Config):
    """The data key, or a share of it, encrypted for one recipient."""

    enc: str = ""
    recipient: str = ""
    fp: str = ""


class KeyGroup(Config):
    """The wrapped keys of one share. Any one of them decrypts it."""

    age: Sequence[WrappedKey] = ()
    pgp: Sequence[WrappedKey] = ()
    kms: Sequence[Any] = ()
    gcp_kms: Sequence[Any] = ()
    azure_kv: Sequence[Any] = ()
    hc_vault: Sequence[Any] = ()
    hckms: Sequence[Any] = ()

    @property
    def recipients(self) -> list[str]:
        """The age recipients and OpenPGP fingerprints."""
        return [key.recipient for key in self.age] + [key.fp for key in self.pgp]

    @property
    def key_services(self) -> list[str]:
        """The display names of the key management services that have a wrapped key."""
        return [name for field, name in _KEY_SERVICE_NAMES.items() if getattr(self, field)]


class Metadata(KeyGroup):
    """The `sops` section. In a file without `key_groups`, it is also the only key group."""

    mac: str = ""
    lastmodified: str = ""
    key_groups: Sequence[KeyGroup] = ()
    shamir_threshold: Any = 0
    mac_only_encrypted: Any = False
    unencrypted_suffix: str = ""
    encrypted_suffix: str = ""
    unencrypted_regex: str = ""
    encrypted_regex: str = ""
    unencrypted_comment_regex: str = ""
    encrypted_comment_regex: str = ""

    @classmethod
    def from_section(cls, section: JsonObject) -> Metadata:
        """Parse `section`, the value of the key `sops`."""
        try:
            return cls.parse(_remove_key_underscores(section), lenient=True)
        except ConfigError as error:
            raise BuildError(f"the sops section is invalid: {error.message}") from None

    @property
    def groups(self) -> Sequence[KeyGroup]:
        return [self] if self.recipients or self.key_services or not self.key_groups else self.key_groups

    @property
    def threshold(self) -> int:
        """The number of shares that are required to recover the data key."""
        configured, group_count = str(self.shamir_threshold), len(self.groups)
        return int(configured) if configured in map(str, range(2, group_count)) else group_count

    @property
    def mac_associated_data(self) -> str:
        timestamp = parse_timestamp(self.lastmodified)
        if timestamp is None:
            raise BuildError("the sops section is invalid: lastmodified is not a timestamp")
        return timestamp

    @property
    def is_plaintext_in_mac(self) -> bool:
        """Whether the MAC also covers the unencrypted values."""
        return str(self.mac_only_encrypted).lower() != "true"

    def requires_encryption(self, path: Sequence[str], comments: Sequence[str]) -> bool:
        """Return whether the value at `path` must be encrypted. `comments` are its own and its ancestors'."""
        if self.encrypted_regex:
            return _has_match(self.encrypted_regex, path)
        if self.unencrypted_regex:
            return not _has_match(self.unencrypted_regex, path)
        if self.encrypted_comment_regex:
            return _has_match(self.encrypted_comment_regex, comments)
        if self.unencrypted_comment_regex:
            return not _has_match(self.unencrypted_comment_regex, comments)
        if self.encrypted_suffix:
            return any(key.endswith(self.encrypted_suffix) for key in path)
        return not any(key.endswith(self.unencrypted_suffix or "_unencrypted") for key in path)


def _has_match(pattern: str, strings: Sequence[str]) -> bool:
    return any(regex_search(pattern, string.encode(errors="replace").decode()) for string in strings)


def _remove_key_underscores(node: Any) -> Any:
    """Convert the snake_case keys that SOPS writes for `Config`, which reads camelCase in any case."""
    if isinstance(node, Mapping):
        return {key.replace("_", ""): _remove_key_underscores(value) for key, value in node.items()}
    return [_remove_key_underscores(item) for item in node] if isinstance(node, list) else node
