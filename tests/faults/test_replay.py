"""Applying a record gives exactly the primary's state, or fails loudly."""

import ctypes
import ctypes.util
import itertools
import os
import random
import struct

import pytest

from differential.comparison import CATALOGUE
from differential.dice import Dice
from faults import SCALE, SEED
from faults.every_write import Writer, write_commands
from faults.steps import add_keys, assert_copies_agree, crash_primary, journal_files
from harness import Client, Deployment, Mode, Standalone, info, run, wait_until
from harness.contents import differences, everything

SMALL_AND_STRICT = ("--maxmemory", "32mb", "--maxmemory-policy", "noeviction")


def assert_survives_a_restart(node):
    before = everything(node)
    node.kill()
    node.start()
    assert not (difference := differences(before, everything(node))), difference


def write_while_evicting(server, mode, number):
    """Every write command succeeds at least once. Afterwards nothing is evicted, so that copies can be compared."""
    dice = Dice(f"{SEED} {number} {mode}", mode, 2 + number % 2, list(CATALOGUE.dumps))
    admin = server.client()
    wanted = write_commands(admin)
    assert {"set", "xgroup|create", "cache.fill"} <= wanted
    admin.must("CONFIG", "SET", "maxmemory-policy", "allkeys-random")
    with Client(server.port, db=mode.db, protocol=dice.protocol) as client:
        writer = Writer(client, dice)
        writer.flush()
        evicted = info(admin)["evicted_keys"]
        wait_until(lambda: writer.add_ballast(2_000_000) or info(admin)["evicted_keys"] > evicted, "the node to fill")
        for step in itertools.count():
            writer.add_ballast(1_000_000)
            writer.write_some()
            writer.write_each(missing := wanted - writer.succeeded)
            if step >= 8 and not missing:
                break
            assert step < 30, f"these write commands never succeeded: {missing}"
        writer.write_while_sources_are_evicted()
    assert info(admin)["evicted_keys"] > evicted + 200
    admin.must("CONFIG", "SET", "maxmemory-policy", "noeviction")


def test_every_write_on_an_evicting_node_survives_a_restart(launch):
    node = launch(Standalone(*SMALL_AND_STRICT))
    for number in range(2 * SCALE):
        write_while_evicting(node, Mode.STANDALONE, number)
        assert_survives_a_restart(node)


@pytest.mark.parametrize("mode", [Mode.PINNED, Mode.SHARDED], ids=str)
def test_every_write_on_an_evicting_shard_survives_a_restart_and_a_failover(launch, mode):
    deployment = launch(Deployment("--maxmemory", "48mb"))
    for number in range(SCALE):
        write_while_evicting(deployment.router, mode, number + (mode is Mode.SHARDED))
        assert_copies_agree(deployment)
        before, replica = everything(deployment.router), deployment.replica()
        full_syncs = replica.log().count("has the primary's")
        replica.kill()
        replica.start()
        assert_copies_agree(deployment)
        assert replica.log().count("has the primary's") == full_syncs, "the replica did not keep what its log gave it"
        crash_primary(deployment).start()
        assert_copies_agree(deployment)
        assert not (difference := differences(before, everything(deployment.router))), difference
    assert not any("does not do what it did" in node.log() for node in deployment.nodes)


def test_a_stored_sort_outlasts_the_eviction_of_its_source(launch):
    node = launch(Standalone("--maxmemory", "48mb"))
    client = node.client()
    client.pipeline(["RPUSH", "src", os.urandom(100_000)] for _ in range(200))
    client.must("EXPIRE", "src", 3600)
    assert client("SORT", "src", "BY", "nosort", "STORE", "dst") == 200
    wait_until(lambda: client("EXISTS", "src") == 0, "the source to be evicted")
    node.stop()
    node.start()
    assert node.client()("LLEN", "dst") == 200


def test_a_range_of_names_among_mixed_scores_is_the_same_on_a_copy_with_another_tree(standalone):
    client, dice = standalone.client(), random.Random(SEED)
    for key in range(20):
        client.must("ZADD", key, *(word for _ in range(2000) for word in (dice.random(), dice.randbytes(4).hex())))
    client.must("SAVE")  # which loads in another order than the members came in
    assert any(client.pipeline(["ZREMRANGEBYLEX", key, "[5", "[a"] for key in range(20)))
    assert_survives_a_restart(standalone)


@pytest.mark.parametrize("size", [5, 3000])
def test_searches_of_a_list_are_replayed_by_their_indexes(standalone, size):
    client, dice = standalone.client(), random.Random(SEED)
    for key in range(30):
        client.must("RPUSH", key, *dice.choices("abcd", [1, 10, 100, 1000], k=size))
        for _ in range(5):
            client.must("LINSERT", key, dice.choice(("BEFORE", "AFTER")), dice.choice("abcd"), dice.choice("abcd"))
            client.must("LREM", key, dice.choice((0, 1, -1, 7, -7, 200, -200)), dice.choice("abcd"))
    assert_survives_a_restart(standalone)


