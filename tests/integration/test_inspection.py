"""The subcommands that only look: status, locate, top, hotkeys, memory and check."""

import contextlib
import json
import re
import threading

import pytest

from harness import Cluster, Deployment, free_port, key_slot, paused, run, wait_until
from harness.terminal import Terminal


def ask(cluster, *arguments, status=0):
    result = cluster.cli(*arguments, "--json")
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


@contextlib.contextmanager
def repeating(client, commands):
    stop = threading.Event()

    def work():
        while not stop.wait(0.001):
            client.pipeline(commands)
    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def test_status_shows_shares_and_replicas_and_says_what_is_wrong(launch):
    site = launch(Deployment(shards=2, replicas=1))
    status = site.status()
    assert [(shard["share"], shard["replicas_in_sync"], shard["state"]) for shard in status["ring"]] == [
        (0.5, 1, "ok")] * 2
    assert [(node["role"], node["slots"], node["in_sync"]) for node in status["nodes"]] == [
        ("primary", 8192, True), ("replica", 0, True)] * 2

    site.replica(2).kill()
    result = site.router.cli("status")
    assert result.returncode == 2 and "Shard 2 has 0 of 1 replica in sync" in result.stdout
    assert f"ringcache-node --join {site.router.admin}" in result.stdout


def test_colour_is_only_for_a_terminal_that_wants_it(cluster):
    assert "\x1b" not in cluster.cli("status").stdout
    for options, env, coloured in [((), {}, True), (("--json",), {}, False), ((), {"NO_COLOR": "1"}, False),
                                   ((), {"TERM": "dumb"}, False)]:
        with Terminal("status", "--admin", cluster.admin, *options, env=env) as terminal:
            assert terminal.wait() == 0 and "healthy" in terminal.output()
            assert ("\x1b[" in terminal.output()) == coloured


def test_the_first_router_that_answers_is_used(cluster):
    assert run("ringcache", "status", "--admin", f"127.0.0.1:{free_port()},{cluster.admin}").returncode == 0


def test_locate_names_the_node_that_gets_the_key(cluster):
    for key, db in ("user:{42}:name", 0), ("plain", 0), ("plain", 7):
        cluster.client(db=db).must("SET", key, 1)
        place = ask(cluster, "locate", key, "--db", db)
        assert place["slot"] == (None if db else key_slot(key))
        holders = [node["id"] for node in cluster.status()["nodes"] if node["keys"]]
        assert len(holders) == 2 and holders == [node["id"] for node in place["nodes"]]
        cluster.client().must("FLUSHALL")
    dashed = run("ringcache", "locate", "--admin", cluster.admin, "--", "-x{a}")
    assert f"slot {key_slot('a')} by its tag {{a}}" in dashed.stdout


def test_top_shows_the_shard_that_is_busy(cluster):
    key = cluster.key_on(2)
    cluster.client().must("SET", key, 1)
    with repeating(cluster.client(), [("GET", key)] * 30 + [("GET", f"{{{key}}}missing")] * 10):
        result = cluster.cli("top", "--json", "--count", 2, "--interval", 0.5)
    readings = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 0 and len(readings) == 2
    idle, busy, _ = readings[1]["shards"]
    assert (idle["commands_per_second"], idle["hit_ratio"], idle["p50_micros"]) == (0, None, None)
    assert busy["commands_per_second"] == readings[1]["total"]["commands_per_second"] > 0
    assert busy["hit_ratio"] == pytest.approx(0.75, abs=0.1) and busy["keys"] == 1
    assert 0 < busy["p50_micros"] <= busy["p99_micros"]


@pytest.mark.parametrize("key", ["q", "\x03"], ids=["q", "ctrl-c"])
def test_top_redraws_and_gives_the_terminal_back(cluster, key):
    with Terminal("top", "--admin", cluster.admin, "--interval", 0.1) as terminal:
        wait_until(lambda: terminal.output().count("CMDS/S") >= 2)
        assert not terminal.echoes()
        terminal.type(key)
        assert terminal.wait() == 0 and terminal.echoes() and terminal.output().endswith("\x1b[?25h\x1b[?1049l")


