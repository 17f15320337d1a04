"""Format 1 journaled statements alone, and some of them failed unnoticed when they were run again.

The archive is what release 0.1.0 wrote with --maxmemory 48mb for these commands. It evicted `src` in the middle of the
SORT, so that a restart never brought `dst` back:

    RPUSH src, 200 times with 100 kB      EXPIRE src 3600      SORT src BY nosort STORE dst
    LSET dst 0 first      LPOP dst      RENAME dst renamed      SET last 1
"""

import tarfile
from pathlib import Path

from harness import Standalone


def test_a_journal_whose_statements_fail_opens_as_it_did(launch):
    node = launch(Standalone())
    node.stop()
    with tarfile.open(Path(__file__).with_name("journal-1-failed-statements.tar.xz")) as files:
        files.extractall(node.dir)
    for count in 2, 3:
        node.start()
        assert node.client().pipeline([["KEYS", "*"], ["INCR", "last"]]) == [[b"last"], count]
        node.stop()
