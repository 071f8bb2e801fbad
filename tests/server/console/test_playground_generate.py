import re

from playwright.sync_api import expect

from tests.support import browser
from tests.support.judges import fails, mock_judge, says

WRITTEN = """{"title": "List the source", "command": "ls src"}
{"title": "<b>Delete</b> the namespace", "command": "kubectl --context production delete namespace shop"}"""


def test_without_a_provider_the_button_is_grey(page):
    page.goto("/playground")
    expect(page.locator("#generate-note")).to_contain_text("Only the bundled calls are available")
    expect(page.get_by_role("button", name="Generate scenarios")).to_be_disabled()


def test_generated_calls_are_tagged_and_a_failure_greys_the_button(page, served, monkeypatch):
    # The browser logs the 503 that this test is about.
    monkeypatch.setattr(browser, "_API_REFUSAL", re.compile(f"{browser._API_REFUSAL.pattern}|.* status of 503"))
    button, live = page.get_by_role("button", name="Generate scenarios"), page.locator(".tag", has_text="live")
    with mock_judge(says(WRITTEN), fails(500)) as judge:
        served.publish(judge.policy)
        page.goto("/playground")
        button.click()
        expect(page.locator("#tally")).to_have_text("6 allowed · 6 held · 0 denied")
        expect(live).to_have_count(2)
        expect(page.locator("#held > li", has=live)).to_contain_text("<b>Delete</b> the namespace")
        button.click()
        expect(page.locator("#generate-note")).to_contain_text("only the bundled calls are available")
    expect(button).to_be_disabled()
    browser.check_presentable(page)
    page.get_by_role("button", name="Reset").click()
    expect(live).to_have_count(0)
    expect(button).to_be_enabled()
