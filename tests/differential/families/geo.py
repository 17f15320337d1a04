"""Geo commands. Matches are compared in no order: COUNT shows which of them sort first."""

from functools import partial

from harness import Argument, Command

from ..dice import Dice
from ..family import Family
from ..normalisers import unordered

family = Family(key_type="geo")

# A town, the date line, the far north, and the origin, where four squares of every size meet.
PLACES = ((13.4, 38.1), (179.99, -17), (-40, 78), (0, 0))
NOT_POINTS: list[list[Argument]] = [[180.1, 0], [-181, 5], [0, 85.06], [1, "-inf"], ["x", 0], [0, "nan"]]


def _point(d: Dice) -> list[Argument]:
    longitude, latitude = d.choice(PLACES)
    spread = d.choice((0.001, 0.1, 3))
    return [(longitude + d.uniform(-spread, spread) + 180) % 360 - 180, latitude + d.uniform(-spread, spread)]


def _any_point(d: Dice) -> list[Argument]:
    if d.chance(0.9):
        return _point(d)
    return d.choice(NOT_POINTS)


def _name(d: Dice) -> Argument:
    return f"p{d.randrange(d.choice((5, 5, 200)))}"


def _unit(d: Dice) -> Argument:
    return d.one_of("yd", "") if d.chance(0.03) else d.word(d.choice(("M", "KM", "KM", "FT", "MI")))


def _length(d: Dice) -> Argument:
    return d.one_of(-1, 0, "x") if d.chance(0.05) else round(10**d.uniform(-1, 2.5), 3)


def _add(d: Dice) -> list[Argument]:
    if d.chance(0.05):
        return [d.key(), *(word for number in range(200) for word in (*_point(d), f"p{number}"))]
    places = d.some(lambda: [*_any_point(d), _name(d)])
    return [d.key(), *d.options("NX", "XX", "CH"), *(word for place in places for word in place)]


def _at_the_limits(name: str, d: Dice) -> list[Command]:
    """Such a member is removed again, since Redis's searches can miss it."""
    key = d.key()
    corner = [d.one_of(-180, 180, 5), d.one_of(-85.05112878, 85.05112878, 5)]
    return [["GEOADD", key, *corner, "edge"], [name, key, *d.some(partial(_name, d)), "edge"], ["ZREM", key, "edge"]]


def _search(name: str, d: Dice) -> list[Command]:
    source, target = d.keys(2)
    start: list[Argument] = [source]
    options: list[str | list[Argument]] = ["ASC", "DESC", ["COUNT", d.bounded(0, 6)]]
    if name.startswith("geosearch"):
        centers: list[list[Argument]] = [["FROMMEMBER", _name(d)], ["FROMLONLAT", *_any_point(d)]]
        shapes: list[list[Argument]] = [["BYRADIUS", _length(d), _unit(d)], ["BYBOX", _length(d), _length(d), _unit(d)]]
        parts = [d.choice(centers), d.choice(shapes)] if d.chance(0.9) else d.choices(centers + shapes, k=3)
        start += [word for part in d.sample(parts, len(parts)) for word in part]
    else:
        start += [*([_name(d)] if "member" in name else _any_point(d)), _length(d), _unit(d)]
    if name == "geosearchstore":
        start.insert(0, target)
        options += ["STOREDIST"]
    elif not name.startswith("geosearch") and d.chance(0.3):
        options += [["STORE", target], ["STOREDIST", target]]
    if name != "geosearchstore" or d.chance(0.1):
        options += ["WITHDIST", "WITHHASH", "WITHCOORD"]
    # Which matches ANY picks is open, so it gets room for all.
    ending = d.choice((["ANY", "COUNT", "9999"], ["COUNT", "9999", "ANY"])) if d.chance(0.1) else []
    command: Command = [name, *start, *d.options(*options, most=4), *ending]
    stores = any(str(word).upper() == "STOREDIST" for word in command)
    # Distances are no positions, and several of them can decode to one, which would tie.
    return [command, ["ZRANGE", target, 0, -1, "WITHSCORES"], ["DEL", target]] if stores else [command]


family.add("GEOADD", _add, weight=6)
family.add("GEODIST", lambda d: [d.key(), _name(d), _name(d), *d.maybe(_unit(d))])
for command_name in "GEOPOS", "GEOHASH":
    family.script(command_name, partial(_at_the_limits, command_name))
# In lower case, because two of Redis's errors repeat the name as it was typed.
for command_name in ("geosearch", "geosearchstore", "georadius", "georadius_ro", "georadiusbymember",
                     "georadiusbymember_ro"):
    family.script(command_name, partial(_search, command_name), normalise=unordered)
