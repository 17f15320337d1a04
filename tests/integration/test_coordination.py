"""CACHE.FETCH and CACHE.FILL, the LOCK commands and CL.THROTTLE, over real connections."""

import functools
import statistics
import time

import pytest

from harness import NO_LOG, Standalone, allow_many_connections, encode, typed, wait_blocked, wait_until

LONG = 60_000


@pytest.mark.parametrize("protocol", [2, 3])
def test_the_replies_have_the_same_types_in_both_protocols(connect, protocol):
    client = connect(protocol=protocol)
    verdict, token = client("CACHE.FETCH", "page", LONG, 0)
    assert typed([verdict, token]) == typed([b"fill", int(token)])
    for wait in 0, 5:
        assert typed(client("CACHE.FETCH", "page", LONG, wait)) == typed([b"busy", None])
    assert client("CACHE.FILL", "page", token, b"\0\r\n", LONG) == 1
    assert typed(client("CACHE.FETCH", "page", LONG, LONG)) == typed([b"hit", b"\0\r\n"])

    token = client("LOCK.ACQUIRE", "lock", "ann", LONG)
    assert type(token) is int and 0 < token < 2**53
    assert client("LOCK.ACQUIRE", "lock", "ann", LONG, "WAIT", LONG) == token
    assert client("LOCK.ACQUIRE", "lock", "bob", LONG) is None
    began = time.monotonic()
    assert client("LOCK.ACQUIRE", "lock", "bob", LONG, "WAIT", 15) is None and time.monotonic() - began >= 0.015
    assert client.pipeline([["LOCK.EXTEND", "lock", owner, LONG] for owner in ("bob", "ann")]) == [0, 1]
    assert client.pipeline([["LOCK.RELEASE", "lock", owner] for owner in ("bob", "ann", "ann")]) == [0, 1, 0]

    assert typed(client("CL.THROTTLE", "limit", 15, 30, 3600)) == typed([0, 16, 15, -1, 120])
    assert [reply[0] for reply in client.pipeline([["CL.THROTTLE", "limit", 15, 30, 3600]] * 17)] == [0] * 15 + [1] * 2


def test_a_thousand_clients_that_miss_together_cause_one_fill(request, mode):
    allow_many_connections()
    connect = functools.partial(request.getfixturevalue(mode.fixture).client, db=mode.db)
    client, crowd = connect(), [connect() for _ in range(1000)]
    for member in crowd:
        member.send("CACHE.FETCH", "page", LONG, LONG)
    wait_blocked(client, 999)
    (filler,) = wait_until(lambda: [member for member in crowd if member.readable()], "the token")
    verdict, token = filler.read()
    assert verdict == b"fill" and filler("CACHE.FILL", "page", token, "body", LONG) == 1
    assert [member.read() for member in crowd if member is not filler] == [[b"hit", b"body"]] * 999


def test_a_slow_reader_cannot_put_back_a_row_that_was_invalidated(client, connect):
    slow, waiter = connect(), connect()
    _, stale = slow("CACHE.FETCH", "row", LONG, 0)
    waiter.send("CACHE.FETCH", "row", LONG, LONG)
    wait_blocked(client, 1)
    assert client("DEL", "row", "another") == 0
    verdict, fresh = waiter.read()
    assert verdict == b"fill" and slow("CACHE.FILL", "row", stale, "old", LONG) == 0
    assert waiter("CACHE.FILL", "row", fresh, "new", LONG) == 1 and client("GET", "row") == b"new"


def test_a_lock_goes_round_in_order_of_arrival_and_skips_those_who_left(client, connect):
    tokens, waiters = [client("LOCK.ACQUIRE", "{t}", "first", LONG)], [connect() for _ in range(8)]
    for number, waiter in enumerate(waiters):
        turn = [["LOCK.ACQUIRE", "{t}", number, LONG, "WAIT", LONG], ["INCR", "{t}turns"],
                ["LOCK.RELEASE", "{t}", number]]
        waiter.raw(b"".join(map(encode, turn)))
        wait_blocked(client, number + 1)
    waiters.pop(3).close()
    wait_blocked(client, 7)
    assert client("LOCK.RELEASE", "{t}", "first") == 1
    tokens += [waiter.read() for waiter in waiters]
    assert [waiter.read() for waiter in waiters] == list(range(1, 8))
    assert tokens == sorted(set(tokens))


