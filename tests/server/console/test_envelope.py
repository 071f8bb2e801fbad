"""How the console shows an envelope, and what a tool only says of itself."""

from playwright.sync_api import expect

from tests.support.browser import check_presentable
from tests.support.console import ask, visit
from tests.support.envelopes import POLICY, REFUND


def test_labels_findings_evidence_and_claims_are_shown(served, agent, page):
    served.publish(POLICY)
    request = ask(agent, {"envelope": REFUND | {"amount": "12.50", "participants": ["<b>guest</b>"]}})
    visit(page, request)
    for label in ("12.50 USD", "bank://refunds", "<b>guest</b>"):
        expect(page.locator(".asked")).to_contain_text(label)
    expect(page.locator(".finding .tag")).to_have_text(["outside-participant"])
    expect(page.get_by_role("button", name="Reject")).to_be_visible()
    expect(page.get_by_role("button", name="Edit")).to_have_count(0)
    check_presentable(page)
    link = page.get_by_role("link", name=f"ledger entry {request['receipt']}").get_attribute("href")
    assert page.request.get(link).json()["entry"]["effect_id"] == REFUND["effect_id"]

    declared = {"kind": "pay", "operation": "x", "scope": "remote", "reversibility": "unknown", "sensitivity": "none"}
    visit(page, ask(agent, {"tool": "pay", "args": {}}, contract={"declaration": declared, "idempotent": True}))
    expect(page.locator(".does")).to_contain_text("self-declared")
    expect(page.locator(".review")).to_contain_text("Declared idempotent")
