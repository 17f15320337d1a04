"""Feature levels, and versions that refuse each other. Failpoints stand in for a later version with a new command."""

import contextlib
import json
import socket

import pytest

from harness import Deployment, Node, Router, Standalone, paused, wait_until

OLDER = "level-of-getdel=2"
NEWER = f"feature-level=2,{OLDER}"
NOT_YET = "ERR 'getdel' is not available until every router and node has been upgraded"
FROM_SCRIPT = ["EVAL", "return redis.call('GETDEL', KEYS[1])", 1]


def restart(site, process, failpoints):
    process.stop()
    process.failpoints = failpoints
    process.start()
    site.wait_healthy()


def refusal(process):
    """The log of a process that is started and must end by itself."""
    process.spawn()
    assert process.wait() == 1
    return process.log()


def test_a_new_command_is_switched_on_by_the_last_step_of_a_rolling_upgrade(launch):
    site = launch(Deployment(routers=2, etcd=1, failpoints=[OLDER] * 2))
    upgraded = site.routers[0]
    restart(site, upgraded, NEWER)
    client = upgraded.client()
    client.must("MSET", "a", 1, "b", 2)
    for process in site.nodes[0], site.routers[1], site.nodes[1]:
        assert upgraded.status()["feature_level"] == 1
        assert client("GETDEL", "a").startswith(NOT_YET) and client(*FROM_SCRIPT, "b").startswith(NOT_YET)
        assert client.pipeline([["MULTI"], ["GETDEL", "a"], ["EXEC"]])[2].startswith("EXECABORT")
        restart(site, process, NEWER)

    wait_until(lambda: client("GETDEL", "a") == b"1", "the router to run the command")
    wait_until(lambda: client(*FROM_SCRIPT, "b") == b"2", "the node to run it for a script")
    status = site.status()
    assert {row["feature_level"] for row in (status, *status["routers"], *status["nodes"])} == {2}
    assert "feature level 2" in site.admin("status").stdout


def test_a_standalone_node_has_all_of_its_own_level(launch):
    client = launch(Standalone(failpoints=NEWER)).client()
    assert client.pipeline([["GETDEL", "a"], [*FROM_SCRIPT, "a"]]) == [None, None]


def test_a_node_that_is_down_holds_the_level_back_until_it_is_forgotten(launch):
    site = launch(Deployment(replicas=0, nodes=2, failpoints=[NEWER]))
    spare = site.row(site.nodes[1])["id"]
    site.nodes[1].stop()
    restart(site, site.router, NEWER)
    site.client().must("CONFIG", "SET", "timeout", 100)  # a later map
    assert site.status()["feature_level"] == 1
    site.admin("forget", spare, "--yes")
    wait_until(lambda: site.status()["feature_level"] == 2, "the level to rise")


def test_the_level_never_falls_and_a_process_below_it_is_refused(launch):
    router = launch(Router(shards=1, replicas=0, failpoints=NEWER))
    node = launch(Node(router, failpoints=NEWER))
    router.client().must("SET", "key", 1)
    wait_until(lambda: router.status()["feature_level"] == 2, "the level to rise")
    stored = router.dir / "cluster-map.json"
    for process, name in (node, "node"), (router, "router"):
        process.stop()
        before, process.failpoints = stored.read_bytes(), OLDER
        assert f"the cluster is at feature level 2, but this {name} has only level 1" in refusal(process)
        assert stored.read_bytes() == before
        process.failpoints = NEWER
        process.start()
        router.wait_healthy()
    assert router.client()("GETDEL", "key") == b"1"


def test_a_router_that_was_taken_for_dead_stops_if_the_level_has_passed_it(launch, etcd):
    older = launch(Router(shards=1, etcd=etcd))
    newer = launch(Router(shards=1, etcd=etcd, failpoints=NEWER))
    with paused(older.pid):
        wait_until(lambda: newer.status()["feature_level"] == 2, "the level to rise")
        epoch = newer.status()["epoch"]
    assert older.wait() == 1 and "this router has only level 1" in older.log()
    assert newer.status()["epoch"] == epoch


def make_format_1(path):
    """As if the processes that the map lists were from before feature levels."""
    stored = json.loads(path.read_text())
    for part in stored, *stored["routers"], *stored["nodes"]:
        del part["feature_level"]
    path.write_text(json.dumps(stored | {"format": 1}))


def test_a_router_leaves_an_old_map_alone_while_an_old_node_runs(launch):
    site = launch(Deployment())
    router, stored = site.router, site.router.dir / "cluster-map.json"
    site.client().must("SET", "key", 1)
    router.stop()
    make_format_1(stored)
    before = stored.read_bytes()
    router.spawn()
    wait_until(lambda: "still runs a version from before feature levels" in router.log(), "the router to say why")
    assert "stop all routers and nodes" in router.log() and stored.read_bytes() == before
    for node in site.nodes:
        node.stop()
    for node in site.nodes:
        node.start()
    site.wait_healthy()
    assert site.client()("GET", "key") == b"1" and json.loads(stored.read_text())["format"] == 2


def call_without_a_message(port, method, until):
    """One gRPC call in bare HTTP/2. Returns the bytes of the answer, in which gRPC writes its error as plain text."""
    def frame(kind, flags, stream, payload=b""):
        return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload

    headers = {":method": "POST", ":scheme": "http", ":path": method, ":authority": "localhost",
               "content-type": "application/grpc", "te": "trailers"}
    block = b"".join(b"\0%c%b%c%b" % (len(name), name.encode(), len(value), value.encode())
                     for name, value in headers.items())
    with socket.create_connection(("127.0.0.1", port), timeout=10) as connection:
        connection.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0) + frame(1, 4, 1, block)
                           + frame(0, 1, 1, bytes(5)))
        answer = b""
        while until not in answer:
            answer += (received := connection.recv(4096))
            assert received, answer
        return answer


def test_a_router_refuses_the_call_with_which_old_nodes_join(router):
    epoch = router.status()["epoch"]
    answer = call_without_a_message(router.admin_port, "/ringcache.v1.Membership/Join", until=b"start them again")
    assert b"grpc-status\x019" in answer, "FAILED_PRECONDITION makes such a node exit with the message"
    assert router.status()["epoch"] == epoch


@pytest.mark.usefixtures("nodes")
def test_a_node_waits_and_says_why_if_its_router_lacks_the_call_to_register(router):
    node = Node(router)
    node.join = json.loads((router.dir / "cluster-map.json").read_text())["nodes"][0]["admin_address"]
    with contextlib.ExitStack() as stack:
        stack.push(node).spawn()
        wait_until(lambda: "it is from before feature levels" in node.log(), "the node to say why it cannot join")
        assert node.running and not (node.dir / "journal").exists()
