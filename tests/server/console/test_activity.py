import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.support.browser import check_accessible, check_fits_phone
from tests.support.ledgers import receipt, record
from tests.support.server import pending

ROWS = "#rows > li"


def test_it_begins_empty_and_follows_a_request_live(page, agent, person):
    page.goto("/activity")
    expect(page.get_by_text("No decisions yet")).to_be_visible()
    check_accessible(page)
    check_fits_phone(page)
    request = pending(agent)
    expect(page.locator(ROWS)).to_contain_text("waiting")
    page.locator(f"{ROWS} summary").click()
    expect(page.locator(f"{ROWS} .detail")).to_contain_text("git.push.force")
    person.post(f"/v1/requests/{request['id']}/approve", json={"digest": request["digest"]})
    expect(page.locator(f"{ROWS} summary")).to_contain_text("approved by ada")
    expect(page.locator(f"{ROWS} .detail")).to_be_visible()
    expect(page.get_by_role("img", name="1 decision: 0 allowed, 1 asked, 0 denied")).to_be_visible()
    page.get_by_role("button", name="30 d").click()
    expect(page.locator(".plot g")).to_have_count(30)
    check_accessible(page)
    check_fits_phone(page)


def test_search_filters_paging_and_export(served, page):
    older = [receipt("echo needle", "ask", "risky"), *(receipt(f"echo hay {n}") for n in range(60))]
    record(served.node.core("local").ledger, *older)
    page.goto("/activity")
    expect(page.locator(ROWS)).to_have_count(50)
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(ROWS)).to_have_count(61)
    page.get_by_label("Search").fill("NEEDLE")
    expect(page.locator(ROWS)).to_have_count(1)
    page.reload()
    expect(page.locator(f"{ROWS} .what")).to_have_text(["echo needle"])
    assert len(page.request.get(page.locator("#export").get_attribute("href")).text().splitlines()) == 2
    page.get_by_label("Verdict").select_option("deny")
    page.get_by_role("button", name="Clear the filters").click()
    expect(page.locator(ROWS)).to_have_count(50)
    page.get_by_role("button", name="risky").click()
    expect(page.locator(f"{ROWS} .what")).to_have_text(["echo needle"])


def test_a_burst_leaves_no_hole_in_the_list(served, page):
    ledger = served.node.core("local").ledger
    record(ledger, receipt("echo first"))
    page.goto("/activity")
    expect(page.locator(ROWS)).to_have_count(1)
    record(ledger, *(receipt(f"echo {n}") for n in range(70)))
    page.get_by_role("button", name="Show older").click()
    expect(page.locator(ROWS)).to_have_count(71)


def test_hostile_text_stays_text_and_tampering_shows(served, page):
    core, hostile = served.node.core("local"), "<img src=x onerror=alert(1)>\u202e" + "w" * 200
    _, damaged = record(core.ledger, receipt("ls", "ask", hostile, summary=hostile, by=hostile, cwd=hostile), receipt())
    with closing(sqlite3.connect(core.location)) as db, db:
        db.execute("DROP TRIGGER ledger_no_update")
        db.execute("UPDATE ledger SET body = 'gone' WHERE position = ?", (damaged,))
    page.goto("/activity")
    expect(page.locator(f"{ROWS} .seal")).to_have_text(["Verification failed", "Verified"])
    for summary in page.locator(f"{ROWS} summary").all():
        summary.click()
    expect(page.locator(f"{ROWS} pre")).to_contain_text("<img src=x onerror=alert(1)>\\u202e")
    expect(page.locator(f"{ROWS} .notice")).to_contain_text("sayso log verify")
    expect(page.locator("main img")).to_have_count(0)
    check_accessible(page)
    check_fits_phone(page)
