"""A healthy cluster answers as one server would, whatever the client's pace."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Cluster, Deployment, encode, info, peak_rss_bytes, wait_until

MB = 1 << 20


def random_step(dice, model, prefix):
    """A command, and the reply that it must get."""
    keys = [f"{prefix}:{dice.randrange(40)}" for _ in range(dice.randint(1, 6))]
    values = [dice.randbytes(8) * (40_000 if dice.random() < 0.004 else dice.randrange(20)) for _ in keys]
    match dice.randrange(8):
        case 0 | 1:
            return ["GET", keys[0]], model.get(keys[0])
        case 2:
            model[keys[0]] = model.get(keys[0], b"") + values[0]
            return ["APPEND", keys[0], values[0]], len(model[keys[0]])
        case 3:
            model.update(zip(keys, values))
            return ["MSET", *(word for pair in zip(keys, values) for word in pair)], "OK"
        case 4:
            return ["MGET", *keys], [model.get(key) for key in keys]
        case 5:
            return ["EXISTS", *keys], sum(key in model for key in keys)
        case 6:
            return ["DEL", *keys[:2]], sum(model.pop(key, None) is not None for key in keys[:2])
    return (["KEYS", "none"], []) if dice.random() < 0.05 else (["ECHO", values[0]], values[0])


def test_replies_keep_their_order_under_deep_random_pipelines(cluster):
    def converse(seed):
        client, dice, model = cluster.client(), random.Random(seed), {}
        for depth in 1, 3, 50, 700, 5000:
            commands, expected = zip(*(random_step(dice, model, seed) for _ in range(depth)))
            wrong = [at for at, reply in enumerate(client.pipeline(commands)) if reply != expected[at]]
            assert not wrong

    with ThreadPoolExecutor() as pool:
        list(pool.map(converse, range(4)))


def while_slots_move(deployment, step):
    def move():
        for shard, weight in (1, 4), (2, 9), (1, 1), (2, 1):
            deployment.admin("weight", shard, weight)

    with ThreadPoolExecutor() as pool:
        moves = pool.submit(move)
        while not moves.done():
            step()
        moves.result()


def test_random_pipelines_with_commands_across_shards_notice_no_move(launch):
    deployment = launch(Deployment(shards=3, replicas=0))
    client, dice, model = deployment.client(), random.Random(1), {}

    def converse():
        commands, expected = zip(*(random_step(dice, model, "key") for _ in range(200)))
        assert not [at for at, reply in enumerate(client.pipeline(commands)) if reply != expected[at]]

    while_slots_move(deployment, converse)


def test_whole_database_commands_are_exact_while_slots_move(launch):
    deployment = launch(Deployment(shards=3, replicas=0))
    client, keys = deployment.client(), sorted(b"key%d" % number for number in range(300))
    fill = ["MSET", *(word for key in keys for word in (key, 1))]

    def count():
        filled, size, listed, (cursor, scanned), flushed, left = client.pipeline(
            [fill, ["DBSIZE"], ["KEYS", "*"], ["SCAN", 0, "COUNT", 1000], ["FLUSHALL"], ["EXISTS", *keys]])
        assert filled == flushed == "OK"
        assert (size, sorted(listed), cursor, sorted(scanned), left) == (300, keys, b"0", keys, 0)

    while_slots_move(deployment, count)


def test_commands_across_shards_keep_order_and_duplicates(cluster):
    client = cluster.client()
    a, b, c = map(cluster.key_on, (1, 2, 3))
    assert client("MSET", a, 1, b, 2, a, 3) == "OK"
    assert [cluster.primary(shard)["keys"] for shard in (1, 2, 3)] == [1, 1, 0]
    assert client("MGET", b, a, c, a) == [b"2", b"3", None, b"3"]
    assert client("EXISTS", a, b, c, a) == client("TOUCH", a, b, c, a) == 3
    assert client("MSET", a, 4, b) == "ERR wrong number of arguments for 'mset' command"
    assert client("GET", a) == b"3"
    assert client("UNLINK", a, b, c, a) == 2


@pytest.mark.parametrize("shards", [1, 3])
def test_commands_that_pass_data_between_keys_need_no_hash_tag(launch, shards):
    client = launch(Cluster(shards=shards)).client()
    assert client.pipeline([["SET", "a", 1], ["RENAME", "a", "b"], ["COPY", "b", "c"], ["MSETNX", "a", 2, "c", 2],
                            ["BITOP", "NOT", "d", "b"]]) == ["OK", "OK", 1, 0, 1]
    assert client("MGET", *"abcd") == [None, b"1", b"1", b"\xce"]


def test_sort_follows_a_pattern_wherever_it_leads(cluster):
    client = cluster.client()
    client.must("RPUSH", "{a}list", 1, 2)
    for pattern in "weight:*", "{b}:*", "{*}", "{a*}", "*{a}", "{}{a}*", "x{a}*":
        client.must("MSET", pattern.replace("*", "1"), 20, pattern.replace("*", "2"), 10)
        assert client("SORT", "{a}list", "BY", pattern, "GET", "#", "GET", pattern, "STORE", "sorted") == 4, pattern
        assert client("LRANGE", "sorted", 0, -1) == [b"2", b"10", b"1", b"20"], pattern
    client.pipeline([["HSET", 1, "{a}", "one"], ["HSET", 2, "{a}", "two"]])
    assert client("SORT", "{a}list", "GET", "*->{a}") == [b"one", b"two"]


def test_a_pinned_database_lives_whole_on_one_shard(cluster):
    client = cluster.client(db=7)
    assert client("MSETNX", *(word for n in range(50) for word in (n, n))) == 1
    assert client("RENAME", 1, "other") == "OK"
    assert all(node["keys"] == (50 if 7 in node["databases"] else 0) for node in cluster.status()["nodes"]
               if node["role"] == "primary")
    assert "only on a standalone node" in client("SWAPDB", 7, 8)
    assert client.pipeline([["SELECT", 0], ["GET", 2], ["SELECT", 7], ["GET", 2]]) == ["OK", None, "OK", b"2"]
    assert client.pipeline([["COPY", 2, 3, "DB", 1], ["MOVE", 2, 0], ["GET", 2]]) == [1, 1, None]
    assert [cluster.client()("GET", 2), cluster.client(db=1)("GET", 3)] == [b"2", b"2"]


def test_whole_database_commands_cover_every_shard_and_no_other_database(cluster):
    client, pinned = cluster.client(), cluster.client(db=3)
    assert client("RANDOMKEY") is None
    keys = sorted(cluster.key_on(shard).encode() for shard in (1, 2, 3))
    pinned.must("SET", "p", 1)
    assert client.pipeline([*(["SET", key, 1] for key in keys), ["DBSIZE"]])[-1] == 3
    assert sorted(client("KEYS", "*")) == sorted(set(client.pipeline([["RANDOMKEY"]] * 200))) == keys
    assert client.pipeline([["FLUSHDB"], ["DBSIZE"]]) == ["OK", 0] and pinned("DBSIZE") == 1
    client.pipeline(["SET", key, 1] for key in keys)
    assert pinned("FLUSHALL") == "OK"
    assert [node["keys"] for node in cluster.status()["nodes"]] == [0] * 6


def test_scan_fills_its_pages_and_lists_each_lasting_key_once(client):
    client.pipeline(["SET", n, n] for n in range(3000))
    cursor, pages = 0, []
    while not pages or cursor != 0:
        text, keys = client("SCAN", cursor, "COUNT", 100)
        assert (cursor := int(text)) < 2**53
        pages.append(keys)
        client.pipeline(["SET", f"new:{len(pages)}:{n}", n] for n in range(50))
    assert all(100 <= len(page) < 150 for page in pages[:-1])
    assert sorted(int(key) for page in pages for key in page if key.isdigit()) == list(range(3000))


def test_values_of_tens_of_megabytes_pass_whole(cluster):
    client = cluster.client()
    values = {cluster.key_on(shard): random.Random(shard).randbytes(1000_003) * 12 * shard for shard in (1, 2, 3)}
    assert client("MSET", *(word for pair in values.items() for word in pair)) == "OK"
    replies = client.pipeline([["GET", cluster.key_on(3)], ["PING"], ["MGET", *values]])
    assert bool(replies == [values[cluster.key_on(3)], "PONG", list(values.values())]), "the values came back changed"


def test_a_client_may_send_a_whole_pipeline_before_it_reads(client):
    """Both directions hold far more than the sockets' buffers."""
    values = [b"%05d" % n * 2000 for n in range(3000)]
    replies = client.pipeline(["SET", n % 10, value, "GET"] for n, value in enumerate(values))
    assert bool(replies == [None] * 10 + values[:-10]), "the replies are wrong"


@pytest.mark.resident
def test_a_client_that_never_reads_costs_little_and_holds_up_nobody(server, mode):
    other, greedy = server.client(db=mode.db), server.client(db=mode.db)
    other.pipeline(["SET", n, bytes(MB)] for n in range(8))
    before = {pid: peak_rss_bytes(pid) for pid in server.pids()}
    greedy.raw(b"".join(encode(["GET", n % 8]) + encode(["MGET", n % 8, n % 7]) for n in range(700)))
    sent = [-1]

    def stalled():
        assert other.pipeline(["STRLEN", n] for n in range(8)) == [MB] * 8
        sent.append(info(other)["keyspace_hits"] - 8 * len(sent))
        return len(sent) > 5 and sent[-1] == sent[-5] and greedy.readable()

    wait_until(stalled, "the server to stop running the client's commands")
    assert max(peak_rss_bytes(pid) - peak for pid, peak in before.items()) < 40 * MB
    assert [len(greedy.read()) for _ in range(50)] == [MB, 2] * 25
    greedy.close()
    wait_until(lambda: info(other)["connected_clients"] == 1, "the client to be gone")
    assert [server.client(db=mode.db)("STRLEN", 0) for _ in range(4)] == [MB] * 4
