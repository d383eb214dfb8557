"""Runs the examples of docs/init.md."""

import subprocess

import pytest

from devcluster.doc_examples import read_examples

PAGE = "docs/init.md"


@pytest.mark.parametrize(
    ("heading", "file", "expected_content"),
    [
        ("Scaffolding", "cluster/shop-qa/build.yaml", "path: overlays/qa"),
        ("A cluster repository", "cluster/blog-staging/build.yaml", "path: apps/blog/overlays/staging"),
        ("Chaining", "cluster/gitops/build.yaml", "path: cluster"),
        ("A pattern in Python", "CODEOWNERS", "@example/payments"),
        ("A pattern in any language", "base/kustomization.yaml", "LOG_LEVEL=debug"),
    ],
)
def test_example_writes_documented_file(project_directory, heading, file, expected_content):
    for name, language in (("owners.py", "python"), ("verbose", "bash")):
        (project_directory / name).write_text(*read_examples(PAGE, language))
    (project_directory / "verbose").chmod(0o755)

    subprocess.run(["sh", "-ec", *read_examples(PAGE, "sh", heading)], check=True)

    assert expected_content in (project_directory / file).read_text()
