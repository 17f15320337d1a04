"""A cluster put together process by process, so that a test can stop any of them and nothing restarts it."""

import contextlib
import subprocess
from collections.abc import Sequence
from typing import Any, Self

from .credentials import Credentials
from .etcd import Etcd
from .probes import wait_until
from .resp import Argument, Client
from .servers import Node, Router


class Deployment:
    """Entering starts etcd if `etcd` counts any members, the routers, and `nodes` nodes: by default just enough.

    `node_options` go to every node, and `failpoints` to the first nodes, one each.
    """

    def __init__(self, *node_options: Argument, shards: int = 1, replicas: int = 1, nodes: int | None = None,
                 routers: int = 1, etcd: int = 0, persistence: str = "everysec", threads: int = 2,
                 failpoints: Sequence[str] = (), core: int | str | None = None, http: bool = False,
                 credentials: Credentials = Credentials()) -> None:
        assert routers == 1 or etcd, "several routers need etcd"
        self._node_options = ("--persistence", persistence, *node_options)
        self._needed = shards * (1 + replicas)
        self._failpoints = [*failpoints, *[""] * ((self._needed if nodes is None else nodes) - len(failpoints))]
        self._core = core
        self._http = http
        self._credentials = credentials
        self._stack = contextlib.ExitStack()
        self.etcd = Etcd(etcd)
        self.routers = [Router(shards=shards, replicas=replicas, threads=threads, etcd=self.etcd if etcd else None,
                               core=core, http=http, credentials=credentials) for _ in range(routers)]
        self.nodes: list[Node] = []

    def __enter__(self) -> Self:
        try:
            self._stack.enter_context(self.etcd)
            for router in self.routers:
                self._place(router)
                self._stack.enter_context(router)
                router.shards = router.replicas = None  # a restart takes the stored shape, which may have changed
            for failpoints in self._failpoints:
                self.add_node(failpoints=failpoints)
            if len(self.nodes) >= self._needed:
                self.wait_healthy()
        except BaseException:
            self.show_log()
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._stack:
            for router in self.routers:
                router.stop()  # first, so that no node waits to be relieved

    def _place(self, process: Router | Node) -> None:
        """A subclass may change a process's addresses before its first start."""

    def add_node(self, *options: Argument, failpoints: str = "", wait: bool = True) -> Node:
        node = Node(self.routers, *self._node_options, *options, failpoints=failpoints, core=self._core,
                    http=self._http, credentials=self._credentials)
        self._place(node)
        self.nodes.append(self._stack.push(node))
        node.start() if wait else node.spawn()
        return node

    @property
    def router(self) -> Router:
        """The first that runs and is not paused."""
        return next(router for router in self.routers if router.awake)

    def client(self, **settings: Any) -> Client:
        return self.router.client(**settings)

    def admin(self, *arguments: Argument) -> subprocess.CompletedProcess[str]:
        """Runs a subcommand of `ringcache`, which must succeed."""
        result = self.router.cli(*arguments)
        assert result.returncode == 0, f"ringcache {arguments} failed: {result.stdout}{result.stderr}"
        return result

    def status(self) -> dict[str, Any]:
        return self.router.status()

    def row(self, node: Node) -> dict[str, Any]:
        """What `status` says of the node's latest process, which may have ended."""
        return next((row for row in self.status().get("nodes", []) if row["pid"] == node.last_pid), {})

    def with_role(self, role: str, shard: int | None) -> list[Node]:
        pids = {row["pid"] for row in self.status().get("nodes", []) if (row["role"], row["shard"]) == (role, shard)}
        return [node for node in self.nodes if node.last_pid in pids]

    def primary(self, shard: int = 1) -> Node:
        return wait_until(lambda: self.with_role("primary", shard), f"a primary of shard {shard}")[0]

    def replica(self, shard: int = 1) -> Node:
        return wait_until(lambda: self.with_role("replica", shard), f"a replica of shard {shard}")[0]

    def wait_primary(self, node: Node) -> None:
        wait_until(lambda: self.row(node).get("role") == "primary", "the node to become a primary")

    def wait_healthy(self) -> None:
        for router in self.routers:
            if router.awake:
                router.wait_healthy()

    def show_log(self) -> None:
        self.etcd.show_log()
        for process in *self.routers, *self.nodes:
            process.show_log()
