from playwright.sync_api import expect

from tests.support.browser import PHONE, check_presentable
from tests.support.shadows import watched

HOSTILE = "<img src=x onerror=alert(1)>" + "x" * 200


def test_it_says_how_to_begin_then_follows_the_evidence(served, page):
    ledger = served.node.core("local").ledger
    page.goto("/shadow")
    expect(page.get_by_text("sayso install claude-code --shadow")).to_be_visible()
    check_presentable(page)
    watched(ledger, "ls", "allow", "asked", "ran")
    watched(ledger, "make", "ask", "ran", rule="risky")
    watched(ledger, "wanted", "deny", "approved")
    watched(ledger, "ls", "allow", "asked", "refused", summary=HOSTILE)
    expect(page.get_by_role("heading", name="Not ready: it would allow what people refused")).to_be_visible()
    expect(page.locator(".findings code")).to_have_text([HOSTILE, "make", "wanted"])
    expect(page.locator(".figures .value")).to_have_text(["33%", "10 s", "1", "≤ 100%", "1", "1"])
    check_presentable(page)
    page.get_by_label("Verdicts to judge").select_option("true")
    page.reload()
    expect(page.get_by_text("sayso shadow start FILE")).to_be_visible()

    page.goto("/activity")
    expect(page.locator("#rows summary").first).to_contain_text(
        "not enforced test · Sayso would allow · a person refused"
    )
    expect(page.locator("#chart")).to_contain_text("4 decisions in shadow mode")
    check_presentable(page)
    page.set_viewport_size(PHONE)
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)
