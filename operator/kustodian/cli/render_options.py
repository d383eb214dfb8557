"""The rendering flags of `pin` and `diff`."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kustodian.render.local import RenderOptions


def add_render_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the rendering flags to `parser`."""
    group = parser.add_argument_group("rendering")
    group.add_argument(
        "--key",
        metavar="FILE",
        action="append",
        default=[],
        help="a SOPS key, in addition to those that sops finds",
    )
    group.add_argument(
        "--enable-alpha-plugins", action="store_true", help="run plugins from the plugin directory"
    )
    group.add_argument("--helm-command", metavar="PROGRAM", default="helm", help="default: helm")
    add_capability_arguments(group)


def add_capability_arguments(group: argparse._ArgumentGroup) -> None:
    """Add the flags that set a chart's `.Capabilities` to `group`."""
    group.add_argument(
        "--helm-api-versions",
        action="append",
        default=[],
        metavar="VERSION",
        help="sets Capabilities.APIVersions",
    )
    group.add_argument(
        "--helm-kube-version", default="", metavar="VERSION", help="sets Capabilities.KubeVersion"
    )


def create_render_options(arguments: argparse.Namespace) -> RenderOptions:
    """Return the options that `arguments` select. Placeholders are allowed, so no SOPS key is required."""
    from kustodian.engine.plugin import HelmOptions
    from kustodian.render.local import RenderOptions

    return RenderOptions(
        key_files=arguments.key,
        enable_alpha_plugins=arguments.enable_alpha_plugins,
        helm_command=arguments.helm_command,
        allow_placeholders=True,
        helm=HelmOptions(api_versions=arguments.helm_api_versions, kube_version=arguments.helm_kube_version),
    )
