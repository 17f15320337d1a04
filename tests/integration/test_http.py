"""The HTTP port: its limits, its password, and the probes."""

import contextlib
import os
import re
import signal
import socket

import pytest

from harness import Cluster, Deployment, Node, Router, Standalone, basic, free_port, http_get, paused, run, wait_until
from harness.metrics import Scrape
from harness.stalls import stalled


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=20)


def exchange(port, *parts):
    with connect(port) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for part in parts:
            connection.sendall(part)
        return connection.makefile("rb").read()


def readiness(process):
    with contextlib.suppress(ConnectionError):
        response = process.get("/readyz")
        assert response.status == (200 if response.text == "ready\n" else 503)
        return response.text.strip()
    return ""


def wait_readiness(process, text):
    wait_until(lambda: readiness(process) == text, f"/readyz to say {text}")


def logged_port(process):
    return int(wait_until(lambda: re.findall(r"HTTP is on 127\.0\.0\.1:(\d+)", process.log()), "the HTTP port")[-1])


def default_port(kind):
    """The same server, started without --http-port."""
    class Unconfigured(kind):
        def command(self):
            words = super().command()
            at = words.index("--http-port")
            return words[:at] + words[at + 2:]
    return Unconfigured


def test_requests_that_are_wrong_get_their_status(launch):
    port = launch(Standalone(http=True)).http_port
    for request, status in [
            (b"GET /healthz?verbose=1 HTTP/1.0\r\n\r\n", 200), (b"GET /../metrics HTTP/1.1\r\n\r\n", 404),
            (b"DELETE /metrics HTTP/1.1\r\n\r\n", 405), (b"GET /healthz HTTP/1.1\r\nContent-Length: 9\r\n\r\n", 413),
            (b"GET /healthz HTTP/1.1\r\nno colon\r\n\r\n", 400), (b"*1\r\n$4\r\nPING\r\n", 400), (b"GET /\n\n", 400),
            (b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(32 << 10, b"x"), 431),
            (b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(30 << 10, b"x") + b"\r\n\r\n", 200)]:
        assert exchange(port, request).startswith(b"HTTP/1.1 %d " % status), request[:40]
    assert exchange(port, *(bytes([byte]) for byte in b"GET /readyz HTTP/1.1\r\n\r\n")).endswith(b"\r\n\r\nready\n")
    head = exchange(port, b"HEAD /readyz HTTP/1.1\r\n\r\n")
    assert b"Content-Length: 6\r\n" in head and head.endswith(b"\r\n\r\n")


def test_idle_connections_are_few_and_short_and_keep_no_probe_out(launch):
    server = launch(Standalone(http=True))
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(connect(server.http_port)) for _ in range(80)]
        idle[-1].sendall(b"GET /healthz HTTP/1.1\r\n")
        assert server.get("/healthz").status == 200
        assert idle[16].recv(1) == b""
        idle[17].setblocking(False)
        with pytest.raises(BlockingIOError):
            idle[17].recv(1)
        assert idle[-1].recv(1) == b""


@pytest.mark.parametrize("kind", [Standalone, Cluster])
def test_the_clients_password_guards_all_but_the_probes(launch, kind):
    server = launch(kind("--requirepass", "pa:ss é", http=True))
    for path in "/metrics", "/", "/status.json":
        for wrong in None, basic("pa:ss"), basic(""), "Bearer other", "Basic ====", "Basic", "Digest pa:ss é":
            response = server.get(path, wrong)
            assert response.status == 401 and response.headers["WWW-Authenticate"].startswith("Basic ")
    assert [server.get(path).status for path in ("/healthz", "/readyz")] == [200, 200]
    assert server.get("/metrics", basic("pa:ss é", user="")).status == 200

    server.client(password="pa:ss é").must("CONFIG", "SET", "requirepass", "new")
    assert [server.get("/metrics", given).status for given in (basic("pa:ss é"), "bearer new")] == [401, 200]
    server.client(password="new").must("ACL", "SETUSER", "default", "resetpass", ">newer")
    assert [server.get("/metrics", given).status for given in (None, "Bearer new", "Bearer newer")] == [401, 401, 200]


