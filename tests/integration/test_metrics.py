"""/metrics, the rules and dashboard that use it, and the log."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import Cluster, Deployment, Standalone, require_program, run, wait_until
from harness.metrics import Scrape

ROOT = Path(__file__).resolve().parents[2]
MONITORING = ROOT / "deploy/monitoring"
SPIN = "local function now() local t = redis.call('TIME') return t[1] * 1000 + t[2] / 1000 end " \
       "local began = now() while now() - began < tonumber(ARGV[1]) do end"


def promtool(*arguments, text=None):
    result = subprocess.run([require_program("promtool"), *arguments], input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(params=["", "cluster_"], ids=["standalone", "router"])
def serve_with_http(request, launch):
    """A server, and what the names of its keyspace's metrics begin with."""
    return launch(Cluster(shards=2, threads=2, http=True) if request.param else Standalone(http=True)), request.param


def test_every_alert_has_a_unit_test_that_passes():
    promtool("test", "rules", MONITORING / "alerts_test.yml")
    alerts = set(re.findall(r"- alert: (\w+)", (MONITORING / "alerts.yml").read_text()))
    assert alerts == set(re.findall(r"- alertname: (\w+)", (MONITORING / "alerts_test.yml").read_text()))
    assert alerts == set(re.findall(r"`(Ringcache\w+)`", (ROOT / "docs/monitoring.md").read_text()))


def test_promtool_accepts_the_metrics_and_rules_dashboard_and_manual_name_only_real_ones(launch, tmp_path):
    cluster = launch(Deployment("--zone", 'a"b\\c\n} 1é', shards=1, replicas=0, http=True))
    standalone = launch(Standalone(http=True))
    for server in cluster.router, standalone:
        server.client().must("SET", "a", 1, "EX", 100)
    scrapes = [Scrape(process) for process in (cluster.router, cluster.nodes[0], standalone)]
    labels = {}
    for scrape in scrapes:
        promtool("check", "metrics", text=scrape.text)
        for name, own, _ in scrape.samples:
            labels.setdefault(name, {"namespace", "job", "instance"}).update(own)
    assert all(name.startswith("ringcache_") for name in labels)
    assert scrapes[0]("cluster_node_up", node_zone=r'a\"b\\c\n} 1é') == 1

    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query{i}", "expr": query} for i, query in enumerate(queries)]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "queries.yml")
    alerts = re.findall(r"expr: (.*?)\n +(?:for|labels):", (MONITORING / "alerts.yml").read_text(), re.DOTALL)
    assert queries and alerts
    for query in queries + alerts:
        names = set(re.findall(r"ringcache_\w+", query))
        assert names and names <= set(labels), query
        grouped = re.findall(r"\w+", " ".join(re.findall(r"\b(?:by|on) \((.*?)\)", query)))
        assert {*grouped, *re.findall(r'(\w+)=~?"', query)} <= set().union(*map(labels.get, names)), query

    tables = (ROOT / "docs/monitoring.md").read_text().split("## Metrics")[1].split("## Alerts")[0]
    documented = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| ([^|]*)", tables, re.MULTILINE)))
    assert set(documented) == set(re.findall(r"^# TYPE ringcache_(\w+)", "".join(s.text for s in scrapes), re.M))


def test_counters_follow_what_clients_do(serve_with_http):
    server, prefix = serve_with_http
    client = server.client()
    assert Scrape(server)("error_replies_total", code="OOM") == 0
    client.pipeline([["SET", "a", "x"], ["GET", "a"], ["GET", "a"], ["GET", "b"], ["INCR", "a"], ["GET"],
                     ["AUTH", "nobody", "x"]])
    scrape = Scrape(server)
    assert [scrape(f"commands{kind}_total", command="get") for kind in ("", "_failed", "_rejected")] == [3, 0, 1]
    assert scrape("commands_failed_total", command="incr") == 1 and scrape("error_replies_total", code="ERR") == 2
    assert scrape("access_denied_total", reason="auth") == 1
    assert (scrape(f"{prefix}keyspace_hits_total"), scrape(f"{prefix}keyspace_misses_total")) == (2, 1)
    name, labels = ("cluster_node_keys", {"role": "primary"}) if prefix else ("keys", {})
    wait_until(lambda: Scrape(server)(name, **labels) == 1, "the key to be counted")


