"""What an ACL user may not do, it cannot do by any way round."""

import pytest

from harness import Deployment, Error, as_dict, info, paused, wait_blocked

NO_KEY = "NOPERM No permissions to access a key"
NO_CHANNEL = "NOPERM No permissions to access a channel"
IN_SCRIPT = "ERR ACL failure in script: "
CALL = "return redis.pcall(unpack(ARGV))"
LIBRARY = "#!lua name=lib\nredis.register_function('call', function(_, args) return redis.pcall(unpack(args)) end)"
# All in one slot, so that only the ACL stands between a script and any of them.
MINE, SHOWN, DROP, SECRET = "mine{t}", "shown{t}", "drop{t}", "secret{t}"


@pytest.fixture
def login(client, connect):
    """Makes the user anew, and gives a connection of it."""
    def make(*rules):
        client.must("ACL", "SETUSER", "ann", "reset", "on", ">pw", *rules)
        ann = connect()
        ann.must("AUTH", "ann", "pw")
        return ann
    return make


def denials(client):
    fields = b"count", b"reason", b"context", b"object", b"username"
    return [tuple(as_dict(entry)[field] for field in fields) for entry in client("ACL", "LOG")]


def test_scripts_and_functions_are_held_to_their_callers_rules(client, login):
    ann = login("+@all", "-del", "-object|freq", "~mine*", "%R~shown*", "%W~drop*", "&news", "(+del ~drop*)")
    client.must("MSET", SHOWN, "shown", SECRET, "secret")
    client.must("FUNCTION", "LOAD", LIBRARY)
    sha = client.must("SCRIPT", "LOAD", CALL)

    def in_transaction(*command):
        return ann.pipeline([["MULTI"], ["PING"], ["EVAL", CALL, 1, MINE, *command], ["EXEC"]])[3][1]

    for run in (lambda *command: ann("EVAL", CALL, 1, MINE, *command),
                lambda *command: ann("EVALSHA", sha, 1, MINE, *command),
                lambda *command: ann("FCALL", "call", 1, MINE, *command), in_transaction):
        assert [run("SET", MINE, 1), run("GET", SHOWN)] == ["OK", b"shown"]
        assert [run("SET", DROP, 1), run("DEL", DROP)] == ["OK", 1]
        for command in (["GET", SECRET], ["SET", SHOWN, "x"], ["SET", DROP, "x", "GET"], ["MGET", MINE, SECRET],
                        ["COPY", SECRET, MINE, "REPLACE"], ["RENAME", SHOWN, MINE], ["DEL", MINE]):
            assert run(*command) == IN_SCRIPT + NO_KEY[7:], command
        assert run("OBJECT", "FREQ", MINE) == IN_SCRIPT + "User ann has no permissions to run the 'object|freq' command"
        assert run("PUBLISH", "news", "x") == 0 and run("PUBLISH", "other", "x") == IN_SCRIPT + NO_CHANNEL[7:]
        assert run("SORT", "mine:list{t}", "GET", "{t}*").startswith("ERR GET option of SORT denied")
        assert "not allowed from script" in run("ACL", "SETUSER", "ann", "allkeys")
    assert client("MGET", MINE, SHOWN, SECRET, DROP) == [b"1", b"shown", b"secret", None]

    assert ann("EVAL", CALL, 1, SECRET, "PING") == NO_KEY == ann("EVAL", CALL, 1, SHOWN, "PING")
    assert ann("EVAL_RO", CALL, 1, SHOWN, "GET", SHOWN) == b"shown"
    assert ann("EVAL_RO", CALL, 1, SHOWN, "GET", SECRET).startswith(IN_SCRIPT)
    assert ann("EVAL", "return #ARGV", 0, "ann ~* +@all") == 1
    assert ann("EVAL", CALL, 2, MINE) == "ERR Number of keys can't be greater than number of args"
    check = "return redis.acl_check_cmd(unpack(ARGV))"
    assert [ann("EVAL", check, 0, "GET", key) for key in (MINE, SECRET)] == [1, None]
    assert client("EVAL", CALL, 1, MINE, "GET", SECRET) == b"secret"
    client.must("ACL", "SETUSER", "ann", "%R~secret*")
    assert ann("EVALSHA", sha, 1, MINE, "GET", SECRET) == b"secret"


