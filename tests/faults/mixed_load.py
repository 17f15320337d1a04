"""Seeded writes of every type, and a reference server that says what they must leave behind.

A writer keeps to one slot, so its steps take effect in order. After a crash its keys must be what some number of whole
steps makes of them, and that number is at least those that were acknowledged. The reference has no log and
never crashes, and it is given the same steps.
"""

import contextlib
import random
import threading
from collections.abc import Callable

from harness import Argument, Client, Command, Error, Reply, Server, encode
from harness.contents import differences, keys_of

FAR_FUTURE = 4_000_000_000_000
SCRIPT = """
redis.call('HINCRBY', KEYS[1], 'count', ARGV[1])
redis.call('RPUSH', KEYS[2], redis.call('HGET', KEYS[1], 'count'))
return redis.call('ZINCRBY', KEYS[3], ARGV[1], 'count')
"""

Step = list[Command]


class Writer:
    def __init__(self, tag: str, db: int, seed: str, reference: Server) -> None:
        self._tag, self._db = f"{{{tag}}}", db
        self._dice = random.Random(f"{seed} {tag}")
        self._reference = reference.client(db=db)
        self._drawn = 0
        self._unsettled: list[tuple[int, Step]] = []  # sent since the reference last caught up
        self._replies: list[list[Reply]] = []  # to the first of those
        self.acknowledged = 0

    def write(self, server: Server, stopping: threading.Event) -> None:
        """Until the server is gone."""
        with contextlib.suppress(ConnectionError), Client(server.port, db=self._db) as client:
            while not stopping.wait(0.002):
                steps = [self._draw() for _ in range(self._dice.randint(1, 12))]
                self._unsettled += steps
                client.raw(self._encoded(steps))
                for step in steps:
                    replies = [client.read() for _ in self._counted(*step)]
                    if any(isinstance(reply, Error) and reply.startswith("CLUSTERDOWN") for reply in replies):
                        return
                    self._replies.append(replies)
                    self.acknowledged += 1

    def verify(self, server: Server) -> None:
        with Client(server.port, db=self._db) as client:
            counted = int(client.must("GET", f"{self._tag}steps") or 0)
            found = keys_of(client, f"{self._tag}*")
        steps, replies, self._unsettled, self._replies = self._unsettled, self._replies, [], []
        whole = [step for step in steps if step[0] <= counted]
        assert len(whole) >= len(replies), f"{self._tag} lost {len(replies) - len(whole)} acknowledged steps"
        self._reference.raw(self._encoded(whole))
        for index, step in enumerate(whole):
            expected = [self._reference.read() for _ in self._counted(*step)]
            assert index >= len(replies) or replies[index] == expected, f"{step} got {replies[index]}, not {expected}"
        if keys_of(self._reference, f"{self._tag}*") != found and len(whole) < len(steps):
            self._reference.pipeline(steps[len(whole)][1])  # the crash came between a step and its count
        assert not (difference := differences(keys_of(self._reference, f"{self._tag}*"), found)), difference

    def _counted(self, number: int, step: Step) -> Step:
        return [*step, ["SET", f"{self._tag}steps", number]]

    def _encoded(self, steps: list[tuple[int, Step]]) -> bytes:
        return b"".join(encode(command) for step in steps for command in self._counted(*step))

    def _draw(self) -> tuple[int, Step]:
        self._drawn += 1
        roll = self._dice.random()
        if roll < 0.2:
            return self._drawn, [["MULTI"], *(self._command() for _ in range(self._dice.randint(2, 6))), ["EXEC"]]
        if roll < 0.3:
            return self._drawn, [["EVAL", SCRIPT, 3, *map(self._key, ("hash", "list", "zset")), self._drawn]]
        return self._drawn, [self._command()]

    def _key(self, kind: str) -> str:
        return f"{self._tag}{kind}{self._dice.randrange(3)}"

    def _command(self) -> Command:
        """Its effect depends only on the commands before it. Collections outgrow their packed forms."""
        dice, key, number = self._dice, self._key, self._dice.randrange

        def member() -> str:
            return f"m{number(2000)}"

        def value() -> bytes:
            return dice.randbytes(dice.choice((1, 8, 8, 30, 30, 300)))

        def many(*makers: Callable[[], Argument]) -> list[Argument]:
            return [make() for _ in range(dice.choice((1, 1, 3, 40))) for make in makers]

        kind = dice.choice(("string", "hash", "list", "set", "zset", "stream"))
        consumer = f"consumer{number(3)}"
        choices: dict[str, list[Command]] = {
            "string": [["SET", key(kind), value()], ["SET", key(kind), value(), "NX", "PXAT", FAR_FUTURE + number(99)],
                       ["APPEND", key(kind), value()], ["SETRANGE", key(kind), number(20_000), value()],
                       ["SETBIT", key(kind), number(9999), 1], ["GETDEL", key(kind)], ["INCRBY", key("count"), 7],
                       ["INCRBYFLOAT", key("real"), 0.1], ["PFADD", key("sketch"), member(), member()]],
            "hash": [["HSET", key(kind), *many(member, value)], ["HDEL", key(kind), member(), member()],
                     ["HINCRBY", key(kind), "count", 1]],
            "list": [["RPUSH", key(kind), *many(value)], ["LPUSH", key(kind), value()], ["LPOP", key(kind), 3],
                     ["LSET", key(kind), number(200), value()], ["LMOVE", key(kind), key(kind), "RIGHT", "LEFT"]],
            "set": [["SADD", key(kind), *many(member)], ["SREM", key(kind), member(), member()],
                    ["SMOVE", key(kind), key(kind), member()], ["SINTERSTORE", key("both"), key(kind), key(kind)]],
            "zset": [["ZADD", key(kind), *many(dice.random, member)], ["ZINCRBY", key(kind), 0.1, member()],
                     ["ZPOPMIN", key(kind), 2], ["GEOADD", key("places"), number(90), number(80), member()]],
            "stream": [["XADD", key(kind), "MAXLEN", 400, f"{self._drawn}-*", "field", value()],
                       ["XADD", key(kind), f"{self._drawn}-*", *many(member, member)],
                       ["XGROUP", "CREATE", key(kind), "group", 0, "MKSTREAM"],
                       ["XREADGROUP", "GROUP", "group", consumer, "COUNT", 2, "STREAMS", key(kind), ">"],
                       ["XACK", key(kind), "group", *(number(self._drawn) for _ in range(20))],
                       ["XAUTOCLAIM", key(kind), "group", consumer, 0, number(self._drawn), "COUNT", 2]],
        }
        if dice.random() < 0.95:
            return dice.choice(choices[kind])
        on_keys: list[Command] = [["PEXPIREAT", key(kind), FAR_FUTURE + number(99)], ["PERSIST", key(kind)],
                                  ["RENAME", key(kind), key(kind)], ["COPY", key(kind), key(kind), "REPLACE"],
                                  ["UNLINK", key(kind)], ["PEXPIREAT", key(kind), 1]]
        return dice.choices(on_keys, [8, 4, 2, 4, 1, 1])[0]
