"""Routers and nodes that die, pause, restart or do not belong."""

import shutil
import time

from harness import (NULL_ARRAY, Client, Node, Router, encode, free_port, info, paused, run, wait_blocked,
                     wait_served, wait_until)

DOWN = "CLUSTERDOWN shard 1 is unreachable; the command was not executed"
UNKNOWN = "CLUSTERDOWN shard 1 was lost before it answered; the outcome of the command is unknown"


def wait_unreachable(router):
    """Until both threads have noticed."""
    for client in router.client(), router.client():
        wait_until(lambda: info(client)["ringcache_unreachable_shards"] == 1, "the router to lose the node")


def start_pipeline(client, *commands):
    """Returns once the router has taken all of them on."""
    client.raw(b"".join(map(encode, [["PING"], *commands])))
    assert client.read() == "PONG"


def test_a_shard_with_no_node_yet_gives_a_clear_error(launch, router):
    launch(Node(router))
    client = router.client()
    wait_served(client, router.key_on(1))
    assert client("GET", router.key_on(2)) == "CLUSTERDOWN shard 2 is unreachable; the command was not executed"
    status = run("ringcache", "status", "--admin", router.admin)
    assert status.returncode == 2 and "Shard 2 is not served: it has no node yet" in status.stdout


def test_a_killed_node_fails_only_its_own_slots_and_comes_back_with_its_keys(router, nodes):
    client, a, b = router.client(), router.key_on(1), router.key_on(2)
    client.must("MSET", a, 1, b, 2)
    nodes[1].kill()
    wait_unreachable(router)
    for command in ["SET", a, 3], ["MSET", a, 3, b, 3], ["DEL", a, b], ["DBSIZE"], ["KEYS", "*"], ["FLUSHALL"]:
        assert client(*command) == DOWN
    assert client("GET", b) == b"2"
    assert info(client)["ringcache_unreachable_shards"] == 1 and b"cluster_state:fail" in client("CLUSTER", "INFO")
    assert not router.healthy() and router.primary(1)["up"] is False
    nodes[1].start()
    wait_served(client, a)
    assert client("MGET", a, b) == [b"1", b"2"]


def test_a_paused_node_gives_an_error_in_bounded_time_and_disturbs_no_other(router, nodes):
    client, others, a, b = router.client(), [router.client(), router.client()], router.key_on(1), router.key_on(2)
    client.must("MSET", a, 0, b, 2)
    with paused(nodes[1].pid):
        client.raw(f"SET {a} 1\r\nGET {b}\r\nMGET {a} {b}\r\n".encode())
        assert [other("GET", b) for other in others] == [b"2"] * 2
        assert [client.read() for _ in range(3)] == [UNKNOWN, b"2", DOWN]
        assert "not executed" in client("SET", a, 3)
    wait_until(lambda: client("SET", a, 2) == "OK", "the node to be back")
    router.wait_healthy()
    assert client("GET", a) == b"2", "a write on the old link overtook a later one"


def test_requests_wait_for_a_shard_and_then_run_in_order(router, nodes):
    client, a, b = router.client(), router.key_on(1), router.key_on(2)
    sha = client.must("SCRIPT", "LOAD", "return redis.call('append', KEYS[1], 'c')")
    nodes[1].kill()
    wait_unreachable(router)
    start_pipeline(client, ["MSET", a, "a", b, "a"], ["APPEND", b, "b"], ["EVALSHA", sha, 1, a], ["MGET", a, b])
    assert router.client()("GET", b) is None, "an MSET has begun while one of its shards was down"
    nodes[1].start()
    assert [client.read() for _ in range(4)] == ["OK", 2, 2, [b"ac", b"ab"]]


def test_a_lost_read_is_repeated_unless_its_client_wrote_to_that_slot_afterwards(router, nodes):
    router.wait_linked()
    a, b = router.key_on(1), router.key_on(2)
    plain, overtaken, scripted = router.client(), router.client(), router.client()
    sha = scripted.must("SCRIPT", "LOAD", "return 7")
    plain.must("SET", b, 2)
    with paused(nodes[1].pid):
        start_pipeline(plain, ["INCR", a], ["GET", a], ["MGET", a, b])
        start_pipeline(overtaken, ["GET", a], ["INCR", a])
        start_pipeline(scripted, ["MULTI"], ["EVALSHA_RO", sha, 1, a], ["EXEC"])
        nodes[1].kill()
    nodes[1].start()
    assert [plain.read() for _ in range(3)] == [UNKNOWN, None, [None, b"2"]]
    assert [overtaken.read() for _ in range(2)] == [UNKNOWN, UNKNOWN]
    assert [scripted.read() for _ in range(3)] == ["OK", "QUEUED", [7]]


