"""The package works outside the checkout, installed from a wheel or from a git URL."""

import subprocess
import sys
import venv
import zipfile
from importlib.metadata import Distribution

from packaging.requirements import Requirement

from devcluster import ROOT
from devcluster.manifests import decode_secret_data, make_sops_generator


def run_command(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def link_requirements(distribution, site_packages, extras=()):
    """Symlink the requirements of `distribution` into `site_packages`. pip would take a minute."""
    for requirement in map(Requirement, distribution.requires or ()):
        if not requirement.marker or any(
            requirement.marker.evaluate({"extra": extra}) for extra in ("", *extras)
        ):
            dependency = Distribution.from_name(requirement.name)
            for name in {file.parts[0] for file in dependency.files} - {"..", "__pycache__"}:
                if not (site_packages / name).exists():
                    (site_packages / name).symlink_to(dependency.locate_file(name))
            link_requirements(dependency, site_packages, requirement.extras)


def test_build_and_operator_work_from_a_wheel_and_from_a_git_url(tenant, repo, operator, age_key, tmp_path):
    venv_directory = tmp_path / "venv"
    venv.create(venv_directory)
    pip = [sys.executable, "-m", "pip", "--python", venv_directory / "bin/python"]
    run_command(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("kustodian-*.whl")
    assets = {str(path.relative_to(ROOT / "operator")) for path in ROOT.glob("operator/kustodian/web/*/*.*")}
    with zipfile.ZipFile(wheel) as archive:
        assert {asset for asset in assets if "__pycache__" not in asset} <= set(archive.namelist())
        assert "kustodian/web/static/live.js" in assets
    expected = run_command("kustomize", "build", ROOT / "examples/demo/base", cwd=tmp_path)

    (site_packages,) = venv_directory.glob("lib/*/site-packages")

    for name, origin in {"wheel": wheel, "git": f"git+{ROOT.as_uri()}"}.items():
        run_command(*pip, "install", "--no-compile", "--no-deps", "--force-reinstall", origin, cwd=tmp_path)
        link_requirements(
            next(Distribution.discover(name="kustodian", path=[str(site_packages)])), site_packages
        )
        assert (
            run_command(venv_directory / "bin/kustodian", "build", ROOT / "examples/demo/base", cwd=tmp_path)
            == expected
        )

        operator.command = [venv_directory / "bin/kustodian"]
        operator.restart()
        repo.commit(
            {
                "kustomization.yaml": {"generators": ["generator.yaml"]},
                "generator.yaml": make_sops_generator(name, envs=["db.env"]),
                "db.env": age_key.encrypt(f"ORIGIN={name}\n", "dotenv"),
            }
        )
        tenant.deploy(repo, name).wait_until_ready()
        assert {"ORIGIN": name} in map(decode_secret_data, tenant.list("Secret"))
