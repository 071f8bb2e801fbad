import pytest

from sayso.server import upkeep
from tests.support.judges import completion, mock_judge, says
from tests.support.server import serving, until


@pytest.mark.parametrize("route", ["/v1/requests", "/v1/check"])
def test_a_failing_judge_shows_everywhere_until_it_recovers(route, monkeypatch):
    monkeypatch.setattr(upkeep, "_JUDGE_SECONDS", 0.05)
    with mock_judge(completion("Perhaps")) as judge, serving() as served:
        agent, person, other = served.client("agent"), served.client("user"), served.client("user", tenant="acme")
        assert person.get("/v1/judge").json()["status"] == "off"
        served.publish(judge.policy)
        for number in range(3):
            agent.post(route, json={"command": f"frobnicate {number}"}).raise_for_status()
        health = person.get("/v1/judge")
        assert health.json()["status"] == "failing"
        assert judge.url not in health.text
        assert other.get("/v1/judge").json()["status"] == "off"
        assert "keeps failing" in until(lambda: agent.get("/healthz").json()["troubles"].get("judge"))
        metrics = served.client().get("/metrics").text.splitlines()
        assert "sayso_judge_trouble 1.0" in metrics
        assert [line[-3:] for line in metrics if line.startswith("sayso_judge_opinions_total")] == ["0.0", "3.0"]

        judge.script(says("APPROVE", approve=0.9, deny=0.1))
        agent.post(route, json={"command": "frobnicate again"})
        assert person.get("/v1/judge").json()["status"] == "ok"
        until(lambda: agent.get("/healthz").json()["status"] == "ok")
        curves = person.get("/v1/judge/calibration", params={"since": "2020-01-01T00:00:00"}).json()["curves"]
        assert [curve["calls"] for curve in curves] == ([1] if route == "/v1/requests" else [])
        assert other.get("/v1/judge/calibration").json() == {"curves": []}