def test_a_password_file_replaces_the_clients_password(launch, tmp_path):
    file = tmp_path / "password"
    file.write_bytes(b"\xef\xbb\xbfwatcher \r\n")
    router = launch(Router("--requirepass", "client", "--http-password-file", file, shards=1, http=True))
    node = launch(Node(router, "--http-password-file", file, http=True))
    for process in router, node:
        statuses = [process.get("/metrics", given).status for given in (None, basic("client"), basic("watcher"))]
        assert statuses == [401, 401, 200]
    for contents, fault in [(b"\n", "is empty"), (b"a\nb", "more than one line"), ("a".encode("utf-16"), "UTF-8")]:
        file.write_bytes(contents)
        result = run("ringcache-node", "--port", 0, "--dir", tmp_path, "--http-password-file", file)
        assert result.returncode == 1 and fault in result.stderr


def test_only_a_port_that_was_asked_for_must_be_free(launch, tmp_path):
    with contextlib.ExitStack() as stack:
        def take_the_port():
            with contextlib.suppress(OSError):
                return stack.enter_context(socket.create_server(("127.0.0.1", 8379)))

        # Another test's server would let go of it too soon. One that outlasts the wait does as well as we do.
        with contextlib.suppress(TimeoutError):
            wait_until(take_the_port, "the default port")
        cluster = launch(default_port(Cluster)(shards=1))
    port = logged_port(cluster)
    assert port != 8379 and http_get(port, "/readyz").status == 200 and "takes a free port" in cluster.log()
    wait_until(lambda: f"http://127.0.0.1:{port}/" in cluster.log(), "up to name the page")
    node = launch(default_port(Node)(cluster))
    assert http_get(logged_port(node), "/healthz").status == 200 and "takes a free port" not in node.log()

    result = run("ringcache-node", "--port", 0, "--dir", tmp_path, "--http-port", port)
    assert result.returncode == 1 and "--http-port: cannot listen" in result.stderr


def test_a_node_is_ready_in_sync_or_as_a_spare_that_no_shard_needs(launch):
    cluster = launch(Deployment(shards=1, replicas=1, nodes=1, http=True))
    primary = cluster.primary()
    wait_readiness(primary, "ready")
    with paused(primary.pid):
        second = cluster.add_node()
        wait_until(lambda: re.search("not in sync with shard 1|a spare while shard 1", readiness(second)), "a reason")
        assert second.get("/healthz").status == 200
    wait_readiness(second, "ready")
    assert cluster.status()["healthy"]

    spare = cluster.add_node()
    wait_readiness(spare, "ready")
    cluster.admin("drain", cluster.row(spare)["id"], "--yes")
    second.kill()
    wait_readiness(spare, "not ready: a spare while shard 1 lacks a copy")
    assert readiness(primary) == "ready"


def test_processes_that_wait_for_a_router_or_for_etcd_are_alive_and_not_ready(launch):
    absent = Router()
    router = Router("--etcd", f"http://127.0.0.1:{free_port()}", http=True)
    for process, reason in [(Node(absent, http=True), "no router has admitted it yet"),
                            (router, "waiting for the cluster map")]:
        process.spawn()
        try:
            wait_readiness(process, f"not ready: {reason}")
            assert process.get("/healthz").status == 200
        finally:
            process.kill()
            process.__exit__(None)
    absent.__exit__(None)


def test_the_probes_answer_while_a_node_loads_its_journal(launch):
    failpoints = "journal-load=stall"
    cluster = launch(Deployment(shards=1, replicas=0, http=True, failpoints=[failpoints]))
    for node in cluster.nodes[0], launch(Standalone(http=True, failpoints=failpoints)):
        node.stop()
        with stalled(node, "journal-load"):
            node.spawn()
            wait_readiness(node, "not ready: loading its journal")
            assert [node.get(path).status for path in ("/healthz", "/metrics")] == [200, 503]
        wait_readiness(node, "ready")


def test_a_router_stays_ready_without_etcd_and_without_shards(launch, etcd):
    router = launch(Router(shards=1, etcd=etcd, http=True))
    assert Scrape(router)("cluster_store_up") == 1
    etcd.kill()
    wait_until(lambda: Scrape(router)("cluster_store_up") == 0, "the router to miss etcd")
    assert readiness(router) == "ready"


def test_a_router_is_not_ready_while_it_drains(launch):
    cluster = launch(Deployment(shards=1, replicas=0, http=True))
    router, client = cluster.router, cluster.client()
    client.must("SET", "a", 1)
    assert readiness(router) == "ready"
    with paused(cluster.nodes[0].pid):
        client.send("GET", "a")
        wait_until(lambda: b"cmd=get" in router.client()("CLIENT", "LIST"), "the request to be under way")
        os.kill(router.pid, signal.SIGTERM)
        wait_readiness(router, "not ready: draining its clients")
    assert client.read() == b"1" and router.wait() == 0