def test_large_replies_behind_a_parked_request_do_not_keep_it_waiting(router, nodes):
    router.wait_linked()
    client, a, b, value = router.client(), router.key_on(1), router.key_on(2), b"x" * 700_000
    client.must("SET", b, value)
    with paused(nodes[1].pid):
        start_pipeline(client, ["GET", a], *[["GET", b]] * 6)
        nodes[1].kill()
    nodes[1].start()
    assert [client.read() for _ in range(7)] == [None, *[value] * 6]


def test_a_blocking_command_goes_on_waiting_after_its_node_has_restarted(router, nodes):
    client, waiter, key = router.client(), router.client(), router.key_on(1)
    start_pipeline(waiter, ["BLPOP", key, 0], ["PING"])
    wait_blocked(client, 1)
    nodes[1].kill()
    nodes[1].start()
    wait_blocked(client, 1)
    client.must("RPUSH", key, "item")
    assert [waiter.read(), waiter.read()] == [[key.encode(), b"item"], "PONG"]


def test_a_parked_blocking_command_ends_when_it_is_unblocked_or_its_client_goes(router, nodes):
    client, key = router.client(), router.key_on(1)
    nodes[1].kill()
    wait_unreachable(router)
    timed, interrupted, gone = waiters = [router.client() for _ in range(3)]
    ids = [waiter("CLIENT", "ID") for waiter in waiters]
    for waiter in waiters:
        start_pipeline(waiter, ["BLPOP", key, 0])
    assert client("CLIENT", "UNBLOCK", ids[0]) == 1 and timed.read() is NULL_ARRAY
    assert client("CLIENT", "UNBLOCK", ids[1], "ERROR") == 1 and interrupted.read().startswith("UNBLOCKED")
    gone.close()
    wait_until(lambda: client("CLIENT", "LIST", "ID", ids[2]) == b"", "the router to close the connection")
    nodes[1].start()
    wait_served(client, key)
    assert client.pipeline([["RPUSH", key, "item"], ["LLEN", key]]) == [1, 1]


def test_a_paused_spare_does_not_hold_up_a_subscription_and_is_in_no_sum(launch, router, nodes):
    client = router.client()
    client.must("CONFIG", "SET", "maxmemory", "50mb")
    spare = launch(Node(router))
    assert info(client)["maxmemory"] == 100 << 20
    with paused(spare.pid):
        assert client("SUBSCRIBE", "news") == [b"subscribe", b"news", 1]
        assert "lost node" not in router.log(), "it waited for the heartbeat"


def test_a_node_that_is_busy_for_longer_than_the_heartbeat_is_not_given_up(router, nodes):
    client = router.client(db=1, timeout=120)
    client.must("SET", "a" * 1_000_000, 1)

    def seconds_for(searches):
        began = time.monotonic()
        replies = client.pipeline([["MULTI"], *[["KEYS", "*" + "?" * 4000 + "b*"]] * searches, ["EXEC"]])
        assert replies[-1] == [[]] * searches
        return time.monotonic() - began

    searches = 5
    while (seconds := seconds_for(searches)) < 4.5:  # a silent link is given up after 4 s
        searches = int(searches * min(6 / seconds, 100))
        assert searches < 100_000, "this pattern no longer keeps a node busy"
    assert "lost node" not in router.log()


def test_keys_outlive_a_crash_of_the_router(router, nodes):
    keys = [router.key_on(1), router.key_on(2)]
    router.client().must("MSET", keys[0], 1, keys[1], 2)
    cluster_id = router.status()["cluster_id"]
    router.kill()
    router.start()
    assert router.client()("MGET", *keys) == [b"1", b"2"]
    router.client().must("CONFIG", "SET", "maxmemory", "77mb")
    wait_until(lambda: [node["maxmemory"] for node in router.status()["nodes"]] == [77 << 20] * 2, "the new map")
    assert router.status()["cluster_id"] == cluster_id


def test_nodes_that_restart_on_new_addresses_get_their_own_shards_back(router, nodes):
    client, before = router.client(), router.status()["nodes"]
    for node in nodes.values():
        node.stop()
    for shard in 2, 1:
        nodes[shard].options += ["--bind", f"127.0.0.{10 + shard}"]
        nodes[shard].start()
        wait_served(client, router.key_on(shard))
    assert [(node["id"], node["address"].partition(":")[0]) for node in router.status()["nodes"]] == [
        (before[0]["id"], "127.0.0.11"), (before[1]["id"], "127.0.0.12")]