def test_latency_is_what_a_client_waits_but_not_for_keys(serve_with_http):
    server, _ = serve_with_http
    client = server.client()
    client.must("EVAL", SPIN, 0, 110)
    client.must("BLPOP", "list", 0.01)
    scrape = Scrape(server)
    assert [scrape("command_duration_seconds_bucket", kind="script", le=le) for le in (0.1, "+Inf")] == [0, 1]
    assert scrape("command_duration_seconds_sum", kind="script") >= 0.109
    assert scrape("command_duration_seconds_count", kind="write") == 0

    client.pipeline([["GET", "a"]] * 20_000)
    assert 16_000 < Scrape(server)("command_duration_seconds_count", kind="read") <= 20_001


def test_a_failover_shows_in_the_metrics_and_takes_no_counter_back(launch):
    cluster = launch(Deployment(shards=1, replicas=1, threads=1, http=True))
    router, primary, replica, client = cluster.router, cluster.primary(), cluster.replica(), cluster.client()
    client.pipeline([["GET", "a"]] * 50)
    before = Scrape(router)
    assert (before("cluster_healthy"), before("cluster_shard_copies_in_sync", shard=1)) == (1, 2)
    assert before("cluster_keyspace_misses_total") == 50
    primary.kill()
    cluster.wait_primary(replica)
    client.must("SET", "b", 1)
    wait_until(lambda: 'role="primary"' in Scrape(replica).text and Scrape(router)("cluster_shard_served"), "the news")
    client.pipeline([["GET", "a"]] * 5)
    after = Scrape(router)
    assert after("cluster_keyspace_misses_total") == 55 and after("cluster_shard_term") > before("cluster_shard_term")
    assert [after(f"cluster_{name}") for name in ("healthy", "node_up", "shard_copies_in_sync")] == [0, 1, 1]


def test_probes_and_metrics_answer_during_a_long_script(launch):
    cluster = launch(Deployment(shards=1, replicas=0, http=True))
    node, client = cluster.nodes[0], cluster.client()
    used = Scrape(node)("memory_used_bytes")
    client.send("EVAL", "while true do end", 0)
    scrape = wait_until(lambda: (now := Scrape(node))("engine_busy_seconds") > 0.5 and now, "a busy engine")
    assert [node.get(path).status for path in ("/healthz", "/readyz")] == [200, 200] and not client.readable()
    assert scrape("memory_used_bytes") > used / 2
    assert Scrape(cluster.router)("cluster_shard_served") == 1
    node.kill()


def test_a_busy_node_does_not_go_by_a_password_that_may_be_old(launch):
    server = launch(Standalone(http=True))
    assert server.get("/metrics").status == 200
    client = server.client()
    client.must("CONFIG", "SET", "requirepass", "new")
    client.send("EVAL", "while true do end", 0)
    assert server.get("/metrics").status in (401, 503)
    wait_until(lambda: server.get("/metrics").status == 503, "a busy engine")
    assert [server.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]
    server.kill()


def test_a_json_log_tells_each_change_of_topology_and_its_cause(launch):
    cluster = launch(Cluster("--log-format", "json", shards=1, replicas=1))
    primary = cluster.primary(1)
    cluster.kill_child(primary["pid"])
    wait_until(lambda: "has restarted" in cluster.log() and cluster.healthy(), "the node to be back")
    printed = re.compile(r"$|ringcache is up|  (connect|status) ")  # on standard output
    lines = [json.loads(line) for line in cluster.log().splitlines() if not printed.match(line)]
    assert {line["program"] for line in lines} == {"ringcache", "ringcache-router", "ringcache-node"}
    assert all(re.fullmatch(r"[-\d]{10}T[:\d]{8}\.\d{3}Z", line["time"]) and line["pid"] > 0 for line in lines)
    changes = [line for line in lines if line.get("event") == "topology"]
    assert {line["epoch"] for line in changes} >= set(range(2, max(line["epoch"] for line in changes)))
    promotion, = (line for line in changes if f"is the primary, because node {primary['id']}" in line["message"])
    assert promotion["level"] == "warning"

    failure = run("ringcache-node", "--log-format", "json", "--maxmemory", 'a"\n\x1b\udcff')
    assert failure.returncode == 1 and """'a"\\x0a\\x1b\ufffd'""" in json.loads(failure.stderr)["message"]
    assert "must be text or json" in run("ringcache-node", "--log-format", "xml").stderr
