"""The base class of the patterns that create builds."""

import posixpath
from collections.abc import Sequence

from kustodian.scaffold.cluster_directory import list_deploy_steps
from kustodian.scaffold.template import render_template, validate_name
from kustodian.sdk import Pattern, Scaffold

# It serves HTTP on port 8080, and runs under the `restricted` Pod Security level.
PLACEHOLDER_IMAGE = "nginxinc/nginx-unprivileged:1.29-alpine"


class DeployablePattern(Pattern):
    """A pattern that writes a directory under cluster/ for each namespace."""

    url: str
    ref: str
    folder: str
    """The current directory, relative to the repository root. The option's name is public."""
    git_secret: str = ""

    def add_namespace(self, state: Scaffold, namespace: str, templates: Sequence[str], **values: str) -> None:
        """Add `namespace` and its deployer to `state`, followed by the RBAC `templates` with `values`."""
        self._add_templates(state, ["access", *templates], namespace, values)

    def add_build(
        self, state: Scaffold, name: str, namespace: str, templates: Sequence[str], **source: str
    ) -> None:
        """Add the build `name` in `namespace` to `state`, followed by the spec fields of `templates`.

        `source` has its `path`, and may override the options `url` and `ref`.
        """
        values = {"name": name, "url": self.url, "ref": self.ref, **source}
        if self.git_secret:
            values["git_secret"] = validate_name("git_secret", self.git_secret)
            templates = ["source/credentials", *templates]
        self._add_templates(state, ["build", *templates], namespace, values)

    def get_repository_path(self, path: str) -> str:
        """Return `path`, which is relative to the current directory, relative to the repository root."""
        return posixpath.normpath(posixpath.join(self.folder, path))

    def _add_templates(
        self, state: Scaffold, templates: Sequence[str], namespace: str, values: dict[str, str]
    ) -> None:
        """Concatenate the files of `templates` in the directory of `namespace`, and update the next steps."""
        root_path = self.get_repository_path("cluster")
        stale_steps = list_deploy_steps(state.files, root_path)
        files: dict[str, str] = {}
        for template in templates:
            rendered_files = render_template(template, f"cluster/{namespace}", namespace=namespace, **values)
            for file, content in rendered_files.items():
                files[file] = files.get(file, "") + content
        state.files |= files
        state.next_steps = [
            *(step for step in state.next_steps if step not in stale_steps),
            *list_deploy_steps(state.files, root_path),
        ]
