"""Installs the pinned tools into .tools/, so that the host needs neither conda nor Docker.

python -m devcluster.tools GROUP...
"""

import asyncio
import fcntl
import sys
from pathlib import Path

from devcluster import ROOT

PREFIX = ROOT / ".tools"
CHANNEL = "conda-forge"

GROUPS = {
    "cluster": {
        "etcd": "3.4.16",
        "kubernetes-server": "1.34.3",
        "kubernetes-client": "1.34.3",
        "go-sops": "3.13.1",
        "age": "1.3.1",
    },
    "test": {
        "kustomize": "5.8.1",
        "kubernetes-helm": "4.2.0",
        "gnupg": "2.5.18",
        "openssh": "10.5p1",
        "prometheus": "2.34.0",
        "actionlint": "1.7.12",
        "go-nocgo": "1.26.3",
    },
    "kind": {"kubernetes-kind": "0.31.0"},
}

STANDALONE_TOOLS = {"gitea": "1.25.5"}
"""Each has its own prefix. Gitea depends on a git package, which must not shadow the host's."""


def install_standalone_tool(name: str) -> Path:
    """Install the package `name` unless it is installed, and return the path of its executable."""
    version, prefix = STANDALONE_TOOLS[name], PREFIX / name
    PREFIX.mkdir(exist_ok=True)
    with (PREFIX / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(prefix.glob(f"conda-meta/{name}-{version}-*.json")):
            print(f"Installing {name} into {prefix}", file=sys.stderr)
            asyncio.run(install_packages(prefix, [f"{name} =={version}"]))
    return prefix / "bin" / name


def install_groups(*groups: str) -> None:
    """Install the packages of `groups`, and retain those that are already installed."""
    installed = dict(record.name.rsplit("-", 2)[:2] for record in PREFIX.glob("conda-meta/*.json"))
    requested = {name: version for group in groups for name, version in GROUPS[group].items()}
    if requested.items() <= installed.items():
        return
    print(f"Installing {', '.join(requested)} into {PREFIX}", file=sys.stderr)
    retained = {
        name: version for pins in GROUPS.values() for name, version in pins.items() if name in installed
    }
    asyncio.run(
        install_packages(PREFIX, [f"{name} =={version}" for name, version in (retained | requested).items()])
    )


async def install_packages(prefix: Path, specs: list[str], runtime_prefix: str | None = None) -> None:
    """Install the conda `specs` into `prefix`. `runtime_prefix` is its path at run time, if different."""
    import rattler

    records = await rattler.solve([CHANNEL], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(
        records, prefix, alternative_target_prefix=runtime_prefix, show_progress=sys.stderr.isatty()
    )


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= GROUPS.keys():
        sys.exit(f"usage: python -m devcluster.tools [{'] ['.join(GROUPS)}]")
    install_groups(*sys.argv[1:])
    if "test" in sys.argv[1:]:
        for tool_name in STANDALONE_TOOLS:
            install_standalone_tool(tool_name)
