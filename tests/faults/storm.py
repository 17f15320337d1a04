"""Every kind of fault, one after another in a seeded order. The fault suite runs one round, and the soak many."""

import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress

from harness import Client, Command, Error, Process, paused, wait_until
from harness.stalls import STALLABLE, stalled

from . import SEED
from .network import Network

MAXMEMORY = "96mb"
OUTAGE_SECONDS = (0.3, 3.0)  # too short for a failover, and long enough


def storm_network(persistence: str) -> Network:
    return Network("--maxmemory", MAXMEMORY, shards=2, nodes=6, routers=2, etcd=1, persistence=persistence,
                   failpoints=[STALLABLE] * 6)


class Storm:
    """The `lasting` processes suffer all but kills, so that their memory can be watched."""

    def __init__(self, network: Network) -> None:
        self._network, self._dice = network, random.Random(SEED)
        self.lasting: list[Process] = [network.routers[0], *network.nodes[:2]]
        self._everyone: list[Process] = [*network.routers, *network.nodes]
        self.counts: Counter[str] = Counter()
        self._faults = [self._kills, self._kills, self._pauses, self._partitions, self._link_cuts, self._moves,
                        self._handovers, self._etcd_restarts, self._stalled_writes, self._stalled_syncs,
                        self._full_memory, self._large_replies]

    def strikes(self) -> list[Callable[[], None]]:
        """One round: every fault, in a new order."""
        self.counts.update(fault.__name__.strip("_").replace("_", " ") for fault in self._faults)
        return self._dice.sample(self._faults, len(self._faults))

    def _outage(self) -> None:
        time.sleep(self._dice.choice(OUTAGE_SECONDS))

    def _kills(self) -> None:
        victim = self._dice.choice([one for one in self._everyone if one not in self.lasting])
        victim.kill()
        self._outage()
        victim.start()

    def _pauses(self) -> None:
        with paused(self._dice.choice(self._everyone).pid):
            self._outage()

    def _partitions(self) -> None:
        self._network.isolate(*self._dice.sample(self._everyone, self._dice.randint(1, 2)))
        self._outage()
        self._network.heal()

    def _link_cuts(self) -> None:
        for _ in range(10):
            self._network.flow(*self._dice.sample(self._everyone, 2)).cut_after = self._dice.randrange(5000)
        self._outage()
        self._network.heal()

    def _moves(self) -> None:
        """It is still under way at the next fault."""
        self._network.admin("scale", "--shards", self._dice.randint(1, 3), "--rate", "2mb", "--yes", "--no-wait")

    def _handovers(self) -> None:
        self._network.router.cli("failover", 1)  # which may be refused while a replica is catching up

    def _etcd_restarts(self) -> None:
        self._network.etcd.kill()
        self._outage()
        self._network.etcd.start()

    def _stall(self, call: str) -> None:
        working = {row["pid"] for row in self._network.status()["nodes"] if row["role"] != "spare"}
        with stalled(self._dice.choice([node for node in self._network.nodes if node.last_pid in working]), call):
            self._outage()

    def _stalled_writes(self) -> None:
        self._stall("log-write")

    def _stalled_syncs(self) -> None:
        self._stall("log-sync")

    def _send(self, *command: str | bytes) -> None:
        """The fault before may still be failing commands."""
        with Client(self._network.router.port) as client:
            wait_until(lambda: not isinstance(client(*command), Error), f"{command[0]!r} to succeed")

    def _full_memory(self) -> None:
        """The nodes evict all that they may, and then refuse writes."""
        self._send("CONFIG", "SET", "maxmemory", "1kb")
        with Client(self._network.router.port) as client:
            wait_until(lambda: str(client("SET", "refused", "x" * 1000)).startswith("OOM"), "a refusal")
        self._outage()
        self._send("CONFIG", "SET", "maxmemory", MAXMEMORY)

    def _large_replies(self) -> None:
        """Together they are larger than maxmemory. Half of the clients read theirs, and the others never do."""
        value = self._dice.randbytes(4 << 20)
        self._send("SET", "large", value)
        with ExitStack() as stack:
            clients = [stack.enter_context(Client(self._dice.choice(self._network.routers).port)) for _ in range(30)]
            for client in clients:
                client.send("GET", "large")
            for client in clients[::2]:
                reply = client.read()
                assert reply == value or (isinstance(reply, Error) and reply.startswith("CLUSTERDOWN"))
            self._outage()
        self._send("DEL", "large")


def churn(port: int, dice: random.Random) -> None:
    """Every type, in an amount that stays the same."""
    commands: list[Command] = []
    for _ in range(5):
        number, value = dice.randrange(2000), dice.randbytes(dice.randrange(2000))
        writes: dict[str, Command] = {"SET": [value], "HSET": [number % 7, value], "SADD": [dice.randrange(50)],
                                      "ZINCRBY": [1, dice.randrange(50)], "XADD": ["MAXLEN", 5, "*", "data", value]}
        for name, words in writes.items():
            commands += [[name, f"{name}:{number}", *words], ["EXPIRE", f"{name}:{number}", 30]]
    with suppress(ConnectionError), Client(port) as client:
        client.pipeline(commands)
