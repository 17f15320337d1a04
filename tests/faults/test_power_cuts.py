"""A power cut loses unsynced pages in any order. Damage after the last sync is a torn tail, and any other is not."""

import os
import random

import pytest

from faults import SEED
from faults.steps import assert_copies_agree, journal_files, kill_together
from harness import Deployment, Standalone, free_port, run, wait_until
from harness.stalls import STALLABLE, stalled

PAGE = 4096


def append(server, node, count):
    """One record for each item. Returns the size of the newest log after each."""
    client, sizes = server.client(), []
    for _ in range(count):
        client.must("RPUSH", "list", os.urandom(1000))
        sizes.append(journal_files(node, "*.log")[-1].stat().st_size)
    return sizes


def zero_page(log, offset):
    """Returns where the page begins."""
    start = offset // PAGE * PAGE
    with open(log, "r+b") as file:
        file.seek(start)
        file.write(bytes(min(PAGE, log.stat().st_size - start)))
    return start


def wait_synced(node):
    log = journal_files(node, "*.log")[-1]
    place = [int(log.stem), log.stat().st_size]
    wait_until(lambda: list(map(int, (log.parent / "synced").read_text().split()[:2])) == place, "a sync")


def refusal(node):
    result = run("ringcache-node", "--port", free_port(), "--http-port", 0, "--dir", node.dir)
    assert result.returncode == 1, result.stderr
    return result.stderr


@pytest.fixture
def node(launch):
    return launch(Standalone("--persistence", "everysec", failpoints=STALLABLE))


def test_a_lost_page_among_unsynced_writes_is_a_torn_tail(node):
    dice, kept = random.Random(SEED), 0
    for tears in range(1, 4):
        with stalled(node, "log-sync"):
            sizes = append(node, node, 40)
            node.kill()
        start = zero_page(journal_files(node, "*.log")[-1], dice.randrange(sizes[5], sizes[-6]))
        node.start()
        kept += sum(size <= start for size in sizes)
        assert node.client()("LLEN", "list") == kept and node.log().count("torn tail") == tears


def test_a_lost_first_page_of_a_log_that_was_never_synced_is_a_torn_tail(node):
    with stalled(node, "log-sync"):
        append(node, node, 20)
        node.kill()
    zero_page(journal_files(node, "*.log")[-1], 0)
    node.start()
    append(node, node, 1)
    node.kill()
    node.start()
    assert node.client()("LLEN", "list") == 1


@pytest.mark.parametrize("loss", ["a page", "its end"])
def test_a_tear_in_one_log_takes_the_next_log_with_it(node, loss):
    """A snapshot begins a new log before the old one is synced."""
    node.stop()
    node.failpoints += ",snapshot-begun=stall"
    node.start()
    with stalled(node, "log-sync"), stalled(node, "snapshot-begun"):
        sizes = append(node, node, 20)
        node.client().must("BGSAVE")
        wait_until(lambda: len(journal_files(node, "*.log")) == 2, "a new log")
        append(node, node, 5)
        node.kill()
    old, end = journal_files(node, "*.log")[0], sizes[9]
    if loss == "a page":
        end = zero_page(old, end)
    else:
        os.truncate(old, end)
    node.start()
    assert node.client()("LLEN", "list") == sum(size <= end for size in sizes)


@pytest.mark.parametrize("where", [20, -1], ids=["middle", "last_page"])
@pytest.mark.parametrize("persistence", ["everysec", "always"])
def test_a_lost_page_before_the_last_sync_stops_the_start(launch, persistence, where):
    node = launch(Standalone("--persistence", persistence))
    sizes = append(node, node, 40)
    if persistence == "everysec":
        wait_synced(node)
    node.kill()
    start = zero_page(journal_files(node, "*.log")[-1], sizes[where] - 1)
    kept = [size for size in sizes if size <= start]
    assert f"is damaged at offset {kept[-1]};" in refusal(node)
    assert run("ringcache-node", "--repair", "--yes", "--dir", node.dir).returncode == 0
    node.start()
    assert node.client()("LLEN", "list") == len(kept)


def test_a_log_with_no_place_of_its_last_sync_is_taken_to_be_synced(node):
    """As are those of format 1."""
    with stalled(node, "log-sync"):
        sizes = append(node, node, 40)
        node.kill()
    (node.dir / "journal/synced").unlink()
    zero_page(journal_files(node, "*.log")[-1], sizes[20])
    assert "is damaged" in refusal(node)


def test_a_log_that_has_lost_a_page_is_not_whole_even_after_another_restart(launch):
    deployment = launch(Deployment(persistence="everysec", failpoints=[STALLABLE] * 2))
    torn, sound = deployment.primary(), deployment.replica()
    with stalled(torn, "log-sync"):
        sizes = append(deployment, torn, 40)
        kill_together(deployment.nodes)
    zero_page(journal_files(torn, "*.log")[-1], sizes[20])
    torn.start()
    torn.stop()
    torn.start()
    wait_until(lambda: "waits for node" in deployment.router.log(), "the router to wait for the other copy")
    sound.start()
    assert deployment.client()("LLEN", "list") == 40 and deployment.primary() is sound
    assert_copies_agree(deployment)
