"""Counts the objects of a build without parsing or transforming them, to reject an oversized one early."""

from collections.abc import Callable
from contextlib import suppress

from kustodian.engine.kustomization import KustomizationFile
from kustodian.engine.loader import Loader
from kustodian.engine.resource_set import count_objects_in_file
from kustodian.errors import KustodianError

EntryResolver = Callable[[str, Loader], tuple[Loader, str, bool]]
"""Returns the loader and the path for an entry of a loader's kustomization, and whether it is a file."""


class ObjectCounter:
    """Reads each kustomization once, however often it is included, down to `max_depth`.

    The count is a lower bound of the objects that the build loads. Input that cannot be read counts as
    empty, and the build itself reports it.
    """

    def __init__(self, resolve_entry: EntryResolver, max_depth: int) -> None:
        self._resolve_entry = resolve_entry
        self._max_depth = max_depth
        self._counts: dict[tuple[str, str], int] = {}

    def count_objects(self, file: KustomizationFile, depth: int = 0) -> int:
        """Return how many objects `file`, which is included at `depth`, loads or generates."""
        fields = file.fields
        generators = (*fields.config_map_generator, *fields.secret_generator)
        object_count = sum(item.get("behavior") not in ("merge", "replace") for item in generators)
        for entry in (*fields.resources, *fields.bases, *fields.components):
            with suppress(KustodianError):
                object_count += self._count_entry(entry, file.loader, depth)
        return object_count

    def _count_entry(self, entry: str, parent: Loader, depth: int) -> int:
        loader, path, is_file = self._resolve_entry(entry, parent)
        key = loader.remote, loader.resolve(path)[0]
        if key not in self._counts:
            self._counts[key] = 0  # This ends a cycle.
            if is_file:
                self._counts[key] = count_objects_in_file(loader.read_raw(path))
            elif depth < self._max_depth:
                file = KustomizationFile.find(Loader(loader.options, key[1], loader.remote))
                self._counts[key] = self.count_objects(file, depth + 1)
        return self._counts[key]
