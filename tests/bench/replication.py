"""The `replication` suite: what one replica for each shard costs a SET, in CPU time and in latency."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from harness import NO_LOG, Client, Cluster, Redis, Server, Twemproxy, find_program, info, wait_until

from . import load, targets
from .fill import KEY, VALUE, fill, numbered
from .plan import Plan
from .setups import CLUSTER, PROXIED, SERVER_CORE, SHARDS, Setup, label, running
from .table import Table

SET = ("SET", KEY, VALUE)


@contextmanager
def _replicated(name: str) -> Iterator[Setup]:
    """ringcache waits for its replicas, and the peer does not."""
    with ExitStack() as stack:
        primaries: list[Server] = []
        replicas: list[Server] = []
        front: Server
        if name == CLUSTER:
            front = Cluster(*NO_LOG, shards=SHARDS, replicas=1, threads=1, core=SERVER_CORE)
        else:
            program = name.removeprefix(PROXIED)
            for _ in range(SHARDS):
                primary = stack.enter_context(Redis("--repl-diskless-sync-delay", 0, program=program, core=SERVER_CORE))
                replica = stack.enter_context(Redis("--replicaof", "127.0.0.1", primary.port, program=program,
                                                    core=SERVER_CORE))
                client = replica.client()
                wait_until(lambda: bool(info(client, "replication")["master_link_status"] == "up"), "the replica")
                primaries.append(primary)
                replicas.append(replica)
            front = Twemproxy(primaries, core=SERVER_CORE)
        stack.enter_context(front)
        pids = [pid for server in (front, *primaries, *replicas) for pid in server.pids()]
        yield Setup(front, front.client(), pids, [server.client() for server in primaries or [front]])


def _cpu(plan: Plan, names: list[str]) -> None:
    keys = 200_000 if plan.quick else 3_000_000
    with ExitStack() as stack:
        setups = {name: stack.enter_context(_replicated(name)) for name in names}
        for setup in setups.values():
            fill(setup.client, [SET], range(keys))

        def measure(name: str, requests: float) -> load.Timing:
            return load.drive(setups[name], SET, keys=keys, requests=int(requests), depth=64, reads=False)

        rates = {name: measure(name, 50_000).per_second for name in names}
        timings = load.interleave(names, plan.rounds, lambda name: measure(name, rates[name] * 0.7))
    table = Table(f"Replication: CPU time of all server processes, {keys:,} keys, median of {plan.rounds}",
                  *load.COLUMNS)
    table.row("replicated SET depth 64", *load.judge(timings, CLUSTER, names[1:], targets.REPLICATED_SET_SPEED))


def _microseconds(client: Client, count: int) -> Iterator[float]:
    for number in range(count):
        began = time.perf_counter()
        client.must("SET", numbered(KEY, number), VALUE)
        yield (time.perf_counter() - began) * 1e6


def _latency(plan: Plan, names: list[str]) -> None:
    table = Table("Replication: microseconds for one SET at a time, with all servers on one core",
                  "no replica", "replica", "added", judged=False)
    for name in names:
        with running(name) as alone, _replicated(name) as replicated:
            samples: list[list[float]] = [[], []]
            for _ in range(plan.rounds):
                for setup, taken in zip((alone, replicated), samples):
                    taken += _microseconds(setup.client, 300 if plan.quick else 2000)
        for percentile in 50, 99:
            before, after = (statistics.quantiles(taken, n=100)[percentile - 1] for taken in samples)
            table.row(f"{label(name)} latency p{percentile}", f"{before:.0f}", f"{after:.0f}", f"{after - before:.0f}")


def run(plan: Plan) -> None:
    names = [CLUSTER, *(PROXIED + peer for peer in plan.peers[:1] if find_program("nutcracker"))]
    if plan.wants("replicated SET depth 64"):
        _cpu(plan, names)
    if plan.wants("latency"):
        _latency(plan, names)
