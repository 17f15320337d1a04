"""Rules 17 and 18: a transaction across shards is whole or absent, and leaves nothing locked, whoever fails."""

import contextlib
import itertools
import random

import pytest

from faults import SCALE, SEED
from faults.background import Background
from faults.history import Outcome
from faults.load import outcome_of
from faults.steps import assert_copies_agree, await_failpoint, crash_primary, is_down, kill_together, revive
from harness import Client, Deployment, Error, encode, info, wait_blocked, wait_settled, wait_until

ROUTER_STEPS = ["batch-preparing", "batch-prepared", "batch-phase-done", "batch-finished"]
NODE_STEPS = ["part-prepared", "part-phase-run", "part-forgetting"]


class Transfer:
    """A transaction that changes keys on shards 1 and 2 and passes data both ways, so that it has several phases.

    All else is done with single-key commands, which reach no failpoint.
    """

    REPLY = [1, 1, b"first", "OK"]
    ABSENT = [None, None, [b"first", b"second"], [], b"value", None]
    WHOLE = [b"1", b"1", [b"second"], [b"first"], None, b"value"]

    def __init__(self, router):
        self.here, self.source, self.new_name, _ = router.keys_on(1, 4)
        self.there, self.target, self.old_name, self.unrelated = router.keys_on(2, 4)
        with router.client() as client:
            client.pipeline(["DEL", key] for key in (self.here, self.there, self.source, self.target, self.new_name))
            client.pipeline([["RPUSH", self.source, "first", "second"], ["SET", self.old_name, "value"]])
        assert self.state(router) == self.ABSENT

    def begin(self, router):
        self._client = router.client()
        self._client.raw(b"".join(map(encode, [
            ["MULTI"], ["INCR", self.here], ["INCR", self.there], ["LMOVE", self.source, self.target, "LEFT", "LEFT"],
            ["RENAME", self.old_name, self.new_name], ["EXEC"]])))

    def state(self, router):
        def read():
            replies = client.pipeline([["GET", self.here], ["GET", self.there], ["LRANGE", self.source, 0, -1],
                                       ["LRANGE", self.target, 0, -1], ["GET", self.old_name], ["GET", self.new_name]])
            return not any(map(is_down, replies)) and replies

        with router.client() as client:
            return wait_until(read, "the keys to be usable", timeout=10)

    def allowed_states(self):
        """By what the client is told."""
        try:
            reply = [self._client.read() for _ in range(6)][-1]
        except ConnectionError:
            return [self.ABSENT, self.WHOLE]
        if isinstance(reply, Error):
            return [self.ABSENT] if outcome_of(reply) is Outcome.REFUSED else [self.ABSENT, self.WHOLE]
        assert reply == self.REPLY
        return [self.WHOLE]


def assert_settled(deployment):
    deployment.wait_healthy()
    wait_settled(deployment.client())
    assert_copies_agree(deployment)


def arm(router, failpoint):
    router.stop()
    router.failpoints = failpoint
    router.start()


@pytest.fixture
def deployment(launch):
    return launch(Deployment(shards=2, routers=2, etcd=1))


@pytest.mark.parametrize("action", ["kill", "stop"])
def test_rule_18_another_router_settles_what_one_began(deployment, action):
    first, second = deployment.routers
    for step in ROUTER_STEPS:
        arm(first, f"{step}={action}")
        transfer = Transfer(first)
        transfer.begin(first)
        await_failpoint(first)
        assert transfer.state(second) == (Transfer.ABSENT if step == "batch-preparing" else Transfer.WHOLE), step
        wait_settled(second.client())
        revive(first)  # a paused router goes on from where it was, and must do nothing a second time
        allowed = transfer.allowed_states()
        wait_settled(second.client())
        assert transfer.state(first) in (allowed if step == "batch-preparing" else [Transfer.WHOLE]), step
        assert transfer.state(second) in allowed, step
    assert info(second.client(), "stats")["cross_shard_recoveries"] >= 2
    assert_settled(deployment)


@pytest.mark.parametrize("step, action, shard", [*zip(NODE_STEPS, ["kill"] * 3, [1, 2, 1]),
                                                 *zip(NODE_STEPS, ["stop"] * 3, [2, 1, 2])])
def test_rule_17_a_primary_is_replaced_at_each_step(launch, step, action, shard):
    deployment = launch(Deployment(shards=2, routers=2, etcd=1, failpoints=["", f"{step}={action}"][2 - shard:]))
    (first, second), victim, heir = deployment.routers, deployment.primary(shard), deployment.replica(shard)
    transfer = Transfer(first)
    transfer.begin(first)
    await_failpoint(victim)
    deployment.wait_primary(heir)
    allowed = transfer.allowed_states()
    state = transfer.state(second)
    assert state in allowed and (state == Transfer.WHOLE or step == "part-prepared")
    revive(victim)
    assert_settled(deployment)
    assert transfer.state(first) == state


def test_rule_17_replicas_finish_what_a_router_and_both_primaries_left_half_done(deployment):
    first, second = deployment.routers
    arm(first, "batch-phase-done=stop")
    transfer, primaries = Transfer(first), [deployment.primary(shard) for shard in (1, 2)]
    transfer.begin(first)
    await_failpoint(first)
    kill_together([first, *primaries])
    assert transfer.state(second) == Transfer.WHOLE
    for process in primaries:
        process.start()
    assert_settled(deployment)


