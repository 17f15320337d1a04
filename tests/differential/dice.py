"""Random arguments, leaning to the edges where implementations differ."""

import random
from collections.abc import Callable, Sequence
from typing import TypeVar

from harness import Argument, Mode

T = TypeVar("T")

INT64_MAX = 2**63 - 1
# A deadline is past or far ahead, so no key expires in the middle of a sequence. Relative ones are all different, and
# further apart than a sequence lasts, so GT and LT have one answer. Absolute ones lie beyond them all, and do repeat.
TTL_SPACING = 10_000
ABSOLUTE_DEADLINES_FROM = 5_000_000_000

TAGS = (b"{a}", b"{c}")  # for scripts, and so that a command sometimes has several keys in one slot
PREFIXES = (*TAGS, b"b:", b"user:1:")
ODD_KEYS = (b"", b"{}", b"\x00", b"k" * 127, b"k" * 128, b"long" * 80)
NOT_INTEGERS = ("", "x", "1x", " 1", "1 ", "+1", "01", "-0", "-", "1.5", "1e3", "0x10", "1\0",
                str(2**63), str(-2**63 - 1), str(10**30))
EDGE_INTEGERS = (INT64_MAX, INT64_MAX - 1, -INT64_MAX, -INT64_MAX - 1, 2**31 - 1, 2**31, -2**31, 2**32, 2**53 + 1)
ODD_FLOATS = ("inf", "-inf", "+inf", "Infinity", "nan", "", "x", " 1", "1 ", "1e", "1,5", "1\0", ".", ".5", "5.",
              "+1.5", "-0", "0x10", "1E2", "1e-20", "1e17", "1e308", "1e400", "1e5000", "1e-5000", "3.0e3", "0.1")
EDGE_LENGTHS = (7, 8, 9, 43, 44, 45, 63, 64, 65, 127, 128, 254, 255, 256, 257, 1000, 4095, 4096, 4097, 9000)


def _keys_for(key_type: str, prefix: bytes) -> list[bytes]:
    name = prefix + key_type.encode()
    return [name, b"\xff\x00\r\n " + name, name + b":" + b"x" * 130]


class Dice(random.Random):
    """Also knows the connection that the commands are for, and the type of key that the current one works on."""

    def __init__(self, seed: str, mode: Mode, protocol: int, key_types: Sequence[str]) -> None:
        super().__init__(seed)
        self.mode = mode
        self.protocol = protocol
        self.key_type: str | None = None
        self._key_types = key_types
        self._ttls_used: set[int] = set()

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def one_of(self, *choices: Argument) -> Argument:
        return self.choice(choices)

    def some(self, make: Callable[[], T], most: int = 4) -> list[T]:
        return [make() for _ in range(self.randint(1, most))]

    def maybe(self, *arguments: Argument, probability: float = 0.5) -> list[Argument]:
        return list(arguments) if self.chance(probability) else []

    def word(self, word: str) -> str:
        return word if self.chance(0.8) else self.choice((word.lower(), word.title()))

    def options(self, *options: str | list[Argument], most: int = 3) -> list[Argument]:
        """Up to `most` options, each a word or a word with its values. They may repeat or conflict."""
        arguments: list[Argument] = []
        for option in self.choices(options, k=self.choice((0, 1, self.randint(1, most), self.randint(1, most)))):
            word, *values = option if isinstance(option, list) else [option]
            arguments += [self.word(str(word)), *values]
        return arguments

    def key(self) -> bytes:
        return self.choice(ODD_KEYS) if self.chance(0.1) else self._key_with(self.choice(PREFIXES))

    def keys(self, count: int) -> list[bytes]:
        return [self.key() for _ in range(count)]

    def script_keys(self, count: int) -> list[bytes]:
        """Keys that one script may name together."""
        tag = self.choice(TAGS)
        return [self._key_with(tag) if self.mode is Mode.SHARDED else self.key() for _ in range(count)]

    def every_key(self) -> list[bytes]:
        return [*ODD_KEYS, *(key for kind in self._key_types for start in PREFIXES for key in _keys_for(kind, start))]

    def _key_with(self, prefix: bytes) -> bytes:
        key_type = self.key_type if self.key_type and self.chance(0.9) else self.choice(self._key_types)
        return self.choice(_keys_for(key_type, prefix))

    def text(self, most: int = 12) -> bytes:
        """From a small alphabet, so that two texts have something in common."""
        return bytes(self.choices(b"abc", k=self.randint(0, most)))

    def value(self) -> Argument:
        roll = self.random()
        if roll < 0.3:
            return self.integer()
        if roll < 0.4:
            return self.real()
        if roll < 0.65:
            return self.text()
        if roll < 0.7:
            return self.choice((b"\x00", b"\xff", b"\r\n")) * self.randint(1, 40)
        return self.randbytes(self.randint(1, 20) if roll < 0.85 else self.choice(EDGE_LENGTHS))

    def bounded(self, low: int, high: int) -> Argument:
        """An integer in the range, or now and then no integer. For arguments that make a server allocate."""
        return self.choice(NOT_INTEGERS) if self.chance(0.04) else self.randint(low, high)

    def integer(self) -> Argument:
        return self.choice(EDGE_INTEGERS) if self.chance(0.15) else self.bounded(*self.choice(((-9, 9), (-999, 99999))))

    def index(self) -> Argument:
        """A position counted from either end."""
        reach = self.choice((2, 10, 10, 300, 5000))
        return self.choice(EDGE_INTEGERS) if self.chance(0.05) else self.bounded(-reach, reach)

    def real(self) -> Argument:
        if self.chance(0.25):
            return self.choice(ODD_FLOATS)
        return round(self.uniform(-100, 100), self.choice((0, 1, 2, 12)))

    def ttl(self, per_second: int) -> Argument:
        """A relative deadline, in units of which a second has `per_second`."""
        if self.chance(0.15):
            return self.one_of(0, -1, -100_000, INT64_MAX // 1000 * per_second, *self._bad_times(), INT64_MAX)
        while (step := self.randrange(1, 100_000)) in self._ttls_used:
            pass
        self._ttls_used.add(step)
        return step * TTL_SPACING * per_second

    def deadline(self, per_second: int) -> Argument:
        """An absolute deadline, in the same units."""
        if self.chance(0.25):
            latest = INT64_MAX // 1000 * per_second
            return self.one_of(0, -1, 1, 1_000_000_000 * per_second, latest, latest + 1, *self._bad_times())
        fraction = self.choice((0, 1, 499, 500, 999)) % per_second
        return (ABSOLUTE_DEADLINES_FROM + self.randrange(3)) * per_second + fraction

    def _bad_times(self) -> tuple[Argument, ...]:
        return self.choice(NOT_INTEGERS), self.choice(NOT_INTEGERS), -INT64_MAX - 1

    def pattern(self) -> bytes:
        """A glob, often malformed, of pieces that keys are made of."""
        pieces = (b"*", b"*", b"*", b"*", b"?", b"{a}", b"{", b"}", b"str", b"ing", b"k", b"x", b":", b"1", b"[a-c]",
                  b"[c-a]", b"[^a]", b"[0-9]", b"[]", b"[^]", b"[a-]", b"[\\]k]", b"[", b"]", b"\\", b"\\*", b"\\k",
                  b"\x00", b"\xff", b"K")
        return b"".join(self.choices(pieces, k=self.randint(0, 3))) + self.choice((b"", b"*", b"*"))
