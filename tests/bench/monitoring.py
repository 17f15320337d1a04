"""The `monitoring` suite: what it costs to be scraped ten times a second. Latency is sampled with HTTP off too."""

from contextlib import ExitStack

from faults.background import Background
from harness import NO_LOG, Cluster, Standalone

from . import load
from .fill import KEY, fill
from .plan import Plan
from .setups import CLUSTER, SERVER_CORE, SHARDS, STANDALONE, Setup
from .speed import SET
from .table import Table

KEYS = 100_000


def _measure(setup: Setup, depth: int, plan: Plan) -> dict[str, load.Timing]:
    def drive(name: str) -> load.Timing:
        with Background() as background:
            if name == "scraped":
                background.repeat(lambda: setup.front.get("/metrics"), pause=0.1)
            requests = (5_000 if plan.quick else 50_000) * (1 + depth // 2)
            return load.drive(setup, ("GET", KEY), keys=KEYS, requests=requests, depth=depth, reads=True)
    return load.interleave(("alone", "scraped"), plan.rounds, drive)


def run(plan: Plan) -> None:
    table = Table(f"Monitoring: CPU ns per GET, median of {plan.rounds}", "alone", "scraped", "ratio", judged=False)
    for name in STANDALONE, CLUSTER:
        rows = {depth: row for depth in (1, 32) if plan.wants(row := f"{name} depth {depth}")}
        if not rows:
            continue
        with ExitStack() as stack:
            front = stack.enter_context(Standalone(*NO_LOG, core=SERVER_CORE, http=True) if name == STANDALONE else
                                        Cluster(*NO_LOG, shards=SHARDS, replicas=0, threads=1, core=SERVER_CORE,
                                                http=True))
            setup = Setup(front, front.client(), front.pids(), [front.client()])
            fill(setup.client, [SET], range(KEYS))
            for depth, row in rows.items():
                alone, scraped = (timing.cpu_ns for timing in _measure(setup, depth, plan).values())
                table.row(row, f"{alone:,.0f}", f"{scraped:,.0f}", f"{scraped / alone:.2f}")
