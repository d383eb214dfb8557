"""The `addon` pattern."""

import re

from kustodian.scaffold.patterns.base import PLACEHOLDER_IMAGE, DeployablePattern
from kustodian.scaffold.template import render_template, validate_name
from kustodian.sdk import ConfigError, Scaffold


class AddonPattern(DeployablePattern):
    """A cluster add-on: manifests for each version, and a channel that references the current one."""

    name: str
    image: str = PLACEHOLDER_IMAGE
    version: str = "0.1.0"
    channel: str = "stable"

    def scaffold(self, state: Scaffold) -> Scaffold:
        name, version = validate_name("name", self.name), self.version
        if not re.fullmatch(r"[a-zA-Z0-9]([-.\w]{,61}[a-zA-Z0-9])?", version, re.ASCII):
            raise ConfigError(f"{version!r} is not a valid label value, such as 1.4.0-rc.1", "version")
        namespace = f"{name}-system"
        channel_path = f"addons/{name}/channels/{validate_name('channel', self.channel)}"
        values = {"name": name, "namespace": namespace, "version": version, "image": self.image}
        state.files |= render_template("addon/version", f"addons/{name}/versions/{version}", **values)
        state.files |= render_template("addon/channel", channel_path, **values)
        self.add_namespace(state, namespace, ["namespace-admin", "addon/access"], name=name)
        self.add_build(
            state, name, namespace, ["source/tracked"], path=self.get_repository_path(channel_path)
        )
        return state
