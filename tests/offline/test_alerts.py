import yaml

from support.command import REPO, run

RULES, TESTS = REPO / "monitoring/alerts.yaml", REPO / "monitoring/alerts.test.yaml"


def test_every_alert_fires_when_it_should():
    run("promtool", "check", "rules", "--lint=all", "--lint-fatal", RULES)
    run("promtool", "test", "rules", TESTS)
    (group,) = yaml.safe_load(RULES.read_text())["groups"]
    checks = [
        c for test in yaml.safe_load(TESTS.read_text())["tests"] for c in test["alert_rule_test"]
    ]
    fired = {check["alertname"] for check in checks if "exp_alerts" in check}
    assert fired == {rule["alert"] for rule in group["rules"]}