def test_a_script_that_is_sent_again_after_a_failover_keeps_its_rules(launch):
    deployment = launch(Deployment(shards=1, replicas=1))
    admin, ann = deployment.client(), deployment.client()
    admin.pipeline([["SET", SECRET, "secret"], ["ACL", "SETUSER", "ann", "on", "nopass", "+@all", "~mine*"]])
    ann.must("AUTH", "ann", "")
    sha = ann.must("SCRIPT", "LOAD", CALL)
    primary = deployment.primary()
    with paused(primary.pid):
        ann.send("EVALSHA_RO", sha, 1, MINE, "GET", SECRET)
        assert ann.read() == IN_SCRIPT + NO_KEY[7:]
    assert deployment.primary() is not primary


def test_a_transaction_is_checked_when_queued_and_again_at_exec(client, login):
    ann = login("+@all", "~mine*", "~drop*", "&news")
    assert ann.pipeline([["MULTI"], ["SET", MINE, 1], ["SET", SECRET, 1], ["EXEC"]])[2:] == [
        NO_KEY, "EXECABORT Transaction discarded because of previous errors."]
    assert ann("WATCH", SECRET) == NO_KEY and client("EXISTS", MINE, SECRET) == 0
    assert ann.pipeline([["MULTI"], ["AUTH", "default", ""], ["GET", SECRET], ["DISCARD"]])[2] == NO_KEY

    queued = [["SET", MINE, 1], ["SET", DROP, 1], ["INCR", MINE], ["PUBLISH", "news", "x"],
              ["CONFIG", "SET", "timeout", 77], ["EVAL", CALL, 1, MINE, "SET", DROP, 1], ["SORT", MINE, "BY", "{t}*"],
              ["GET", MINE]]
    assert ann.pipeline([["MULTI"], *queued]) == ["OK"] + ["QUEUED"] * len(queued)
    client.must("ACL", "SETUSER", "ann", "resetkeys", "~mine*", "-incr", "-config", "resetchannels")
    stored, *refused, read = ann("EXEC")
    assert (stored, read) == ("OK", b"1") and all(isinstance(reply, Error) for reply in refused)
    for reply, ending in zip(refused, ("specified keys", "or subcommand", "used as arguments", "or subcommand",
                                       "access a key", "insufficient ACL permissions."), strict=True):
        assert reply.endswith(ending)
    assert client("EXISTS", DROP) == 0 and client("CONFIG", "GET", "timeout")[1] == b"0"

    # Also for a user who could do everything when it began.
    ann = login("+@all", "allkeys", "allchannels")
    ann.pipeline([["MULTI"], ["SET", SECRET, 1]])
    client.must("ACL", "SETUSER", "ann", "resetkeys")
    assert ann("EXEC")[0].startswith("NOPERM") and client("EXISTS", SECRET) == 0
    ann.must("MULTI")
    client.must("ACL", "SETUSER", "ann", "-exec")
    assert ann("EXEC").startswith("EXECABORT Transaction discarded because of: NOPERM") and ann("PING") == "PONG"


def test_a_command_across_shards_with_one_forbidden_key_does_nothing_on_any_shard(client, login):
    ann = login("+@all", "~mine*", "(+@all ~other*)")
    keys = [f"mine{n}" for n in range(24)]
    client.must("SET", "secret", "kept")
    for place in 0, 12, 24:
        for stranger in "secret", "other":  # no one selector allows `other` together with the rest
            mixed = [*keys[:place], stranger, *keys[place:]]
            assert ann("MSET", *(word for key in mixed for word in (key, "x"))) == NO_KEY
    assert client("DBSIZE") == 1
    ann.must("MSET", *(word for key in keys for word in (key, "x")))
    for name in "MGET", "DEL", "UNLINK", "EXISTS", "TOUCH":
        assert ann(name, *keys, "secret") == NO_KEY
    assert ann("MGET", *keys) == [b"x"] * 24 and client("GET", "secret") == b"kept"


