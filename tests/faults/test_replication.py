"""Rules 1 to 5: what is acknowledged is on every in-sync copy, and nothing else is ever shown."""

import contextlib
import random
import shutil
import time

import pytest

from faults import SEED
from faults.history import Fault
from faults.load import Load
from faults.network import Network
from faults.steps import (add_keys, assert_copies_agree, await_failpoint, crash_primary, is_down, revive,
                          wait_out_of_sync)
from harness import Deployment, paused, wait_blocked, wait_until


def crash_with_records_in_flight(network, wait):
    """The primary dies after `wait`, and nothing that it sent meanwhile reaches its replica."""
    primary, replica = network.primary(), network.replica()
    records = network.flow(primary, replica)
    records.held = True
    wait(records)
    primary.kill()
    records.drop()
    network.wait_primary(replica)


@pytest.mark.parametrize("replication, faults", [("sync", set()), ("async", {Fault.LOST})], ids=["sync", "async"])
def test_the_checker_finds_lost_writes_under_async_replication_and_only_there(launch, replication, faults):
    network = launch(Network("--replication", replication))
    with Load([network.router]) as load:
        def stall(records):
            load.wait_progress() if replication == "async" else wait_until(lambda: records.waiting)
        crash_with_records_in_flight(network, stall)
        load.wait_progress()
    found = {violation.fault for violation in load.violations(network.router)}
    assert found >= faults and bool(found) == bool(faults)


def test_rule_1_a_reply_waits_for_the_replica(launch):
    deployment = launch(Deployment())
    client = deployment.client()
    client.must("SET", "key", "old")
    with paused(deployment.replica().pid):
        client.send("SET", "key", "new")
        assert not client.readable(0.3)
    assert client.read() == "OK"


@pytest.mark.parametrize("cut_off", [0, 1], ids=["first router", "second router"])
def test_rule_1_a_primary_isolated_with_one_router_loses_no_acknowledged_write(launch, cut_off):
    network = launch(Network(routers=2, etcd=1))
    primary, replica = network.primary(), network.replica()
    with Load(network.routers) as load:
        network.isolate(primary, network.routers[cut_off])
        network.wait_primary(replica)
        load.wait_progress(network.router)
        network.heal()
        load.wait_progress()
        network.wait_healthy()
    load.verify(network.router, errors_allowed=True)
    assert network.primary() is replica and network.replica() is primary
    assert_copies_agree(network)


def test_rule_1_a_replica_that_is_out_of_sync_is_never_promoted(launch):
    deployment = launch(Deployment(persistence="everysec"))
    client, primary, replica = deployment.client(), deployment.primary(), deployment.replica()
    client.must("SET", "key", "old")
    replica.kill()
    client.must("SET", "key", "new")
    primary.kill()
    replica.start()
    assert is_down(client("GET", "key"))
    primary.start()
    assert_copies_agree(deployment)
    assert client("GET", "key") == b"new"


def test_rule_2_no_reply_shows_a_write_that_may_yet_be_lost(launch):
    network = launch(Network())
    writer, reader, rival, counter, popper, listener = (network.client() for _ in range(6))
    listener.must("SUBSCRIBE", "news")
    popper.send("BLPOP", "{k}queue", 0)
    wait_blocked(reader, 1)

    def observe(records):
        writer.send("EVAL", "redis.call('SET', KEYS[1], 'doomed') redis.call('RPUSH', KEYS[2], 'doomed') "
                            "redis.call('PUBLISH', 'news', 'doomed')", 2, "{k}lock", "{k}queue")
        writer.readable(0.05)
        reader.send("GET", "{k}lock")
        rival.send("SET", "{k}lock", "rival", "NX")
        counter.send("KEYS", "*")
        assert not reader.readable(0.3)
        assert not any(client.readable() for client in (writer, rival, counter, popper, listener))

    crash_with_records_in_flight(network, observe)
    assert "unknown" in writer.read() and "unknown" in rival.read()
    assert reader.read() is None and counter.read() == []
    writer.pipeline([["RPUSH", "{k}queue", "real"], ["PUBLISH", "news", "real"]])
    assert popper.read() == [b"{k}queue", b"real"] and listener.read()[2] == b"real"


@pytest.mark.parametrize("pause", [False, True], ids=["isolated", "paused"])
def test_rule_3_a_deposed_primary_never_shows_the_old_value(launch, pause):
    """Its router is cut off with it, so only the lease can tell either of them that times have changed."""
    network = launch(Network(routers=2, etcd=1))
    current, behind = network.routers
    primary, replica, reader = network.primary(), network.replica(), behind.client()
    reader.must("SET", "key", "old")
    with contextlib.ExitStack() as stack:
        for process in (behind, primary) if pause else ():
            stack.enter_context(paused(process.pid))
        network.isolate(primary, behind)
        network.wait_primary(replica)
        current.client().must("SET", "key", "new")
        reader.send("GET", "key")
    reader.readable(0.5)
    network.heal()
    assert (reply := reader.read()) == b"new" or is_down(reply), reply


