"""All faults in one run, with the history checker on."""

import random

from faults import SCALE, SEED
from faults.load import Load
from faults.storm import Storm, churn, storm_network


def test_a_storm_of_every_fault_loses_no_acknowledged_write(launch):
    """With `always`, where a stalled sync holds up replies. The soak has `everysec`."""
    network = launch(storm_network("always"))
    storm, dice = Storm(network), random.Random(SEED)
    with Load(network.routers, pause=0.05) as load:
        load.repeat(lambda: churn(network.routers[0].port, dice), pause=0.05)
        for _ in range(SCALE):
            for strike in storm.strikes():
                strike()
                load.wait_progress()
    network.admin("scale")
    network.admin("check")
    load.verify(network.router, errors_allowed=True)
