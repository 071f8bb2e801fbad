import json
import time
from contextlib import closing

import pytest

from sayso.identity import credentials, keys, sign_in
from sayso.ledger.log import Ledger
from sayso.model.errors import Conflict, Forbidden, InvalidInput, Unauthenticated
from sayso.model.redact import redact
from sayso.store.database import open_store

BY = "local:owner"


@pytest.fixture
def ledger(store_location):
    with closing(open_store(store_location)) as store:
        yield Ledger(store)


@pytest.fixture
def tx(ledger):
    with ledger.store.write() as tx:
        yield tx


@pytest.fixture
def later(monkeypatch):
    start = time.time()
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: start + seconds)


def recorded(tx):
    return [json.loads(bytes(body)) for (body,) in tx.all("SELECT body FROM ledger ORDER BY position")]


def test_all_of_a_names_keys_give_one_identity_whatever_the_case(tx, ledger):
    made = [keys.create(tx, ledger, name, role, by=BY) for name, role in (("Ada", "user"), ("aDA", "superadmin"))]
    found = [credentials.authenticate(tx, key, "key").principal for _, key in made]
    assert found == [principal for principal, _ in made]
    assert [(each.identity, each.role) for each in found] == [("person:ada", "user"), ("person:ada", "superadmin")]


@pytest.mark.parametrize(
    "name",
    ["", "a/b", "a:b", "a b", "ada\n", "\u0430da", "\u212aim", "a\u200bda", "-a", "a" * 65, "a\0", "ghp_" + "a" * 30],
)
def test_a_name_is_plain(tx, ledger, name):
    with pytest.raises(InvalidInput, match="name"):
        keys.create(tx, ledger, name, "user", by=BY)


def test_a_name_keeps_its_kind_after_its_keys_are_gone(tx, ledger):
    keys.create(tx, ledger, "bot", "agent", by=BY)
    keys.revoke_all(tx, ledger, "bot", by=BY)
    with pytest.raises(Conflict, match="an agent for good"):
        keys.create(tx, ledger, "BOT", "user", by=BY)
    with pytest.raises(Conflict):
        sign_in.create_link(tx, ledger, "bot", "user", by=BY)
    assert not keys.has_people(tx, "local")
    sign_in.create_link(tx, ledger, "ada", "user", by=BY)
    assert keys.has_people(tx, "local")
    assert not keys.has_people(tx, "acme")


def test_every_character_of_a_key_counts(tx, ledger):
    _, key = keys.create(tx, ledger, "ada", "user", by=BY)
    altered = [key[:at] + ("1" if key[at] == "0" else "0") + key[at + 1 :] for at in range(len(key))]
    for wrong in (*altered, key[:-1], key + "0", key + "\n", key.upper(), ""):
        with pytest.raises(Unauthenticated):
            credentials.authenticate(tx, wrong, "key")


def test_a_link_or_session_is_no_key_even_when_relabelled(tx, ledger):
    link = sign_in.create_link(tx, ledger, "ada", "user", by=BY)
    _, session = sign_in.begin(tx, ledger, sign_in.create_link(tx, ledger, "ada", "user", by=BY), "link")
    for secret in (link, session, link.replace("link", "key"), session.replace("session", "key")):
        with pytest.raises(Unauthenticated):
            credentials.authenticate(tx, secret, "key")


def test_keys_last_ninety_days_unless_told_otherwise(tx, ledger, later):
    usual = keys.create(tx, ledger, "a", "agent", by=BY)[1]
    lasting = keys.create(tx, ledger, "a", "agent", by=BY, expires="never")[1]
    later(89 * 86_400)
    assert credentials.authenticate(tx, usual, "key").name == "a"
    later(91 * 86_400)
    with pytest.raises(Unauthenticated, match="expired"):
        credentials.authenticate(tx, usual, "key")
    assert credentials.authenticate(tx, lasting, "key").expires is None


@pytest.mark.parametrize("expires", ["", "0d", "-1d", "90", "1.5h", "101y", "soon", "9" * 5000 + "d"], ids=len)
def test_a_bad_expiry_is_refused(tx, ledger, expires):
    with pytest.raises(InvalidInput, match="90d"):
        keys.create(tx, ledger, "a", "agent", by=BY, expires=expires)


