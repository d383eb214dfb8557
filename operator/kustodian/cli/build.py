"""`kustodian build`: renders a kustomization, with the flags of `kustomize build`, or a KustomizeBuild."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from collections.abc import Sequence

    from kustodian.engine.loader import Decryptor
    from kustodian.engine.plugin import Capabilities, HelmOptions, PluginProvider
    from kustodian.manifest.values import JsonObject

_ROOT_ONLY, _UNRESTRICTED = "LoadRestrictionsRootOnly", "LoadRestrictionsNone"


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of `build` to `parser`."""
    from kustodian.cli.render_options import add_capability_arguments

    add_argument = parser.add_argument
    add_argument(
        "target", nargs="?", metavar="DIR", help="a directory or a git URL (default: the current directory)"
    )
    add_argument(
        "-f", "--filename", metavar="FILE", help="render the KustomizeBuilds in FILE, as the operator would"
    )
    add_argument(
        "-o", "--output", metavar="PATH", help="write to this file, or one file per object to this directory"
    )
    add_argument(
        "--load-restrictor",
        choices=(_ROOT_ONLY, _UNRESTRICTED, "rootOnly", "none", ""),
        default=_ROOT_ONLY,
        metavar="RULE",
        help=f"{_UNRESTRICTED} lets a kustomization read files outside its directory",
    )
    add_argument(
        "--reorder", choices=("legacy", "none"), default="legacy", help="none keeps the order of the input"
    )
    add_argument(
        "--enable-managedby-label", action="store_true", help="add the label app.kubernetes.io/managed-by"
    )

    add_argument = parser.add_argument_group("secrets").add_argument
    add_argument(
        "--decrypt", action="store_true", help="decrypt each SOPS file, not only those of a SOPS generator"
    )
    add_argument(
        "--key",
        action="append",
        default=[],
        metavar="FILE",
        help="a private key, in addition to those that sops finds",
    )

    helm_group = parser.add_argument_group("Helm")
    add_argument = helm_group.add_argument
    add_argument("--enable-helm", action="store_true", help="render helmCharts")
    add_argument("--helm-command", default="helm", metavar="PROGRAM", help="the helm executable")
    add_capability_arguments(helm_group)
    add_argument(
        "--helm-from-cluster",
        action="store_true",
        help="read Capabilities from the cluster of the current kubeconfig context",
    )
    add_argument("--helm-debug", action="store_true", help="pass --debug to helm")

    add_argument = parser.add_argument_group("plugins").add_argument
    add_argument("--enable-alpha-plugins", action="store_true", help="run plugins from the plugin directory")
    add_argument(
        "--enable-exec",
        action="store_true",
        help="with --enable-alpha-plugins, also run executables that the repository references",
    )
    add_argument(
        "-e",
        "--env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="an environment variable for exec plugins",
    )
    # Scripts that were written for kustomize may pass these.
    for flag in ("--network", "--as-current-user", "--stack-trace"):
        add_argument(flag, action="store_true", help="ignored, because no container is run")
    for flag in ("--mount", "--network-name"):
        add_argument(flag, metavar="VALUE", help="ignored, because no container is run")


def run(arguments: Namespace) -> int:
    """Render `arguments.target`, or the builds in `arguments.filename`, and write the objects."""
    from kustodian.engine.plugin import HelmOptions
    from kustodian.errors import KustodianError
    from kustodian.plugins.registry import PluginRegistry

    helm = HelmOptions(
        arguments.helm_command, arguments.helm_api_versions, arguments.helm_kube_version, arguments.helm_debug
    )
    if arguments.helm_from_cluster:
        capabilities = _read_cluster_capabilities()
        helm = helm._replace(get_capabilities=lambda: capabilities)
    if arguments.filename:
        from kustodian.pinning.discovery import pin_tracked_spec
        from kustodian.render.local import RenderOptions, render_file

        if arguments.target:
            raise KustodianError("specify a directory or -f, not both")
        options = RenderOptions(arguments.key, arguments.enable_alpha_plugins, helm.command, helm=helm)
        return _write_output(render_file(arguments.filename, options, pin_tracked_spec), arguments.output)
    objects = _build_target(
        arguments.target or ".",
        PluginRegistry(
            enable_alpha_plugins=arguments.enable_alpha_plugins,
            enable_exec=arguments.enable_exec,
            env=arguments.env,
        ),
        arguments.key,
        decrypt_all=arguments.decrypt,
        helm=helm if arguments.enable_helm else None,
        restricted=arguments.load_restrictor not in (_UNRESTRICTED, "none"),
        reorder=arguments.reorder == "legacy",
        managed_by_label=arguments.enable_managedby_label,
    )
    return _write_output(objects, arguments.output)


def run_without_flags(target: str = ".") -> int:
    """Render `target` with the default options. This fast path does not import argparse."""
    from kustodian.plugins.registry import PluginRegistry

    return _write_output(_build_target(target or ".", PluginRegistry(), ()), None)


def _read_cluster_capabilities() -> Capabilities:
    import asyncio

    from kustodian.builds.cluster_capabilities import read_capabilities
    from kustodian.kube.cluster import connect_cluster

    async def connect_and_read() -> Capabilities:
        async with connect_cluster() as client:
            return await read_capabilities(client)

    return asyncio.run(connect_and_read())


def _build_target(
    target: str,
    plugins: PluginProvider,
    key_files: Sequence[str],
    *,
    decrypt_all: bool = False,
    helm: HelmOptions | None = None,
    restricted: bool = True,
    reorder: bool = True,
    managed_by_label: bool = False,
) -> list[JsonObject]:
    """Render the directory or git URL `target`. The keyword arguments are options of the Engine."""
    from functools import cache

    from kustodian.engine.build import Engine
    from kustodian.source.reference import is_remote
    from kustodian.source.remotes.floating import FloatingResolver
    from kustodian.source.trees.directory import DirectoryTree

    @cache
    def get_decryptor() -> Decryptor:
        from kustodian.plugins.sops import SopsDecryptor, load_user_keyring

        return SopsDecryptor(load_user_keyring(key_files))

    remotes = FloatingResolver()
    tree, path = remotes.open(target) if is_remote(target) else (DirectoryTree(), target)
    engine = Engine(
        plugins,
        remotes,
        decryptor=get_decryptor,
        decrypt_all=decrypt_all,
        helm=helm,
        restricted=restricted or is_remote(target),
        reorder=reorder,
        managed_by_label=managed_by_label or os.getenv("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL") == "on",
    )
    return engine.build(tree, path)


def _write_output(objects: list[JsonObject], output_path: str | None) -> int:
    """Write `objects` to the file or directory `output_path`, or to standard output. Return exit code 0."""
    from kustodian.manifest.dump import dump_documents

    if output_path and os.path.isdir(output_path):
        from kustodian.cli.output_directory import write_files

        write_files(objects, output_path)
    elif output_path:
        content = dump_documents(objects)
        with open(output_path, "wb") as file:
            file.write(content)
    else:
        sys.stdout.buffer.write(dump_documents(objects))
    return 0
