"""Rule 12: an item that a blocking command takes reaches a client, or that client is told that it may not have."""

import pytest

from faults.network import Network
from harness import Deployment, encode, info, paused, wait_blocked, wait_until

UNKNOWN = "CLUSTERDOWN shard 1 was lost before it answered; the outcome of the command is unknown"


@pytest.mark.parametrize("size, minutes, remembered", [(10, 10, True), (100_000, 1, True), (100_000, 10, False)])
def test_pops_that_are_reissued_late_get_their_first_answers_or_the_unknown_error(launch, size, minutes, remembered):
    """The node comes back with its clock ahead, so its answers are as old as after a long outage."""
    network = launch(Network(replicas=0, threads=1))
    node, router = network.nodes[0], network.router
    key, jobs = "jobs", [b"%02d" % number * (size // 2) for number in range(4)]
    admin, workers = network.client(), [network.client() for _ in range(4)]
    admin.must("RPUSH", key, *jobs)
    replies = network.flow(node, router)
    replies.held = True
    for worker in workers:
        worker.send("BLPOP", key, 0)
    wait_until(lambda: network.row(node)["keys"] == 0, "the pops to have run")
    node.kill()
    replies.drop()
    node.failpoints = f"clock-skew={minutes * 60_000}"
    node.start()
    answers = [worker.read() for worker in workers]
    if remembered:
        assert bool(sorted(job for _, job in answers) == jobs)
    else:
        assert set(map(str, answers)) == {UNKNOWN}


def test_a_pop_is_not_repeated_after_a_cut_link_when_there_is_no_journal(launch):
    network = launch(Network(replicas=0, persistence="off", threads=1))
    client, replies = network.client(), network.flow(network.nodes[0], network.router)
    client.must("RPUSH", "jobs", "first", "second")
    replies.held = True
    client.send("BLPOP", "jobs", 0)
    wait_until(lambda: b"first" in replies.waiting, "the pop to have run")
    replies.drop()
    assert client.read() == [b"jobs", b"first"] and client("LLEN", "jobs") == 1


@pytest.mark.parametrize("behind", [b"*x\r\n", b"*1\r\n$-5\r\n", b"PING\r\n*1\r\nx", b"QUIT\r\n", b'"open\r\n',
                                    b"POST / HTTP/1.1\r\n", b"*1\r\n$2000000\r\n" + bytes(1_100_000)],
                         ids=lambda behind: repr(behind[:12]))
def test_a_blocked_client_that_has_closed_takes_nothing_whatever_it_sent_last(serve, behind):
    server = serve("--client-query-buffer-limit", "1mb")
    other, worker = server.client(), server.client()
    worker.raw(b"PING\r\n" + encode(["BLPOP", "jobs", 0]) + behind)
    assert worker.read() == "PONG"
    worker.close()
    wait_until(lambda: info(other)["connected_clients"] == 1, "the connection to be closed")
    assert other.pipeline([["RPUSH", "jobs", "job"], ["LLEN", "jobs"]]) == [1, 1]


def test_bad_input_behind_a_blocking_command_is_refused_once_that_is_answered(client, connect):
    client.raw(encode(["BLPOP", "jobs", 0]) + b"*x\r\n")
    other = connect()
    wait_blocked(other, 1)
    other.must("RPUSH", "jobs", "job")
    assert client.read() == [b"jobs", b"job"] and "Protocol error" in client.read()


@pytest.mark.parametrize("after", [[], [["GET", "k"], ["EVAL", "return redis.call('publish', 'c', 1)", 1, "k"]]])
def test_a_node_outlives_the_router_of_a_suspended_transaction(launch, after):
    deployment = launch(Deployment("--busy-reply-threshold", 50, "--slowlog-log-slower-than", 0))
    router, primary = deployment.router, deployment.primary()
    client, other = router.client(), router.client()
    client.must("HELLO", 3)
    client.must("CLIENT", "TRACKING", "ON")
    client.pipeline([["MULTI"], ["EVAL", "while true do end", 1, "k"], *after, ["INCR", "k"]])
    client.send("EXEC")
    wait_until(lambda: str(other("GET", "k")).startswith("BUSY"), "the script to be suspended")
    with paused(primary.pid):
        router.kill()
    router.start()
    other = router.client()
    wait_until(lambda: other("SCRIPT", "KILL") == "OK", "the script to be killed")
    wait_until(lambda: other("GET", "k") == b"1", "the transaction to end")
    assert deployment.primary() is primary
