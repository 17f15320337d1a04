"""MULTI, EXEC and WATCH, around commands whose replies need no normalising."""

from harness import Command

from ..dice import Dice
from ..family import Family
from ..normalisers import unsigned_zeros

family = Family()


def _step(d: Dice, keys: list[bytes]) -> Command:
    key = d.choice(keys)
    usual: list[Command] = [
        ["SET", key, d.value()], ["GET", key], ["INCR", key], ["DEL", key], ["RPUSH", key, d.text()], ["LPOP", key],
        ["RENAME", key, d.choice(keys)], ["TYPE", key], ["MGET", *keys], ["PING"], ["ECHO", d.text()],
        ["SELECT", d.one_of(d.mode.db, 99)], ["PUBLISH", d.text(), d.text()], ["UNWATCH"]]
    refused: list[Command] = [["NOSUCHCOMMAND"], ["GET"], ["WATCH", key]]
    return d.choice(refused if d.chance(0.05) else usual)


def _steps(d: Dice, keys: list[bytes]) -> list[Command]:
    """Also commands that pass data between keys, which must see what the steps before them wrote."""
    one, other = d.choices(keys, k=2)
    several: list[list[Command]] = [
        [["MSET", one, d.value(), other, d.value()]], [["MSETNX", one, d.value(), other, d.value()]],
        [["EXISTS", *keys]], [["COPY", one, other, "REPLACE"]], [["BITOP", "XOR", one, *keys]], [["MOVE", one, 1]],
        [["RPUSH", one, d.text()], ["LMOVE", one, other, "LEFT", "RIGHT"]], [["LMPOP", len(keys), *keys, "LEFT"]],
        [["SADD", one, "a", d.text()], ["SMOVE", one, other, "a"], ["SUNIONSTORE", d.choice(keys), one, other]],
        [["EVAL", "return redis.call('append', KEYS[1], 'x')", 1, one]],
        [["SELECT", 1], _step(d, keys), ["SELECT", d.mode.db]]]
    return d.choice(several) if d.chance(0.4) else [["FLUSHDB"] if d.chance(0.005) else _step(d, keys)]


def _transaction(d: Dice, ending: str, watch: float) -> list[Command]:
    """The last two commands leave nothing open or watched, whatever was damaged."""
    keys = d.keys(3)
    before: list[Command] = [["WATCH", *keys[:d.randint(1, 3)]], _step(d, keys)] if d.chance(watch) else []
    steps = [step for _ in range(d.randint(0, 5)) for step in _steps(d, keys)]
    return [*before, *[["MULTI"]] * d.choice((0, 2, *[1] * 18)), *steps, [ending], ["EXEC"], ["UNWATCH"]]


family.script("MULTI", lambda d: _transaction(d, "EXEC", watch=0), weight=0.5)
family.script("EXEC", lambda d: _transaction(d, "EXEC", watch=0.5), weight=0.5, normalise=unsigned_zeros)
family.script("DISCARD", lambda d: _transaction(d, "DISCARD", watch=0.5), weight=0.3)
family.script("WATCH", lambda d: _transaction(d, "EXEC", watch=1))
family.add("UNWATCH", lambda d: [], weight=0.1)