def test_a_link_works_once_and_for_fifteen_minutes(tx, ledger, later):
    first, second = (sign_in.create_link(tx, ledger, "ada", "user", by=BY) for _ in range(2))
    later(14 * 60)
    _, session = sign_in.begin(tx, ledger, first, "link")
    with pytest.raises(Unauthenticated, match="used already"):
        sign_in.begin(tx, ledger, first, "link")
    later(16 * 60)
    with pytest.raises(Unauthenticated, match="expired"):
        sign_in.begin(tx, ledger, second, "link")
    assert credentials.authenticate(tx, session, "session").name == "ada"
    later(8 * 86_400)
    with pytest.raises(Unauthenticated, match="expired"):
        credentials.authenticate(tx, session, "session")
    sign_in.begin(tx, ledger, sign_in.create_link(tx, ledger, "ada", "user", by=BY), "link")
    assert [each.status for each in credentials.select(tx, "form = 'session'", ())] == ["active"]


def test_a_session_ends_with_its_key(tx, ledger, later):
    brief = keys.create(tx, ledger, "ada", "user", by=BY, expires="1h")[1]
    principal, other = keys.create(tx, ledger, "ada", "user", by=BY)
    expiring, revoked = (sign_in.begin(tx, ledger, key, "key")[1] for key in (brief, other))
    keys.revoke(tx, ledger, principal.key, by=BY)
    with pytest.raises(Unauthenticated, match="revoked"):
        credentials.authenticate(tx, revoked, "session")
    assert credentials.authenticate(tx, expiring, "session").name == "ada"
    later(3700)
    with pytest.raises(Unauthenticated, match="expired"):
        credentials.authenticate(tx, expiring, "session")


def test_agents_do_not_sign_in(tx, ledger):
    with pytest.raises(Forbidden):
        sign_in.begin(tx, ledger, keys.create(tx, ledger, "bot", "orchestrator", by=BY)[1], "key")
    with pytest.raises(InvalidInput, match="only people"):
        sign_in.create_link(tx, ledger, "bot", "agent", by=BY)


def test_revoking_a_name_ends_all_that_it_holds_and_forgets_its_role(tx, ledger):
    key = keys.create(tx, ledger, "ada", "user", by=BY)[1]
    link = sign_in.create_link(tx, ledger, "ada", "user", by=BY)
    _, session = sign_in.begin(tx, ledger, sign_in.create_link(tx, ledger, "ada", "superadmin", by=BY), "link")
    bystander = keys.create(tx, ledger, "bob", "user", by=BY)[1]
    assert sign_in.usual_role(tx, "local", "ada") == "superadmin"
    keys.revoke_all(tx, ledger, "Ada", by=BY)
    for secret, form in ((key, "key"), (link, "link"), (session, "session")):
        with pytest.raises(Unauthenticated, match="revoked"):
            credentials.authenticate(tx, secret, form)
    assert {entry["event"] for entry in recorded(tx)[-3:]} == {"key.revoked", "link.revoked", "session.revoked"}
    assert sign_in.usual_role(tx, "local", "ada") == "user"
    assert credentials.authenticate(tx, bystander, "key").name == "bob"


def test_invariant_9_a_key_and_its_entry_commit_together(ledger, monkeypatch):
    with ledger.store.write() as tx:
        principal, _ = keys.create(tx, ledger, "bot", "agent", by="person:ada")
        for _ in range(2):
            keys.revoke(tx, ledger, principal.key, by="person:ada")
        assert [(entry["event"], entry["subject"], entry["by"], entry["details"]["id"]) for entry in recorded(tx)] == [
            ("key.created", "agent:bot", "person:ada", principal.key),
            ("key.revoked", "agent:bot", "person:ada", principal.key),
        ]
    monkeypatch.setattr(ledger, "append", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), ledger.store.write() as tx:
        keys.create(tx, ledger, "other", "agent", by=BY)
    with ledger.store.read() as tx:
        assert [key.name for key in keys.page(tx, "local", None, 10)] == ["bot"]


def test_invariant_10_no_secret_is_stored_and_each_is_redacted(tx, ledger):
    key = keys.create(tx, ledger, "ada", "user", by=BY)[1]
    link = sign_in.create_link(tx, ledger, "ada", "user", by=BY)
    _, session = sign_in.begin(tx, ledger, link, "link")
    stored = repr([tx.all("SELECT * FROM credentials"), recorded(tx)])
    for secret in (key, link, session):
        assert secret[-64:] not in stored
        assert redact(f"see /sign-in#{secret} now") == "see /sign-in#[redacted] now"
