import asyncio
import time
from contextlib import asynccontextmanager, closing
from email.utils import formatdate

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from sayso import Action, Gate
from sayso.gate.core import GateCore
from sayso.ledger.log import Ledger
from sayso.notify import channels, courier, webhook
from sayso.server import notifying
from sayso.server.node import Node
from sayso.server.settings import Settings
from sayso.store import outbox, tenants
from tests.support.receivers import receiving, root_log
from tests.support.server import pending, serving, until

TOKEN = "ghp_" + "a1B2c3" * 6


@pytest.fixture
def location(store_location, monkeypatch):
    monkeypatch.setenv("SAYSO_STORE", store_location)


@pytest.fixture
def core(location):
    with closing(GateCore()) as opened:
        yield opened


@pytest.fixture
def gate(location):
    opened = Gate()
    yield opened
    opened.close()


@pytest.fixture
def channel(core, receiver):
    return channels.add(core.ledger, f"{receiver.url}/path-secret", "hook", by="test")


def ask(gate, **args):
    request = gate.submit(Action.tool("ship", args))
    assert request.state == "pending"
    return request


def counts(core, name="hook"):
    with core.store.read() as tx:
        return outbox.counts(tx, "local", name)


def counted(node, outcome):
    return node.metrics.registry.get_sample_value("sayso_deliveries_total", {"outcome": outcome}) or 0


@asynccontextmanager
async def running():
    with closing(GateCore()) as core:
        node = Node(core, Settings(url="https://sayso.example"))
        task = asyncio.create_task(notifying.run(node))
        try:
            yield node
        finally:
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task


def deliver(*conditions):
    """Runs a node until each condition has held in turn."""

    async def main():
        async with running() as node:
            for condition in conditions:
                await asyncio.to_thread(until, lambda holds=condition: holds(node), 20)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        return node

    return asyncio.run(main())


def test_a_server_sends_a_signed_link_that_approves_nothing(channel, receiver):
    with serving() as served:
        request = pending(served.client("agent", "builder"))
        [post] = until(lambda: receiver.got)
        payload = Webhook(channel.secret).verify(post.body, post.headers)
        data = payload["data"]
        assert (payload["type"], data["requester"]) == ("request.pending", "agent:builder")
        assert (data["summary"], data["digest"]) == ("git push --force origin main", request["digest"])
        assert data["score"] > 0
        assert data["reasons"][0]["rule"] in payload["text"]
        assert data["url"] == f"{served.url}/requests/{request['id']}"
        for client in (served.client(), served.client("user", "ada")):
            assert client.get(data["url"], follow_redirects=True).status_code < 500
        assert served.stored_state(request["id"]) == "pending"
    with pytest.raises(WebhookVerificationError):
        Webhook(channel.secret).verify(post.body.replace(b"main", b"mine"), post.headers)


def test_a_rollback_sends_nothing(core, gate, channel, receiver, monkeypatch):
    enqueue = outbox.enqueue

    def failing(tx, *arguments):
        enqueue(tx, *arguments)
        assert outbox.counts(tx, "local", "hook") == (1, 0)
        raise RuntimeError("the commit never came")

    with monkeypatch.context() as patch:
        patch.setattr(outbox, "enqueue", failing)
        with pytest.raises(Exception, match="never came"):
            ask(gate, order=1)
    assert counts(core) == (0, 0)
    kept = ask(gate, order=2)
    deliver(lambda node: counted(node, "sent"))
    assert [post.json["data"]["id"] for post in receiver.got] == [kept.id]


def test_only_what_is_still_pending_is_announced_and_as_it_now_stands(core, gate, channel, receiver):
    gate.reject(ask(gate, order=1).id, reason="no")
    edited = gate.edit(ask(gate, order=2).id, {"order": 3})
    outdated = ask(gate, order=4)
    with core.store.write() as tx:
        outbox.enqueue(tx, "local", outdated.id, "sha256:another")
    deliver(lambda node: (counted(node, "sent"), counted(node, "skipped")) == (1, 2))
    assert [post.json["data"]["digest"] for post in receiver.got] == [edited.digest]
    assert counts(core) == (0, 0)


def test_another_tenants_channel_hears_nothing(core, gate, channel, receiver):
    with core.store.write() as tx:
        tenants.create(tx, "other")
    channels.add(Ledger(core.store, "other"), f"{receiver.url}/other", "hook", by="test")
    ask(gate)
    with core.store.read() as tx:
        assert outbox.channels_due(tx, time.time()) == [("local", "hook")]


def test_retries_keep_their_id_and_a_lasting_failure_is_a_trouble(core, gate, channel, receiver):
    receiver.status = 500
    ask(gate)

    def troubled(node):
        if text := node.troubles.get("notifications"):
            assert "hook" not in text
            receiver.status = 200
        return text

    node = deliver(troubled, lambda node: counted(node, "sent") and not node.troubles)
    assert counted(node, "retried") == len(receiver.got) - 1 >= 3
    assert len({(post.headers["webhook-id"], post.body) for post in receiver.got}) == 1


