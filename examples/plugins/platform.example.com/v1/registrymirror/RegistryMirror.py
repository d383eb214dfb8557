#!/usr/bin/env -S kustodian plugin run
"""Rewrites every image to use the mirror of its registry. `images:` would need an entry for each image."""

from collections.abc import Mapping

from kustodian.sdk import Context, Resources, Transformer

REQUIRES_SDK = "1.0"

POD_SPEC_PATHS = [
    ("spec",),
    ("spec", "template", "spec"),
    ("spec", "jobTemplate", "spec", "template", "spec"),
]


class RegistryMirror(Transformer):
    mirrors: Mapping[str, str]

    def transform(self, resources: Resources, context: Context) -> None:
        for resource in resources:
            for path in POD_SPEC_PATHS:
                for field in ("initContainers", "containers"):
                    for index, container in enumerate(resource.get(*path, field) or []):
                        if "image" in container:
                            image = self.rewrite_image(container["image"])
                            resource.set(*path, field, index, "image", to=image)

    def rewrite_image(self, image: str) -> str:
        registry, _, repository = image.partition("/")
        if not repository:
            registry, repository = "docker.io", f"library/{image}"
        elif "." not in registry and ":" not in registry and registry != "localhost":
            registry, repository = "docker.io", image
        return f"{self.mirrors[registry]}/{repository}" if registry in self.mirrors else image
