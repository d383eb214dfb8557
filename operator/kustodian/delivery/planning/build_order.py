"""Orders the writes of child builds by their `spec.dependsOn`.

A dependent that received its new spec first would see its dependency still Ready at the previous one.
"""

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from kustodian.delivery.model.desired import DesiredObject, DesiredState
from kustodian.delivery.model.plan import ApplyStep, Plan
from kustodian.kube.object_ref import BUILD, ObjectRef
from kustodian.manifest.paths import lookup


def exclude_dependent_builds(
    steps: Sequence[ApplyStep], plan: Plan, desired: DesiredState
) -> list[ApplyStep]:
    """Return `steps` without each build that has a dependency for which `plan` has a write outstanding.

    The later stages wait too. A dependency in a later wave of `desired` cannot be written first.
    """
    outstanding = {
        ref: desired.objects[ref]
        for ref in (*(step.ref for step in plan.rollout_steps), *plan.nonblocking_failures)
        if ref.group_kind == BUILD and ref in desired.objects
    }
    graph = {
        ref: [
            other
            for other in _find_dependencies(item)
            if other in outstanding and outstanding[other].wave <= item.wave
        ]
        for ref, item in outstanding.items()
    }
    try:
        TopologicalSorter(graph).prepare()
    except CycleError:
        # The builds report the cycle once they are written.
        return list(steps)
    if not (stages := [step.stage for step in steps if graph.get(step.ref)]):
        return list(steps)
    last_stage = min(stages)
    return [step for step in steps if not graph.get(step.ref) and step.stage <= last_stage]


def _find_dependencies(build: DesiredObject) -> Iterator[ObjectRef]:
    entries = lookup(build.decode_document(), ("spec", "dependsOn"))
    for entry in entries if isinstance(entries, list) else ():
        namespace = lookup(entry, ("namespace",)) or build.ref.namespace
        yield ObjectRef(*BUILD, str(namespace), str(lookup(entry, ("name",))))
