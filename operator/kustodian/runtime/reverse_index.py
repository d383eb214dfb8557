"""An index from a referenced value to the keys of the objects that reference it."""

from collections.abc import Hashable, Iterable

from kustodian.api.names import NamespacedName


class ReverseIndex[Value: Hashable]:
    """Finds the objects that reference a value without a scan of all objects."""

    def __init__(self) -> None:
        self._values_by_key: dict[NamespacedName, frozenset[Value]] = {}
        self._keys_by_value: dict[Value, set[NamespacedName]] = {}

    def set_values(self, key: NamespacedName, values: Iterable[Value]) -> None:
        """Replace the `values` that `key` references. No values remove `key` from the index."""
        for value in self._values_by_key.pop(key, ()):
            self._keys_by_value[value].remove(key)
            if not self._keys_by_value[value]:
                del self._keys_by_value[value]
        if value_set := frozenset(values):
            self._values_by_key[key] = value_set
        for value in value_set:
            self._keys_by_value.setdefault(value, set()).add(key)

    def get_keys(self, value: Value) -> list[NamespacedName]:
        """Return the keys that reference `value`."""
        return list(self._keys_by_value.get(value, ()))
