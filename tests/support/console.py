"""Making requests, and finding them on the console's pages."""

import json

from playwright.sync_api import expect

from tests.support.server import FORCE_PUSH


def ask(agent, line=FORCE_PUSH, **more):
    """A new pending request. Python's own codec carries half a surrogate pair."""
    request = agent.post("/v1/requests", content=json.dumps(line | more)).json()
    assert request["state"] == "pending", request
    return request


def push(branch):
    return {"command": f"git push --force origin {branch}"}


def fetch(agent, request):
    return agent.get(f"/v1/requests/{request['id']}").json()


def demanding(demand):
    """A policy under which a forced push needs more than any one person's word."""
    return f'[[rule]]\nname = "guarded"\nwhen = {{ operation = "git.push.force" }}\nverdict = "ask"\n{demand}\n'


def shown(page, request):
    return page.locator(f'.review[data-id="{request["id"]}"]')


def wait_until_ready(page, request):
    expect(shown(page, request).locator(".approve")).to_be_enabled()


def visit(page, request):
    page.goto(f"/requests/{request['id']}")
    expect(shown(page, request)).to_be_visible()
