"""Load that the generator cannot send. In a wave, every connection sends its requests and then reads the replies."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from harness import Client

from . import load
from .setups import Setup


@contextmanager
def connected(setup: Setup, count: int) -> Iterator[list[Client]]:
    with ExitStack() as stack:
        yield [stack.enter_context(Client(setup.front.port)) for _ in range(count)]


def expect(client: Client, wanted: bytes) -> None:
    """Compares bytes, since parsing them would take longer than the server does."""
    got = b""
    while len(got) < len(wanted) and (more := client.socket.recv(len(wanted) - len(got))):
        got += more
    if got != wanted:
        raise RuntimeError(f"expected {wanted[:80]!r}, and got {got[:80]!r}")


def repeat(setup: Setup, seconds: float, wave: Callable[[], int]) -> load.Timing:
    """A wave returns how many units of work it did."""
    began, cpu_before, done = time.monotonic(), setup.cpu_time_ns(), 0
    while (elapsed := time.monotonic() - began) < seconds:
        done += wave()
    return load.Timing(done / elapsed, (setup.cpu_time_ns() - cpu_before) / done)
