"""Where ACL users come from and how long they last, and what a client can do before it is one."""

import contextlib
import hashlib
import json

import pytest

from harness import Deployment, Router, Standalone, free_port, run, wait_until

FILE = "user default on >root ~* &* +@all\nuser ann on >pw ~mine* +@read +acl|whoami -debug\n"


def digest(password):
    return hashlib.sha256(password.encode()).hexdigest()


def admits(server, *credentials):
    with server.client() as client:
        return client("AUTH", *credentials) == "OK"


def test_a_connection_is_the_user_that_it_authenticated_as(serve):
    server = serve()
    admin, client = server.client(), server.client()
    admin.must("ACL", "SETUSER", b"\xff\\41", "on", ">one", ">two", "+@all", b"~\xfe*")
    assert client("HELLO", 3, "AUTH", b"\xff\\41", "two")[b"proto"] == 3
    assert client("AUTH", b"\xff\\41", "three").startswith("WRONGPASS") and client("ACL", "WHOAMI") == b"\xff\\41"
    assert client("GET", b"\xfe1") is None and client("GET", "k").startswith("NOPERM")
    assert b" user=\xff\\41 " in client("CLIENT", "INFO")
    admin.must("ACL", "SETUSER", b"\xff\\41", "off")
    assert client("PING") == "PONG" and not admits(server, b"\xff\\41", "one")
    assert client.pipeline([["RESET"], ["ACL", "WHOAMI"]])[1] == b"default"

    assert "+nosuch" in admin("ACL", "SETUSER", "ann", "on", "nopass", "+nosuch") and not admits(server, "ann", "")
    admin.must("ACL", "SETUSER", "ann", "on", "nopass", "+@all")
    client.must("AUTH", "ann", "anything")
    assert client.pipeline([["ACL", "DELUSER", "ann"]]) == [1] and client.read_until_closed() == b""
    assert "cannot be removed" in admin("ACL", "DELUSER", "default") and "--aclfile" in admin("ACL", "SAVE")
    assert "256 KiB" in admin("ACL", "SETUSER", "big", b"~" + b"\xff" * 100_000)
    assert admin("ACL", "USERS") == [b"default", b"\xff\\41"]
    assert [len(admin("ACL", "GENPASS", *bits)) for bits in ([], [5])] == [64, 2]
    admin.must("ACL", "SETUSER", "default", "off")
    assert server.client()("PING").startswith("NOAUTH") and admin("PING") == "PONG"


def test_requirepass_is_the_default_users_password(serve):
    server = serve("--requirepass", "first")
    admin = server.client(password="first")

    def accepted():
        return [password for password in ("first", "second", "third") if admits(server, "default", password)]

    admin.must("ACL", "SETUSER", "default", "-flushall")
    assert accepted() == ["first"]
    admin.must("ACL", "SETUSER", "default", ">second")
    assert accepted() == ["first", "second"]
    admin.must("CONFIG", "SET", "requirepass", "third")
    assert accepted() == ["third"]
    admin.must("CONFIG", "SET", "requirepass", "")
    assert server.client()("FLUSHALL").startswith("NOPERM")


def test_the_file_is_loaded_and_saved(serve, tmp_path):
    path = tmp_path / "users.acl"
    untidy = "# who may come in\r\n\r\n" + FILE.replace("\n", " \r\n").replace(" ", "\t ")
    path.write_bytes(untidy.encode("utf-8-sig"))
    server = serve("--aclfile", path)
    assert server.client()("PING").startswith("NOAUTH") and admits(server, "ann", "pw")
    admin, ann = server.client(password="root"), server.client()
    ann.must("AUTH", "ann", "pw")
    assert "immutable" in admin("CONFIG", "SET", "aclfile", str(tmp_path / "other"))

    admin.must("ACL", "SETUSER", "bob", "on", ">hunter2", "(+get %R~a*)")
    listed = admin("ACL", "LIST")
    admin.must("ACL", "SAVE")
    assert path.read_bytes().splitlines() == listed and "hunter2" not in path.read_text()
    admin.pipeline([["ACL", "DELUSER", "bob"], ["ACL", "LOAD"]])
    assert admin("ACL", "LIST") == listed and ann("ACL", "WHOAMI") == b"ann"

    path.write_text("user eve on nopass\nuser bob on >my hunter2\n")
    assert admin("ACL", "LOAD") == f"ERR {path}:2: word 5: Syntax error" and admin("ACL", "LIST") == listed
    path.write_text("user eve on nopass\n")
    admin.must("ACL", "LOAD")
    assert admin("ACL", "USERS") == [b"default", b"eve"] and ann.read_until_closed() == b""
    assert server.client()("PING").startswith("NOAUTH")


