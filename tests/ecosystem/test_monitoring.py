"""The alert rules and the dashboard's queries, in a real Prometheus."""

import json
import urllib.parse
import urllib.request

import pytest

from tests.ecosystem.programs.packaged import from_debian
from tests.ecosystem.programs.running import free_ports, running
from tests.ecosystem.programs.steps import step
from tests.pipeline.harness.backend import Reply, eventually
from tests.pipeline.harness.traffic import logs_request, one_run
from tests.support.deployment import ALERTS, alert_rules, dashboard_queries

UP = {'up{job="firstfault"}': "1x120"}
REFUSED = 'refused_requests_total{reason="%s"}'
DROPPED = 'dropped_items_total{destination="d",reason="%s"}'
RELOADS = 'contract_reloads_total{result="%s"}'
CRASHES = 'judge_failures_total{reason="crash"}'
FAILED, PASSED = (f'verdicts_total{{verdict="{verdict}"}}' for verdict in ("failed", "passed"))
CHANGED = 'verdict_changes_total{from="%s",to="%s"}'
EVICTED = 'evicted_traces_total{state="%s"}'
UNKNOWN, PASS, UNMATCHED = (
    f'check_outcomes_total{{check="c",outcome="{o}"}}' for o in ("unknown", "pass", "unmatched")
)

# Two hours of samples, one a minute, in promtool's notation; and what fires at their end.
CASES = {
    "all is well": ({FAILED: "0+1x120", PASSED: "0+50x120", UNKNOWN: "0+1x120", PASS: "0+50x120"}, None),
    "scrapes fail": ({'up{job="firstfault"}': "1x110 0x10"}, "FirstfaultDown"),
    "the target is gone": ({'up{job="firstfault"}': "1x100"}, "FirstfaultDown"),
    "a restart": ({'up{job="firstfault"}': "1x118 0 0"}, None),
    "no room for minutes": ({REFUSED % "unavailable": "_x110 1+5x10"}, "FirstfaultPushingBack"),
    "no room for a moment": ({REFUSED % "unavailable": "0x114 9x5"}, None),
    "a wrong token": ({REFUSED % "unauthenticated": "0+5x120"}, "FirstfaultRefusingRequests"),
    "an outage": ({'queue_age_seconds{destination="d"}': "0x110 0+60x10"}, "FirstfaultExportStalled"),
    "a short outage": ({'queue_age_seconds{destination="d"}': "0x117 0+60x3"}, None),
    "the first drop": ({DROPPED % "refused": "_x115 1x5"}, "FirstfaultDroppingData"),
    "a further drop": ({DROPPED % "shed": "1x115 2x5"}, "FirstfaultDroppingData"),
    "an old drop": ({DROPPED % "refused": "_x60 1x60"}, None),
    "a backend that takes no logs": ({DROPPED % "no_route": "0+9x120"}, None),
    "too few workers": ({"judge_backlog_traces": "0+100x120"}, "FirstfaultJudgingBehind"),
    "a burst": ({"judge_backlog_traces": "0x117 5000x3"}, None),
    "the first crash": ({CRASHES: "_x115 1x5"}, "FirstfaultJudgingFailed"),
    "a further crash": ({CRASHES: "1x115 2x5"}, "FirstfaultJudgingFailed"),
    "a bad contract": ({RELOADS % "failed": "_x115 1x5"}, "FirstfaultContractsNotReloaded"),
    "a good contract": ({RELOADS % "succeeded": "_x115 1x5"}, None),
    "the store is down": ({"store_queue_age_seconds": "0x110 0+60x10"}, "FirstfaultStoreStalled"),
    "a revoked webhook": ({'alerts_total{route="r",result="retried"}': "0x110 0+2x10"}, "FirstfaultAlertsFailing"),
    "an alert is sent again": ({'alerts_total{route="r",result="retried"}': "0x110 1x10"}, None),
    "a fifth fail": ({FAILED: "0+2x120", PASSED: "0+8x120"}, "AgentRunsFailing"),
    "a fifth fail, and then pass": (
        {FAILED: "0+2x120", PASSED: "0+8x120", CHANGED % ("failed", "passed"): "0+2x120"},
        None,
    ),
    "a fifth pass, and then fail": (
        {FAILED: "0x120", PASSED: "0+10x120", CHANGED % ("passed", "failed"): "0+2x120"},
        "AgentRunsFailing",
    ),
    "no room for runs that wait": ({EVICTED % "awaiting": "0x115 9x5"}, "FirstfaultEvictingRuns"),
    "a shorter retention": ({EVICTED % "kept": "0+9x120"}, None),
    "too few runs to tell": ({FAILED: "0x110 1x10", PASSED: "0x110 2x10"}, None),
    "content is off": ({UNKNOWN: "0+5x120", PASS: "0+1x120", UNMATCHED: "0+90x120"}, "AgentCheckBlind"),
}


def test_every_alert_has_a_case():
    assert {alert for _, alert in CASES.values()} - {None} == {rule["alert"] for rule in alert_rules()}


@pytest.mark.parametrize("case", CASES)
def test_the_right_alert_fires_and_no_other(case, tmp_path):
    given, alert = CASES[case]
    series = UP | {name if name in UP else f"firstfault_{name}": values for name, values in given.items()}
    firing = {
        "expr": 'group by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "120m",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    test = {"interval": "1m", "input_series": inputs, "promql_expr_test": [firing]}
    (path := tmp_path / "case.json").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    assert "SUCCESS" in step(from_debian("prometheus", "promtool"), "test", "rules", path)


def test_every_panel_has_data_from_a_real_service(serve, backend, tmp_path):
    service, (port,) = serve(), free_ports(1)
    backend.respond = lambda signal, body: Reply(404 if signal == "logs" else 200)
    service.send(*one_run()[1])
    service.send(logs_request({"body": {"string_value": "dropped"}}), signal="logs")
    assert service.post(b"refused").status == 400
    service.wait(10)

    job = {
        "job_name": "firstfault",
        "scrape_interval": "1s",
        "static_configs": [{"targets": [service.addresses["http"]]}],
    }
    (config := tmp_path / "prometheus.json").write_text(
        json.dumps({"scrape_configs": [job], "rule_files": [str(ALERTS)]})
    )
    command = [
        from_debian("prometheus", "prometheus"),
        f"--config.file={config}",
        f"--storage.tsdb.path={tmp_path / 'prometheus'}",
        f"--web.listen-address=127.0.0.1:{port}",
    ]

    def series(query):
        query = query.replace("$instance", ".*").replace("$__rate_interval", "5m")
        url = f"http://127.0.0.1:{port}/api/v1/query?{urllib.parse.urlencode({'query': query})}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
            return json.load(reply)["data"]["result"]

    log = tmp_path / "log"
    with running(command, log, lambda: b"Server is ready" in log.read_bytes()):
        eventually(lambda: series("count_over_time(firstfault_open_traces[5m]) > 1"))
        assert [query for query in dashboard_queries() if not series(query)] == []
