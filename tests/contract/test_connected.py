"""What only a connected gate has: two keys, and a network that fails."""

import asyncio
import json
import ssl
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from sayso import Action, Gate, NotApproved, SaysoError, Unreachable
from sayso.gate.remote import connection, run
from sayso.gate.remote.address import Address
from tests.support import hooks
from tests.support.gates import approve, reaches
from tests.support.proxy import answering, lost, proxying, rewriting, silent, truncated
from tests.support.server import serving

pytestmark = pytest.mark.parametrize("site", ["connected"], indirect=True)
ALWAYS = 1000
NONSENSE = {
    "a proxy's page": answering(200, b"<html>Sign in to the network</html>"),
    "other JSON": answering(200, b'{"state": "approved", "verdict": "allow"}'),
    "nothing": answering(204),
    "a redirect": answering(307, headers={"Location": "/elsewhere"}),
    "a bad gateway": answering(502, b"Bad Gateway"),
    "a crash": answering(500, b'{"error": {"code": "internal", "message": "failed"}}'),
    "a refusal with no request": answering(409, b'{"error": {"code": "already_started", "message": "ran"}}'),
    "half an answer": truncated,
    "silence": silent,
}


@pytest.fixture
def proxy(site):
    with proxying(site.served.url) as proxy:
        yield proxy


@pytest.fixture
def gate(site, proxy):
    return site.agent(proxy.url)


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(run, "REPORT_SECONDS", 0)


def test_invariant_7_nobody_approves_their_own_work(gate, person, nine):
    with pytest.raises(SaysoError) as forbidden:
        approve(gate, gate.submit(nine))
    with pytest.raises(NotApproved) as own:
        approve(person, person.submit(nine))
    assert (forbidden.value.code, own.value.code, own.value.request.state) == ("forbidden", "own_request", "pending")


def test_only_whoever_asked_can_run_it(site, person, ship, shipped, approved):
    with Gate.connect(site.served.url, site.served.key("agent", "other")) as other:
        for stranger in (other, person):
            with pytest.raises(SaysoError, match=r"no request|only by whoever"):
                stranger.execute(approved.id, ship)
    assert shipped == []


@pytest.mark.parametrize("fault", NONSENSE)
def test_invariant_1_fail_closed_on_anything_but_an_answer(
    gate, proxy, ship, shipped, approved, impatient, monkeypatch, fault
):
    if fault == "silence":
        monkeypatch.setattr(connection, "ANSWER_SECONDS", 0.5)
    proxy.spoil("/start", NONSENSE[fault], ALWAYS)
    with pytest.raises(Unreachable):
        gate.execute(approved.id, ship)
    monkeypatch.setattr(connection, "ANSWER_SECONDS", 60)
    assert (shipped, proxy.count("/elsewhere")) == ([], 0)
    assert gate.get(approved.id).state == ("unknown" if fault == "half an answer" else "approved")


def test_a_start_with_another_payload_runs_nothing(gate, proxy, ship, shipped, approved):
    proxy.spoil("/start", rewriting(b'"boxes":9', b'"boxes":8'))
    with pytest.raises(Unreachable):
        gate.execute(approved.id, ship)
    assert shipped == []


@pytest.mark.parametrize("step", ["/start", "/finish"])
@pytest.mark.parametrize("fault", [lost, answering(429), answering(503)], ids=["lost", "429", "503"])
def test_invariant_5_at_most_once_when_a_step_is_sent_again(gate, proxy, ship, shipped, approved, step, fault):
    proxy.spoil(step, fault, 2)
    outcome = gate.execute(approved.id, ship)
    assert (outcome.result, outcome.request.state, shipped, proxy.count(step)) == (
        "shipped 9",
        "succeeded",
        [("A1", 9)],
        3,
    )


def test_an_outcome_that_cannot_be_reported_says_that_it_ran(gate, proxy, ship, approved, impatient):
    proxy.spoil("/finish", answering(502), ALWAYS)
    with pytest.raises(Unreachable, match="ran, but"):
        gate.execute(approved.id, ship)
    reaches(gate, approved, "unknown")


def test_a_result_too_large_to_send_still_ends_the_run(gate, ship, approved):
    assert len(gate.execute(approved.id, lambda **_: "x" * 5_000_000).result) == 5_000_000
    assert "could not be stored" in gate.execute(approved.id, ship).error


