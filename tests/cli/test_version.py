import tomllib
from pathlib import Path


def test_version_is_that_of_the_package(kustodian):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert kustodian("version") == (0, f"kustodian {project['version']}\n", "")
