"""HyperLogLog commands. Their values are strings, so GET compares every byte."""

from harness import Argument, Command

from ..dice import Dice
from ..family import Family

family = Family(key_type="hyperloglog")

STALE_SPARSE = b"HYLL\x01" + bytes(10) + b"\x80"
STALE_DENSE = b"HYLL\x00" + bytes(10) + b"\x80"
CORRUPT = (STALE_DENSE + bytes(12287), STALE_SPARSE, STALE_SPARSE[:-1], b"HYLL\x02" + bytes(13),
           STALE_SPARSE + b"\x7f\xff\x80", STALE_SPARSE + b"\x7f\xff" * 300)


def _add(d: Dice) -> list[Command]:
    key = d.key()
    count = d.choice((40, 600, 1700)) if d.chance(0.1) else d.randint(0, 4)
    elements: list[Argument] = [d.value() if count < 9 else d.randrange(10**6) for _ in range(count)]
    return [["PFADD", key, *elements], ["GET", key]]


def _merge(d: Dice) -> list[Command]:
    keys = d.keys(d.randint(1, 4))
    return [["PFMERGE", *keys], ["GET", keys[0]]]


def _crowded(d: Dice) -> bytes:
    """Runs of equal values side by side, which real elements seldom make."""
    runs = [0x80 | d.choice((0, 0, 1, 31)) << 2 | d.randrange(4) if d.chance(0.8) else 0 for _ in range(2500)]
    zeros = 16384 - sum((run & 3) + 1 for run in runs)
    return bytes(runs) + (0x4000 | zeros - 1).to_bytes(2, "big")


def _count(d: Dice) -> list[Command]:
    keys = d.keys(d.choice((1, 1, 2, 3)))
    count: list[Command] = [["PFCOUNT", *keys], ["GET", keys[0]]]
    roll = d.random()
    if roll < 0.1:
        dense = bytes(byte & 0x45 for byte in d.randbytes(12288))
        return [["SET", keys[0], d.one_of(STALE_SPARSE + _crowded(d), STALE_DENSE + dense)], *count]
    if roll < 0.2:
        # One element only, since Redis keeps those that it added before it met the damage.
        return [["SET", keys[0], d.choice(CORRUPT)], *count, ["PFMERGE", *keys], ["PFADD", keys[0], d.value()],
                ["DEL", keys[0]]]
    return count


family.script("PFADD", _add, weight=3)
family.script("PFCOUNT", _count, weight=2)
family.script("PFMERGE", _merge)
