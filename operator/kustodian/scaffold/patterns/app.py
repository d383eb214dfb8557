"""The `app` pattern."""

import os
import secrets

from kustodian.plugins.sops.encrypt import encrypt_secret, get_user_recipients
from kustodian.scaffold.cluster_directory import list_builds
from kustodian.scaffold.patterns.base import PLACEHOLDER_IMAGE, DeployablePattern
from kustodian.scaffold.template import render_template, validate_name
from kustodian.sdk import ConfigError, JsonObject, Scaffold


class AppPattern(DeployablePattern):
    """An application: a base, and for each environment an overlay, a namespace and a build."""

    name: str
    image: str = PLACEHOLDER_IMAGE
    environments: str = "staging,production"
    tracked: str | None = None
    """The environments that follow the branch, by default the first. The others are pinned in git."""
    recipients: str | None = None

    def scaffold(self, state: Scaffold) -> Scaffold:
        name = validate_name("name", self.name)
        recipients = (
            get_user_recipients() if self.recipients is None else self.recipients.replace(",", " ").split()
        )
        environments = [validate_name("environments", item.strip()) for item in self.environments.split(",")]
        tracked = environments[:1] if self.tracked is None else self.tracked.replace(",", " ").split()
        if unknown_names := sorted(set(tracked).difference(environments)):
            raise ConfigError(f"{unknown_names[0]!r} is not one of the environments", "tracked")
        namespaces, prefix = [], self._select_path_prefix(state)
        state.files |= render_template("app/base", f"{prefix}base", name=name, image=self.image)
        for environment in environments:
            namespace, overlay = f"{name}-{environment}", f"{prefix}overlays/{environment}"
            template = "app/overlay-with-secret" if recipients else "app/overlay"
            state.files |= render_template(template, overlay, name=name, namespace=namespace)
            self.add_namespace(state, namespace, ["namespace-admin"])
            source_template = "source/tracked" if environment in tracked else "source/pinned"
            self.add_build(state, name, namespace, [source_template], path=self.get_repository_path(overlay))
            if recipients:
                state.files[f"{overlay}/secret.sops.yaml"] = encrypt_secret(
                    _generate_secret(name), recipients
                )
                namespaces.append(namespace)
        if namespaces:
            key_names = " and ".join(f"{namespace}.agekey" for namespace in namespaces)
            state.next_steps.insert(
                0, f"Put the age key into the operator's Secret kustodian-keys, as {key_names}."
            )
        if recipients and not os.path.lexists(".sops.yaml"):
            state.files |= render_template("app/sops", recipients=",".join(recipients))
        return state

    def _select_path_prefix(self, state: Scaffold) -> str:
        """Return apps/NAME/ in a repository with other builds, unless the app is already at the top level."""
        builds, overlays_path = list_builds(state.files), self.get_repository_path("overlays")
        is_at_top_level = any(
            build.name == self.name and build.path.startswith(f"{overlays_path}/") for build in builds
        )
        return "" if is_at_top_level or not builds else f"apps/{self.name}/"


def _generate_secret(name: str) -> JsonObject:
    values = {"API_TOKEN": secrets.token_urlsafe()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}
