"""Stalls a node's disk while it runs. Start the node with `failpoints=STALLABLE`."""

import contextlib
from collections.abc import Iterator

from .process import Process

STALLABLE = "log-write=stall,log-sync=stall"


@contextlib.contextmanager
def stalled(node: Process, failpoint: str) -> Iterator[None]:
    """No thread passes the failpoint, such as "log-write", until the block ends. That holds across a restart too."""
    flag = node.dir.parent / f"{failpoint}.stall"  # in the process's working directory
    flag.touch()
    try:
        yield
    finally:
        flag.unlink()