@pytest.mark.parametrize("command", [lambda owner: ["LOCK.ACQUIRE", "key", owner, 10, "WAIT", LONG],
                                     lambda _: ["CACHE.FETCH", "key", 10, LONG]], ids=["lock", "lease"])
def test_a_waiter_wakes_when_the_holder_runs_out_and_not_at_the_next_upkeep(client, command):
    tokens = [reply[1] if isinstance(reply, list) else reply for reply in client.pipeline(map(command, range(21)))]
    # A token is at least the node's clock in microseconds, so this does not measure the test's own delays.
    millis = [(later - earlier) / 1000 for earlier, later in zip(tokens, tokens[1:])]
    assert min(millis) > 10 and statistics.median(millis) < 60


def test_nothing_waits_in_a_transaction_or_a_script(client):
    client.must("LOCK.ACQUIRE", "{t}lock", "ann", LONG)
    client.must("CACHE.FETCH", "{t}page", LONG, 0)
    commands = [["LOCK.ACQUIRE", "{t}lock", "bob", LONG, "WAIT", LONG], ["CACHE.FETCH", "{t}page", LONG, LONG]]
    assert client.pipeline([["MULTI"], *commands, ["EXEC"]])[-1] == [None, [b"busy", None]]
    script = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"
    assert [client("EVAL", script, 1, key, name, *rest) for name, key, *rest in commands] == [None, [b"busy", None]]
    token = client("EVAL", script, 1, "{t}free", "LOCK.ACQUIRE", "bob", LONG)
    assert client("LOCK.ACQUIRE", "{t}free", "bob", LONG) == token


def test_client_unblock_gives_each_command_its_own_timeout_reply(client, connect):
    client.must("LOCK.ACQUIRE", "lock", "ann", LONG)
    client.must("CACHE.FETCH", "page", LONG, 0)
    waiter = connect()
    waiter_id = waiter("CLIENT", "ID")
    for command, reply in [(["LOCK.ACQUIRE", "lock", "bob", LONG, "WAIT", LONG], None),
                           (["CACHE.FETCH", "page", LONG, LONG], [b"busy", None])]:
        waiter.send(*command)
        wait_blocked(client, 1)
        assert client("CLIENT", "UNBLOCK", waiter_id) == 1 and waiter.read() == reply


@pytest.mark.parametrize("saved", [False, True], ids=["log", "snapshot"])
def test_locks_leases_limits_and_tokens_survive_a_crash(launch, saved):
    server = launch(Standalone("--persistence", "everysec"))
    client, waiter = server.client(), server.client()
    client.must("LOCK.ACQUIRE", "lock", "first", LONG)
    waiter.send("LOCK.ACQUIRE", "lock", "ann", LONG, "WAIT", LONG)
    wait_blocked(client, 1)
    assert client.pipeline([["MULTI"], ["LOCK.RELEASE", "lock", "first"], ["LOCK.ACQUIRE", "lock", "barger", LONG],
                            ["EXEC"]])[-1] == [1, None]
    token = waiter.read()
    leases = {key: client("CACHE.FETCH", key, LONG, 0)[1] for key in ("pending", "deleted", "filled")}
    assert client.pipeline([["DEL", "deleted"], ["CACHE.FILL", "filled", leases["filled"], "v", LONG]]) == [0, 1]
    assert client("CL.THROTTLE", "limit", 9, 1, 3600, 4)[2] == 6
    if saved:
        client.must("SAVE")
    server.kill()
    server.failpoints = "clock-skew=-30000"
    server.start()

    client = server.client()
    assert client.pipeline([["LOCK.ACQUIRE", "lock", owner, LONG] for owner in ("bob", "ann")]) == [None, token]
    assert client("CACHE.FETCH", "filled", LONG, 0) == [b"hit", b"v"]
    assert [client("CACHE.FILL", key, lease, "v", LONG) for key, lease in leases.items()] == [1, 0, 0]
    assert client("CL.THROTTLE", "limit", 9, 1, 3600, 0)[2] in (5, 6)  # the clock may have gone back
    client.must("FLUSHALL")
    assert client("LOCK.ACQUIRE", "lock", "bob", LONG) > token


def test_tokens_rise_across_a_restart_that_keeps_nothing(launch):
    standalone = launch(Standalone(*NO_LOG))
    token = standalone.client()("LOCK.ACQUIRE", "lock", "ann", LONG)
    standalone.kill()
    standalone.start()
    assert standalone.client()("LOCK.ACQUIRE", "lock", "bob", LONG) > token
