"""The `atomic` suite: scripts, transactions, pub/sub and blocking commands, standalone and through the router."""

import random
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from harness import Command, allow_many_connections, encode, wait_blocked

from . import load, targets
from .fill import KEY, VALUE, fill, requests
from .plan import Plan
from .setups import CLUSTER, STANDALONE, Setup, label, running
from .table import Table
from .waves import connected, expect, repeat

DEPTH = 16
KEYS = 100_000
SUBSCRIBERS = 1000
BLOCKED = 10_000
SUBJECTS = (STANDALONE, CLUSTER)
TOKEN_BUCKET = """
local rate, capacity, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'time')
local elapsed = math.max(0, now - (tonumber(bucket[2]) or now))
local tokens = math.min(capacity, (tonumber(bucket[1]) or capacity) + elapsed * rate / 1000)
local allowed = tokens >= 1 and 1 or 0
redis.call('HSET', KEYS[1], 'tokens', tokens - allowed, 'time', now)
redis.call('PEXPIRE', KEYS[1], 3600000)
return allowed
"""


def _transactions(setup: Setup, seconds: float) -> load.Timing:
    transaction: list[Command] = [["MULTI"], ["SET", KEY, VALUE], ["EXPIRE", KEY, 3600], ["EXEC"]]
    dice = random.Random(0)
    batches = [requests(transaction, range(first, KEYS, KEYS // DEPTH)) for first in range(KEYS // DEPTH)]
    with connected(setup, load.CONNECTIONS) as clients:
        def wave() -> int:
            for client in clients:
                client.raw(dice.choice(batches))
            for client in clients:
                expect(client, b"+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n+OK\r\n:1\r\n" * DEPTH)
            return len(clients) * DEPTH
        return repeat(setup, seconds, wave)


def _fan_out(setup: Setup, seconds: float) -> load.Timing:
    channel = f"channel:{time.monotonic_ns()}"  # the last round's subscribers may not all be gone
    message = encode(["message", channel, VALUE])
    with connected(setup, SUBSCRIBERS) as subscribers:
        for subscriber in subscribers:
            subscriber.must("SUBSCRIBE", channel)

        def wave() -> int:
            setup.client.must("PUBLISH", channel, VALUE)
            for subscriber in subscribers:
                expect(subscriber, message)
            return SUBSCRIBERS
        return repeat(setup, seconds, wave)


def _wake_ups(setup: Setup, count: int) -> Iterator[float]:
    """Microseconds from sending a push until the waiter has the item."""
    push, item = encode(["RPUSH", "queue", VALUE]), encode(["queue", VALUE])
    with connected(setup, 1) as (waiter,):
        for _ in range(count):
            waiter.send("BLPOP", "queue", 0)
            wait_blocked(setup.client, 1)
            began = time.perf_counter()
            setup.client.raw(push)
            expect(waiter, item)
            yield (time.perf_counter() - began) * 1e6
            expect(setup.client, b":1\r\n")


def _get_and_set(setup: Setup, count: int, blocked: int) -> load.Timing:
    commands: list[Command] = [["GET", KEY], ["SET", KEY, VALUE]]
    with connected(setup, blocked) as waiters:
        for number, waiter in enumerate(waiters):
            waiter.send("BLPOP", f"queue:{number}", 0)
        wait_blocked(setup.client, blocked)
        timing = load.mean([load.drive(setup, command, keys=KEYS, requests=count, depth=DEPTH,
                                       reads=command[0] == "GET") for command in commands])
    wait_blocked(setup.client, 0)
    return timing


def _report_script(setups: dict[str, Setup], plan: Plan, count: int) -> None:
    table = Table(f"Token-bucket script: {KEYS:,} buckets, depth {DEPTH}, median of {plan.rounds}", *load.COLUMNS)
    for setup in setups.values():
        call = ["EVALSHA", setup.client.must("SCRIPT", "LOAD", TOKEN_BUCKET).decode(), 1, f"b{KEY}", 10, 100, 1 << 40]
        fill(setup.client, [call], range(KEYS))
    timings = load.interleave(setups, plan.rounds, lambda name: load.drive(
        setups[name], call, keys=KEYS, requests=count, depth=DEPTH, reads=True))
    table.row(STANDALONE, *load.judge(timings, STANDALONE, plan.peers, targets.SCRIPT_SPEED))
    table.row(f"{CLUSTER} vs bare", *load.judge(timings, CLUSTER, plan.peers[:1], targets.CLUSTER_SCRIPT_SPEED))


def _report_others(setups: dict[str, Setup], plan: Plan, count: int) -> None:
    table = Table(f"Without targets: ns of CPU time or µs of latency, median of {plan.rounds}",
                  *(label(name).rjust(10) for name in setups), judged=False)
    seconds = 0.3 if plan.quick else 1
    costs: dict[str, Callable[[Setup], load.Timing]] = {
        f"transaction of 2, depth {DEPTH}, ns": lambda setup: _transactions(setup, seconds),
        f"fan-out to {SUBSCRIBERS:,}, ns each": lambda setup: _fan_out(setup, seconds),
        "GET/SET, none blocked, ns": lambda setup: _get_and_set(setup, count, 0),
        f"GET/SET, {BLOCKED:,} blocked, ns": lambda setup: _get_and_set(setup, count, BLOCKED),
    }
    for setup in setups.values():
        setup.client.must("CONFIG", "SET", "maxclients", BLOCKED + 2 * SUBSCRIBERS)
        fill(setup.client, [["SET", KEY, VALUE]], range(KEYS))
    for row in filter(plan.wants, costs):
        timings = load.interleave(setups, plan.rounds, lambda name: costs[row](setups[name]))
        table.row(row, *(f"{timing.cpu_ns:,.0f}" for timing in timings.values()))
    if plan.wants("wake-up"):
        samples: dict[str, list[float]] = {name: [] for name in setups}
        for name in list(setups) * plan.rounds:
            samples[name] += _wake_ups(setups[name], 400 if plan.quick else 2000)
        percentiles = [statistics.quantiles(each, n=100) for each in samples.values()]
        for row, index in ("wake-up, median, µs", 49), ("wake-up, p99, µs", 98):
            table.row(row, *(f"{each[index]:,.0f}" for each in percentiles))


def run(plan: Plan) -> None:
    allow_many_connections()
    count = 120_000 if plan.quick else 400_000
    with ExitStack() as stack:
        setups = {name: stack.enter_context(running(name)) for name in (*SUBJECTS, *plan.peers)}
        if plan.wants("token-bucket script"):
            _report_script(setups, plan, count)
        _report_others({name: setups[name] for name in (*SUBJECTS, *plan.peers[:1])}, plan, count)
