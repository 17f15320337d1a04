"""Rule 15 for replication and moves: a receiver that is slower than the writers, or that holds a snapshot up."""

import os
import random
import time

import pytest

from faults.background import Background
from faults.load import Load
from faults.network import Network
from faults.steps import assert_copies_agree, wait_out_of_sync
from harness import Deployment, paused, peak_rss_bytes, wait_until

MAXMEMORY = 128 << 20
LIMITED = ("--maxmemory", "128mb")
KEYS, VALUE = 600, os.urandom(100_000)


def fill(client, keys=KEYS):
    for start in range(0, keys, 20):
        client.pipeline(["SET", f"key{number}", VALUE] for number in range(start, start + 20))


def overwrite(background, deployment, db, clients=4):
    """As fast as the node takes it, with deep pipelines, which held replies alone would not stop."""
    def step(client, dice):
        replies = client.pipeline(["SET", f"key{dice.randrange(KEYS)}", VALUE] for _ in range(20))
        assert set(replies) == {"OK"}
    for seed in range(clients):
        background.repeat(lambda client=deployment.client(db=db, timeout=60), dice=random.Random(seed):
                          step(client, dice), pause=0.05)


def shards_of_database_1(deployment):
    """The one that has it, and the other."""
    owner = next(row["shard"] for row in deployment.status()["nodes"]
                 if row["role"] == "primary" and 1 in row["databases"])
    return owner, 3 - owner


def wait_moved(deployment, target):
    primary = deployment.primary(target)
    wait_until(lambda: 1 in deployment.row(primary)["databases"], "the move to end", timeout=90)


def begin_crawling_move(deployment):
    """At its rate it would take ten minutes. Returns the source's shard and the target's."""
    source, target = shards_of_database_1(deployment)
    fill(deployment.client(db=1), keys=60)
    deployment.admin("move", "--db", 1, "--to", target, "--rate", "10kb", "--no-wait")
    wait_until(lambda: deployment.row(deployment.primary(target))["keys"], "the first key to arrive")
    return source, target


def assert_within_limit(nodes):
    assert max(peak_rss_bytes(node.pid) for node in nodes) <= 1.15 * MAXMEMORY


@pytest.mark.resident
def test_a_throttled_move_of_keys_that_are_overwritten_faster_ends_within_the_limit(launch):
    deployment = launch(Deployment(*LIMITED, shards=2, replicas=0))
    source, target = shards_of_database_1(deployment)
    fill(deployment.client(db=1))
    with Background() as background:
        overwrite(background, deployment, db=1)
        deployment.admin("move", "--db", 1, "--to", target, "--rate", "12mb", "--no-wait")
        wait_moved(deployment, target)
    assert_within_limit(deployment.nodes)
    assert "gave up" not in deployment.primary(source).log() and deployment.client(db=1)("DBSIZE") == KEYS


@pytest.mark.resident
@pytest.mark.parametrize("slow", ["target", "its replica"])
def test_a_move_over_a_slow_link_ends_within_the_limit(launch, slow):
    network = launch(Network(*LIMITED, shards=2, replicas=int(slow != "target")))
    source, target = shards_of_database_1(network)
    ends = (network.primary(source), network.primary(target)) if slow == "target" else (
        network.primary(target), network.replica(target))
    fill(network.client(db=1))
    network.flow(*ends).delay = 0.002
    with Background() as background:
        overwrite(background, network, db=1)
        network.admin("move", "--db", 1, "--to", target, "--no-wait")
        wait_moved(network, target)
    assert_within_limit(network.nodes)
    assert "gave up" not in network.primary(source).log() and network.client(db=1)("DBSIZE") == KEYS
    assert_copies_agree(network)


@pytest.mark.resident
def test_the_full_sync_of_a_slow_replica_ends_within_the_limit(launch):
    network = launch(Network(*LIMITED, persistence="off"))
    primary, replica = network.primary(), network.replica()
    replica.kill()
    fill(network.client())
    network.flow(primary, replica).delay = 0.002
    syncs = primary.log().count("is sent all keys")
    with Background() as background:
        overwrite(background, network, db=0)
        replica.start()
        wait_until(lambda: network.row(replica).get("in_sync"), "the replica to be in sync", timeout=90)
    assert_within_limit(network.nodes)
    assert primary.log().count("is sent all keys") == syncs + 1
    assert_copies_agree(network)


@pytest.mark.resident
def test_an_asynchronous_replica_that_stands_still_is_dropped_within_the_limit(launch):
    deployment = launch(Deployment(*LIMITED, "--replication", "async"))
    replica, client = deployment.replica(), deployment.client()
    fill(client)
    with paused(replica.pid):
        for _ in range(3):
            fill(client)
        wait_out_of_sync(deployment, replica)
    assert_copies_agree(deployment)
    assert_within_limit(deployment.nodes)


def test_a_replica_that_takes_seconds_over_one_record_stays_in_sync(launch):
    deployment = launch(Deployment("--busy-reply-threshold", 60_000))
    client, primary = deployment.client(timeout=120), deployment.primary()
    client.must("EVAL", "for n = 1, 100000 do redis.call('RPUSH', KEYS[1], n) end", 1, "list")
    # Each LREM walks the whole list, on the replica too.
    script = """for _ = 1, ARGV[1] do
                  redis.call('RPUSH', KEYS[1], ARGV[2])
                  redis.call('LREM', KEYS[1], 1, ARGV[2])
                end"""
    began = time.monotonic()
    client.must("EVAL", script, 1, "list", 100, "x" * 4000)
    rounds_for_three_seconds = int(3 * 2 * 100 / (time.monotonic() - began))
    client.must("EVAL", script, 1, "list", rounds_for_three_seconds, "x" * 4000)
    assert "lost replica" not in primary.log()
    assert_copies_agree(deployment)


def test_a_throttled_move_does_not_hold_up_a_full_sync(launch):
    deployment = launch(Deployment(shards=2, persistence="off"))
    source, target = begin_crawling_move(deployment)
    replica = deployment.replica(source)
    with Load([deployment.router], db=1, pause=0.05) as load:
        replica.kill()
        replica.start()
        wait_until(lambda: deployment.row(replica).get("in_sync"), "the replica to be in sync")
        deployment.admin("scale", "--rate", "1gb", "--yes")
        wait_moved(deployment, target)
    load.verify(deployment.router)
    assert_copies_agree(deployment)


def test_a_throttled_move_does_not_hold_up_a_save(launch):
    deployment = launch(Deployment(shards=2, replicas=0, persistence="everysec"))
    _, target = begin_crawling_move(deployment)
    assert deployment.client()("SAVE") == "OK"
    deployment.admin("scale", "--rate", "1gb", "--yes")
    wait_moved(deployment, target)
    assert deployment.client(db=1)("DBSIZE") == 60
