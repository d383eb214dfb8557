"""The engine reports the duration of plugin runs, and runs a proxy in the roles of the plugin it wraps."""

import json
import time

import pytest

from kustodian.engine.accumulator import ResourceAccumulator
from kustodian.engine.build import Engine
from kustodian.engine.plugin import PluginProxy
from kustodian.engine.runner import run_plugin
from kustodian.plugins.registry import PluginRegistry
from kustodian.plugins.sops import Keyring, SopsDecryptor
from kustodian.sdk import BuildError, Generator, Resource, Schema, Validator
from kustodian.source.remotes.floating import FloatingResolver
from kustodian.source.trees.directory import DirectoryTree

DELAY_SECONDS = 0.02


class SlowGenerator(Generator):
    def generate(self, context):
        yield Resource({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
        time.sleep(DELAY_SECONDS)


class NoopValidator(Validator):
    def validate(self, resources, context):
        return []


def make_config(api_version, kind):
    return json.dumps({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}})


def test_hook_reports_duration_of_listed_plugins_only(project):
    kustomization = {
        "namePrefix": "a-",
        "generators": [make_config("example.com/v1", "SlowGenerator")],
        "transformers": [make_config("builtin", "LabelTransformer")],
        "validators": [
            make_config("example.com/v1", "NoopValidator"),
            make_config("builtin", "AnnotationsTransformer"),
        ],
    }
    project.write({"kustomization.yaml": kustomization})
    runs = []
    engine = Engine(
        PluginRegistry(classes_by_kind={"SlowGenerator": SlowGenerator, "NoopValidator": NoopValidator}),
        FloatingResolver(),
        decryptor=SopsDecryptor(Keyring([])),
        on_plugin_run=lambda kind, seconds: runs.append((kind, seconds)),
    )

    engine.build(DirectoryTree(), ".")

    assert [kind for kind, _ in runs] == [
        "SlowGenerator",
        "LabelTransformer",
        "NoopValidator",
        "AnnotationsTransformer",
    ]
    assert runs[0][1] >= DELAY_SECONDS


def test_proxy_runs_only_in_role_of_wrapped_plugin():
    class DelegatingProxy(PluginProxy):
        def generate(self, context):
            return self.wrapped.generate(context)

    proxy, accumulator = DelegatingProxy(SlowGenerator()), ResourceAccumulator(Schema())

    run_plugin("generators", proxy, accumulator, context=None)

    assert len(accumulator.resources) == 1
    with pytest.raises(BuildError, match="SlowGenerator cannot be listed under transformers"):
        run_plugin("transformers", proxy, accumulator, context=None)
