"""Differential tests against kustomize on random repositories. FUZZ_SEEDS=500 runs more seeds."""

import os
from random import Random

import pytest

from tests.engine.random_repository import RandomRepository

SEEDS = range(int(os.environ.get("FUZZ_SEEDS", 4)))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_repository_matches_kustomize_or_fails_in_both_tools(project, seed):
    random, success_count = Random(seed), 0
    for index in range(20):
        repository = RandomRepository(random)
        project.write({f"{index}/{name}": content for name, content in repository.files.items()})
        root = f"{index}/{repository.root}"
        output = project.run_kustodian(root)
        assert output == project.run_kustomize(root), (
            project.path / root,
            project.stderr,
            project.kustomize_stderr,
        )
        success_count += output is not None
    assert success_count >= 8