def test_a_keyless_submission_that_is_sent_again_is_one_request(gate, person, proxy, nine):
    proxy.spoil("/v1/requests", lost)
    request = gate.submit(nine)
    assert (person.queue(), request.key, proxy.count("/v1/requests")) == ([request], None, 2)


def test_a_keyless_guarded_call_is_not_sent_again(gate, proxy):
    proxy.spoil("/v1/requests", lost)
    with pytest.raises(Unreachable):
        gate.guard(kind="read", name="look")(lambda: pytest.fail("it ran"))()
    assert proxy.count("/v1/requests") == 1


def test_an_edit_is_not_sent_again(site, proxy, approved):
    proxy.spoil("/edit", lost)
    with pytest.raises(Unreachable, match="may have acted"):
        site.person(proxy.url).edit(approved.id, {"order": "B2"})
    assert proxy.count("/edit") == 1


def test_a_heartbeat_keeps_a_long_run_alive(gate, person, approved):
    def long(**_):
        time.sleep(run.LEASE_SECONDS + 0.5)
        return person.get(approved.id).state

    assert gate.execute(approved.id, long).result == "running"


def test_a_task_cancelled_while_it_starts_leaves_no_success(gate, proxy, ship, shipped, approved):
    starting, cancelled = threading.Event(), threading.Event()

    def slow(handler):
        starting.set()
        cancelled.wait(60)
        handler.reply(*handler.forward())

    async def cancel():
        task = asyncio.create_task(gate.execute_async(approved.id, ship))
        await asyncio.to_thread(starting.wait, 60)
        task.cancel()
        await asyncio.wait([task])

    proxy.spoil("/start", slow)
    asyncio.run(cancel())
    cancelled.set()
    reaches(gate, approved, "unknown")
    assert (shipped, proxy.count("/abandon")) == ([], 1)


def test_a_wait_outlasts_a_restart_and_a_server_that_stays_down_is_unreachable(site, tmp_path, nine, monkeypatch):
    polling, call = threading.Event(), connection.Connection.call
    monkeypatch.setattr(
        connection.Connection, "call", lambda self, exchange: (exchange.held and polling.set(), call(self, exchange))[1]
    )
    with ThreadPoolExecutor() as pool:
        with serving(tmp_path / "own.db") as first:
            gate, port = Gate.connect(first.url, first.key("agent")), first.node.settings.port
            request = gate.submit(nine)
            waiting = pool.submit(gate.wait, request.id, 60)
            assert polling.wait(60)
        with serving(tmp_path / "own.db", port=port) as second, Gate.connect(second.url, second.key("user")) as person:
            approve(person, *hooks.pending(person))
            assert waiting.result().state == "approved"
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 0)
    with gate, pytest.raises(Unreachable, match="cannot be reached"):
        gate.execute(request.id, lambda **_: pytest.fail("it ran"))


def test_invariant_10_secrets_stay_out_of_errors(site, gate, proxy):
    def echo(handler):
        error = {"code": "unauthenticated", "message": handler.headers["Authorization"]}
        handler.reply(401, json.dumps({"error": error}).encode())

    key = site.key
    proxy.spoil("/v1/policy", echo)
    calls = [
        lambda: gate.check(Action.shell("ls")),
        lambda: Gate.connect(key, proxy.url),
        lambda: Gate.connect(f"https://agent:{key}@sayso.example", key),
        lambda: Gate.connect(proxy.url, key + "\n"),
    ]
    for call in calls:
        with pytest.raises(SaysoError) as error:
            call()
        assert key not in "".join(traceback.format_exception(error.value))
    assert key not in repr([gate, vars(gate), Address(proxy.url, key)])


@pytest.mark.parametrize("url", ["http://sayso.example", "http://localhost.example", "http://192.0.2.1:7410"])
def test_plain_http_beyond_loopback_has_to_be_asked_for(site, url):
    """Connecting sends nothing."""
    with pytest.raises(SaysoError, match="allow_http"):
        Gate.connect(url, "key")
    Gate.connect(url, "key", allow_http=True).close()


def test_https_needs_a_certificate_that_is_trusted(site, tmp_path, impatient, monkeypatch):
    key, name, now = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=localhost"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False).sign(key, None)
    (tmp_path / "own.pem").write_bytes(certificate.public_bytes(Encoding.PEM))
    (tmp_path / "own.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "own.pem", tmp_path / "own.key")
    with proxying(site.served.url, tls) as proxy:
        with pytest.raises(Unreachable, match="certificate"):
            site.agent(proxy.url).queue()
        assert proxy.seen == []
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        assert site.agent(proxy.url).queue() == []