def test_backoff_grows_with_jitter_up_to_a_limit():
    assert all(0.04 <= courier.backoff(4) <= 0.08 for _ in range(50))
    assert len({courier.backoff(4) for _ in range(50)}) > 1
    assert 450 <= courier.backoff(10_000) <= 900


def test_retry_after_pauses_the_whole_channel(core, gate, channel, receiver):
    receiver.answers = [(429, {"Retry-After": "600"})]
    ask(gate, order=1)
    ask(gate, order=2)
    deliver(lambda node: counted(node, "retried"))
    assert len(receiver.got) == 1
    with core.store.write() as tx:
        assert outbox.claim(tx, "local", "hook", time.time() + 500, 60) is None
        assert outbox.claim(tx, "local", "hook", time.time() + 601, 60) is not None


def test_retry_after_is_seconds_or_a_date_and_is_bounded():
    assert 500 < webhook.seconds_to_wait(formatdate(time.time() + 600, usegmt=True)) <= 600
    assert [webhook.seconds_to_wait(text) for text in ("7", "9" * 500, "", "-1", "nan", "soon")] == [7, 3600] + [0] * 4


def test_410_disables_the_channel(core, gate, channel, receiver):
    receiver.status = 410
    ask(gate, order=1)
    ask(gate, order=2)
    deliver(lambda node: counted(node, "failed") and node.troubles)
    ask(gate, order=3)
    assert (len(receiver.got), counts(core)) == (1, (0, 2))


def test_it_gives_up_follows_no_redirect_and_is_pruned(core, gate, channel, receiver, monkeypatch):
    monkeypatch.setattr(courier, "GIVE_UP_SECONDS", 0)
    receiver.answers = [(307, {"Location": f"{receiver.url}/elsewhere"})]
    ask(gate)
    deliver(lambda node: counted(node, "failed"))
    assert ([post.path for post in receiver.got], counts(core)) == (["/path-secret"], (0, 1))
    monkeypatch.setattr(courier, "KEEP_SECONDS", 0)
    deliver(lambda _: counts(core) == (0, 0))


def test_a_silent_receiver_times_out(core, gate, channel, receiver, monkeypatch):
    monkeypatch.setattr(webhook, "SECONDS", 0.1)
    receiver.answering.clear()
    ask(gate)
    deliver(lambda node: counted(node, "retried"))
    with core.store.read() as tx:
        assert "did not answer" in channels.named(tx, "local", "hook").error


def test_a_slow_channel_holds_up_nothing_and_a_stopping_node_hands_back(core, gate, channel, receiver):
    with receiving() as slow:
        slow.answering.clear()
        channels.add(core.ledger, slow.url, "a-slow", by="test")
        ask(gate, order=1)
        node = deliver(lambda _: slow.got and ask(gate, order=2), lambda node: counted(node, "sent") == 2)
        assert (len(receiver.got), len(slow.got), counted(node, "retried")) == (2, 1, 0)
    with core.store.write() as tx:
        assert all(outbox.claim(tx, "local", "a-slow", time.time(), 60) for _ in range(2))


def test_two_nodes_send_each_once(core, gate, channel, receiver):
    asked = [ask(gate, order=number).id for number in range(20)]
    receiver.answering.clear()

    async def main():
        async with running() as one, running() as two:
            await asyncio.to_thread(until, lambda: len(receiver.got) == 2)
            receiver.answering.set()
            await asyncio.to_thread(until, lambda: counted(one, "sent") + counted(two, "sent") >= 20)
            assert min(counted(one, "sent"), counted(two, "sent")) > 0

    asyncio.run(main())
    assert sorted(post.json["data"]["id"] for post in receiver.got) == sorted(asked)


def test_a_dead_nodes_lease_is_taken_over_and_its_late_word_changes_nothing(core, gate, channel, receiver):
    ask(gate)
    with core.store.write() as tx:
        first = outbox.claim(tx, "local", "hook", time.time(), 60)
        assert outbox.claim(tx, "local", "hook", time.time(), 60) is None
        outbox.claim(tx, "local", "hook", time.time() + 61, -61)
        outbox.postpone(tx, first, None)
    deliver(lambda node: counted(node, "sent"))
    assert [post.headers["webhook-id"] for post in receiver.got] == [first.id]


def test_invariant_10_secrets_stay_out_of_notifications_and_their_logs(core, gate, channel, receiver):
    receiver.answers = [(500, {})] * 2
    with root_log() as log:
        channels.add(core.ledger, f"json://me:url-password@{receiver.address}/path-secret", None, by="test")
        ask(gate, note=f"use {TOKEN}", password="hunter2-hunter2", content="the file's text")
        deliver(lambda node: counted(node, "sent") == 2)
    assert "answered 500" in log.getvalue()
    everything = log.getvalue() + " ".join(post.body.decode() for post in receiver.got)
    for secret in (TOKEN, "hunter2", "file's text", "path-secret", "url-password", channel.secret):
        assert secret not in everything


def test_a_here_document_in_a_tools_arguments_is_left_out(gate, channel, receiver):
    ask(gate, script="cat > notes <<EOF\nprivate words\nEOF")
    deliver(lambda node: counted(node, "sent"))
    assert b"<<EOF" in receiver.got[0].body
    assert b"private words" not in receiver.got[0].body
