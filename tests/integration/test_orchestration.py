"""The options for servers that something else starts and restarts, always with the same command."""

import re

import pytest

from harness import Node, Router, run


def test_a_prefix_names_a_new_directory_and_leaves_an_old_one_its_id(launch):
    router = launch(Router(shards=1, replicas=0))
    node = launch(Node(router, "--id-prefix", "cache-node-0"))
    router.wait_healthy()
    first = router.primary(1)["id"]
    assert re.fullmatch("cache-node-0-[0-9a-f]{12}", first)
    assert router.client()("SET", "k", "v") == "OK"
    node.stop()
    node.options = ["--id-prefix", "other"]
    node.start()
    assert [row["id"] for row in router.status()["nodes"]] == [first]


@pytest.mark.parametrize("prefix", ["a b", "a\nnode b", "-a", "é", "a" * 64])
def test_a_prefix_that_would_not_stay_one_word_is_refused(tmp_path, router, prefix):
    result = run("ringcache-node", "--join", router.admin, "--dir", tmp_path, f"--id-prefix={prefix}")
    assert result.returncode == 1 and "--id-prefix: must be" in result.stderr
    assert not (tmp_path / "identity").exists()


def test_a_router_that_adopts_the_shape_creates_one_and_then_keeps_it(launch):
    router = launch(Router("--adopt-shape", shards=2, replicas=0))
    router.stop()
    router.shards, router.replicas = 5, 2
    router.start()
    assert (router.status()["shards"], router.status()["replicas"]) == (2, 0)
