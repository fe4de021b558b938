"""The example dashboard and alert rules, asked of a Prometheus that scrapes a node."""

import json

import httpx
import pytest
import yaml

from harness import ROOT, wait_until
from harness.collector import Collector
from harness.mcp import McpServer, mcp_config, use

DASHBOARD = json.loads((ROOT / "examples/dashboard.json").read_text())
VARIABLES = {"$job": "atp", "$__rate_interval": "5m", "$__range": "6h"}


@pytest.fixture
def node(lab, nginx, bucket):
    archive = bucket.config()
    config = mcp_config(
        McpServer(lab).url,
        http=f"atp_slots 4; atp_audit_log audit.log; {Collector(lab).config()} {archive['http']}",
        server="location = /metrics { atp_metrics; }",
    )
    config["files"] = config["files"] | archive["files"]
    return nginx(**config, model="price input=1 output=1;")


@pytest.fixture
def prometheus(lab, node):
    """Returns the `data` of a route of its API, once it has scraped the node."""
    home, port = lab.directory("prometheus"), lab.port()
    config = {
        "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
        "rule_files": [str(ROOT / "examples/alerts.yml")],
        "scrape_configs": [{"job_name": "atp", "static_configs": [{"targets": [node.address]}]}],
    }
    (home / "prometheus.yml").write_text(yaml.safe_dump(config))
    lab.spawn(
        [
            "prometheus",
            f"--config.file={home}/prometheus.yml",
            f"--storage.tsdb.path={home}/data",
            f"--web.listen-address=127.0.0.1:{port}",
        ],
        port,
    )

    def get(route, **params):
        reply = httpx.get(f"http://127.0.0.1:{port}/api/v1/{route}", params=params, timeout=20)
        assert reply.is_success, reply.text
        return reply.json()["data"]

    wait_until(
        lambda: httpx.get(f"http://127.0.0.1:{port}/-/ready", timeout=20).is_success, "Prometheus"
    )
    wait_until(lambda: get("query", query="atp_redis_up")["result"], "a scrape", 60)
    return get


def test_every_query_of_the_dashboard_has_numbers_and_every_alert_evaluates(
    prometheus, chat, model
):
    def has_numbers(target):
        expression = target["expr"]
        for name, value in VARIABLES.items():
            expression = expression.replace(name, value)
        found = prometheus("query", query=expression)["result"]
        legend = target.get("legendFormat", "")
        for series in found:
            assert legend.count("{{") == sum(
                f"{{{{{name}}}}}" in legend for name in series["metric"]
            )
        return any(series["value"][1] != "NaN" for series in found)

    # A counter that first appears with a value shows no rate until it grows.
    use(chat, model, "echo")
    wait_until(lambda: prometheus("query", query="atp_turns_total > 0")["result"], "a scrape")
    use(chat, model, "echo")

    for panel in DASHBOARD["panels"]:
        for target in panel["targets"]:
            wait_until(lambda target=target: has_numbers(target), panel["title"])

    assert prometheus("label/job/values", **{"match[]": "atp_redis_up"}) == ["atp"]
    (group,) = prometheus("rules")["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
