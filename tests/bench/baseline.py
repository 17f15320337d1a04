"""The `baseline` suite: this build beside another build of ringcache, on the paths that a change must not slow down."""

from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from harness import NO_LOG, Cluster, Command, Server, Standalone

from . import load, targets
from .fill import KEY, VALUE, fill
from .plan import Plan
from .setups import SERVER_CORE, SHARDS, Setup
from .table import Table

THIS, BASELINE = "this build", "baseline"
SCRIPT = "local n = redis.call('incr', KEYS[1]) redis.call('pexpire', KEYS[1], 60000) return n"
SET = ("SET", KEY, VALUE)
MGET = ("MGET", *[KEY] * 20)
KEYS = 500_000


def _servers() -> dict[str, Server]:
    return {"standalone": Standalone(*NO_LOG, core=SERVER_CORE),
            "standalone with a log": Standalone(core=SERVER_CORE),
            "cluster": Cluster(*NO_LOG, shards=SHARDS, replicas=0, threads=1, core=SERVER_CORE),
            "cluster with logs and replicas": Cluster(shards=SHARDS, threads=1, core=SERVER_CORE)}


def _start(stack: ExitStack, kind: str, programs: Path | None) -> Setup:
    with mock.patch.dict("os.environ", {"RINGCACHE_BIN": str(programs)} if programs else {}):
        server = stack.enter_context(_servers()[kind])
    setup = Setup(server, server.client(), server.pids(), [server.client()])
    fill(setup.client, [SET], range(KEYS))
    setup.client.must("SET", "large", bytes(100_000))
    return setup


def _rows(kind: str, sha: bytes) -> list[tuple[str, Command, int]]:
    rows: list[tuple[str, Command, int]] = [("SET", SET, depth) for depth in (1, 16, 64)]
    if kind == "cluster with logs and replicas":
        rows += [("GET", ("GET", KEY), 1), ("MSET 10", ("MSET", *[KEY, VALUE] * 10), 1), ("MGET 20", MGET, 1)]
    if "log" in kind:
        return rows
    return [*rows, *(("GET", ("GET", KEY), depth) for depth in (1, 16, 64)), ("MGET 20", MGET, 16),
            ("EVALSHA", ("EVALSHA", sha.decode(), 1, f"n{KEY}"), 16), ("ZADD", ("ZADD", "board", 1, KEY), 64),
            ("GET 100 kB", ("GET", "large"), 1)]


def _target(kind: str, name: str) -> float:
    own = targets.CLUSTER_SPEED_OVER_BASELINE if kind.startswith("cluster") else {}
    return own.get(name, targets.SPEED_OVER_BASELINE)


def _measure(setups: dict[str, Setup], command: Command, depth: int, plan: Plan) -> dict[str, load.Timing]:
    def drive(name: str, requests: float) -> load.Timing:
        return load.drive(setups[name], command, keys=KEYS, requests=int(requests), depth=depth, reads=False)

    rate = min(drive(name, 3000 + 800 * depth).per_second for name in setups)
    return load.interleave(setups, plan.rounds, lambda name: drive(name, rate * (0.25 if plan.quick else 0.6)))


def run(plan: Plan) -> None:
    table = Table(f"Beside {plan.baseline}: CPU time of all server processes, median of {plan.rounds}", *load.COLUMNS)
    for kind in _servers():
        if not any(plan.wants(f"{kind} {name} depth {depth}") for name, _, depth in _rows(kind, b"")):
            continue
        with ExitStack() as stack:
            setups = {THIS: _start(stack, kind, None), BASELINE: _start(stack, kind, plan.baseline)}
            (sha,) = {setup.client.must("SCRIPT", "LOAD", SCRIPT) for setup in setups.values()}
            assert isinstance(sha, bytes)
            for name, command, depth in _rows(kind, sha):
                if plan.wants(row := f"{kind} {name} depth {depth}"):
                    timings = _measure(setups, command, depth, plan)
                    table.row(row, *load.judge(timings, THIS, [BASELINE], _target(kind, name)))
