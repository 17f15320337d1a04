"""The `soak` suite: half an hour of faults under load, with the history checker on."""

import random
import time

from faults import SEED
from faults.history import Outcome, summary
from faults.load import KEYS, Load
from faults.storm import Storm, churn, storm_network
from harness import Client, rss_bytes

from . import targets
from .plan import Plan
from .table import Table, at_most


def run(plan: Plan) -> None:
    minutes = 2 if plan.quick else 30
    writes, violations, resident = 0, [], []
    with storm_network("everysec") as network:
        storm, dice, end = Storm(network), random.Random(SEED), time.monotonic() + 60 * minutes
        try:
            while time.monotonic() < end:
                with Load(network.routers, pause=0.05) as load:
                    load.repeat(lambda: churn(network.routers[0].port, dice), pause=0.05)
                    for strike in storm.strikes():
                        strike()
                        load.wait_progress()
                network.admin("scale")
                network.admin("check")
                violations += load.violations(network.router)
                writes += sum(one.writes and one.outcome is Outcome.DONE for one in load.history())
                with Client(network.router.port) as client:
                    client.must("DEL", *KEYS)
                router, *nodes = (rss_bytes(one.pid) for one in storm.lasting)
                resident.append((router, max(nodes)))  # a node's keys and backlog come and go with its role
        except BaseException:
            network.show_log()
            raise
    print(f"\n{', '.join(f'{count} {fault}' for fault, count in storm.counts.items())}\n{summary(violations)}")
    table = Table(f"Soak: {minutes} minutes. Resident MB is the most in each half", "first", "second", "figure")
    table.row(f"violations in {writes:,} writes", "", "", *at_most(len(violations), 0))
    for name, sizes in zip(("router", "the larger node"), zip(*resident)):
        first, second = max(sizes[:len(sizes) // 2]), max(sizes[len(sizes) // 2:])
        table.row(f"{name}: resident MB", f"{first / 1e6:.1f}", f"{second / 1e6:.1f}",
                  *at_most(second / first, targets.SOAK_GROWTH))