def test_a_further_node_is_a_spare_even_while_a_shard_is_down(launch, router, nodes):
    nodes[2].kill()
    spare = launch(Node(router, "--zone", "west"))
    row = router.status()["nodes"][-1]
    assert [row[name] for name in ("pid", "role", "shard", "slots", "zone")] == [spare.pid, "spare", None, 0, "west"]
    assert not router.healthy()
    nodes[2].start()
    spare.kill()
    router.wait_healthy()


def test_a_node_may_start_before_its_router_and_tries_each_address(launch, router):
    node = launch(Node(router))
    node.stop()
    router.stop()
    node.join = f"127.0.0.1:{free_port()},{router.admin}"
    node.spawn()
    wait_until(lambda: "trying until there is one" in node.log())
    router.start()
    wait_served(router.client(), router.key_on(1))


def test_a_node_joins_by_a_name_and_outlasts_its_routers_restart(launch, router):
    node = Node(router)
    node.join = f"localhost:{router.admin_port}"
    launch(node)
    router.kill()
    router.start()
    wait_until(lambda: node.log().count("registered with the router at 127.0.0.1") == 2, "the node to join again")
    wait_served(router.client(), router.key_on(1))


def test_a_directory_of_another_cluster_is_refused(launch, router, nodes):
    other = launch(Router(shards=1))
    nodes[1].stop()
    result = run("ringcache-node", "--join", other.admin, "--dir", nodes[1].dir)
    assert result.returncode == 1 and f"belongs to cluster {router.status()['cluster_id']}" in result.stderr
    assert other.status()["nodes"] == []


def test_a_directory_in_use_is_refused(router, nodes):
    for program, *options in [("ringcache-node", "--join", router.admin, "--dir", nodes[1].dir),
                              ("ringcache-router", "--port", 0, "--admin-port", 0, "--dir", router.dir)]:
        result = run(program, *options)
        assert result.returncode == 1 and "give each its own --dir" in result.stderr


def test_a_copy_of_a_running_nodes_directory_is_refused_and_no_key_is_lost(router, nodes, tmp_path):
    client, key = router.client(), router.key_on(1)
    client.must("SET", key, 1)
    result = run("ringcache-node", "--join", router.admin, "--dir", shutil.copytree(nodes[1].dir, tmp_path / "copy"))
    assert result.returncode == 1 and "--dir copied?" in result.stderr
    assert client("GET", key) == b"1"


def test_a_node_that_was_replaced_while_away_never_serves_its_old_keys(launch, router, nodes):
    key, old = router.key_on(1), nodes[1]
    router.client().must("SET", key, "old")
    successor = Node(router)
    shutil.copy(old.dir / "identity", successor.dir)
    with paused(old.pid):
        router.kill()  # so that the old node cannot learn of its successor from its stream of maps
        router.start()
        launch(successor)
        successor.kill()
    assert old.wait() == 1 and "another process has joined as node" in old.log()
    assert router.client()("GET", key).startswith("CLUSTERDOWN")


def test_a_node_keeps_its_keys_while_a_router_of_another_cluster_has_the_address(router, nodes):
    key, stored = router.key_on(1), router.dir / "cluster-map.json"
    router.client().must("SET", key, 1)
    router.stop()
    original = stored.read_bytes()
    stored.unlink()
    router.start()
    wait_until(lambda: "belongs to cluster" in nodes[1].log(), "the node to say why it cannot join")
    router.stop()
    stored.write_bytes(original)
    router.start()
    assert router.client()("GET", key) == b"1"


def test_an_old_copy_of_the_map_is_refused_by_nodes_that_have_seen_a_later_one(router, nodes):
    stored = router.dir / "cluster-map.json"
    backup = stored.read_bytes()
    for megabytes in 100, 200, 300:
        router.client().must("CONFIG", "SET", "maxmemory", f"{megabytes}mb")
    router.stop()
    stored.write_bytes(backup)
    router.start()
    wait_until(lambda: "was an old one restored?" in nodes[1].log(), "the node to say why it cannot join")
    assert router.primary(1)["maxmemory"] == 300 << 20


def test_a_client_that_connects_to_a_nodes_port_is_turned_away(router, nodes):
    port = int(router.primary(1)["address"].rpartition(":")[2])
    with Client(port) as stray:
        stray.send("SET", router.key_on(1), "a value")
        assert stray.read_until_closed() == b""
    assert "clients connect to a router" in nodes[1].log()
    assert router.client()("DBSIZE") == 0
