"""`spec.substitute` substitutes variables as Flux does, but a value cannot escape its scalar."""

from devcluster.manifests import add_annotations, make_config_map, make_deployment
from devcluster.polling import wait_until

SOURCES = [{"kind": "ConfigMap", "name": "settings"}, {"kind": "Secret", "name": "vault"}]


def test_substitution_supports_flux_syntax_escaping_and_opt_out(tenant, repo):
    tenant.apply(make_config_map("settings", REGION="us", ZONE="a"))
    tenant.apply_secret("vault", {"TOKEN": "opensesame"})
    expected_by_template = {
        "${REGION}-${ZONE}": "eu-a",
        "${TOKEN}": "opensesame",
        "${TIER:=free}": "free",
        "${REGION:0:1} ${REGION/e/E}": "e Eu",
        "$${REGION} $REGION": "${REGION} $REGION",
    }
    script = add_annotations(
        make_config_map("script", run="${HOME}"), {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    )
    substituted = make_config_map(
        "substituted", **{str(index): text for index, text in enumerate(expected_by_template)}
    )
    repo.commit({"all.yaml": [substituted, script, make_deployment("web", replicas="${N}")]})

    tenant.deploy(
        repo, wait=False, substitute={"vars": {"REGION": "eu", "N": "3"}, "from": SOURCES}
    ).wait_until_ready()

    assert list(tenant.get_config_map_data("substituted").values()) == list(expected_by_template.values())
    assert tenant.get_config_map_data("script") == {"run": "${HOME}"}
    assert tenant.get("Deployment", "web")["spec"]["replicas"] == 3


def test_value_cannot_add_a_field_or_an_object(tenant, repo):
    value = "x\n  added: field\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: added}"
    repo.commit(
        {"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  key: ${V}\n  map: ${M}\n"}
    )

    tenant.deploy(repo, substitute={"vars": {"V": value, "M": "{a: b}"}}).wait_until_ready()

    assert tenant.list_names("ConfigMap") == {"a"}
    assert tenant.get_config_map_data("a") == {"key": value, "map": "{a: b}"}


def test_undefined_variable_is_an_error_that_names_the_object(tenant, repo):
    repo.commit({"a.yaml": make_config_map("incomplete", key="${UNDEFINED}")})

    message = tenant.deploy(repo, substitute={"vars": {"OTHER": "x"}}).wait_for_reason("BuildFailed")

    assert "incomplete" in message and "UNDEFINED" in message
    assert not tenant.list_names("ConfigMap")


def test_created_or_changed_source_triggers_a_render_and_a_deleted_one_changes_nothing(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a", key="${REGION:=none}/${TOKEN}")})
    tenant.apply_secret("vault", {"TOKEN": "first"})
    build = tenant.deploy(repo, substitute={"from": SOURCES})
    build.wait_for_reason("BuildFailed", "settings")

    tenant.apply(make_config_map("settings", REGION="eu"))
    wait_until(lambda: tenant.get_config_map_data("a") == {"key": "eu/first"})
    tenant.apply_secret("vault", {"TOKEN": "second"})
    wait_until(lambda: tenant.get_config_map_data("a") == {"key": "eu/second"})

    tenant.delete("ConfigMap", "settings")
    build.wait_for_reason("BuildFailed", "settings")
    assert tenant.get_config_map_data("a") == {"key": "eu/second"}


def test_nothing_is_substituted_without_spec_substitute(tenant, repo):
    repo.commit({"a.yaml": make_config_map("a", key="${HOME} $${HOME} ${X:=y}")})

    tenant.deploy(repo).wait_until_ready()

    assert tenant.get_config_map_data("a") == {"key": "${HOME} $${HOME} ${X:=y}"}
