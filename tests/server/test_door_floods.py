import pytest

from sayso.identity.principals import Principal
from sayso.model.errors import TooManyRequests
from sayso.server import throttle
from tests.support.server import code_of, serving


def first_refusal(send, usual):
    for count in range(500):
        if (response := send()).status_code != usual:
            assert code_of(response) == (429, "too_many_requests")
            assert int(response.headers["retry-after"]) >= 1
            return count
    pytest.fail("nothing was refused")


def test_a_flood_holds_up_only_its_own_principal():
    with serving(rate=1) as served:
        flooding = served.client("agent", "bot")
        assert first_refusal(lambda: flooding.get("/v1/me"), 200) >= throttle.BURST_SECONDS
        assert served.client("agent", "other").get("/v1/me").status_code == 200
        assert served.client("agent", "bot", "acme").get("/v1/me").status_code == 200


def test_bad_credentials_are_slowed_without_locking_out_good_ones(served, agent):
    stranger = served.client()
    guess = {"Authorization": "Bearer sayso_key_" + "0" * 80}
    assert first_refusal(lambda: stranger.get("/v1/me", headers=guess), 401) >= throttle.FAILURE_BURST
    first_refusal(lambda: stranger.post("/v1/session", json={"token": "guess"}), 401)
    assert agent.get("/v1/me").status_code == 200
    assert stranger.post("/v1/session", json={"key": served.key("user")}).status_code == 200


def test_streams_count_as_requests_under_way(served, person, monkeypatch):
    monkeypatch.setattr(throttle, "MOST_AT_ONCE", 2)
    with person.stream("GET", "/v1/events") as first, person.stream("GET", "/v1/events") as second:
        assert first.status_code == second.status_code == 200
        assert code_of(served.client("user", "ada").get("/v1/me")) == (429, "too_many_requests")
        assert served.client("user", "bob").get("/v1/me").status_code == 200


def test_a_rate_of_zero_is_no_limit_and_a_failed_request_gives_its_place_back():
    limits, principal = throttle.Throttle(0), Principal("local", "bot", "agent", "1")
    for _ in range(throttle.MOST_AT_ONCE + 1):
        with pytest.raises(KeyError), limits.serving(principal):
            raise KeyError


def test_a_principals_keys_share_one_rate():
    limits = throttle.Throttle(1)

    def with_a_new_key_each_time():
        for key in range(1000):
            with limits.serving(Principal("local", "bot", "agent", str(key))):
                pass

    with pytest.raises(TooManyRequests):
        with_a_new_key_each_time()


def test_a_bucket_refills_up_to_its_burst():
    now = 0
    buckets = throttle.Buckets(0.5, 2, lambda: now)
    assert [buckets.take("a") for _ in range(4)] == [0, 0, 2, 2]
    now = 2
    assert [buckets.take("a") for _ in range(2)] == [0, 2]
    now = 1000
    assert [buckets.take("a") for _ in range(3)] == [0, 0, 2]


def test_only_the_idlest_buckets_are_forgotten():
    buckets = throttle.Buckets(1, 1, lambda: 0)
    assert buckets.take("idle") == buckets.take("busy") == 0
    for name in range(throttle.MOST_BUCKETS):
        buckets.take(name)
        assert buckets.take("busy") == 1
    assert buckets.take("idle") == 0
