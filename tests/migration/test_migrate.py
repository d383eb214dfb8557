"""`kustodian migrate` on files, with real repositories."""

import pytest
import yaml

from devcluster.manifests import make_config_map, make_deployment, make_object, merge_metadata
from kustodian.api.build import KustomizeBuild
from kustodian.cli.main import run_command_line
from kustodian.render.local import render_spec

NOTIFICATION_API = "notification.toolkit.fluxcd.io/v1"


def make_flux_object(api_version, kind, name, **spec):
    return merge_metadata(make_object(api_version, kind, name, spec=spec), namespace="flux-system")


def make_source(repo, **spec):
    spec = {"url": repo.url, "ref": {"branch": "main"}} | spec
    return make_flux_object("source.toolkit.fluxcd.io/v1", "GitRepository", "git", **spec)


def make_kustomization(name, **spec):
    spec = {"path": f"./{name}", "prune": True, "sourceRef": {"kind": "GitRepository", "name": "git"}} | spec
    return make_flux_object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, **spec)


def make_application(repo, name, source=(), **spec):
    spec = {"destination": {"name": "in-cluster", "namespace": "shop"}} | spec
    spec["source"] = {"repoURL": repo.url, "path": name, **dict(source)}
    return make_object("argoproj.io/v1alpha1", "Application", name, spec=spec)


