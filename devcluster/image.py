"""Builds the Dockerfile without a Docker engine or an image registry.

The base image is bootstrapped from the host's Debian mirror, with Python from conda-forge. Layers are cached,
so only the first build is slow.
"""

import asyncio
import re
import shutil
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

from devcluster import ROOT
from devcluster.tools import PREFIX, install_packages

OPERATOR_IMAGE = f"kustodian:{version('kustodian')}"
PLUGINS_IMAGE = "kustodian-with-plugins:e2e"
SANDBOX_IMAGE = "sandbox:e2e"

# The arguments of `docker build` and `buildah build` alike. Each image is built on the one before.
BUILD_ARGUMENTS = {
    OPERATOR_IMAGE: [str(ROOT)],
    PLUGINS_IMAGE: [f"--file={ROOT / 'examples/image/Dockerfile'}", str(ROOT / "examples/plugins")],
}

_STORAGE_DIRECTORY = PREFIX / "images"
_BUILDAH_COMMAND = [
    "buildah",
    f"--root={_STORAGE_DIRECTORY / 'root'}",
    f"--runroot={_STORAGE_DIRECTORY / 'run'}",
]


def build_images() -> None:
    """Build each image of `BUILD_ARGUMENTS` with buildah."""
    base = _bootstrap_base()
    for tag, arguments in BUILD_ARGUMENTS.items():
        options = ["--isolation=chroot", "--layers", "--pull-never", f"--build-arg=BASE={base}"]
        subprocess.run([*_BUILDAH_COMMAND, "build", *options, f"--tag={tag}", *arguments], check=True)
        base = tag


def save_image(tag: str, archive: Path) -> None:
    """Write the image `tag` to `archive`, which containerd imports under the same tag."""
    _run_buildah("push", "--quiet", tag, f"docker-archive:{archive}:{tag}")


def _bootstrap_base() -> str:
    """Return the tag of a substitute for the Dockerfile's base image.

    Build it and the pod sandbox image if they do not exist.
    """
    python_version, suite = re.findall(
        r"ARG BASE=python:([\d.]+)-slim-(\w+)", (ROOT / "Dockerfile").read_text()
    )[0]
    base = f"debootstrap:{python_version}-{suite}"
    if f"/{base}" in _run_buildah("images", "--format={{.Name}}:{{.Tag}}"):
        return base
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory, "root")
        subprocess.run(["debootstrap", "--variant=minbase", suite, root, _find_debian_mirror()], check=True)
        for cache in ("var/cache/apt/archives", "var/lib/apt/lists", "dev"):
            shutil.rmtree(root / cache)
        _remove_documentation(root)
        asyncio.run(
            install_packages(
                root / "opt/python",
                [f"python {python_version}.* *_cp{python_version.replace('.', '')}"],
                "/opt/python",
            )
        )
        _copy_host_settings(root)
        container = _run_buildah("from", "scratch")
        _run_buildah("add", "--quiet", container, str(root), "/")
    # pip and rattler bundle their own CA certificates, and trust a mirror's CA only with these variables.
    ca_bundle = "/etc/ssl/certs/ca-certificates.crt"
    environment = [
        "PATH=/opt/python/bin:/usr/local/bin:/usr/sbin:/usr/bin",
        f"PIP_CERT={ca_bundle}",
        f"SSL_CERT_FILE={ca_bundle}",
    ]
    _run_buildah(
        "config", *(f"--env={setting}" for setting in environment), "--cmd=sleep infinity", container
    )
    _run_buildah("commit", "--quiet", "--rm", container, SANDBOX_IMAGE)
    _run_buildah("tag", SANDBOX_IMAGE, base)
    return base


def _remove_documentation(root: Path) -> None:
    """Remove manuals and translations from `root` and exclude them in dpkg, as Debian's slim image does."""
    directories = [f"usr/share/{name}" for name in ("doc", "info", "locale", "man")]
    (root / "etc/dpkg/dpkg.cfg.d/slim").write_text(
        "".join(f"path-exclude /{name}/*\n" for name in directories)
    )
    for name in directories:
        shutil.rmtree(root / name)


def _find_debian_mirror() -> str:
    mirrors = _capture_output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        raise SystemExit("apt has no Debian mirror configured: run `apt-get update`, or use `make e2e-kind`")
    return mirrors[0]


def _copy_host_settings(root: Path) -> None:
    """Copy the host's apt settings and CA certificates into `root`, for access to package registries."""
    settings = [f"Acquire::{name}" for name in ("http", "https", "Check-Date", "Check-Valid-Until")]
    (root / "etc/apt/apt.conf.d/90machine").write_text(
        _capture_output("apt-config", "dump", *settings) + "\n"
    )
    ca_directory = Path("/usr/local/share/ca-certificates")
    if ca_directory.is_dir():
        shutil.copytree(ca_directory, root / ca_directory.relative_to("/"))


def _run_buildah(*arguments: str) -> str:
    return _capture_output(*_BUILDAH_COMMAND, *arguments)


def _capture_output(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