def test_rule_17_a_prepared_transaction_outlives_every_process(launch):
    deployment = launch(Deployment(shards=2, replicas=0))
    router = deployment.router
    arm(router, "batch-prepared=stop")
    transfer = Transfer(router)
    transfer.begin(router)
    await_failpoint(router)
    kill_together([router, *deployment.nodes])
    for process in router, *deployment.nodes:
        process.start()
    assert transfer.state(router) == Transfer.WHOLE
    assert_settled(deployment)


def test_rule_18_while_a_shard_is_down_only_the_keys_involved_fail(launch):
    deployment = launch(Deployment(shards=2, replicas=0, failpoints=["part-prepared=kill"]))
    router, victim = deployment.router, deployment.primary(1)
    transfer, waiter, other = Transfer(router), router.client(), router.client()
    transfer.begin(router)
    await_failpoint(victim)
    wait_until(lambda: info(other, "stats")["locked_slots"], "the other shard to prepare")
    waiter.send("INCR", transfer.there)
    assert other("INCR", transfer.unrelated) == 1 and not waiter.readable()
    assert is_down(refusal := waiter.read()) and "not executed" in refusal
    victim.start()
    allowed = transfer.allowed_states()
    assert transfer.state(router) in allowed
    assert_settled(deployment)


def test_rule_18_a_move_waits_for_a_transaction_whose_router_died(deployment):
    first, second = deployment.routers
    arm(first, "batch-prepared=kill")
    transfer = Transfer(first)
    transfer.begin(first)
    await_failpoint(first)
    deployment.admin("scale", "--shards", 1, "--yes")
    assert transfer.state(second) == Transfer.WHOLE
    assert_settled(deployment)


def test_rule_12_a_wait_on_several_shards_outlasts_a_failover_and_a_move(deployment):
    first, second = deployment.routers
    a, b = first.key_on(1), first.key_on(2)
    client, waiters = second.client(), [first.client(), second.client()]
    for waiter in waiters:
        waiter.send("BLPOP", a, b, 0)
    wait_blocked(client, 2)
    crash_primary(deployment, 2).start()
    client.must("RPUSH", b, "x")
    served = wait_until(lambda: next((waiter for waiter in waiters if waiter.readable()), None), "a reply")
    assert served.read() == [b.encode(), b"x"]
    waiters.remove(served)
    deployment.admin("scale", "--shards", 1, "--yes")
    client.must("RPUSH", b, "y")
    assert waiters[0].read() == [b.encode(), b"y"] and client("DBSIZE") == 0
    assert_settled(deployment)


class Appends(Background):
    """Each transaction appends one value to every list, so all the lists must always be equal."""

    LISTS = [f"list{number}" for number in range(6)]

    def __init__(self, routers):
        super().__init__()
        self.outcomes, self.torn, self.errors, self._values = {}, [], set(), itertools.count()
        for number, router in enumerate(routers * 2):
            self.run(self._work, router.port, random.Random(f"{SEED} {number}"))

    def wait_progress(self):
        def done():
            self.raise_failure()
            return list(self.outcomes.values()).count(Outcome.DONE)

        before = done()
        wait_until(lambda: done() > before + 20, "transactions to be acknowledged")

    def _work(self, port, dice):
        while not self.stopping.wait(0.02):
            with contextlib.suppress(ConnectionError), Client(port) as client:
                while not self.stopping.wait(0.002):
                    self._append(client, dice.sample(self.LISTS, len(self.LISTS)))

    def _append(self, client, lists):
        value = b"%d" % next(self._values)
        self.outcomes[value] = Outcome.UNKNOWN
        copies = [f"last of {key}" for key in lists]
        *_, lengths, last = client.pipeline([
            ["MULTI"], *(["RPUSH", key, value] for key in lists),
            ["MSET", *(word for key in copies for word in (key, value))], ["EXEC"], ["MGET", *copies]])
        self.outcomes[value] = outcome_of(lengths) if isinstance(lengths, Error) else Outcome.DONE
        self.errors.update(reply for reply in (lengths, last) if isinstance(reply, Error))
        self.torn += [seen for seen in (lengths[:-1], last) if isinstance(seen, list) and len(set(seen)) > 1]


def test_rule_17_transactions_stay_whole_while_slots_move_and_processes_die(deployment):
    dice = random.Random(SEED)
    with Appends(deployment.routers) as load:
        for weight in (4, 1) * SCALE:
            load.wait_progress()
            deployment.admin("weight", 2, weight, "--yes")
        assert not load.errors, "a move alone must cause no error"
        for weight in (4, 1) * SCALE:
            deployment.admin("weight", 2, weight, "--yes", "--no-wait")
            for victim in deployment.primary(dice.choice((1, 2))), dice.choice(deployment.routers):
                victim.kill()
                victim.start()
                load.wait_progress()
            deployment.admin("scale")
    assert_settled(deployment)
    one, *others = deployment.client().pipeline(["LRANGE", key, 0, -1] for key in Appends.LISTS)
    assert not load.torn and all(other == one for other in others) and len(stored := set(one)) == len(one)
    assert not [value for value, outcome in load.outcomes.items()
                if outcome is (Outcome.REFUSED if value in stored else Outcome.DONE)]


def test_that_load_notices_nodes_that_ignore_their_locks(launch):
    deployment = launch(Deployment(shards=2, replicas=0, failpoints=["skip-locks=fail"] * 2))
    with Appends(deployment.routers * 2) as load:
        wait_until(lambda: load.torn, "a client to see part of a transaction")
