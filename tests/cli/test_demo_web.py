import os
import re
import signal
import subprocess

import httpx
import pytest
from click.testing import CliRunner

from sayso.cli import demo_agent
from sayso.cli.main import main
from tests.support.server import SAYSO, serving, until


@pytest.mark.parametrize("opens", [True, False])
def test_the_web_demo_fills_a_scratch_store_and_leaves_nothing(tmp_path, sayso_home, opens):
    scratch, opened, browser = tmp_path / "tmp", tmp_path / "opened", tmp_path / "browser"
    scratch.mkdir()
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o700)
    settings = {"TMPDIR": str(scratch), "BROWSER": str(browser), "SAYSO_STORE": str(tmp_path / "mine.db")}
    command = [SAYSO, "demo", "--web", *([] if opens else ["--no-browser"])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=os.environ | settings) as demo:
        try:
            greeting = os.read(demo.stdout.fileno(), 10_000).decode()
            link, url, token = re.search(r"((http://localhost:\d+)/sign-in\?next=/playground#(\S+))", greeting).groups()
            with httpx.Client(base_url=url, headers={"Origin": url}, trust_env=False, timeout=60) as you:
                you.post("/v1/session", json={"token": token}).raise_for_status()
                until(lambda: len({row["verdict"] for row in you.get("/v1/activity").json()["rows"]}) == 3)
                assert you.get("/v1/requests?state=pending").json()["requests"][0]["requester"] == "agent:demo-agent"
            assert len(list(scratch.iterdir())) == 1
            if opens:
                until(lambda: opened.exists() and opened.read_text().strip() == link)
        finally:
            demo.send_signal(signal.SIGINT)
        assert (demo.communicate(timeout=60)[1], demo.returncode) == (b"", 0)
    assert (list(scratch.iterdir()), opened.exists()) == ([], opens)
    assert not sayso_home.exists()
    assert not (tmp_path / "mine.db").exists()


def test_the_agent_keeps_the_queue_short_and_reports_a_pretended_run():
    with serving() as served:
        agent, person = demo_agent.DemoAgent(served.client("agent")), served.client("user")
        for _ in range(20):
            agent.take_turn()
        waiting = person.get("/v1/requests?state=pending").json()["requests"]
        assert len(waiting) == demo_agent.MOST_WAITING
        yes, no = (f"/v1/requests/{request['id']}" for request in waiting[:2])
        person.post(f"{yes}/approve", json={"digest": waiting[0]["digest"]})
        person.post(f"{no}/reject")
        agent.take_turn()
        assert "Pretended" in person.get(yes).json()["outcome"]["result"]
        assert person.get(no).json()["state"] == "rejected"


def test_the_web_options_need_web():
    result = CliRunner().invoke(main, ["demo", "--port", "1"])
    assert (result.exit_code, "go with --web" in result.stderr) == (2, True)
