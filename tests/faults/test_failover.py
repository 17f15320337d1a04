"""Primaries that die, fall silent or hand over, and rule 7: who may say so."""

import itertools
import random

import pytest

from faults import SCALE, SEED
from faults.load import Load
from faults.network import Network
from faults.steps import assert_copies_agree, await_failpoint, crash_primary, is_down, kill_together, revive
from harness import Cluster, Deployment, paused, wait_until


@pytest.mark.parametrize("persistence, replicas", [("off", 1), ("everysec", 1), ("always", 2)])
def test_kills_under_load_lose_nothing_and_repeat_nothing(launch, persistence, replicas):
    deployment = launch(Deployment(shards=2, replicas=replicas, persistence=persistence))
    dice = random.Random(f"{SEED} {persistence}")
    with Load([deployment.router]) as load:
        for _ in range(5 * SCALE):
            shard = dice.choice((1, 2))
            victims = [deployment.primary(shard), *deployment.with_role("replica", shard)]
            del victims[0 if dice.random() < 0.2 else dice.randint(1, replicas)]
            kill_together(victims)
            if dice.random() < 0.5:
                load.wait_progress()
            for victim in victims:
                victim.start()
            deployment.wait_healthy()
            load.wait_progress()
    load.verify(deployment.router, errors_allowed=True)
    assert all("unknown" in error for error in load.errors()), "only what was in flight may fail"
    assert_copies_agree(deployment)


def test_a_silent_primary_is_replaced_and_newer_writes_stay_when_it_comes_back(launch):
    deployment = launch(Deployment())
    client, primary, replica = deployment.client(), deployment.primary(), deployment.replica()
    client.must("SET", "a", 1)
    with Load([deployment.router]) as load:
        with paused(primary.pid):
            load.wait_progress()
            assert deployment.primary() is replica
            client.must("SET", "a", 2)
        assert client("GET", "a") == b"2"
        deployment.wait_healthy()
        deployment.admin("failover", 1)
        assert deployment.primary() is primary and client("GET", "a") == b"2"
    load.verify(deployment.router, errors_allowed=True)
    assert_copies_agree(deployment)


def test_a_spare_becomes_the_new_replica(launch):
    deployment = launch(Deployment(nodes=3))
    spare, = deployment.with_role("spare", None)
    with Load([deployment.router]) as load:
        crash_primary(deployment)
        deployment.wait_healthy()
        deployment.primary().kill()
        deployment.wait_primary(spare)
        load.wait_progress()
    load.verify(deployment.router, errors_allowed=True)


def test_ringcache_up_replaces_a_killed_primary(launch):
    cluster = launch(Cluster("--persistence", "everysec", shards=2, replicas=1))
    with Load([cluster]) as load:
        cluster.kill_child(cluster.primary(1)["pid"])
        load.wait_progress()
        cluster.wait_healthy()
    load.verify(cluster, errors_allowed=True)


def test_a_requested_failover_gives_no_error(launch):
    deployment = launch(Deployment(shards=2))
    with Load([deployment.router], depth=100) as load:
        for shard in 1, 2, 1, 1, 2:
            replica = deployment.replica(shard)
            deployment.admin("failover", shard)
            assert deployment.primary(shard) is replica
            load.wait_progress()
    load.verify(deployment.router)
    assert_copies_agree(deployment)


def test_sigterm_on_a_primary_hands_over_with_no_error(launch):
    deployment = launch(Deployment())
    primary, replica = deployment.primary(), deployment.replica()
    with Load([deployment.router], depth=100) as load:
        primary.stop()
        assert deployment.primary() is replica
        load.wait_progress()
    load.verify(deployment.router)


@pytest.mark.parametrize("persistence, replicas", [("off", 1), ("everysec", 1), ("everysec", 0)])
def test_a_rolling_restart_gives_no_error(launch, persistence, replicas):
    deployment = launch(Deployment(shards=2, replicas=replicas, persistence=persistence))
    with Load([deployment.router], depth=100) as load:
        for node in deployment.nodes * SCALE:
            node.stop()
            node.start()
            deployment.wait_healthy()
            load.wait_progress()
    load.verify(deployment.router)
    assert_copies_agree(deployment)


@pytest.mark.parametrize("victim", ["primary", "successor", "router"])
def test_a_crash_in_the_middle_of_a_handover_loses_nothing(launch, victim):
    deployment = launch(Deployment(failpoints=["handover-halted=stop"]))
    primary, successor = deployment.nodes
    dying = {"primary": primary, "successor": successor, "router": deployment.router}[victim]
    with Load([deployment.router]) as load:
        deployment.admin("failover", 1, "--no-wait")
        await_failpoint(primary)
        dying.kill()
        revive(primary)
        revive(dying)
        load.wait_progress()
    load.verify(deployment.router, errors_allowed=True)
    assert_copies_agree(deployment)


def test_rule_7_a_primary_and_a_router_die_together(launch):
    deployment = launch(Deployment(routers=2, etcd=1))
    with Load(deployment.routers) as load:
        for doomed, survivor in itertools.permutations(deployment.routers):
            primary = deployment.primary()
            kill_together([primary, doomed])
            load.wait_progress(survivor)
            doomed.start()
            primary.start()
            deployment.wait_healthy()
            load.wait_progress()
    load.verify(deployment.router, errors_allowed=True)


@pytest.mark.parametrize("action", ["kill", "stop"])
def test_rule_7_another_router_finishes_a_promotion(launch, action):
    deployment = launch(Deployment(routers=2, etcd=1))
    first, second = deployment.routers
    second.stop()
    first.stop()
    first.failpoints = f"promoting={action}"
    first.start()
    deployment.wait_healthy()
    primary = deployment.primary()
    with Load([first]) as load:
        primary.kill()
        await_failpoint(first)
        second.start()
        second.client().must("SET", "key", 1)
        primary.start()
        deployment.wait_healthy()
        deployment.admin("failover", 1)
        term = deployment.row(primary)["term"]
        revive(first)
        load.wait_progress()
    load.verify(first, errors_allowed=True)
    assert first.client()("GET", "key") == b"1" and deployment.row(primary)["term"] == term


def test_rule_7_a_long_script_causes_no_failover(launch):
    deployment = launch(Deployment("--busy-reply-threshold", 3500))
    runner, other, epoch = deployment.client(), deployment.client(), deployment.status()["epoch"]
    runner.send("EVAL", "while true do end", 1, "key")
    wait_until(lambda: str(other("GET", "key")).startswith("BUSY"), "the script to have run for 3.5 s")
    other.must("SCRIPT", "KILL")
    assert "killed" in runner.read() and other("SET", "key", 1) == "OK"
    assert deployment.status()["epoch"] == epoch


def test_rule_7_a_router_that_reaches_etcd_but_no_node_deposes_nobody(launch):
    network = launch(Network(routers=2, etcd=1))
    good, blind = network.routers
    before = [(row["role"], row["term"], row["in_sync"]) for row in network.status()["nodes"]]
    client = blind.client()
    with Load([good]) as load:
        for node in network.nodes:
            network.sever(blind, node)
        assert is_down(client("GET", "key"))
        load.wait_progress()
    load.verify(good)
    assert [(row["role"], row["term"], row["in_sync"]) for row in network.status()["nodes"]] == before
    network.heal()
    wait_until(lambda: client("GET", "key") is None, "the router to serve again")