def test_sort_follows_patterns_only_for_a_user_who_reads_every_key(client, login):
    client.pipeline([["RPUSH", MINE, 1], ["SET", "{t}1", "secret"]])
    ann = login("+@all", "~mine*", "(+get ~*)")
    for name in "SORT", "SORT_RO":
        assert ann(name, MINE, "BY", "{t}*").startswith("ERR BY option of SORT denied")
        assert ann(name, MINE, "LIMIT", 0, 1, "BY", "get", "GET", "{t}*").startswith("ERR GET option of SORT denied")
        assert ann(name, MINE, "BY", "nosort") == [b"1"]
    assert ann("SORT", MINE, "STORE", "mine2{t}", "STORE", SECRET) == NO_KEY
    assert login("+@all", "~mine*", "%R~*")("SORT", MINE, "GET", "{t}*") == [b"secret"]


def test_a_blocked_command_ends_when_its_user_loses_the_right(client, connect, login):
    ann = login("+@all", "allkeys", "allchannels")
    spared = connect()
    spared.must("AUTH", "ann", "pw")
    ann.send("BLPOP", SECRET, 0)
    spared.send("BLPOP", MINE, 0)
    wait_blocked(client, 2)
    client.must("ACL", "SETUSER", "ann", "resetkeys", "~mine*")
    assert ann.read() == NO_KEY
    client.pipeline([["RPUSH", SECRET, "x"], ["RPUSH", MINE, "y"]])
    assert spared.read() == [MINE.encode(), b"y"] and client("LLEN", SECRET) == 1
    assert denials(client) == [(1, b"key", b"toplevel", SECRET.encode(), b"ann")]

    ann.send("BLPOP", MINE, 0)
    wait_blocked(client, 1)
    assert client("ACL", "DELUSER", "ann", "nobody") == 1
    assert ann.read_until_closed() == b"" == spared.read_until_closed()
    wait_blocked(client, 0)


def test_a_subscriber_is_closed_when_its_user_loses_the_channel(client, connect, login):
    ann = login("+@all", "&news.*", "&old")
    assert ann("SUBSCRIBE", "news.a", "other") == NO_CHANNEL == ann("PSUBSCRIBE", "news.a*")
    assert ann("SSUBSCRIBE", "other") == NO_CHANNEL == ann("SPUBLISH", "other", "x")
    assert client("PUBLISH", "news.a", "x") == 0
    ann.must("PSUBSCRIBE", "news.*")
    losers = [connect(), connect()]
    for loser, name in zip(losers, ("SUBSCRIBE", "SSUBSCRIBE")):
        loser.pipeline([["AUTH", "ann", "pw"], [name, "old"]])
    client.must("ACL", "SETUSER", "ann", "resetchannels", "(&news.*)")
    assert [loser.read_until_closed() for loser in losers] == [b"", b""]
    assert client("PUBLISH", "news.a", "x") == 1 and ann.read()[3] == b"x"


def test_denials_are_logged_and_counted(client, login):
    ann = login("+@all", "-del", "~mine*")
    ann.pipeline([["GET", SECRET], ["GET", SECRET], ["AUTH", "bob", "guess"], ["MULTI"], ["DEL", MINE], ["DISCARD"]])
    ann.pipeline([["EVAL", CALL, 0, "PUBLISH", "news", "x"], ["INFO"]])
    assert denials(client) == [(1, b"channel", b"lua", b"news", b"ann"), (1, b"command", b"multi", b"del", b"ann"),
                               (1, b"auth", b"toplevel", b"AUTH", b"bob"),
                               (2, b"key", b"toplevel", SECRET.encode(), b"ann")]
    assert all(b"id=%d " % ann("CLIENT", "ID") in as_dict(entry)[b"client-info"] for entry in client("ACL", "LOG"))
    assert [info(client)[f"acl_access_denied_{what}"] for what in ("auth", "cmd", "key", "channel")] == [1, 1, 2, 1]
    assert len(client("ACL", "LOG", 1)) == 1 and client("ACL", "LOG", "RESET") == "OK" and denials(client) == []
