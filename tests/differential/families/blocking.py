"""The blocking pops, where they end by themselves: in a transaction, with an item at hand, or by a tiny timeout."""

from collections.abc import Callable
from functools import partial

from harness import Argument, Command

from ..dice import Dice
from ..family import Family
from ..normalisers import unsigned_zeros

family = Family()
Arguments = Callable[[Dice, list[bytes], Argument], list[Argument]]


def _from_several(ends: tuple[str, str], d: Dice, keys: list[bytes], timeout: Argument) -> list[Argument]:
    return [timeout, len(keys), *keys, d.word(d.choice(ends)), *d.maybe("COUNT", d.bounded(0, 4))]


def _declare(name: str, key_type: str, arguments: Arguments) -> None:
    def pop(d: Dice, timeout: Argument) -> tuple[bytes, Command]:
        d.key_type = key_type
        keys = d.keys(d.randint(1, 3))
        return keys[-1], [d.word(name), *arguments(d, keys, timeout)]

    def at_hand(d: Dice) -> list[Command]:
        key, command = pop(d, d.one_of(0, 1.5, "1e2"))
        return [["RPUSH", key, d.text()] if key_type == "list" else ["ZADD", key, d.randint(-9, 9), d.text()], command]

    def queued(d: Dice) -> list[Command]:
        return [["MULTI"], pop(d, d.one_of(0, 0, 1, 0.25, -1, "x", "", "nan"))[1], ["EXEC"]]

    family.script(name, at_hand, weight=0.3, damaged=False)
    family.script(name, lambda d: [pop(d, 0.002)[1]], weight=0.03, damaged=False)
    family.script(name, queued, weight=0.3, normalise=unsigned_zeros)  # the last recipe of a name normalises for all


for end in "BLPOP", "BRPOP", "BZPOPMIN", "BZPOPMAX":
    _declare(end, "zset" if "Z" in end else "list", lambda d, keys, timeout: [*keys, timeout])
_declare("BRPOPLPUSH", "list", lambda d, keys, timeout: [keys[-1], keys[0], timeout])
_declare("BLMOVE", "list", lambda d, keys, timeout: [keys[-1], keys[0], *d.choices(("LEFT", "RIGHT"), k=2), timeout])
_declare("BLMPOP", "list", partial(_from_several, ("LEFT", "RIGHT")))
_declare("BZMPOP", "zset", partial(_from_several, ("MIN", "MAX")))
