"""`build -o DIRECTORY`: writes one file for each object, with the file names that kustomize uses."""

from pathlib import Path

from kustodian.engine.schema import CLUSTER_SCOPE, Schema
from kustodian.errors import BuildError
from kustodian.manifest.dump import dump_documents
from kustodian.manifest.identity import ResourceId
from kustodian.manifest.values import JsonObject


def write_files(objects: list[JsonObject], directory: str) -> None:
    """Write each of `objects` to a file in `directory`. Nothing is written unless all can be serialized."""
    schema = Schema()
    resource_ids = [ResourceId.from_object(document) for document in objects]
    has_multiple_namespaces = len(set(map(schema.get_scope, resource_ids)) - {CLUSTER_SCOPE}) > 1
    objects_by_file: dict[str, list[JsonObject]] = {}
    for resource_id, document in zip(resource_ids, objects, strict=True):
        scope = schema.get_scope(resource_id)
        prefix = scope if has_multiple_namespaces and scope != CLUSTER_SCOPE else ""
        file_name = "_".join(filter(None, (prefix, *resource_id[:3], resource_id.name))).lower() + ".yaml"
        if "/" in file_name:
            raise BuildError(f"cannot write {resource_id} to its own file: its name contains a slash")
        # Objects whose names differ only in case share a file, whereas kustomize keeps only the last.
        objects_by_file.setdefault(file_name, []).append(document)
    contents = {file_name: dump_documents(documents) for file_name, documents in objects_by_file.items()}
    for file_name, content in contents.items():
        Path(directory, file_name).write_bytes(content)
