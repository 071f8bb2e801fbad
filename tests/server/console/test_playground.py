import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessible, check_fits_phone


@pytest.fixture
def playground(page):
    page.goto("/playground")
    expect(page.locator("#tally")).to_have_text("5 allowed · 5 held · 0 denied")
    return page


def add(page, text):
    page.get_by_label("A call to add").fill(text)
    page.keyboard.press("Enter")


def test_moving_the_threshold_flips_a_call_into_the_practice_queue(playground, person):
    page, call = playground, playground.locator("#held > li", has_text="gh pr create")
    expect(call).to_have_count(0)
    page.get_by_label("Threshold").fill("41")
    page.get_by_label("Threshold").press("ArrowLeft")
    expect(call).to_have_count(1)
    expect(page.locator("#policy")).to_have_value(re.compile(r"\nthreshold = 40\n"))
    call.get_by_role("button", name="Approve").press("Enter")
    expect(page.locator("#log > li", has_text="gh pr create")).to_contain_text("approved")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#log > li", has_text="rollout restart")).to_contain_text("rejected")
    assert person.get("/v1/activity").json()["rows"] == []
    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#log > li")).to_have_count(5)
    expect(page.get_by_label("Threshold")).to_have_value("50")


def test_a_mistake_shows_at_its_line_while_the_last_good_scores_stay(playground):
    page, editor = playground, playground.locator("#policy")
    good = editor.input_value()
    editor.fill(good.replace("weight = 10", "wieght = 10"))
    line = good.split("\n").index("weight = 10")
    expect(page.locator(".line").nth(line).locator(".remark")).to_contain_text('did you mean "weight"')
    expect(page.locator("#mistake")).to_contain_text(f"Line {line + 1}:")
    add(page, "echo still scored")
    expect(page.locator("#tally")).to_have_text("6 allowed · 5 held · 0 denied")
    check_accessible(page)
    check_fits_phone(page)
    editor.fill(good.replace("threshold = 50", "threshold = 100"))
    expect(page.get_by_label("Threshold")).to_have_value("100")
    expect(page.locator("#held > li")).to_have_count(1)
    expect(page.locator(".faulty")).to_have_count(0)


def test_an_answer_that_comes_late_is_ignored(playground):
    page, held = playground, []
    page.route("**/score", lambda route: held.append(route), times=1)
    with page.expect_request("**/score"):
        page.get_by_label("Threshold").fill("1")
    page.get_by_label("Threshold").fill("100")
    expect(page.locator("#held > li")).to_have_count(1)
    with page.expect_request_finished(lambda request: r"threshold = 1\n" in (request.post_data or "")):
        held[0].continue_()
    page.evaluate("fetch('/healthz').then(response => response.text())")
    expect(page.locator("#held > li")).to_have_count(1)
    expect(page.get_by_label("Threshold")).to_have_value("100")


def test_any_command_or_tool_call_can_be_added_and_stays_text(playground):
    page = playground
    add(page, "frobnicate '<img src=x onerror=alert(1)>' \u202e" + "x" * 300)
    expect(page.locator("#held > li", has_text="<img src=x onerror=alert(1)>' \\u202e")).to_have_count(1)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_label("Kind of call").select_option("tool")
    add(page, "Read {oops")
    expect(page.locator("#adding-trouble")).to_contain_text("JSON object")
    add(page, 'Read {"file_path": "notes.txt"}')
    added = page.locator("#log > li", has_text="notes.txt")
    expect(added).to_contain_text("file.read")
    check_accessible(page)
    check_fits_phone(page)
    added.get_by_role("button", name="Remove").click()
    expect(added).to_have_count(0)


@pytest.mark.parametrize("policy", ["[define]\nproduction = ['prod']\n", '{"extends": "coding"}'])
def test_the_live_policy_can_be_loaded_and_tuned_without_changing_it(served, playground, person, policy):
    served.publish(policy)
    playground.get_by_role("button", name="Load the live policy").click()
    expect(playground.locator("#log > li", has_text="paste.example")).to_contain_text("no-secret-leaks")
    playground.get_by_label("Threshold").fill("1")
    expect(playground.locator("#held > li", has_text="pytest")).to_have_count(1)
    assert person.get("/v1/policy").json()["text"] == policy


def test_real_history_follows_the_slider_and_the_editor(playground, agent, person):
    page, history = playground, playground.locator("#history")
    page.get_by_role("button", name="Real history").click()
    expect(history).to_contain_text("No history yet")
    expect(page.locator("#log")).to_be_hidden()
    for command in ("touch notes.md", "git push --force origin main", "npm install left-pad", "gh pr create --fill"):
        request = agent.post("/v1/requests", json={"command": command, "cwd": "/home/dev/shop"}).json()
    person.post(f"/v1/requests/{request['id']}/reject", json={"reason": "no"}).raise_for_status()
    page.get_by_label("Threshold").fill("100")
    expect(history.get_by_label("Loosened").locator("li").first).to_contain_text("a person rejected it")
    check_accessible(page)
    check_fits_phone(page)
    page.get_by_label("Threshold").fill("1")
    expect(history.get_by_label("Tightened")).to_contain_text("touch notes.md")
    page.locator("#policy").fill('extends = "coding"')
    expect(history).to_contain_text("Nothing would change")
