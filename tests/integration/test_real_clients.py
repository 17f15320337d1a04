"""Redis's own tools and a real client library, unmodified."""

import operator
import subprocess
import sys

import pytest
import redis
import rq

from harness import encode, require_program


def run_tool(name, server, *arguments, stdin=b""):
    return subprocess.run([require_program(name), "-h", "127.0.0.1", "-p", str(server.port), *map(str, arguments)],
                          input=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120, check=True).stdout


def test_redis_cli_runs_commands_loads_in_bulk_and_scans(server, mode):
    def cli(*arguments, **settings):
        return run_tool("redis-cli", server, "-n", mode.db, *arguments, **settings)

    assert cli("SET", "greeting", "hello") == b"OK\n"
    assert cli("-3", "MGET", "greeting", "none") == b"hello\n\n"
    assert b"errors: 0, replies: 500" in cli("--pipe", stdin=b"".join(encode(["SET", n, n]) for n in range(500)))
    assert sorted(map(int, cli("--scan", "--pattern", "[0-9]*").split())) == list(range(500))
    assert b"501 strings with" in cli("--bigkeys")


def test_redis_benchmark_runs_without_warnings_and_every_write_counts(cluster):
    output = run_tool("redis-benchmark", cluster, "-t", "ping,set,get,incr,mset", "-n", 4000, "-c", 10, "-P", 16, "-q")
    assert output.count(b"requests per second") == 6 and b"WARNING" not in output and b"rror" not in output
    assert int(cluster.client()("GET", "counter:__rand_int__")) >= 4000


def test_redis_py_works_as_against_one_redis(server, mode):
    with redis.Redis("127.0.0.1", server.port, db=mode.db, client_name="app") as library:
        values = {b"key%d" % n: b"%d" % n for n in range(100)}
        assert library.mset(values) and library.mget(values) == list(values.values())
        assert sorted(library.scan_iter(count=7)) == sorted(values)
        assert library.pipeline(transaction=False).incr("key1").expire("key2", 50).execute() == [2, True]
        assert library.info()[f"db{mode.db}"]["keys"] == 100
        assert "app" in [client["name"] for client in library.client_list()]
        assert library.config_get("databases") == {"databases": "16"}
        assert library.lock("lock", timeout=60).acquire() and not library.lock("lock").acquire(blocking=False)
        with pytest.raises(redis.ResponseError, match="not an integer"):
            library.incr("lock")


def test_redis_py_locks_transacts_subscribes_and_runs_scripts(server, mode):
    with redis.Redis("127.0.0.1", server.port, db=mode.db) as library, library.pubsub() as listener:
        with library.lock("lock", timeout=60) as lock:
            assert lock.extend(60) and library.ttl("lock") > 60
        assert not library.exists("lock")

        add = library.register_script("return redis.call('incrby', KEYS[1], ARGV[1])")
        pipeline = library.pipeline().set("first", 1)
        add(["first"], [2], pipeline)
        assert pipeline.execute() == [True, 3] and [add([key], [5]) for key in "abcdef"] == [5] * 6

        seen = []

        def double(transaction):
            seen.append(int(transaction.get("first")))
            if len(seen) == 1:
                library.set("first", 10)
            transaction.multi()
            transaction.set("second", 2 * seen[-1])

        library.transaction(double, "first")
        assert seen == [3, 10] and library.get("second") == b"20"

        listener.subscribe("news")
        assert listener.get_message(timeout=30)["type"] == "subscribe"
        assert library.publish("news", "hello") == 1 and listener.get_message(timeout=30)["data"] == b"hello"


@pytest.mark.parametrize("db", [0, 1], ids=["sharded", "pinned"])
def test_rq_runs_jobs(cluster, db):
    with redis.Redis("127.0.0.1", cluster.port, db=db) as library:
        queue = rq.Queue(connection=library)
        first, failing = queue.enqueue(operator.add, 1, 2), queue.enqueue(operator.truediv, 1, 0)
        second = queue.enqueue(operator.mul, 3, 4, depends_on=first)
        subprocess.run([sys.executable, "-c", "import rq.cli; rq.cli.main()", "worker", "--burst", "--url",
                        f"redis://127.0.0.1:{cluster.port}/{db}"], timeout=120, check=True)
        assert [first.return_value(), second.return_value()] == [3, 12]
        assert queue.failed_job_registry.get_job_ids() == [failing.id]
