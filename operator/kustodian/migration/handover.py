"""Writes the shell script that hands the objects over to the builds."""

import json
import shlex

from kustodian.migration.accounts import ADMIN_ACCOUNT
from kustodian.migration.objects import GROUPS_BY_KIND, ObjectKey
from kustodian.migration.planner import Migration

OUTPUT_FILE = "kustodian.yaml"

_STOP_PATCHES = {
    "Kustomization": {"spec": {"suspend": True}},
    "Application": {"metadata": {"finalizers": None}, "spec": {"syncPolicy": {"automated": None}}},
}


def format_handover(migration: Migration) -> list[str]:
    """Return the lines of a bash script that replaces the old objects of `migration`."""
    hierarchy, replaced = migration.hierarchy, migration.hierarchy.replaced
    manifests = [item.manifest for item in migration.conversions if item.manifest]
    if not manifests:
        return []
    ancestors = {ancestor for key in replaced for ancestor in hierarchy.list_ancestors(key)}
    stopped = sorted(replaced | ancestors, key=lambda key: (len(hierarchy.list_ancestors(key)), key))
    builds = [
        item.build for item in migration.conversions if item.build and not item.origin.get("spec", "suspend")
    ]
    commands = list(dict.fromkeys(command for item in migration.conversions for command in item.commands))
    steps = {
        f"Save the manifests as {OUTPUT_FILE}, and review them. Resolve each problem, and then remove\n"
        "# `suspend` from its build. `kustodian diff` shows what a build would change.": ["set -e"],
        "Stop the old controller, parents first, so that none undoes a change or cascades a deletion.": [
            _format_stop_command(key) for key in stopped
        ],
        "Create the builds, and wait. If one is AwaitingApproval, run `kustodian approve` for it.": [
            f"kubectl apply --server-side --field-manager=kustodian-migrate -f {OUTPUT_FILE}",
            *commands,
            *(
                _format_kubectl(
                    build["metadata"]["namespace"],
                    "wait",
                    "--for=condition=Ready",
                    "--timeout=30m",
                    f"kustomizebuild/{build['metadata']['name']}",
                )
                for build in builds
            ),
        ],
        "Delete the old objects, children first. What they deployed keeps running.": [
            _format_kubectl(key.namespace, "delete", _format_reference(key))
            for key in reversed(stopped)
            if key in replaced and key.kind != "ApplicationSet"
        ],
        "In git, replace the old objects with the builds. Until then, their parents' overlays omit them.\n"
        "# Keep each namespace that has a build: deleting it deletes the build, and prunes its objects.": [],
    }
    lines = [
        line
        for number, (title, step) in enumerate(steps.items(), 1)
        for line in (f"# {number}. {title}", *step)
    ]
    if any(manifest["spec"]["serviceAccountName"] == ADMIN_ACCOUNT for manifest in manifests):
        lines.insert(
            1,
            f"# {ADMIN_ACCOUNT} is cluster-admin: whoever can create a Pod in its namespace can use it.",
        )
    return lines


def _format_stop_command(key: ObjectKey) -> str:
    if key.kind == "ApplicationSet":
        # It cannot be suspended, and would restore the sync policy and the finalizer of its Applications.
        return _format_kubectl(key.namespace, "delete", "--cascade=orphan", _format_reference(key))
    patch = json.dumps(_STOP_PATCHES[key.kind], separators=(",", ":"))
    return _format_kubectl(key.namespace, "patch", _format_reference(key), "--type=merge", "-p", patch)


def _format_reference(key: ObjectKey) -> str:
    return f"{key.kind.lower()}s.{GROUPS_BY_KIND[key.kind]}/{key.name}"


def _format_kubectl(namespace: str, *arguments: str) -> str:
    return shlex.join(["kubectl", "-n", namespace, *arguments])