@pytest.mark.parametrize("contents, message", [
    (None, "is missing"), (b"hunter2", ":1: a line must start with 'user'"), (b"user a\nuser a", ":2: this user has"),
    (b"user a on (+get >hunter2", ":1: word 4: Unmatched"), (FILE.encode("utf-16"), "not UTF-8"),
    (FILE.replace("\n", "\r").encode(), "not CR alone"), (b"#" * 2**21, "larger than 1 MiB"),
    ("user\xa0a on".encode(), "has a no-break space")], ids=range(8))
def test_a_bad_file_stops_the_start_and_is_not_quoted(tmp_path, contents, message):
    path = tmp_path / "users.acl"
    if contents is not None:
        path.write_bytes(contents)
    for program, *more in ["ringcache-node"], ["ringcache-router", "--admin-port", free_port()]:
        result = run(program, "--port", free_port(), "--http-port", 0, "--dir", tmp_path, "--aclfile", path, *more)
        assert result.returncode == 1 and message in result.stderr and "hunter2" not in result.stderr


def test_users_outlast_a_routers_restart_unless_its_file_has_changed(launch, tmp_path):
    path = tmp_path / "users.acl"
    path.write_text(FILE)
    router = launch(Router("--aclfile", path, shards=1))
    router.client(password="root").must("ACL", "SETUSER", "bob", "on", ">hunter2")
    router.kill()
    router.start()
    assert admits(router, "bob", "hunter2") and admits(router, "ann", "pw")
    stored = (router.dir / "cluster-map.json").read_text()
    assert digest("hunter2") in stored and "hunter2" not in stored + router.log()
    assert digest("hunter2") not in json.dumps(router.status()) + router.log()
    router.stop()
    path.write_text(FILE.replace(">pw", ">new"))
    router.start()
    assert admits(router, "ann", "new") and not admits(router, "ann", "pw") and not admits(router, "bob", "hunter2")


def test_changes_reach_a_second_router(launch):
    deployment = launch(Deployment(shards=1, replicas=0, routers=2, etcd=1))
    first, second = deployment.routers
    admins = [first.client(), second.client()]
    # At the same time through both, so a change that overwrote another would show.
    for number, admin in enumerate(admins):
        for key in range(10):
            admin.send("ACL", "SETUSER", "ann", "on", ">pw", "+@all", f"~{{t}}{number}{key}")
    assert [admin.read() for admin in admins for _ in range(10)] == ["OK"] * 20
    wait_until(lambda: all(admin("ACL", "LIST")[0].count(b"~") == 20 for admin in admins), "both to have every rule")

    ann, waiter = second.client(), second.client()
    for client in ann, waiter:
        client.must("AUTH", "ann", "pw")
    read = ["EVAL", "return redis.call('llen', '{t}00')", 1, "{t}11"]
    assert ann(*read) == 0
    waiter.send("BLPOP", "{t}00", 0)
    admins[0].must("ACL", "SETUSER", "ann", "resetkeys", "~{t}11")
    assert waiter.read().startswith("NOPERM")
    wait_until(lambda: "ACL failure" in str(ann(*read)), "the script to be refused")
    wait_until(lambda: b"user=ann" in admins[0]("CLIENT", "LIST"), "the routers to know each other")
    assert admins[0]("CLIENT", "KILL", "USER", "ann") == 2 and admins[1]("PING") == "PONG"

    ann = second.client()
    ann.must("AUTH", "ann", "pw")
    admins[0].pipeline([["ACL", "DELUSER", "ann"], ["ACL", "SETUSER", "ann", "on", ">new", "+@all"]])
    assert ann.read_until_closed() == b""
    admins[0].must("ACL", "SETUSER", "default", ">root")
    late = launch(Router(shards=1, replicas=0, etcd=deployment.etcd))
    assert late.client()("PING").startswith("NOAUTH") and admits(late, "ann", "new")


