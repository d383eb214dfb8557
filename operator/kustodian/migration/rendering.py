"""Renders a converted build, to check it and to find the old objects that it would apply."""

from collections.abc import Iterator
from typing import NamedTuple

from kustodian.errors import FetchError, KustodianError
from kustodian.manifest.paths import lookup
from kustodian.manifest.values import JsonObject
from kustodian.migration.context import MigrationContext
from kustodian.migration.conversion import Conversion
from kustodian.migration.flux.kustomizations import check_health_targets
from kustodian.migration.objects import InputObject, ObjectIndex, is_relevant
from kustodian.render.substitution import VariableSubstitutor

_UNKNOWN_VARIABLES = "may use variables that are secret or not in the input; read it from the cluster"


class Child(NamedTuple):
    """An object as its parent applies it, and as an overlay sees it: before variable substitution."""

    applied: InputObject
    template: JsonObject


def render_children(
    context: MigrationContext, conversion: Conversion, build: JsonObject
) -> list[Child] | None:
    """Return the relevant objects in the render of `build`, or None if it fails. Complete its spec."""
    spec = build["spec"]
    try:
        render = context.repositories.render_build(build)
    except FetchError as error:
        conversion.add_note("spec", f"the render was not checked for errors or old objects: {error}")
        if (
            any(
                lookup(patch, ("target", "kind")) in ("Kustomization", "Application")
                for patch in lookup(spec, ("overlay", "patches"), [])
            )
            and not conversion.origin.is_live
        ):
            conversion.add_problem(
                "spec.patches",
                "were not applied to the children; get access to the repository, or read the cluster",
            )
        return None
    except KustodianError as error:
        conversion.add_problem("spec", f"the build does not render: {error}")
        return None
    if render.pins and "commit" in spec["source"]:
        spec["source"]["pins"] = render.pins
    if render.has_encrypted_files and "decryption" not in spec:
        spec["decryption"] = {"nameHash": "Plaintext"}
        conversion.add_note("spec", "the path has SOPS files; name their keys in decryption.secretRef")

    substituted = list(_substitute_variables(context.index, conversion, build, list(render.objects)))
    check_health_targets(conversion, [content for content, _ in substituted])
    namespace = spec.get("defaultNamespace") or build["metadata"]["namespace"]
    return [
        Child(InputObject(content, namespace, parent=conversion.origin.key, problem=problem), template)
        for template, (content, problem) in zip(render.objects, substituted, strict=True)
        if is_relevant(content)
    ]


def _substitute_variables(
    index: ObjectIndex, conversion: Conversion, build: JsonObject, objects: list[JsonObject]
) -> Iterator[tuple[JsonObject, str]]:
    """Yield each of `objects` after substitution, with the reason if its values are uncertain.

    Secrets are not used, because their values would be printed in the builds of the children.
    """
    if (substitute := build["spec"].get("substitute")) is None:
        yield from ((content, "") for content in objects)
        return
    variables: dict[str, str] = {}
    is_complete = True
    for reference in substitute.get("from", ()):
        config_map = index.find("ConfigMap", build["metadata"]["namespace"], reference["name"])
        if reference["kind"] == "ConfigMap" and config_map and not config_map.problem:
            variables |= {name: str(value) for name, value in (config_map.get("data") or {}).items()}
        else:
            is_complete = False
    substitutor = VariableSubstitutor(variables | substitute.get("vars", {}), frozenset(), set())
    for content in objects:
        try:
            substituted = substitutor.substitute_object(content)
        except KustodianError as error:
            if is_complete:
                conversion.add_problem(
                    "spec.postBuild", f"{content['kind']} {content['metadata']['name']}: {error}"
                )
            yield content, _UNKNOWN_VARIABLES
        else:
            yield substituted, "" if is_complete or substituted == content else _UNKNOWN_VARIABLES
