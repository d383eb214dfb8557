"""The ordered set of a build's resources, with indexes so that no lookup scans the set."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import count, islice
from typing import Any

from kustodian.engine.resource import Resource
from kustodian.engine.schema import Schema
from kustodian.errors import BuildError
from kustodian.manifest.identity import ResourceId

MAX_RESOURCES = 200_000

IndexFunction = Callable[[Resource], Iterable[Hashable]]


def check_resource_count(resource_count: int) -> None:
    """Raise if `resource_count` exceeds the limit of one build."""
    if resource_count > MAX_RESOURCES:
        raise BuildError(f"the build has more than {MAX_RESOURCES:,} objects: split it")


def count_objects_in_file(data: bytes) -> int:
    """Return a lower bound of the objects in the YAML or JSON `data`, without parsing it."""
    return data.count(b"\nkind:") + data.count(b"\n---\n{") + data.startswith((b"kind:", b"{"))


class _Index:
    """Resources by key. Stale resources are reindexed lazily, at the next lookup."""

    def __init__(self, get_keys: IndexFunction, resources: Iterable[Resource]) -> None:
        self.stale = set(resources)
        self._get_keys = get_keys
        self._keys_by_resource: dict[Resource, Iterable[Hashable]] = {}
        self._resources_by_key: dict[Hashable, set[Resource]] = {}

    def remove(self, resource: Resource) -> None:
        for key in self._keys_by_resource.pop(resource, ()):
            self._resources_by_key[key].discard(resource)

    def get(self, key: Hashable) -> set[Resource]:
        while self.stale:
            resource = self.stale.pop()
            self.remove(resource)
            self._keys_by_resource[resource] = keys = tuple(self._get_keys(resource))
            for resource_key in keys:
                self._resources_by_key.setdefault(resource_key, set()).add(resource)
        return self._resources_by_key.get(key) or set()


class Resources:
    """An ordered set of resources with unique ids. It may be modified during iteration."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._positions: dict[Resource, int] = {}
        self._counter = count()
        self._indexes: dict[IndexFunction, _Index] = {}
        self._modified: set[Resource] = set()

    def __iter__(self) -> Iterator[Resource]:
        return iter(list(self._positions))

    def __len__(self) -> int:
        return len(self._positions)

    def add(self, resource: Resource) -> None:
        """Append `resource`, and raise if another resource has the same id."""
        check_resource_count(len(self._positions) + 1)
        self._positions[resource] = next(self._counter)
        resource.on_change = self._record_change
        self._record_change(resource)
        self.check_unique(resource)

    def remove(self, resource: Resource) -> None:
        """Remove `resource` from the set."""
        del self._positions[resource]
        resource.on_change = None
        self._modified.discard(resource)
        for index in self._indexes.values():
            index.stale.discard(resource)
            index.remove(resource)

    def detach_all(self) -> list[Resource]:
        """Stop tracking the resources, and return them. The set must not be used afterwards."""
        for resource in self._positions:
            resource.on_change = None
        return list(self._positions)

    def get_from_index(self, start: int) -> list[Resource]:
        """Return the resources from the index `start` to the end."""
        return list(islice(reversed(self._positions), len(self) - start))[::-1]

    def sort(self, key: Callable[[Resource], Any]) -> None:
        """Sort the resources in place by `key`."""
        self._positions = dict(zip(sorted(self._positions, key=key), self._counter, strict=False))

    def find(self, get_keys: IndexFunction, *keys: Hashable) -> list[Resource]:
        """Return, in order, the resources for which `get_keys` yields one of `keys`.

        The set keeps one index per function object, so define `get_keys` once.
        """
        index = self._get_index(get_keys)
        return sorted(set().union(*map(index.get, keys)), key=self._positions.__getitem__)

    def count(self, get_keys: IndexFunction, key: Hashable) -> int:
        """Return the number of resources for which `get_keys` yields `key`."""
        return len(self._get_index(get_keys).get(key))

    def find_by_id(self, resource_id: ResourceId) -> list[Resource]:
        """Return the resources that have or had `resource_id`. An empty namespace equals `default`."""
        return self.find(self._get_all_id_keys, self._build_id_key(resource_id))

    def named(self, name: str) -> list[Resource]:
        """Return the resources that have or had `name`."""
        return self.find(get_all_names, name)

    def find_by_kind(self, kind: str) -> list[Resource]:
        """Return the resources that have or had `kind`."""
        return self.find(get_all_kinds, kind)

    def check_unique(self, resource: Resource) -> None:
        """Raise if another resource has the current id of `resource`."""
        matches = self._get_index(self._get_current_id_keys).get(self._build_id_key(resource.id))
        if len(matches) > 1:
            other = min(matches - {resource}, key=self._positions.__getitem__)
            if (other.file, other.line) == (resource.file, resource.line):
                raise resource.error("is in the build twice: include it once, or rename one of the two")
            raise resource.error(f"is in the build twice; the other is from {other.file}")

    @property
    def modified(self) -> list[Resource]:
        """The resources that were added or modified since `commit_changes`, in arbitrary order."""
        return list(self._modified)

    def commit_changes(self) -> None:
        """Register the mutations of each resource's `data`. The engine calls it after each plugin."""
        for resource in self.modified:
            resource.commit_changes()
        self._modified.clear()

    def _get_index(self, get_keys: IndexFunction) -> _Index:
        index = self._indexes.get(get_keys)
        if index is None:
            index = self._indexes[get_keys] = _Index(get_keys, self._positions)
        return index

    def _record_change(self, resource: Resource) -> None:
        self._modified.add(resource)
        for index in self._indexes.values():
            index.stale.add(resource)

    def _build_id_key(self, resource_id: ResourceId) -> Hashable:
        scope = self.schema.get_scope(resource_id)
        return resource_id.group, resource_id.version, resource_id.kind, scope, resource_id.name

    def _get_current_id_keys(self, resource: Resource) -> Iterable[Hashable]:
        return (self._build_id_key(resource.id),)

    def _get_all_id_keys(self, resource: Resource) -> Iterable[Hashable]:
        return map(self._build_id_key, resource.ids)


def get_all_kinds(resource: Resource) -> Iterable[str]:
    """Return the current and previous kinds of `resource`."""
    return {resource_id.kind for resource_id in resource.ids}


def get_all_names(resource: Resource) -> Iterable[str]:
    """Return the current and previous names of `resource`."""
    return {resource_id.name for resource_id in resource.ids}
