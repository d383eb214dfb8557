"""Expands an ApplicationSet from a file to its Applications. A cluster already has them."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from kustodian.errors import BuildError
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.migration.context import MigrationContext
from kustodian.migration.conversion import Conversion, omit_empty
from kustodian.migration.objects import InputObject
from kustodian.migration.repositories import Directory, Repositories


def expand_application_set(
    context: MigrationContext, origin: InputObject
) -> tuple[Conversion, list[InputObject]]:
    """Return the findings for the ApplicationSet `origin`, and its Applications unless it is live."""
    conversion, applications = Conversion(origin), []
    fields = conversion.read_spec()
    fields.add_note("generators", "its current Applications are converted; write a build for each later one")
    if lookup(fields.read_any("strategy"), ("type",)) == "RollingSync":
        fields.add_problem(
            "strategy", "is not converted; order the builds with dependsOn, and check `approval`"
        )
    if origin.is_live:
        return conversion, []
    fields.reject("templatePatch", "is not evaluated; read the cluster")
    fields.ignore(
        "goTemplate", "goTemplateOptions", "syncPolicy", "preservedFields", "ignoreApplicationDifferences"
    )
    template = fields.read("template", dict[str, object]()) | {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
    }
    for index, generator in enumerate(fields.read("generators", list[Any]())):
        try:
            applications += [
                InputObject(_fill_template(template, parameters), origin.key.namespace, parent=origin.key)
                for parameters in _generate_parameters(context.repositories, generator)
            ]
        except BuildError as error:
            fields.add_problem(
                f"generators[{index}]", f"{error.message}; read the Applications from the cluster"
            )
    fields.report_unread()
    return conversion, applications


def _generate_parameters(repositories: Repositories, generator: JsonObject) -> list[dict[str, str]]:
    """Return the template parameters of each Application of `generator`, by dotted name."""
    (name, options), *other_fields = list(generator.items()) or [("", None)]
    match name, options:
        case "list", {"elements": list(elements), **rest} if not (rest or other_fields):
            return [dict(_flatten_parameters(element, "")) for element in elements]
        case "matrix", {"generators": [first, second], **rest} if not (rest or other_fields):
            pairs = itertools.product(*(_generate_parameters(repositories, item) for item in (first, second)))
            return [left | right for left, right in pairs]
        case "git", {"repoURL": url, "directories": list(rules), **rest} if (
            not other_fields and rest.keys() <= {"revision", "requeueAfterSeconds"}
        ):
            source = omit_empty({"url": url, "ref": rest.get("revision")})
            if not (root := repositories.find_directory({"source": source})):
                raise BuildError("the generator's repository or revision cannot be fetched")
            return [_get_path_parameters(path) for path in _match_directories(root, rules)]
    raise BuildError(f"this {name} generator is not evaluated from a file")


def _match_directories(root: Directory, rules: list[JsonObject]) -> list[str]:
    def expand_pattern(pattern: str) -> list[str]:
        paths = [""]
        for segment in pattern.split("/"):
            paths = [
                posixpath.join(path, name)
                for path in paths
                for name in root.tree.list(f"/{path}".rstrip("/") or "/")
                if not name.startswith(".")
                and PurePosixPath(name).full_match(segment)
                and root.tree.resolve(posixpath.join("/", path, name))[1] == "directory"
            ]
        return paths

    included, excluded = set[str](), set[str]()
    for rule in rules:
        (excluded if rule.get("exclude") else included).update(expand_pattern(rule["path"]))
    return sorted(included - excluded)


def _get_path_parameters(path: str) -> dict[str, str]:
    basename = posixpath.basename(path)
    return {
        **dict.fromkeys(("path", "path.path"), path),
        "path.basename": basename,
        "path.basenameNormalized": re.sub("[^-.a-z0-9]", "-", basename.lower()).strip("-."),
        **{f"path[{index}]": segment for index, segment in enumerate(path.split("/"))},
        **{f"index .path.segments {index}": segment for index, segment in enumerate(path.split("/"))},
    }


def _flatten_parameters(node: object, prefix: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _flatten_parameters(value, f"{prefix}.{key}".removeprefix("."))
    elif isinstance(node, str | int):
        yield prefix, str(node).lower() if isinstance(node, bool) else str(node)


def _fill_template(node: Any, parameters: dict[str, str]) -> Any:
    def get_parameter(match: re.Match[str]) -> str:
        if (name := match[1].strip().removeprefix(".")) not in parameters:
            raise BuildError(f"the template expression {match[0]} is not evaluated from a file")
        return parameters[name]

    if isinstance(node, dict):
        return {
            _fill_template(key, parameters): _fill_template(value, parameters) for key, value in node.items()
        }
    if isinstance(node, list):
        return [_fill_template(item, parameters) for item in node]
    return re.sub(r"\{\{(.*?)\}\}", get_parameter, node, flags=re.DOTALL) if isinstance(node, str) else node
