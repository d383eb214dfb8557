"""Reads the builds under cluster/, and derives the steps that deploy the new ones."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from kustodian.api.names import BUILD_KIND
from kustodian.engine.documents import parse_resources
from kustodian.errors import KustodianError
from kustodian.manifest.paths import lookup

_BUILD_FILES = "cluster/*/build.yaml"


class ScaffoldBuild(NamedTuple):
    """The fields of the build in `file` that decide the layout and the next steps."""

    file: str
    name: str
    path: str
    is_tracked: bool
    git_secret: str

    @property
    def namespace(self) -> str:
        return PurePosixPath(self.file).parent.name


def list_builds(files: Mapping[str, str]) -> list[ScaffoldBuild]:
    """Return the builds in the generated `files`, and the others under cluster/ in the current directory."""
    existing_files: dict[str, bytes | str] = {
        file.as_posix(): file.read_bytes() for file in Path().glob(_BUILD_FILES) if file.is_file()
    }
    builds: list[ScaffoldBuild] = []
    for file, content in (existing_files | dict(files)).items():
        if PurePosixPath(file).full_match(_BUILD_FILES):
            with suppress(KustodianError):  # An unrelated invalid file must not prevent scaffolding.
                builds += (
                    ScaffoldBuild(
                        file,
                        resource.name,
                        path=str(lookup(resource.content, ("spec", "source", "path"))),
                        is_tracked=lookup(resource.content, ("spec", "track")) is not None,
                        git_secret=str(lookup(resource.content, ("spec", "source", "secretRef", "name"), "")),
                    )
                    for resource in parse_resources(content, file)
                    if resource.kind == BUILD_KIND
                )
    return builds


def list_deploy_steps(files: Mapping[str, str], root_path: str) -> list[str]:
    """Return the steps that deploy the generated `files`. No step names the file of any other build.

    `root_path` is the `spec.source.path` of a root build.
    """
    directories = [
        PurePosixPath(file).parent for file in files if PurePosixPath(file).match("cluster/*/access.yaml")
    ]
    if not directories:
        return []
    builds = list_builds(files)
    root = next((build for build in builds if build.path == root_path), None)
    new_builds = [build for build in builds if build.file in files]
    pinned_builds = [build for build in new_builds if not build.is_tracked]
    pinned_files = [build.file for build in pinned_builds]

    steps = ["Commit these files, and push them."]
    if not root:
        paths = [
            f"{directory}/access.yaml" if f"{directory}/build.yaml" in pinned_files else f"{directory}/"
            for directory in directories
        ]
        steps.append(f"As an administrator: kubectl apply -f {' -f '.join(paths)}")
    elif pinned_files:
        steps = [
            f"Commit and push these files, except {' and '.join(pinned_files)}, whose commit is not set yet."
        ]
    if root and root.file in files:
        steps.append(f"As an administrator, once: kubectl apply -f cluster/{root.namespace}/")
    steps += (
        f"Put git credentials into the Secret {build.git_secret} in {build.namespace}."
        for build in new_builds
        if build.git_secret
    )
    if namespaces := [build.namespace for build in new_builds if build.is_tracked and build != root]:
        steps.append(f"Each merge now deploys to {' and '.join(namespaces)}. To watch: kustodian status -A")
    for build in pinned_builds:
        pin_command = f"kustodian pin {build.file}"
        steps.append(
            f"To promote to {build.namespace}, run this, and commit and push the file: {pin_command}"
            if root
            else f"To promote to {build.namespace}: {pin_command} && kubectl apply -f {build.file}"
        )
    return steps