COMPUTED = [
    "SORT list STORE out", "SUNIONSTORE out set set", "SINTERSTORE out set set", "SDIFFSTORE out set none",
    "ZUNIONSTORE out 2 zset set WEIGHTS 0.1 3", "ZINTERSTORE out 2 zset zset", "ZDIFFSTORE out 1 zset",
    "ZRANGESTORE out zset - + BYLEX", "GEOADD zset 13.36 38.11 palermo", "GEORADIUS zset 13 38 99 km STOREDIST out",
    "GEORADIUSBYMEMBER zset palermo 1 km STORE out", "GEOSEARCHSTORE out zset FROMLONLAT 13 38 BYBOX 200 200 km",
    "BITOP NOT out text", "PFMERGE merged visitors", "PFCOUNT visitors", "INCRBYFLOAT text 0.1",
    "HINCRBYFLOAT hash field 0.1", "LINSERT list AFTER 2 9", "LREM list 0 1", "SPOP set 1", "SPOP set 9",
    "ZREMRANGEBYLEX zset - +", "XAUTOCLAIM stream group second 0 0"]


def test_what_is_costly_or_inexact_to_compute_is_not_computed_again(standalone):
    client = standalone.client()
    for line in ["RPUSH list 3 1 2", "SADD set a b c", "ZADD zset 1 a 2 b", "SET text 1.5", "PFADD visitors a b",
                 "XADD stream 1 f v", "XGROUP CREATE stream group 0", "XREADGROUP GROUP group first STREAMS stream >"]:
        client.must(*line.split())
    assert all(client.must(*line.split()) for line in COMPUTED)
    log = b"".join(path.read_bytes() for path in journal_files(standalone, "*.log"))
    assert b"XREADGROUP" in log and not [line for line in COMPUTED if line.split()[0].encode() in log]
    assert_survives_a_restart(standalone)


def alter_log(node, old, new):
    """Changes a few bytes of one record and mends its checksums, as if this copy had been given something else."""
    xxh3 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH3_64bits
    xxh3.restype, xxh3.argtypes = ctypes.c_uint64, [ctypes.c_char_p, ctypes.c_size_t]

    def checksum(part):
        return struct.pack("<I", xxh3(part, len(part)) & 0xffffffff)

    path = next(path for path in journal_files(node, "*.log") if old in path.read_bytes())
    data, start, end = path.read_bytes(), 0, len("ringcache 00001\n")
    while end <= data.index(old):
        start, end = end, end + 32 + (struct.unpack_from("<Q", data, end)[0] >> 8)
    body = data[start + 32:end].replace(old, new)
    header = data[start:start + 24] + checksum(body)
    path.write_bytes(data[:start] + header + checksum(header) + body + data[end:])


@pytest.mark.parametrize("command, complaint", [
    ("LSET queue 0 x", "LSET does not do what it did when it was recorded: ERR no such key"),
    ("LPOP queue", "LPOP does not do what it did when it was recorded: it changes nothing"),
    ("LREM queue 0 b", "a patch does not do what it did")])
def test_a_record_that_cannot_be_applied_stops_the_start(standalone, command, complaint):
    client = standalone.client()
    client.must("RPUSH", "queue", "a", "b")
    client.must(*command.split())
    standalone.stop()
    alter_log(standalone, b"queue", b"other")
    standalone.spawn()
    assert standalone.wait() != 0 and complaint in standalone.log() and ".log at offset" in standalone.log()


def test_a_value_of_an_unknown_type_stops_the_start(standalone):
    standalone.client().must("INCRBYFLOAT", "counter", 1)
    standalone.stop()
    alter_log(standalone, b"counter\x00", b"counter\xb8")
    standalone.spawn()
    assert standalone.wait() != 0 and "a value is of type 15, which this version does not know" in standalone.log()


def test_a_replica_that_cannot_apply_a_record_says_so_and_takes_a_full_copy(launch):
    deployment = launch(Deployment())
    client, replica = deployment.client(), deployment.replica()
    client.must("RPUSH", "{q}queue", "a")
    replica.stop()
    alter_log(replica, b"queue", b"other")
    replica.start()
    deployment.wait_healthy()
    assert client.pipeline([["MULTI"], ["INCR", "{q}count"], ["LSET", "{q}queue", 0, "b"], ["EXEC"]])[-1] == [1, "OK"]
    wait_until(lambda: "LSET does not do what it did" in replica.log(), "the replica to complain")
    wait_until(lambda: deployment.router.cli("check").returncode == 0 and deployment.router.healthy(), "equal copies")
    crash_primary(deployment)
    assert wait_until(lambda: client("GET", "{q}count") == b"1") and client("LRANGE", "{q}queue", 0, -1) == [b"b"]


def test_writes_to_keys_that_a_repair_dropped_do_not_stop_the_start(standalone):
    client = standalone.client()
    add_keys(client, 2000, size=1000)
    client.must("SAVE")
    assert all(client.pipeline(["PEXPIRE", f"ballast{number}", 10**9] for number in range(2000)))
    standalone.stop()
    snapshot, = journal_files(standalone, "*.snapshot")
    os.truncate(snapshot, snapshot.stat().st_size // 2)
    assert run("ringcache-node", "--repair", "--yes", "--dir", standalone.dir).returncode == 0
    standalone.start()
    assert 0 < standalone.client()("DBSIZE") < 2000
    assert_survives_a_restart(standalone)