def test_hotkeys_ranks_keys_across_shards_and_databases(cluster):
    assert "No key has been used" in cluster.cli("hotkeys").stdout
    cluster.client().pipeline([("GET", f"cold{i}" if i % 3 else "read") for i in range(9000)])
    cluster.client(db=3).pipeline([("INCR", "written")] * 1000)
    keys = ask(cluster, "hotkeys", "--count", 2)["keys"]
    assert {(key["key"], key["db"], key["write_share"]) for key in keys} == {("read", 0, 0), ("written", 3, 1)}


def test_memory_shows_prefixes_the_largest_keys_and_what_has_no_ttl(cluster):
    client = cluster.client()
    client.pipeline([("SET", f"page:en:{i}", "x" * 1000, "EX", 1000) for i in range(500)])
    client.must("RPUSH", "queue:mail", *["x" * 100] * 1000)
    report = ask(cluster, "memory", "--count", 2)
    assert [(row["prefix"], row["keys"]) for row in report["prefixes"]] == [("page:", 500), ("queue:", 1)]
    queue, page = report["largest"]
    assert (queue["key"], queue["type"], queue["ttl_millis"]) == ("queue:mail", "list", None) and page["ttl_millis"] > 0
    assert queue["bytes"] == report["total"]["no_ttl_bytes"] == report["total"]["unevictable_bytes"]
    assert queue["bytes"] == pytest.approx(client("MEMORY", "USAGE", "queue:mail"), rel=0.02)
    assert ask(cluster, "memory", "--depth", 2)["prefixes"][0]["prefix"] == "page:en:"


def test_a_keys_name_cannot_drive_the_terminal_or_break_the_json(cluster):
    cluster.client().must("SET", b"\x1b[2J\n\xff\xc2\x9b" + "é".encode() + b"x" * 1000, 1)
    shown = r"\x1b[2J\x0a\xff\xc2\x9béxxx"
    for command, table in ("memory", "largest"), ("hotkeys", "keys"):
        assert shown in cluster.cli(command).stdout
        assert re.fullmatch(re.escape(shown) + r"x{200,250}\.\.\.", ask(cluster, command)[table][0]["key"])


def test_a_shard_that_does_not_answer_is_named(router, nodes):
    nodes[2].kill()
    for command in "memory", "hotkeys":
        assert ask(router, command, status=3)["missing_shards"] == [2]
    assert [copy["result"] for copy in ask(router, "check", status=3)["copies"]] == ["ok", "not checked"]


def test_a_walk_waits_for_a_long_script(launch):
    cluster = launch(Cluster("--busy-reply-threshold", 10, shards=1))
    script, other = cluster.client(db=1), cluster.client(db=1)
    script.send("EVAL", "redis.call('SET', 'half', 1) local now = redis.call('TIME')[1] "
                        "while redis.call('TIME')[1] - now < 2 do end redis.call('DEL', 'half')", 0)
    wait_until(lambda: str(other("GET", "x")).startswith("BUSY"))
    assert ask(cluster, "memory")["total"]["keys"] == 0


def test_check_finds_nothing_amid_writes_of_every_kind(launch):
    site = launch(Deployment(shards=2, replicas=1))
    site.client(db=1).pipeline([("SET", i, i) for i in range(3000)])
    site.client(db=1).must("XGROUP", "CREATE", "events", "g", 0, "MKSTREAM")
    writes = [("INCR", "counter"), ("SET", "lock", 1, "NX", "PX", 3), ("SADD", "set", *range(200)), ("SPOP", "set", 50),
              ("XADD", "events", "MAXLEN", 50, "*", "f", "v"),
              ("XREADGROUP", "GROUP", "g", "c", "STREAMS", "events", ">"),
              ("HINCRBYFLOAT", "hash", "f", 0.1), ("RPUSH", "queue", 1), ("LPOP", "queue"), ("ZINCRBY", "z", 1, "m")]
    with repeating(site.client(db=1), writes), repeating(site.client(), writes):
        assert ask(site.router, "check")["ok"]
    quiet = ask(site.router, "check")
    assert sum(copy["keys"] or 0 for copy in quiet["copies"]) >= 3000
    assert not any(copy["restless_keys"] for copy in quiet["copies"])
    with paused(site.replica(1).pid):
        assert ask(site.router, "check", status=3)["differences"] == []
