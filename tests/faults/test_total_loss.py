"""Rule 6: every copy of a shard dies."""

import itertools
import os
import shutil

import pytest

from faults.load import Load
from faults.steps import assert_copies_agree, is_down, journal_files, kill_together, reboot
from harness import Deployment, wait_until


def assert_not_served(deployment):
    """The error comes when the router has held the request for seconds, longer than any timeout of a failover."""
    assert is_down(deployment.client()("GET", "key")) and not deployment.router.healthy()


def test_everything_restarts_in_any_order_and_on_new_addresses(launch):
    deployment = launch(Deployment(persistence="everysec"))
    router = deployment.router
    for host, order in enumerate(itertools.permutations([router, *deployment.nodes]), 10):
        with Load([router], keys=[f"list{host}"]) as load:
            kill_together(order)
            for process in order:
                if process is not router:
                    process.options[2:] = ["--bind", f"127.0.0.{host}"]
                started = process.log().count("\n")
                process.spawn()
                wait_until(lambda: process.log().count("\n") > started, "it to say something")
            load.wait_progress()
        load.verify(router, errors_allowed=True)
        assert_copies_agree(deployment)


@pytest.mark.parametrize("survivor", [0, 1], ids=["primary", "replica"])
def test_one_whole_log_is_enough(launch, survivor):
    deployment = launch(Deployment(persistence="everysec"))
    with Load([deployment.router]) as load:
        kill_together(deployment.nodes)
        deployment.nodes[survivor].start()
        load.wait_progress()
    load.verify(deployment.router, errors_allowed=True)


@pytest.mark.parametrize("poorer, loss", [(0, "the last writes"), (1, "the last writes"), (0, "the disk")])
def test_after_a_power_cut_the_shard_waits_for_all_and_takes_the_furthest(launch, poorer, loss):
    deployment = launch(Deployment(persistence="everysec"))
    behind, ahead = deployment.nodes[poorer], deployment.nodes[1 - poorer]
    client = deployment.client()
    client.must("SET", "key", "old")
    log = journal_files(behind, "*.log")[-1]
    synced = log.stat().st_size
    client.must("SET", "key", "new")
    kill_together(deployment.nodes)
    for node in deployment.nodes:
        reboot(node)
    shutil.rmtree(log.parent) if loss == "the disk" else os.truncate(log, synced)
    behind.start()
    assert_not_served(deployment)
    ahead.start()
    assert client("GET", "key") == b"new" and deployment.primary() is ahead
    assert_copies_agree(deployment)


def test_with_no_log_the_shard_is_reset_loudly_once_all_its_nodes_are_back(launch):
    deployment = launch(Deployment(persistence="off"))
    deployment.client().must("SET", "key", 1)
    kill_together(deployment.nodes)
    deployment.nodes[0].start()
    assert_not_served(deployment)
    deployment.nodes[1].start()
    assert deployment.client()("GET", "key") is None
    assert "reset" in deployment.router.log()
    assert_copies_agree(deployment)


def test_a_spare_takes_over_a_lost_shard_only_when_an_operator_says_so(launch):
    deployment = launch(Deployment(nodes=3, persistence="everysec"))
    deployment.client().must("SET", "key", "old")
    lost = [deployment.primary(), deployment.replica()]
    kill_together(lost)
    assert_not_served(deployment)
    deployment.admin("reset-shard", 1, "--yes")
    assert deployment.client().pipeline([["GET", "key"], ["SET", "key", "new"]]) == [None, "OK"]
    for node in lost:
        node.start()
    assert_copies_agree(deployment)
    assert deployment.client()("GET", "key") == b"new"