def test_rule_3_a_lapsed_lease_costs_a_round_trip_and_no_error(launch):
    network = launch(Network())
    client, primary, replica = network.client(), network.primary(), network.replica()
    client.must("SET", "key", 1)
    grants = network.flow(replica, primary)
    grants.held = True
    wait_until(lambda: client.send("GET", "key") or not client.readable(0.1) or client.read() != b"1",
               "the lease to lapse")
    grants.held = False
    assert client.read() == b"1"
    grants.delay = 0.3  # longer than a lease, so each has lapsed when it arrives
    assert [client("GET", "key") for _ in range(3)] == [b"1"] * 3
    assert network.primary() is primary


def test_rule_4_with_only_the_replication_link_cut_one_side_wins(launch):
    network = launch(Network())
    copies = network.primary(), network.replica()
    with Load([network.router]) as load:
        network.sever(*copies)
        load.wait_progress()
        assert sorted((row["role"], row["in_sync"]) for row in network.status()["nodes"]) == [
            ("primary", True), ("replica", False)]
        network.heal()
        network.wait_healthy()
        crash_primary(network)
        load.wait_progress()
    load.verify(network.router, errors_allowed=True)


def test_rule_4_a_primary_that_cannot_change_the_map_goes_on_waiting(launch):
    deployment = launch(Deployment(etcd=1))
    client, replica = deployment.client(), deployment.replica()
    client.must("SET", "key", "old")
    with paused(deployment.etcd.members[0].pid):
        replica.kill()
        client.send("SET", "key", "new")
        assert not client.readable(2.5)
    assert client.read() == "OK" and deployment.row(replica)["in_sync"] is False


@pytest.mark.parametrize("fault", ["dead", "silent"])
def test_rule_4_a_lost_replica_is_dropped_and_taken_back_with_no_error(launch, fault):
    deployment = launch(Deployment(persistence="everysec"))
    replica = deployment.replica()
    with Load([deployment.router]) as load:
        with paused(replica.pid):
            if fault == "dead":
                replica.kill()
            wait_out_of_sync(deployment, replica)
            load.wait_progress()
        revive(replica)
        deployment.wait_healthy()
        assert not load.errors()
        crash_primary(deployment)
        load.wait_progress()
    load.verify(deployment.router, errors_allowed=True)


@pytest.mark.parametrize("slow", [None, "router", "replica"])
@pytest.mark.parametrize("persistence", ["off", "everysec"])
def test_rule_5_a_primary_that_restarts_empty_before_anyone_notices_wipes_nothing(launch, persistence, slow):
    network = launch(Network(persistence=persistence))  # where a node keeps its ports
    primary, replica = network.primary(), network.replica()
    add_keys(network.client(), 1000)
    with paused({"router": network.router, "replica": replica}[slow].pid) if slow else contextlib.nullcontext():
        primary.kill()
        shutil.rmtree(primary.dir / "journal", ignore_errors=True)
        primary.start() if slow == "replica" else primary.spawn()
    assert network.client()("DBSIZE") == 1000
    network.wait_primary(replica)
    assert_copies_agree(network)
    crash_primary(network)
    assert network.client()("DBSIZE") == 1000


def test_a_replication_link_cut_at_random_bytes_costs_no_error(launch):
    network = launch(Network())
    primary, replica, dice = network.primary(), network.replica(), random.Random(SEED)
    with Load([network.router]) as load:
        for _ in range(10):
            flow = network.flow(*dice.sample([primary, replica], 2))
            flow.cut_after = dice.randrange(1000)
            wait_until(lambda: flow.cut_after is None, "the cut")
            load.wait_progress()
    load.verify(network.router)
    assert_copies_agree(network)


@pytest.mark.parametrize("victim", ["replica", "primary"])
@pytest.mark.parametrize("step", ["sync-begun", "sync-loaded"])
def test_a_crash_during_a_full_sync_loses_nothing(launch, step, victim):
    deployment = launch(Deployment(nodes=1, persistence="everysec"))
    primary = deployment.primary()
    add_keys(deployment.client(), 5000)
    primary.stop()  # so that no backlog reaches back to the start
    primary.start()
    with Load([deployment.router]) as load:
        replica = deployment.add_node(failpoints=f"{step}=stop", wait=False)
        await_failpoint(replica)
        load.wait_progress()
        {"replica": replica, "primary": primary}[victim].kill()
        revive(replica)
        revive(primary)
        deployment.wait_healthy()
        crash_primary(deployment).start()
        load.wait_progress()
    load.verify(deployment.router, errors_allowed=True)
    assert_copies_agree(deployment)
    assert len(deployment.client()("KEYS", "ballast*")) == 5000


