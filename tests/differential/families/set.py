"""Set commands."""

from harness import Argument, Command

from ..dice import INT64_MAX, Dice
from ..family import Family
from ..members import member, members, pick_count, scan_arguments
from ..normalisers import distinct, shape, unordered

family = Family(key_type="set", dump=lambda key: [["SMEMBERS", key]])


def _pop(d: Dice) -> list[Command]:
    """The servers pop different members, so this works on a copy."""
    source, copy = d.keys(2)
    count = d.one_of(d.bounded(-1, 5), 200, INT64_MAX)
    return [["COPY", source, copy, "REPLACE"], ["SPOP", copy, *d.maybe(count)], ["SCARD", copy], ["DEL", copy]]


def _intersection_size(d: Dice) -> list[Argument]:
    keys = d.keys(d.randint(1, 3))
    return [len(keys), *keys, *d.options(["LIMIT", d.bounded(-1, 5)], ["LIMIT", 300])]


family.add("SADD", lambda d: [d.key(), *members(d)], weight=8)
family.add("SREM", lambda d: [d.key(), *members(d)], weight=2)
family.add("SCARD", lambda d: [d.key()])
family.add("SISMEMBER", lambda d: [d.key(), member(d)])
family.add("SMISMEMBER", lambda d: [d.key(), *members(d)])
family.add("SMEMBERS", lambda d: [d.key()], normalise=unordered)
family.add("SMOVE", lambda d: [*d.keys(2), member(d)])
family.script("SPOP", _pop, normalise=shape)
family.add("SRANDMEMBER", lambda d: [d.key(), *d.maybe(pick_count(d), probability=0.8)], normalise=shape)
family.add("SSCAN", scan_arguments, cursor=2, normalise=distinct)
for name in "SINTER", "SUNION", "SDIFF":
    family.add(name, lambda d: [*d.keys(d.randint(1, 4))], normalise=unordered)
    family.add(f"{name}STORE", lambda d: [*d.keys(d.randint(2, 4))], weight=0.5)
family.add("SINTERCARD", _intersection_size)