def test_http_takes_the_default_users_passwords(launch):
    server = launch(Standalone(http=True))
    admin = server.client()
    admin.must("ACL", "SETUSER", "default", ">one", ">two")
    admin.must("ACL", "SETUSER", "ann", "on", ">three")
    assert [server.get("/metrics", f"Bearer {word}").status for word in ("one", "two", "three")] == [200, 200, 401]
    admin.must("ACL", "SETUSER", "default", "off", "nopass")
    assert [server.get("/metrics").status, server.get("/metrics", "Bearer one").status] == [403, 403]


def test_no_password_is_shown_anywhere(serve):
    server = serve("--slowlog-log-slower-than", 0)
    admin, monitor = server.client(), server.client()
    monitor.must("MONITOR")
    secret = "hunter2"
    replies = admin.pipeline([
        ["ACL", "SETUSER", "ann", "on", f">{secret}", "+@all", "&*", "~*"], ["ACL", "SETUSER", "bob", f"<{secret}"],
        ["ACL", "SETUSER", "bob", f"#{secret}"], ["ACL", "SETUSER", "bob", "(+get", f">a {secret})"],
        ["ACL", "SETUSER", "bob", f"(>{secret}"], ["ACL", "DRYRUN", "ann", "AUTH", secret], ["AUTH", "bob", secret],
        ["AUTH", "ann", secret, secret], ["HELLO", 2, "AUTH", "ann", secret], ["CONFIG", "SET", "masterauth", secret],
        ["MULTI"], ["AUTH", "ann", secret], ["CONFIG", "SET", "timeout", 0, "requirepass", secret], ["EXEC"],
        ["EVAL", "return 1", 0], ["SLOWLOG", "GET", -1], ["ACL", "LOG"], ["INFO", "everything"], ["CONFIG", "GET", "*"],
        ["CLIENT", "LIST"], ["ACL", "LIST"], ["ECHO", "done"]])
    shown = repr(replies) + "".join(iter(lambda: "" if '"done"' in (line := monitor.read()) else line, ""))
    assert shown.count("(redacted)") > 20 and secret not in shown + server.log()


def test_a_connection_without_a_password_gets_little_time_and_few_requests(launch):
    server = launch(Standalone("--requirepass", "sesame", "--auth-timeout", 1))
    silent, chatty, trickling, known = server.client(), server.client(), server.client(), server.client()
    known.pipeline([["AUTH", "sesame"], ["RESET"]])
    assert all(reply.startswith("WRONGPASS") for reply in chatty.pipeline([["AUTH", "guess"]] * 100))
    chatty.send("AUTH", "sesame")
    assert chatty.read_until_closed() == b""

    trickling.raw(b"*1\r\n$16000\r\n")
    with contextlib.suppress(ConnectionError):
        wait_until(lambda: trickling.raw(b"x") or trickling.readable(), "a client that is never idle to be closed")
    assert trickling.read_until_closed() == b"" == silent.read_until_closed()
    assert known("AUTH", "sesame") == "OK"
    # What follows the password in one write is not held to the limits.
    assert server.client().pipeline([["AUTH", "sesame"], *[["SET", "k", bytes(300_000)]] * 10]) == ["OK"] * 11
