from playwright.sync_api import expect

from tests.support.browser import PHONE, check_presentable
from tests.support.opinions import failed, judged, opined, scored, telling_calls

JUDGE = '[[judge.backend]]\nkind = "openai"\nurl = "http://127.0.0.1:9/v1"\nmodel = "small"\n'
HOSTILE = "<img src=x onerror=alert(1)>" + "x" * 200


def test_it_says_how_to_begin_then_follows_the_judge(served, page):
    ledger = served.node.core("local").ledger
    page.goto("/judge")
    expect(page.get_by_text("[[judge.backend]]")).to_be_visible()
    served.publish(JUDGE)
    expect(page.get_by_text("Nothing to calibrate yet")).to_be_visible()

    judged(ledger, [("frob", scored(1.0, model=HOSTILE, basis="word"), "approved")])
    judged(ledger, [*telling_calls(), ("frob on", scored(0.99), None)])
    opined(ledger, failed(), failed(), failed())
    page.goto("/")
    expect(page.locator("#judge-notice")).to_contain_text("The judge is failing")
    page.get_by_role("link", name="See why").click()
    expect(page.get_by_role("heading", name="The judge is failing")).to_be_visible()
    expect(page.locator("tr.best > *")).to_have_text(["0.80 recommended", "0.60", "142", "0", "1"])
    expect(page.locator(".pairs td").first).to_have_text("0.00")
    expect(page.get_by_role("img", name="Prompts against false approvals")).to_be_visible()
    expect(page.get_by_text("cannot vouch")).to_be_visible()
    expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
    check_presentable(page)

    opined(ledger, scored(0.9))
    expect(page.get_by_role("heading", name="The judge is answering")).to_be_visible()
    page.set_viewport_size(PHONE)
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)