def test_wait_counts_the_replicas_that_have_the_writes(launch):
    client = launch(Deployment(shards=2)).client()
    client.must("MSET", "a", 1, "b", 2)
    assert [client("WAIT", *arguments) for arguments in [(0, 0), (1, 0), (2, 100)]] == [1, 1, 1]


def test_wait_makes_one_write_safe_under_async_replication(launch):
    deployment = launch(Deployment("--replication", "async"))
    client = deployment.client()
    with paused(deployment.replica().pid):
        assert client.pipeline([["SET", "key", 1], ["WAIT", 1, 100]]) == ["OK", 0]
        client.send("WAIT", 1, 0)
        assert not client.readable(0.1)
    assert client.read() == 1
    crash_primary(deployment)
    assert client("GET", "key") == b"1"


def test_a_log_of_another_shard_with_the_same_term_is_not_continued(launch):
    deployment = launch(Deployment(nodes=6, persistence="everysec"))
    deployment.admin("scale", "--shards", 3, "--yes")  # two shards begin in one epoch
    client, lost, moved = deployment.client(), deployment.replica(2), deployment.replica(3)
    add_keys(client, 100)
    name, key = deployment.row(moved)["id"], deployment.router.key_on(2)
    moved.kill()
    for _ in range(100):  # so that shard 2 has passed the other's position
        client.must("INCR", key)
    deployment.add_node()
    deployment.admin("drain", name, "--yes")
    deployment.admin("drain", name, "--undo")
    deployment.wait_healthy()
    lost.kill()
    moved.start()
    wait_until(lambda: deployment.row(moved).get("shard") == 2, "the node to fill the vacancy")
    assert_copies_agree(deployment)


def test_rule_2_a_write_that_the_primary_fails_to_log_is_not_shown_before_the_replica_has_it(launch):
    network = launch(Network(persistence="everysec", etcd=1, failpoints=["log-write=fail"]))
    client, records = network.client(), network.flow(network.primary(), network.replica())
    with paused(network.etcd.members[0].pid):  # or it would hand over at once
        assert client("GET", "key") is None  # which renews the lease
        records.held = True
        assert "unknown" in client("SET", "key", "doomed")
        client.send("GET", "key")
        assert not client.readable(0.3)
    records.held = False
    assert client.read() == b"doomed"


def test_rule_4_a_script_can_be_killed_after_the_replica_has_died(launch):
    deployment = launch(Deployment("--busy-reply-threshold", 50))
    runner, client, replica = deployment.client(), deployment.client(), deployment.replica()
    runner.send("EVAL", "while true do end", 0)
    wait_until(lambda: str(client("GET", "key")).startswith("BUSY"), "the script to run")
    replica.kill()
    wait_out_of_sync(deployment, replica)
    lease_over = time.monotonic() + 0.5
    while time.monotonic() < lease_over:
        assert client("GET", "key").startswith("BUSY")
    assert client("SCRIPT", "KILL") == "OK" and "killed" in runner.read()
    replica.start()
    assert_copies_agree(deployment)


def test_a_replica_whose_full_sync_takes_long_is_not_replaced_by_a_spare(launch):
    network = launch(Network(nodes=1, persistence="everysec"))
    primary = network.primary()
    add_keys(network.client(), 2000, size=10_000)  # more than the sockets hold
    primary.stop()  # so that no backlog reaches back to the start
    primary.start()
    replica = network.add_node(failpoints="sync-begun=stop", wait=False)
    await_failpoint(replica)
    network.flow(primary, replica).held = True
    revive(replica)
    spare = network.add_node()
    reported = time.monotonic() + 0.6  # a node reports four times a second
    while time.monotonic() < reported:
        assert network.row(spare)["role"] == "spare"
    network.heal()
    assert_copies_agree(network)
    assert network.replica() is replica


def test_a_first_replica_gets_the_keys_that_were_moved_in_with_no_journal(launch):
    deployment = launch(Deployment(replicas=0, nodes=4, persistence="off"))
    add_keys(deployment.client(), 100)
    deployment.admin("scale", "--shards", 2)
    deployment.admin("scale", "--replicas", 1)
    crash_primary(deployment, 2)
    assert deployment.client()("DBSIZE") == 100
