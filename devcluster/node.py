"""A real kubelet and containerd with the control plane, without a Docker engine. Requires root.

    python -m devcluster.node -- COMMAND...

builds the images, and runs COMMAND as the first process of new mount, network, PID, UTS, IPC and cgroup
namespaces. COMMAND can then start a node, which has no route to the host's networks and exits with it.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from devcluster import image
from devcluster.cluster import ClusterClient
from devcluster.control_plane import CONTROLLERS, KUBERNETES_SERVICE_IP, ControlPlane
from devcluster.polling import wait_until
from devcluster.process import Process

_ADDRESS = "10.244.0.1"
_BRIDGE = "pods0"
_SOCKET = "/run/containerd/containerd.sock"
_CTR_COMMAND = ["ctr", f"--address={_SOCKET}", "--namespace=k8s.io"]
_CNI_BIN_DIRECTORY = Path("/usr/lib/cni")
_PACKAGES = "buildah containerd containernetworking-plugins debootstrap iproute2 iptables runc"

# kubelet sets these for the whole host unless they already have these values.
_SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


@contextmanager
def run_cluster(directory: Path) -> Iterator[ClusterClient]:
    """Run a cluster with one Ready node that has the images, and yield an administrator's client."""
    if os.getpid() != 1:
        raise RuntimeError("a node changes mounts and networks, so it runs only under `make e2e-pods`")
    _configure_namespaces(directory)
    # Without the nodelifecycle controller, a new node keeps its not-ready taint.
    control_plane = ControlPlane(directory, address=_ADDRESS, controllers=f"{CONTROLLERS},nodelifecycle")
    with control_plane, ExitStack() as stack:

        def start_process(*command: str) -> Process:
            process = Process(command, directory / f"{command[0]}.log")
            stack.callback(process.kill)
            return process

        # Replaces kube-proxy for the `kubernetes` Service, the only one that the operator calls.
        api_service = f"--destination {KUBERNETES_SERVICE_IP} --protocol tcp --dport 443"
        api_server = urlsplit(control_plane.cluster.server).netloc
        _run_command(*f"iptables -t nat -A PREROUTING {api_service} -j DNAT --to {api_server}".split())

        start_process("containerd", f"--config={_configure_containerd(directory)}")
        stack.callback(_remove_containers)
        _import_images(directory)
        start_process(
            "kube-scheduler",
            f"--kubeconfig={control_plane.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
        )
        kubelet = start_process(
            "kubelet",
            f"--config={_configure_kubelet(directory)}",
            f"--kubeconfig={control_plane.kubeconfig}",
            f"--root-dir={directory / 'kubelet'}",
            f"--hostname-override={_ADDRESS}",
            f"--node-ip={_ADDRESS}",
        )

        def is_schedulable() -> bool:
            kubelet.check_running()
            return not control_plane.cluster.get("Node", _ADDRESS)["spec"].get("taints")

        wait_until(is_schedulable, "the node", timeout=180)
        yield control_plane.cluster


def get_host_address() -> str:
    """Return the address at which pods reach test servers."""
    return _ADDRESS


def _configure_namespaces(directory: Path) -> None:
    """Set up the private mounts, sysctls and pod network of the new Linux namespaces."""
    # Pods' volumes are mounted under `directory`; kubelet and containerd always write to the others.
    for mount_point in (str(directory), "/run", "/var/lib", "/var/log"):
        _run_command("mount", "--types=tmpfs", "--options=mode=755", "tmpfs", mount_point)
    # A remounted v1 hierarchy is rooted at this process's cgroup, so pods inherit its limits.
    for mount in Path("/proc/mounts").read_text().splitlines():
        _, mount_point, filesystem_type, options, *_ = mount.split()
        if filesystem_type == "cgroup":
            _run_command("umount", mount_point)
            _run_command("mount", "--types=cgroup", f"--options={options}", "cgroup", mount_point)
    _run_command("mount", "--make-rshared", "/")
    for name, value in _SYSCTLS.items():
        override_file = directory / name.replace("/", ".")
        override_file.write_text(f"{value}\n")
        _run_command("mount", "--bind", str(override_file), f"/proc/sys/{name}")
    for arguments in (
        "link set lo up",
        f"link add name {_BRIDGE} type bridge",
        f"address add {_ADDRESS}/24 dev {_BRIDGE}",
        f"link set {_BRIDGE} up",
    ):
        _run_command("ip", *arguments.split())


def _configure_containerd(directory: Path) -> Path:
    ipam = {"type": "host-local", "subnet": f"{_ADDRESS[:-1]}0/24", "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": _BRIDGE, "isGateway": True, "ipam": ipam}
    (directory / "cni").mkdir()
    (directory / "cni/pods.conflist").write_text(
        json.dumps({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]})
    )
    config = directory / "containerd.toml"
    config.write_text(f"""
        version = 2
        root = "{directory / "containerd"}"
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{image.SANDBOX_IMAGE}"
        restrict_oom_score_adj = true
        disable_apparmor = true
        cni = {{bin_dir = "{_CNI_BIN_DIRECTORY}", conf_dir = "{directory / "cni"}"}}
    """)
    return config


def _configure_kubelet(directory: Path) -> Path:
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{_SOCKET}",
        "volumePluginDir": str(directory / "flexvolume"),
        # Only the API server and the tests' own pods can reach it.
        "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "resolvConf": "",
        # kubelet must not manage the host's resources.
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "oomScoreAdj": 0,
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "evictionHard": {"memory.available": "0%"},
        # The images cannot be pulled again.
        "imageGCHighThresholdPercent": 100,
        # The maximum delay before a mounted Secret is updated.
        "syncFrequency": "5s",
    }
    config = directory / "kubelet.json"
    config.write_text(json.dumps(settings))
    return config


def _import_images(directory: Path) -> None:
    wait_until(Path(_SOCKET).exists, "containerd")
    for tag in (image.SANDBOX_IMAGE, *image.BUILD_ARGUMENTS):
        archive = directory / "image.tar"
        image.save_image(tag, archive)
        _run_command(*_CTR_COMMAND, "images", "import", str(archive))
        archive.unlink()


def _remove_containers() -> None:
    """Delete the containers. Their processes exit with the PID namespace, but their cgroups would leak."""
    if tasks := subprocess.check_output([*_CTR_COMMAND, "tasks", "list", "--quiet"], text=True).split():
        subprocess.run([*_CTR_COMMAND, "tasks", "delete", "--force", *tasks], capture_output=True)
    for parent in Path("/sys/fs/cgroup").glob("*/k8s.io"):
        with suppress(OSError):
            parent.rmdir()


def _run_command(*command: str) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def main(command: list[str]) -> None:
    """Build the images, and execute `command` in new Linux namespaces."""
    executables = (
        "buildah",
        "containerd",
        "debootstrap",
        "ip",
        "iptables",
        "runc",
        _CNI_BIN_DIRECTORY / "bridge",
    )
    if os.geteuid() != 0 or not all(map(shutil.which, executables)):
        sys.exit(f"A node needs root, and these Debian packages: {_PACKAGES}")
    image.build_images()
    namespaces = ["--mount", "--net", "--pid", "--uts", "--ipc", "--cgroup"]
    os.execvp("unshare", ["unshare", *namespaces, "--kill-child", "--mount-proc", *command])


if __name__ == "__main__":
    if sys.argv[1:2] != ["--"] or not sys.argv[2:]:
        sys.exit("usage: python -m devcluster.node -- COMMAND...")
    main(sys.argv[2:])
