"""The directories of a cluster and of a standalone node as released versions wrote them, and a map in etcd.

Every later version must open them whole. Never replace an archive. For a new release, add one with its programs:
RINGCACHE_BIN=DIR PYTHONPATH=tests python3 tests/formats/test_directories.py FILE.tar.xz
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness import Deployment, Error, Etcd, Node, Router, Standalone, require_program
from harness.contents import differences, everything
from test_journal import FAR, SCRIPT, values, without_tokens

ARCHIVES = ["directories-1.tar.xz"]
LOGGED_SCRIPT = "return 'logged'"
NODES = 4
UNUSED_HOST = "127.0.99.1"  # a router calls the stored addresses, and must not reach another test's process


def fill(server):
    """Half in snapshots, and half in the logs behind them. No command spans slots."""
    first = [*values("small", 5), *values("big", 300), ["SCRIPT", "LOAD", SCRIPT],
             ["LOCK.ACQUIRE", "lock", "owner", 2_000_000_000_000], ["PEXPIREAT", "lock", FAR],
             ["SELECT", 3], ["SET", "gone", 1], ["SELECT", 4], ["HSET", "pinned", "a", 1], ["SELECT", 0]]
    second = [*values("logged", 9), ["SCRIPT", "LOAD", LOGGED_SCRIPT], ["PEXPIREAT", "zset:big", FAR],
              ["MULTI"], ["LPOP", "list:big"], ["COPY", "list:big", "{list:big}copy"], ["EXEC"],
              ["EVAL", "return redis.call('ZINCRBY', KEYS[1], 0.25, 'item 1')", 1, "zset:big"],
              ["ZUNIONSTORE", "{zset:big}double", 1, "zset:big", "WEIGHTS", 2], ["SPOP", "set:small", 99],
              ["SORT", "integers:small", "DESC", "STORE", "{integers:small}sorted"], ["INCRBYFLOAT", "float", 0.1],
              ["SELECT", 3], ["FLUSHDB"], ["SET", "other", 1]]
    client = server.client()
    for commands in first, [["SAVE"]], second:
        assert not [reply for reply in client.pipeline(commands) if isinstance(reply, Error)]


def configure(router):
    """What a cluster keeps in its map."""
    client = router.client()
    client.must("CONFIG", "SET", "maxmemory-policy", "volatile-lfu", "timeout", 500)
    client.must("ACL", "SETUSER", "reader", "on", ">secret", "~string:*", "+get")


@pytest.fixture(params=ARCHIVES)
def stored(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(request.param)) as files:
        files.extractall(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def expected():
    with Standalone() as fresh:
        fill(fresh)
        return without_tokens(everything(fresh))


def restored(process, directory):
    shutil.copytree(directory, process.dir, dirs_exist_ok=True)
    return process


def assert_whole(server, expected):
    assert not differences(expected, without_tokens(everything(server)))
    client = server.client()
    for script, reply in (SCRIPT, b"kept"), (LOGGED_SCRIPT, b"logged"):
        assert client("EVALSHA", hashlib.sha1(script.encode()).hexdigest(), 1, "key") == reply
    assert client.pipeline(["FCALL", name, 1, name] for name in ("small", "big", "logged")) == [1, 1, 1]
    assert client("LOCK.ACQUIRE", "lock", "other", 1000) is None


def test_a_standalone_nodes_directory_opens_whole(launch, stored, expected):
    node = launch(restored(Standalone(), stored / "standalone"))
    assert_whole(node, expected)
    assert node.client()("LOCK.RELEASE", "lock", "owner") == 1
    node.kill()
    node.start()
    assert not differences(expected, without_tokens(everything(node)))


@pytest.mark.parametrize("store", ["file", "etcd"])
def test_a_clusters_directories_open_whole(launch, stored, expected, store):
    if store == "etcd":
        etcd = launch(Etcd())
        subprocess.run([require_program("etcdctl"), "--endpoints", etcd.urls, "put", "/ringcache/map"], check=True,
                       input=(stored / "etcd/map").read_bytes(), env={"ETCDCTL_API": "3"})
        router = launch(Router(shards=2, etcd=etcd))
    else:
        router = launch(restored(Router(shards=2), stored / "file/router"))
    for number in range(NODES):
        launch(restored(Node(router), stored / store / f"node-{number}"))
    router.wait_healthy()

    before, now = json.loads((stored / store / "status.json").read_text()), router.status()
    assert before == summary(now) and now["feature_level"] >= 1
    assert router.client()("CONFIG", "GET", "maxmemory-policy", "timeout")[1::2] == [b"volatile-lfu", b"500"]
    reader = router.client()
    assert reader("AUTH", "reader", "secret") == "OK" and reader("GET", "lock").startswith("NOPERM")
    assert_whole(router, expected)
    assert router.cli("check").returncode == 0
    for shard in 1, 2:
        assert router.cli("failover", shard).returncode == 0
    assert_whole(router, expected)
    assert router.client()("LOCK.RELEASE", "lock", "owner") == 1
    router.stop()  # first, so that no node waits to hand over


def summary(status):
    return {"cluster_id": status["cluster_id"], "shards": {node["id"]: node["shard"] for node in status["nodes"]}}


def write_cluster(out, etcd):
    site = Deployment("--bind", UNUSED_HOST, "--host-label", "host", "--maxmemory", "256mb", shards=2, etcd=etcd)
    site.routers[0].options += ["--advertise", UNUSED_HOST]
    with site:
        router = site.router
        fill(router)
        configure(router)
        site.admin("failover", 1)
        site.wait_healthy()
        out.mkdir()
        (out / "status.json").write_text(json.dumps(summary(site.status())))
        router.stop()
        for number, node in enumerate(site.nodes):
            node.stop()
            shutil.copytree(node.dir, out / f"node-{number}")
        if etcd:
            (out / "map").write_bytes(site.etcd.ctl("get", "--print-value-only", "/ringcache/map")[:-1])
        else:
            shutil.copytree(router.dir, out / "router")


def without_owner(entry):
    entry.uid = entry.gid = entry.mtime = 0
    entry.uname = entry.gname = ""
    return entry


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, tarfile.open(sys.argv[1], "x:xz") as archive:
        with Standalone() as standalone:
            fill(standalone)
            standalone.stop()
            shutil.copytree(standalone.dir, Path(root, "standalone"))
        write_cluster(Path(root, "file"), etcd=0)
        write_cluster(Path(root, "etcd"), etcd=1)
        for path in sorted(Path(root).iterdir()):
            archive.add(path, path.name, filter=without_owner)
