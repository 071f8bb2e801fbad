from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.identity import sign_in
from sayso.identity.principals import OWNER
from tests.support.server import code_of, serving


@pytest.fixture
def served(store_location):
    with serving(store_location) as server:
        yield server


@pytest.fixture
def admin(served):
    return served.client("superadmin", "root")


def me(served, key):
    return served.client().get("/v1/me", headers={"Authorization": f"Bearer {key}"})


def link(served, tenant="local"):
    with served.node.store.write() as tx:
        return sign_in.create_link(tx, served.node.core(tenant).ledger, "ada", "user", by=OWNER)


def test_a_key_is_shown_once_and_its_revocation_holds_on_every_node(served, admin, store_location):
    made = admin.post("/v1/keys", json={"name": "Builder", "role": "agent", "expires": "never"}).json()
    assert (made["name"], made["author"], made["expires"]) == ("builder", "person:root", None)
    assert made["key"][-64:] not in admin.get("/v1/keys").text
    with serving(store_location) as other_node:
        assert me(other_node, made["key"]).json() == {
            "tenant": "local",
            "name": "builder",
            "kind": "agent",
            "role": "agent",
            "identity": "agent:builder",
            "credential": made["id"],
            "workspace": None,
        }
        assert admin.delete(f"/v1/keys/{made['id']}").status_code == 204
        assert code_of(me(other_node, made["key"])) == (401, "unauthenticated")
    assert [key["status"] for key in admin.get("/v1/keys").json()["keys"]] == ["active", "revoked"]


def test_a_key_may_be_tied_to_a_workspace(served, admin):
    made = admin.post("/v1/keys", json={"name": "bot", "role": "agent", "workspace": "//srv/./shop/"}).json()
    assert made["workspace"] == me(served, made["key"]).json()["workspace"] == "/srv/shop"
    assert [key["workspace"] for key in admin.get("/v1/keys").json()["keys"]] == [None, "/srv/shop"]
    assert '"workspace":"/srv/shop"' in admin.get("/v1/ledger/export").text.replace('\\"', '"')
    for folder in ("shop", "", "/a\0b", "/a\nb", "/" + "a" * 5000, f"/srv/{made['key']}"):
        refused = admin.post("/v1/keys", json={"name": "bot", "role": "agent", "workspace": folder})
        assert code_of(refused) == (400, "invalid_input")


def test_keys_come_in_pages(served, admin):
    for name in "abcd":
        served.key("agent", name)
    link(served)
    pages, params = [], {"limit": 2}
    while params.get("after", True):
        page = admin.get("/v1/keys", params=params).json()
        pages.append([key["name"] for key in page["keys"]])
        params["after"] = page["next"]
    assert pages == [["root", "a"], ["b", "c"], ["d"]]


def test_bad_input_is_explained(admin):
    for fields in ({"name": "a/b"}, {"role": "king"}, {"expires": "soon"}, {"tenant": "acme"}):
        response = admin.post("/v1/keys", json={"name": "bot", "role": "agent"} | fields)
        assert code_of(response) == (400, "invalid_input")
    assert code_of(admin.post("/v1/keys", json={"name": "root", "role": "agent"})) == (409, "conflict")
    assert code_of(admin.get("/v1/keys", params={"after": "\0"})) == (404, "not_found")
    assert len(admin.get("/v1/keys").json()["keys"]) == 1


def test_a_superadmin_rules_only_its_own_tenant(served, admin):
    theirs = served.client("superadmin", "root", "acme")
    made = theirs.post("/v1/keys", json={"name": "ada", "role": "agent"}).json()
    assert made["tenant"] == "acme"
    assert [(key["tenant"], key["name"]) for key in admin.get("/v1/keys").json()["keys"]] == [("local", "root")]
    assert code_of(admin.delete(f"/v1/keys/{made['id']}")) == (404, "not_found")
    assert code_of(admin.get("/v1/keys", params={"after": made["id"]})) == (404, "not_found")
    assert admin.post("/v1/keys", json={"name": "ada", "role": "user"}).status_code == 200
    assert me(served, made["key"]).json()["tenant"] == "acme"


def test_a_link_signs_in_to_its_tenant_and_signing_out_ends_the_session_in_the_store(served):
    served.key("agent", tenant="acme")
    browser = served.client()
    answer = browser.post("/v1/session", json={"token": link(served, "acme")}).json()
    csrf = answer.pop("csrf")
    assert browser.get("/v1/me").json() == answer
    assert (answer["tenant"], answer["identity"]) == ("acme", "person:ada")
    [(name, secret)] = browser.cookies.items()
    assert name == f"sayso-{served.node.settings.port}"
    twice = {"Cookie": f"{name}={secret}; {name}={secret}"}
    assert served.client().get("/v1/me", headers=twice).status_code == 401
    assert browser.delete("/v1/session", headers={"X-CSRF-Token": csrf}).status_code == 204
    assert not browser.cookies
    assert "revoked" in browser.get("/v1/me", headers={"Cookie": f"{name}={secret}"}).json()["error"]["message"]


def test_a_link_is_spent_once_however_many_race_for_it(served):
    token, browsers = link(served), [served.client() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda browser: browser.post("/v1/session", json={"token": token}).status_code, browsers)
    assert sorted(statuses) == [200] + [401] * 7


def test_only_a_person_with_one_credential_signs_in(served):
    browser, key = served.client(), served.key("user")
    for body, refusal in (
        ({"key": served.key("orchestrator")}, (403, "forbidden")),
        ({"token": key}, (401, "unauthenticated")),
        ({"key": key, "token": link(served)}, (400, "invalid_input")),
        ({}, (400, "invalid_input")),
    ):
        assert code_of(browser.post("/v1/session", json=body)) == refusal
    assert not browser.cookies