class Result:
    def __init__(self, exit_code, output):
        self.exit_code, self.report = exit_code, output.err
        self.objects = {
            (item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(output.out)
        }
        self.problems = [line for line in output.err.splitlines() if line.startswith("# Problem")]

    def get_spec(self, name, kind="KustomizeBuild"):
        return self.objects[kind, name]["spec"]

    def render_build(self, name, repo):
        manifest = self.objects["KustomizeBuild", name]
        manifest["spec"]["source"]["commit"] = repo.head
        return render_spec(KustomizeBuild.parse_strict(manifest).spec).objects


@pytest.fixture
def run_migrate(tmp_path, capsys):
    def run_on_objects(*objects, flags=()):
        (tmp_path / "input.yaml").write_text(yaml.safe_dump_all(objects))
        exit_code = run_command_line(["migrate", "-f", str(tmp_path / "input.yaml"), *flags])
        return Result(exit_code, capsys.readouterr())

    return run_on_objects


def test_common_metadata_and_force_change_no_pod_template(repo, run_migrate):
    repo.commit({"app/web.yaml": make_deployment("web")})
    metadata = {"labels": {"team": "a"}, "annotations": {"note": "b"}}

    result = run_migrate(make_source(repo), make_kustomization("app", commonMetadata=metadata, force=True))

    (deployment,) = result.render_build("app", repo)
    assert result.exit_code == 0
    assert deployment["spec"] == make_deployment("web")["spec"]
    assert deployment["metadata"]["labels"]["team"] == "a"
    assert deployment["metadata"]["annotations"] == {"note": "b", "kustodian.dev/recreate": "enabled"}


def test_parent_patches_reach_children_and_parent_omits_only_converted_ones(repo, run_migrate):
    oci_child = make_kustomization("oci", sourceRef={"kind": "OCIRepository", "name": "oci"})
    child = make_kustomization("app", targetNamespace="${TARGET}")
    repo.commit({"root/all.yaml": [child, oci_child], "app/a.yaml": make_config_map("a")})
    patch = {"target": {"kind": "Kustomization"}, "patch": "[{op: add, path: /spec/timeout, value: 7m}]"}
    root = make_kustomization(
        "root", patches=[patch], postBuild={"substitute": {"TARGET": "shop"}}, wait=True
    )
    later = make_kustomization("later", path="app", dependsOn=[{"name": "root"}])

    result = run_migrate(make_source(repo), root, child, later)

    assert result.get_spec("app")["timeout"] == "7m"
    assert result.get_spec("app")["overlay"] == {"namespace": "shop"}
    assert [item["name"] for item in result.get_spec("later")["dependsOn"]] == ["root", "app"]
    assert [item["metadata"]["name"] for item in result.render_build("root", repo)] == ["oci"]
    (problem,) = result.problems
    assert "Kustomization flux-system/oci: spec.sourceRef" in problem
    assert result.report.index("fluxcd.io/root --type") < result.report.index("fluxcd.io/app --type")
    assert "fluxcd.io/oci" not in result.report


@pytest.mark.parametrize(
    ("source_fields", "fields", "expected_field"),
    [
        ({"verify": {"secretRef": {"name": "keys"}}}, {}, "GitRepository flux-system/git spec.verify"),
        ({"ref": {"branch": "main", "future": 1}}, {}, "spec.ref.future: is an unknown field"),
        ({}, {"future": False}, "spec.future: is an unknown field"),
        ({}, {"prune": "yes"}, "spec.prune: must be a boolean"),
        ({}, {"decryption": {"provider": "sops"}}, "spec.decryption.secretRef"),
        ({}, {"healthChecks": [{"kind": "Deployment", "name": "other"}]}, "spec.healthChecks[0]"),
        ({}, {"path": "missing"}, "does not render"),
    ],
)
def test_unmappable_field_is_reported_and_suspends_the_build(
    repo, run_migrate, source_fields, fields, expected_field
):
    repo.commit({"app/a.yaml": make_config_map("a")})

    result = run_migrate(make_source(repo, **source_fields), make_kustomization("app", **fields))

    (problem,) = result.problems
    assert result.exit_code == 1
    assert expected_field in problem
    assert result.get_spec("app")["suspend"] is True


def test_default_service_account_of_flux_is_not_replaced_by_an_administrator(repo, run_migrate):
    repo.commit({"app/a.yaml": make_config_map("a")})
    controller = make_deployment(
        "kustomize-controller", container={"args": ["--default-service-account=flux"]}
    )

    result = run_migrate(make_source(repo, secretRef={"name": "git"}), make_kustomization("app"), controller)

    assert result.get_spec("app")["serviceAccountName"] == "flux"
    assert [kind for kind, _ in result.objects] == ["Role", "RoleBinding", "KustomizeBuild"]
    assert result.objects["Role", "kustodian-inputs:app"]["rules"][0]["resourceNames"] == ["git"]


def test_generated_artifact_resolves_to_its_repository(repo, run_migrate):
    repo.commit({"apps/shop/a.yaml": make_config_map("a")})
    generator = make_flux_object(
        "source.extensions.fluxcd.io/v1beta1",
        "ArtifactGenerator",
        "split",
        sources=[{"alias": "repo", "kind": "GitRepository", "name": "git"}],
        artifacts=[{"name": "{app}", "copy": [{"from": "@repo/apps/{app}/**", "to": "@artifact/{app}/"}]}],
    )
    kustomization = make_kustomization("shop", sourceRef={"kind": "ExternalArtifact", "name": "shop"})

    assert (
        run_migrate(make_source(repo), generator, kustomization).get_spec("shop")["source"]["path"]
        == "apps/shop"
    )


def test_alert_and_receiver_become_a_notifier_and_a_webhook(repo, run_migrate):
    repo.commit({"app/a.yaml": make_config_map("a")})
    result = run_migrate(
        make_source(repo),
        make_kustomization("app"),
        make_flux_object(
            NOTIFICATION_API, "Provider", "chat", type="slack", address="https://chat.example/hunter2"
        ),
        make_flux_object(
            NOTIFICATION_API,
            "Alert",
            "chat",
            providerRef={"name": "chat"},
            eventSources=[{"kind": "Kustomization", "name": "app"}],
        ),
        make_flux_object(
            NOTIFICATION_API,
            "Receiver",
            "push",
            type="github",
            secretRef={"name": "hook"},
            resources=[{"kind": "GitRepository", "name": "git"}],
        ),
    )

    assert result.exit_code == 0
    (expression,) = result.get_spec("chat", "KustomizeNotifier")["selector"]["matchExpressions"]
    assert [result.objects["KustomizeBuild", "app"]["metadata"]["labels"][expression["key"]]] == expression[
        "values"
    ]
    assert result.get_spec("app")["track"]["webhook"] == {"secretRef": {"name": "hook"}}
    assert "hunter2" not in result.report + str(result.objects)


def test_application_options_are_mapped(repo, run_migrate):
    repo.commit(
        {
            "app/web.yaml": make_deployment("web", "app:1"),
            "app/kustomization.yaml": {"resources": ["web.yaml"]},
        }
    )
    application = make_application(
        repo,
        "app",
        {"kustomize": {"images": ["app=registry:5000/app:2"], "replicas": [{"name": "web", "count": "3"}]}},
        syncPolicy={
            "syncOptions": ["CreateNamespace=true"],
            "managedNamespaceMetadata": {"labels": {"a": "b"}},
        },
        ignoreDifferences=[{"kind": "Service", "jqPathExpressions": ['.metadata.labels["a/b"]']}],
    )

    result = run_migrate(application)

    spec, (deployment,) = result.get_spec("app"), result.render_build("app", repo)
    assert result.exit_code == 0
    assert deployment["spec"]["replicas"] == 3
    assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == "registry:5000/app:2"
    assert (spec["approval"], spec["drift"], spec["deletionPolicy"]) == ("Manual", "Report", "Orphan")
    assert spec["ignore"] == [
        {"target": {"group": "^$", "kind": "Service"}, "paths": ["/metadata/labels/a~1b"]}
    ]
    assert result.objects["Namespace", "shop"]["metadata"]["labels"] == {"a": "b"}


def test_helm_parameters_override_values_with_the_types_of_set(repo, run_migrate):
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n"
    repo.commit(
        {
            "app/Chart.yaml": {"apiVersion": "v2", "name": "c", "version": "1.0.0"},
            "app/templates/a.yaml": template,
        }
    )
    parameters = [
        {"name": "a.count", "value": "2"},
        {"name": r"a.b\.c", "value": "true", "forceString": True},
    ]

    result = run_migrate(
        make_application(repo, "app", {"helm": {"values": "a: {count: 1, tag: x}", "parameters": parameters}})
    )

    assert result.exit_code == 0, result.report
    assert result.get_spec("app")["helm"] == {
        "releaseName": "app",
        "values": {"a": {"count": 2, "tag": "x", "b.c": "true"}},
    }


def test_application_set_is_expanded_and_its_project_confines_the_builds(repo, run_migrate):
    repo.commit(
        {f"apps/{path}.yaml": make_config_map(path[-1]) for path in ("one/a", "one/nested/b", "two/c")}
    )
    template = make_application(repo, "{{path.basename}}", {"path": "{{path}}"}, project="team")
    directories = [{"path": "apps/*"}, {"path": "apps/two", "exclude": True}]
    spec = {"generators": [{"git": {"repoURL": repo.url, "directories": directories}}], "template": template}
    project = make_object(
        "argoproj.io/v1alpha1", "AppProject", "team", spec={"destinations": [{"namespace": "shop"}]}
    )

    result = run_migrate(make_object("argoproj.io/v1alpha1", "ApplicationSet", "all", spec=spec), project)

    assert result.exit_code == 0, result.report
    assert [kind for kind, _ in result.objects] == [
        "Namespace",
        "ServiceAccount",
        "RoleBinding",
        "KustomizeBuild",
    ]
    assert [item["metadata"]["name"] for item in result.render_build("one", repo)] == ["a"]
    assert result.report.index("--cascade=orphan") < result.report.index("argoproj.io/one")


def test_remote_destination_gets_no_build(repo, run_migrate):
    result = run_migrate(make_application(repo, "app", destination={"server": "https://other.example"}))
    assert (result.exit_code, result.objects) == (1, {})
