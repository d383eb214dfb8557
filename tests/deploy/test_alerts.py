import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from devcluster import ROOT

CASES = Path(__file__).with_name("alerts.yaml")
RULE_FILE = yaml.safe_load((ROOT / "deploy/components/alerts/rules.yaml").read_text())["spec"]
RULES = [rule for group in RULE_FILE["groups"] for rule in group["rules"]]


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, of Debian's `prometheus` package")
def test_alert_rules_pass_promtool_cases(tmp_path):
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(RULE_FILE))
    shutil.copy(CASES, tmp_path)

    for command in (["check", "rules", "rules.yaml"], ["test", "rules", CASES.name]):
        result = subprocess.run(["promtool", *command], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_firing_case():
    assert set(re.findall(r'alertname(?:="|: )(\w+)', CASES.read_text())) == {rule["alert"] for rule in RULES}


def test_every_alert_has_action_annotation():
    assert [rule["alert"] for rule in RULES if not rule["annotations"].get("action")] == []
