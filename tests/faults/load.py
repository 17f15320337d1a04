"""Clients that append to lists and read them, by commands, scripts and transactions, and write down what they saw."""

import contextlib
import itertools
import random
import time
from collections.abc import Iterator, Sequence
from typing import Self

from harness import Client, Command, Error, Reply, Server, encode, wait_until

from . import SEED
from .background import Background
from .history import Operation, Outcome, Violation, check, summary

KEYS = tuple(f"list{number}" for number in range(16))
APPEND = "return redis.call('RPUSH', KEYS[1], ARGV[1])"
DISCONNECTED = "the connection was lost, so the outcome is unknown"


class Load(Background):
    """Runs while it is entered. Each server gets `writers` pipelining clients, and one that only reads, which goes on
    while the others wait for a write. A client whose connection breaks makes another.
    """

    def __init__(self, servers: Sequence[Server], *, keys: Sequence[str] = KEYS, db: int = 0, writers: int = 2,
                 depth: int = 16, pause: float = 0.005) -> None:
        super().__init__()
        self._servers, self._keys, self._db, self._depth, self._pause = servers, keys, db, depth, pause
        self._write_shares = [0.0, *[0.75] * writers]
        self._connections = itertools.count(1)
        self._values = itertools.count(1)
        self._history: list[Operation] = []
        self._progress: dict[tuple[int, str], float] = {}  # when the last acknowledged append began, by port and key

    def __enter__(self) -> Self:
        for number, (server, share) in enumerate(itertools.product(self._servers, self._write_shares)):
            self.run(self._work, server.port, share, random.Random(f"{SEED} {number}"))
        with contextlib.ExitStack() as stack:
            stack.push(self)
            self.wait_progress()
            stack.pop_all()
        return self

    def wait_progress(self, *servers: Server) -> None:
        """Until every list has taken an append that was sent from now on, through these servers or through all."""
        now = time.monotonic()
        wanted = [(server.port, key) for server in servers or self._servers for key in self._keys]

        def progressed() -> bool:
            self.raise_failure()
            return all(self._progress.get(one, 0) > now for one in wanted)

        wait_until(progressed, "writes to be acknowledged")

    def history(self) -> list[Operation]:
        return list(self._history)

    def errors(self) -> list[str]:
        return sorted({one.error for one in self._history if one.error})

    def resumed_after(self, moment: float) -> float:
        """The seconds from that moment to the first acknowledgement of an append that was sent after it."""
        return min(one.ended for one in self._history
                   if one.began > moment and one.writes and one.outcome is Outcome.DONE) - moment

    def violations(self, server: Server) -> list[Violation]:
        """For a load that has ended, once the server serves all the lists."""
        with Client(server.port, db=self._db) as client:
            return check(self._history, {key: client.must("LRANGE", key, 0, -1) for key in self._keys})

    def verify(self, server: Server, *, errors_allowed: bool = False) -> None:
        violations = self.violations(server)
        assert not violations, summary(violations)
        assert errors_allowed or not self.errors(), f"clients got errors: {self.errors()}"

    def _work(self, port: int, write_share: float, dice: random.Random) -> None:
        while not self.stopping.wait(0.02):
            with contextlib.suppress(ConnectionError), Client(port, db=self._db) as client:
                connection = next(self._connections)
                while not self.stopping.wait(self._pause):
                    for one in self._exchange(client, connection, write_share, dice):
                        self._history.append(one)
                        if one.writes and one.outcome is Outcome.DONE:
                            self._progress[port, one.key] = one.began

    def _exchange(self, client: Client, connection: int, write_share: float,
                  dice: random.Random) -> Iterator[Operation]:
        """One pipeline."""
        plan = []
        for _ in range(dice.randint(1, self._depth) if write_share else 1):
            key = dice.choice(self._keys)
            value = b"%d" % next(self._values) if dice.random() < write_share else None
            plan.append((key, value, _append(key, value, dice) if value else [["LINDEX", key, -1]]))
        began, answered = time.monotonic(), 0
        try:
            client.raw(b"".join(encode(command) for _, _, commands in plan for command in commands))
            for key, value, commands in plan:
                replies = [client.read() for _ in commands]
                answered += 1
                yield _operation(connection, key, value, began, replies[-1])
        except ConnectionError:
            for key, value, _ in plan[answered:]:
                yield _operation(connection, key, value, began, Error(DISCONNECTED))
            raise


def _append(key: str, value: bytes, dice: random.Random) -> list[Command]:
    ways: list[list[Command]] = [[["RPUSH", key, value]], [["EVAL", APPEND, 1, key, value]],
                                 [["MULTI"], ["RPUSH", key, value], ["EXEC"]]]
    return dice.choices(ways, [4, 1, 1])[0]


def outcome_of(error: Error) -> Outcome:
    """A fault may cause only errors that say what became of the command."""
    if "not executed" in error or "OOM command not allowed" in error:
        return Outcome.REFUSED
    assert "outcome" in error and "unknown" in error, f"an unexpected error: {error}"
    return Outcome.UNKNOWN


def _operation(connection: int, key: str, value: bytes | None, began: float, reply: Reply) -> Operation:
    ended = time.monotonic()
    if isinstance(reply, list):
        reply, = reply
    if isinstance(reply, Error):
        return Operation(connection, key, value is not None, value, began, ended, outcome_of(reply), error=reply)
    assert isinstance(reply, int) == (value is not None), f"{reply!r} is the reply to another request"
    if value is None:
        return Operation(connection, key, False, reply, began, ended)
    return Operation(connection, key, True, value, began, ended, length=reply)
