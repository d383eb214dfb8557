"""A directory that both `kustodian build` and the real kustomize can build."""

import subprocess

import pytest
import yaml

from kustodian.cli.main import run_command_line


class ProjectDirectory:
    """The working directory of a test, in which it runs `kustodian build` and `kustomize build`."""

    def __init__(self, path, capture):
        self.path = path
        self._capture = capture

    def write(self, files):
        """Write `files`. Each is bytes, a string, one document as a dict, or a tuple of documents."""
        for name, content in files.items():
            if not isinstance(content, str | bytes):
                documents = content if isinstance(content, tuple) else [content]
                content = yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True)
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def run_kustodian(self, *arguments):
        """Return the output for `arguments`, or None if the build fails with a user error."""
        exit_code = run_command_line(["build", *arguments])
        output, stderr = self._capture.readouterr()
        self.stderr = stderr.decode()
        assert "Traceback" not in self.stderr and ".py:" not in self.stderr, self.stderr
        assert (exit_code, bool(stderr)) == (0, False) or (exit_code, output) == (1, b""), self.stderr
        return None if exit_code else output.decode()

    def run_kustomize(self, *arguments):
        """Return kustomize's output for `arguments`, or None if it fails."""
        process = subprocess.run(["kustomize", "build", *arguments], capture_output=True)
        self.kustomize_stderr = process.stderr.decode()
        return None if process.returncode else process.stdout.decode()

    def assert_matches_kustomize(self, *arguments):
        """Assert that both tools print the same bytes for `arguments`, and return the objects."""
        output = self.run_kustodian(*arguments)
        assert output is not None, self.stderr
        assert output == self.run_kustomize(*arguments), self.kustomize_stderr
        return list(yaml.safe_load_all(output))

    def assert_differs_from_kustomize(self, *arguments):
        """Assert that kustomize fails or prints something else for `arguments`, and return our objects."""
        output = self.run_kustodian(*arguments)
        assert output is not None, self.stderr
        assert output != self.run_kustomize(*arguments)
        return list(yaml.safe_load_all(output))

    def get_build_error(self, *arguments):
        """Assert that the build fails for `arguments`, and return its error message."""
        assert self.run_kustodian(*arguments) is None
        return self.stderr.removeprefix("Error: ").rstrip("\n")


@pytest.fixture
def project(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.chdir(tmp_path)
    return ProjectDirectory(tmp_path, capsysbinary)
