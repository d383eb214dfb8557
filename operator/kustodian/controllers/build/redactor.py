"""The one function through which the status, the events and the log lines of a build pass."""

from collections.abc import Callable

from kustodian.api.names import NamespacedName
from kustodian.delivery.model.desired import DesiredState
from kustodian.delivery.model.digest import KeyedHasher
from kustodian.delivery.model.inventory import Inventory
from kustodian.delivery.model.secret_digests import RetiredSecrets, compute_secret_digests
from kustodian.manifest.redaction import SecretSet, collect_public_names, mask_spans


class BuildRedactor:
    """Masks the secrets of the build `key`: those of `get_renders()`, and those of earlier renders."""

    def __init__(
        self, key: NamespacedName, hasher: KeyedHasher, get_renders: Callable[[], list[DesiredState]]
    ) -> None:
        self._hasher = hasher
        self._get_renders = get_renders
        self._inventory = Inventory(key)
        self._digests_by_secrets: dict[SecretSet, list[str]] = {}
        self._retired_secrets: dict[tuple[SecretSet, ...], RetiredSecrets] = {}
        self._public_names: set[str] | None = None

    def begin_reconcile(self, inventory: Inventory) -> None:
        """Take the digests of earlier secrets, and the names of owned objects, from `inventory`."""
        self._inventory = inventory
        self._retired_secrets = {}
        self._public_names = None

    def redact_text(self, text: str) -> str:
        """Return `text` without secrets. Object names stay: a masked one would reveal a secret."""
        known = tuple(render.secrets for render in self._get_renders())
        if known not in self._retired_secrets:
            self._retired_secrets = {known: self._find_retired_secrets(known)}
        return mask_spans(text, [*known, self._retired_secrets[known]], self._is_public_name)

    def get_secret_digests(self, secrets: SecretSet) -> list[str]:
        """Return the digests of `secrets`, for the inventory. They are computed once for each render."""
        if secrets not in self._digests_by_secrets:
            in_use = {render.secrets for render in self._get_renders()}
            self._digests_by_secrets = {
                key: digests for key, digests in self._digests_by_secrets.items() if key in in_use
            } | {secrets: compute_secret_digests(secrets, self._hasher)}
        return self._digests_by_secrets[secrets]

    def _find_retired_secrets(self, known: tuple[SecretSet, ...]) -> RetiredSecrets:
        digests = set(self._inventory.record.secret_digests or ())
        # A secret whose value is known is masked exactly.
        for secrets in known if digests else ():
            digests.difference_update(self.get_secret_digests(secrets))
        return RetiredSecrets(digests, self._hasher)

    def _is_public_name(self, word: str) -> bool:
        if self._public_names is None:
            self._public_names = collect_public_names([self._inventory.build_key, *self._inventory.entries])
        return word in self._public_names or any(word in item.public_names for item in self._get_renders())
