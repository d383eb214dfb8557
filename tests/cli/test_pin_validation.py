"""`kustodian pin --check` validates the spec, except for values that are supplied later."""

import pytest

from devcluster.manifests import make_config_map


@pytest.fixture(autouse=True)
def commit_manifest(repo):
    repo.commit({"a.yaml": make_config_map("a")})


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        ({"spec": ["pruning: CANARY"]}, "spec.pruning: unknown field"),
        ({"source": ["branch: CANARY"]}, "spec.source.branch: unknown field"),
        ({"spec": ["pruning: ${CANARY}"]}, "spec.pruning: unknown field"),
        ({"spec": ["overlay_mode: Merge"]}, "spec.overlay_mode: unknown field"),
        ({"spec": ["prune: CANARY"]}, "spec.prune: "),
        ({"spec": ["wait: [CANARY]"]}, "spec.wait: "),
        ({"spec": ["prune: ${POLICY}", "drift: CANARY"]}, "spec.drift: "),
    ],
)
def test_check_rejects_unknown_field_and_invalid_value(kustodian, write_build, lines, expected_message):
    file = write_build(**lines)
    before = file.read_text()

    code, _, err = kustodian("pin", "--check", file)

    assert code == 1
    assert expected_message in err and "build.yaml" in err
    assert "CANARY" not in err
    assert file.read_text() == before


@pytest.mark.parametrize(
    "line",
    [
        "prune: Safe",
        "prune: ${POLICY}",
        "wait: ${WAIT}",
        "prune: null",
        "overlay: {namePrefix: null}",
        "prune: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]",
    ],
)
def test_check_accepts_valid_value_variable_null_and_ciphertext(kustodian, write_build, line):
    code, _, err = kustodian("pin", "--check", write_build(spec=[line]))

    assert code == 0, err


def test_check_accepts_missing_field_that_overlay_may_supply(kustodian, write_build):
    file = write_build()
    file.write_text(file.read_text().replace("  serviceAccountName: deployer\n", ""))

    code, _, err = kustodian("pin", "--check", file)

    assert code == 0, err
