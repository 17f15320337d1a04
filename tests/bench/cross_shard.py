"""The `cross-shard` suite: what it costs that a command's keys are on different shards, with logs and replicas."""

import importlib
import operator
import random
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from harness import Cluster, Command, encode

from . import load, targets
from .fill import VALUE, fill
from .plan import Plan
from .setups import CLUSTER, SERVER_CORE, SHARDS, Setup, label, running
from .table import Table, at_most
from .waves import connected, expect, repeat

PAIRS = 30_000
COMMITTED = b"+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n+OK\r\n+OK\r\n"
SHORT_LIST = 10


def _transaction(one: str, other: str) -> bytes:
    commands: list[Command] = [["MULTI"], ["SET", one, VALUE], ["SET", other, VALUE], ["EXEC"]]
    return b"".join(map(encode, commands))


def _transactions(cluster: Cluster) -> tuple[list[bytes], list[bytes]]:
    """Those on two shards, and those within a slot."""
    dice = random.Random(0)
    keys = [cluster.keys_on(shard, 2 * PAIRS // SHARDS) for shard in range(1, SHARDS + 1)]
    pairs = [[dice.choice(own) for own in dice.sample(keys, 2)] for _ in range(PAIRS)]
    return [_transaction(*pair) for pair in pairs], [_transaction(one, f"{{{one}}}") for one, _ in pairs]


def _drive(setup: Setup, plan: Plan, connections: int, request: Callable[[int], bytes], reply: bytes) -> load.Timing:
    """Each connection has one request under way, which is chosen by the connection's number."""
    with connected(setup, connections) as clients:
        def wave() -> int:
            for number, client in enumerate(clients):
                client.raw(request(number))
            for client in clients:
                expect(client, reply)
            return connections
        return repeat(setup, 0.3 if plan.quick else 1, wave)


def _transact(setup: Setup, plan: Plan, requests: Sequence[bytes]) -> load.Timing:
    dice = random.Random(0)
    return _drive(setup, plan, load.CONNECTIONS, lambda _: dice.choice(requests), COMMITTED)


def _move_items(setup: Setup, plan: Plan, lists: Sequence[str]) -> load.Timing:
    """Half of the connections move each way, so that the lists keep their lengths and neither runs empty."""
    requests = [encode(["LMOVE", *ends, "LEFT", "RIGHT"]) for ends in (lists, lists[::-1])]
    return _drive(setup, plan, SHORT_LIST, lambda number: requests[number % 2], b"$1\r\nv\r\n")


def _report_costs(cluster: Cluster, setup: Setup, plan: Plan, across: list[bytes], within: list[bytes]) -> None:
    table = Table(f"Across shards: CPU time of all server processes, no pipelining, median of {plan.rounds}",
                  "req/s", "ns/req", "beside".rjust(14), "req/s", "ns/req", "ratio")

    def compare(row: str, other: str, target: float, measure: Callable[[bool], load.Timing]) -> None:
        ours, theirs = load.interleave([row, other], plan.rounds, lambda name: measure(name == row)).values()
        table.row(row, *ours.cells(), other, *theirs.cells(), *at_most(ours.cpu_ns / theirs.cpu_ns, target))

    for row, count, target in [("MULTI of 2, random keys", PAIRS, targets.ACROSS_SHARDS),
                               ("MULTI of 2, the same keys", 1, targets.ACROSS_SHARDS_CONTENDED)]:
        if plan.wants(row):
            compare(row, "within a slot", target,
                    lambda spans: _transact(setup, plan, (across if spans else within)[:count]))

    length = 1_000_000 if plan.quick else 10_000_000
    if plan.wants(row := f"LMOVE, lists of {length:,}"):
        short, long = ([f"{{{cluster.key_on(shard)}}}{name}" for shard in (1, 2)] for name in ("short", "long"))
        fill(setup.client, [["RPUSH", key, "v"] for key in short], range(SHORT_LIST))
        fill(setup.client, [["RPUSH", key, *"v" * 1000] for key in long], range(length // 1000))
        compare(row, f"lists of {SHORT_LIST}", targets.LMOVE_OF_LONG_LISTS,
                lambda is_long: _move_items(setup, plan, long if is_long else short))


def _latencies(setup: Setup, requests: Sequence[bytes]) -> list[float]:
    micros = []
    for request in requests:
        began = time.perf_counter()
        setup.client.raw(request)
        expect(setup.client, COMMITTED)
        micros.append((time.perf_counter() - began) * 1e6)
    return micros


def _jobs_per_second(setup: Setup, count: int) -> float:
    """Of one RQ worker that runs its jobs without forking, in database 0."""
    redis, rq = map(importlib.import_module, ("redis", "rq"))  # only this row needs them
    with redis.Redis("127.0.0.1", setup.front.port) as connection:
        queue = rq.Queue(connection=connection)
        jobs = [queue.enqueue(operator.neg, number) for number in range(count)]
        began = time.monotonic()
        rq.SimpleWorker([queue], connection=connection).work(burst=True, logging_level="WARNING")
        seconds = time.monotonic() - began
        if not all(job.is_finished for job in jobs):
            raise RuntimeError("the RQ worker left jobs unfinished")
    return count / seconds


def _report_one_client(setups: dict[str, Setup], plan: Plan, across: list[bytes], within: list[bytes]) -> None:
    table = Table(f"One client, median of {plan.rounds}", *(label(name).rjust(10) for name in setups), judged=False)
    for where, requests in ("across shards", across), ("within a slot", within):
        if plan.wants(f"latency {where}"):
            rounds = [[statistics.quantiles(_latencies(setup, requests[:400 if plan.quick else 2000]), n=100)
                       for setup in setups.values()] for _ in range(plan.rounds)]
            for name, index in ("p50", 49), ("p99", 98):
                table.row(f"MULTI {where}, {name}, µs",
                          *(f"{statistics.median(one[index] for one in own):,.0f}" for own in zip(*rounds)))
    if plan.wants(row := "RQ worker, jobs/s"):
        rates = [[_jobs_per_second(setup, 100 if plan.quick else 400) for setup in setups.values()]
                 for _ in range(plan.rounds)]
        table.row(row, *(f"{statistics.median(own):,.0f}" for own in zip(*rates)))


def run(plan: Plan) -> None:
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(shards=SHARDS, threads=1, core=SERVER_CORE))
        setup = Setup(cluster, cluster.client(), cluster.pids(), [])
        across, within = _transactions(cluster)
        _report_costs(cluster, setup, plan, across, within)
        peers = {name: stack.enter_context(running(name)) for name in plan.peers[:1]}
        _report_one_client({CLUSTER: setup, **peers}, plan, across, within)
