"""A stock controller's work in the dashboard. Most of it is done without JavaScript, which none of it needs."""

import concurrent.futures

import httpx
import pytest
from playwright.sync_api import expect

from browsing import BOLT, fill, follow, press, rows
from harness import free_ports, movement, psql, until, up


@pytest.fixture
def visit(stack, new_page):
    stack.example()

    def visit(path):
        page = new_page(java_script_enabled=False)
        page.goto(stack.url("consumer") + path)
        return page

    return visit


def closes(stack):
    return [row["close"] for row in stack.call("ingest", "GET", "/balances?item=BOLT&location=main")["data"]]


def commit(stack):
    return stack.call("ingest", "GET", "")["commit"]


def document(revision, *quantities):
    line = {"type": "receipt", "item": "BOLT", "location": "main"}
    lines = [{**line, "line": str(place + 1), "quantity": quantity} for place, quantity in enumerate(quantities)]
    return {"revision": revision, "occurred_at": "2026-01-03", "reference": "PO-7", "lines": lines}


def turn_valuation_on(stack):
    stack.call("ingest", "PATCH", "", {"valuation": {"currency": "EUR"}})
    stack.call("ingest", "PATCH", "/items", {"item": "BOLT", "unit_cost": 2})
    until(lambda: sum(stack.call("ingest", "GET", "")[f"{state}_reruns"] for state in ["pending", "running"]) == 0)
    stack.write()


def test_a_close_leads_to_its_movements_and_on_to_their_revisions_and_document(stack, visit):
    stack.correct()
    stack.call("ingest", "PUT", "/documents/DN-1", document(1, 5))
    page = visit(BOLT)
    follow(page, "2026-01-01", "#days")
    assert rows(page, "#movements") == ["I1 Issue -30 70"]
    assert [row.split()[-3:] for row in rows(page, "#history")] == [["I1", "50", "70"], ["I1", "–", "50"]]
    follow(page, "I1", "#movements")
    assert [" ".join(row.split()[:4]) for row in rows(page, "#revisions")] == ["2 Issue of 30", "1 Issue of 50"]

    page.go_back()
    fill(page, day="2026-01-03")
    press(page, "Show day")
    follow(page, "DN-1", "#movements")
    assert rows(page, "#content") == ["1 Receipt BOLT main 2026-01-03 5"]


def test_a_stock_card_is_shown_and_downloaded(visit):
    page = visit(BOLT)
    follow(page, "Stock card")
    fill(page, **{"from": "2026-01-02"})
    press(page, "Show")
    assert rows(page, "#card") == ["I2 2026-01-02 Issue -20 30", "R3 2026-01-03 Receipt +50 80"]
    with page.expect_download() as download:
        follow(page, "Download CSV")
    assert [line.split(",")[2] for line in download.value.path().read_text().splitlines()] == ["id", "I2", "R3"]


def test_an_id_or_a_reference_is_found(stack, visit):
    stack.call("ingest", "PUT", "/documents/DN-1", document(1, 5))
    page = visit("/find")
    for text, found in [("I2", ["I2"]), ("DN-1", ["DN-1"]), ("PO-7", ["DN-1", "DN-1"]), ("nothing", [])]:
        page.get_by_role("searchbox").fill(text)
        page.get_by_role("searchbox").press("Enter")
        page.wait_for_url(f"**q={text}")
        expect(page.locator("tbody th a")).to_have_text(found)


def test_an_amendment_is_previewed_with_closes_alerts_and_values_and_then_stored(stack, visit):
    turn_valuation_on(stack)
    before = commit(stack)
    page = visit("/movement?id=I1")
    follow(page, "Amend")
    fill(page, quantity=30)
    page.get_by_label("Quantity").press("Enter")
    expect(page.locator(".preview h3")).to_have_text(["3 closes", "2 alerts", "3 values"])
    assert rows(page, ".preview")[::3] == [
        "2026-01-01 50 70",
        "BOLT main 2026-01-01 withdrawn",
        "2026-01-02 60.00 100.00",
    ]
    assert commit(stack) == before

    press(page, "Store the movement")
    expect(page.locator("#done")).to_have_text("Stored.")
    assert closes(stack) == ["70", "50", "100"]
    page.goto(stack.url("consumer") + BOLT)
    follow(page, "Value by day")
    assert rows(page, "#locations") == ["main 100 200.00"]


def test_a_corrected_price_changes_no_close_and_leads_to_the_items_value(stack, visit):
    turn_valuation_on(stack)
    stack.write({**movement("R3", "receipt", "2026-01-03", 50, revision=2), "unit_cost": 3})
    page = visit(BOLT)
    expect(page.locator("#correction")).to_contain_text("no close. If it changed a price, see the value of BOLT.")
    page.locator("#correction").get_by_role("link", name="BOLT").click()
    assert rows(page, "#locations") == ["main 80 210.00"]


def test_a_form_that_was_edited_after_its_preview_is_previewed_again(stack, visit):
    page = visit("/movement/edit?id=I1")
    press(page, "Preview")
    fill(page, quantity=1)
    press(page, "Store the movement")
    assert rows(page, ".preview")[0] == "2026-01-01 50 99"
    assert commit(stack) == 2


def test_a_refusal_names_its_field_and_keeps_what_was_typed(stack, visit):
    page = visit(BOLT)
    follow(page, "Enter a movement")
    fill(page, id="R4", quantity="1,5", date="2026-01-04", note="two\nlines")
    press(page, "Preview")
    expect(page.locator("[aria-invalid]")).to_have_value("1,5")
    expect(page.get_by_label("Note")).to_have_value("two\nlines")

    page.locator("[aria-invalid]").fill("1.5")
    page.get_by_label("Time in UTC").fill("9:30")
    press(page, "Preview")
    press(page, "Store the movement")
    [stored] = stack.call("ingest", "GET", "/movements/R4")["revisions"]
    assert [stored[field] for field in ["quantity", "occurred_at", "note"]] == [
        "1.5",
        "2026-01-04T09:30:00Z",
        "two\nlines",
    ]


@pytest.mark.parametrize("taken", ["I1", "I2"])
def test_a_new_movement_never_takes_an_id_that_is_in_use(stack, visit, taken):
    stack.correct()
    page = visit("/movement/edit?item=BOLT&location=main&quantity=1")
    fill(page, id=taken)
    press(page, "Preview")
    expect(page.locator("#outcome")).to_contain_text("That id is in use already")


def test_a_colleagues_change_is_shown_and_not_overwritten(stack, visit):
    page = visit("/movement/edit?id=I1")
    fill(page, quantity=45)
    press(page, "Preview")
    stack.correct()
    press(page, "Store the movement")
    expect(page.locator("#outcome")).to_contain_text("Someone else has changed this movement")
    expect(page.locator("#outcome dd b")).to_have_text("30")
    assert closes(stack) == ["70", "50", "100"]

    press(page, "Preview")
    press(page, "Store the movement")
    assert closes(stack) == ["55", "35", "85"]


def test_a_rival_content_that_came_meanwhile_is_shown_and_not_overruled(stack, visit):
    page = visit("/movement/edit?id=I1")
    press(page, "Preview")
    stack.write(movement("I1", "issue", "2026-01-01", 99))
    press(page, "Store the movement")
    expect(page.locator("#outcome")).to_contain_text("Someone else has changed this movement")
    assert stack.call("ingest", "GET", "")["blocked_keys"] == 1


def test_an_amendment_leaves_the_remarks_as_they_were(stack, visit):
    remarks = {"reference": " r ", "source": "a\nb", "note": " n\n"}
    stack.write({**movement("R", "receipt", "2026-01-04", 1), **remarks})
    page = visit("/movement/edit?id=R")
    fill(page, quantity=2)
    press(page, "Preview")
    press(page, "Store the movement")
    _, amended = stack.call("ingest", "GET", "/movements/R")["revisions"]
    assert {field: amended[field] for field in remarks} == remarks


def test_a_cancelled_movement_is_not_said_to_be_entered_by_its_first_content(stack, visit):
    stack.write({"id": "R3", "revision": 2, "type": "cancel"})
    page = visit("/movement/edit?new_id=R3&type=receipt&item=BOLT&location=main&quantity=50&day=2026-01-03")
    press(page, "Preview")
    expect(page.locator("#outcome")).to_contain_text("That id is in use already")


def test_a_lines_own_date_is_shown_and_can_be_given_up(stack, visit):
    dated = document(1, 5)
    dated["lines"][0]["occurred_at"] = "2026-01-09"
    stack.call("ingest", "PUT", "/documents/DN-1", dated)
    page = visit("/document/edit?id=DN-1")
    expect(page.get_by_label("Own date")).to_have_value("2026-01-09")
    fill(page, own_date="")
    press(page, "Preview")
    press(page, "Store the document")
    assert closes(stack) == ["50", "30", "85"]


def test_an_amendment_keeps_an_instant_in_the_hour_that_occurs_twice(stack, visit):
    stack.call("ingest", "PUT", "/../berlin", {"time_zone": "Europe/Berlin"})
    stack.call("ingest", "POST", "/../berlin/movements", movement("R", "receipt", "2026-10-25T02:30:00+01:00", 1))
    page = visit("/movement/edit?ledger=berlin&id=R")
    fill(page, quantity=2)
    press(page, "Preview")
    press(page, "Store the movement")
    revisions = stack.call("ingest", "GET", "/../berlin/movements/R")["revisions"]
    assert [stored["occurred_at"] for stored in revisions] == ["2026-10-25T01:30:00Z"] * 2


def previewed_form(page):
    press(page, "Preview")
    fields = page.locator("main form [name]").all()
    return {field.get_attribute("name"): field.evaluate("it => it.value") for field in fields}


def test_a_double_click_stores_once(stack, visit):
    page = visit("/movement/cancel?id=R3")
    form = previewed_form(page)
    address = page.url
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda _: httpx.post(address, data=form).status_code, range(3))) == [303] * 3
    assert (commit(stack), closes(stack)) == (3, ["50", "30"])


def test_a_form_from_another_site_is_refused_though_it_has_the_cookie(new_page):
    with up(token="an-admin-token-for-this-test") as stack:
        stack.example()
        page = new_page(extra_http_headers={"Authorization": f"Bearer {stack.token}"})
        page.goto(stack.url("consumer") + "/movement/cancel?id=R3")
        form = previewed_form(page)
        neighbour = f"http://127.0.0.1:{free_ports()}"
        for said in [{"Sec-Fetch-Site": "same-site"}, {"Origin": neighbour}, {"Origin": "null"}]:
            headers = {"Cookie": f"refold_token={stack.token}", **said}
            assert httpx.post(page.url, data=form, headers=headers).status_code == 403
        assert commit(stack) == 2


def test_a_document_is_entered_amended_and_cancelled(stack, visit):
    page = visit("/document/edit")
    fill(page, id="DN/1", date="2026-01-03")
    for place, quantity in enumerate(["5", "x"]):
        fill(page.get_by_role("group", name=f"Line {place + 1}"), item="BOLT", location="main", quantity=quantity)
    press(page, "Preview")
    page.locator("[aria-invalid]").fill("7")
    press(page, "Preview")
    press(page, "Store the document")
    assert closes(stack)[-1] == "92"

    follow(page, "Amend")
    page.get_by_label("Remove").first.check()
    fill(page, date="2026-01-04")
    press(page, "More lines")
    fill(page.get_by_role("group", name="Line 7"), item="BOLT", location="main", quantity=1)
    press(page, "Preview")
    press(page, "Store the document")
    assert rows(page, "#content") == ["2 Receipt BOLT main 2026-01-04 7", "3 Receipt BOLT main 2026-01-04 1"]

    follow(page, "Cancel it")
    press(page, "Preview")
    press(page, "Cancel the document")
    assert closes(stack) == ["50", "30", "80"]


def test_a_conflict_is_settled_from_its_contents_side_by_side(stack, visit):
    stack.write(movement("I2", "issue", "2026-01-02", 21))
    page = visit("/attention")
    follow(page, "I2", "#conflicts")
    expect(page.locator("#conflict .differs")).to_have_text(["20", "21"])
    left, right = (side.bounding_box() for side in page.locator("#conflict .card").all())
    assert left["y"] == right["y"]
    page.get_by_role("link", name="Keep this one").first.click()
    press(page, "Preview")
    press(page, "Store the movement")
    assert (stack.call("ingest", "GET", "")["blocked_keys"], closes(stack)) == (0, ["50", "30", "80"])


def test_a_threshold_is_set(visit):
    page = visit(BOLT)
    follow(page, "Set threshold")
    fill(page, threshold=90, **{"from": "2026-01-03"})
    press(page, "Preview")
    assert rows(page, ".preview") == ["BOLT main ends short at 80"]
    press(page, "Set the threshold")
    expect(page.locator("h1")).to_have_text("BOLT at main short")


def test_a_colleagues_threshold_is_not_overwritten_and_a_double_click_is_no_colleague(stack, visit):
    page = visit("/threshold?item=BOLT&location=main")
    fill(page, threshold=5, **{"from": ""})
    press(page, "Preview")
    stack.call("ingest", "PATCH", "/keys", {"item": "BOLT", "location": "main", "threshold": 50})
    press(page, "Set the threshold")
    expect(page.locator("#outcome")).to_contain_text("Someone else has changed this threshold")
    assert commit(stack) == 3

    spent = page.locator("[name=once]").input_value()
    form = previewed_form(page)
    assert form["once"] != spent
    assert [httpx.post(page.url, data=form).status_code for _ in range(2)] == [303, 303]
    assert commit(stack) == 4


def test_a_quarantined_record_is_entered_corrected_and_dismissed(stack, visit):
    stack.call("ingest", "POST", "/movements?on_invalid=quarantine", [movement("Q", "issue", "2026-01-03", "five")])
    page = visit("/")
    follow(page, "1 quarantined record")
    follow(page, "Enter it corrected")
    fill(page, quantity=5)
    press(page, "Preview")
    press(page, "Store the movement")
    follow(page, "Attention")
    fill(page, reason="entered by hand")
    press(page, "Dismiss")
    assert (stack.call("ingest", "GET", "")["quarantined"], closes(stack)[-1]) == (0, "75")


def test_a_dead_rerun_is_retried(stack, visit):
    columns = "ledger, item, location, action, state, finished_at, error"
    psql(
        stack.database_url,
        f"INSERT INTO ledger.reruns ({columns}) VALUES (1, 'BOLT', 'main', 'rebuild', 'dead', now(), 'no room')",
    )
    page = visit("/attention")
    expect(page.locator("#reruns")).to_contain_text("no room")
    press(page, "Retry")
    until(lambda: stack.call("ingest", "GET", "/reruns")["data"][0]["state"] == "done")


def test_a_lagging_subscription_is_paused_and_resumed(stack, visit):
    terms = {"url": f"http://127.0.0.1:{free_ports()}/", "start": "beginning"}
    stack.call("relay", "PUT", "/subscriptions/shop", terms)
    page = visit("/attention")
    shop = '#subscriptions [data-key="shop"]'
    expect(page.locator(shop)).to_contain_text("6 events behind")
    for button, state in [("Pause", "paused"), ("Resume", "active")]:
        press(page, button, shop)
        expect(page.locator(f"{shop} .tag").first).to_have_text(state)


def test_a_month_is_checked_downloaded_and_locked_and_a_later_change_shows(stack, visit):
    stack.write(movement("C", "count", "2026-01-30", 77))
    turn_valuation_on(stack)
    page = visit("/month?month=2026-01")
    for report, first_row, first_line in [
        ("Summary", "BOLT main 100 50 70 0 0 0 -3 77", "BOLT,main,100,50,70,0,0,0,-3,77"),
        ("Count variances", "BOLT main 2026-01-30 C 80 77 -3", "BOLT,main,2026-01-30"),
        ("Valuation", "BOLT 77 200.00 100.00 140.00 -6.00 0.00 0.00 154.00", "BOLT,100,50,70"),
        ("Journal", "Inventory Goods received 100.00", "inventory,goods_received,100.00"),
    ]:
        follow(page, report, "#report")
        assert rows(page, "#report")[0] == first_row
        with page.expect_download() as download:
            follow(page, "Download CSV")
        assert download.value.path().read_text().splitlines()[1].startswith(first_line)
    press(page, "Lock every day up to 2026-01-31")
    expect(page.locator("h1")).to_have_text("January 2026 locked")

    page.goto(stack.url("consumer") + "/movement/edit?id=I1")
    fill(page, quantity=30)
    press(page, "Preview")
    expect(page.locator("#outcome")).to_contain_text("2026-01-31")
    fill(page, reason_for_the_override="late invoice")
    press(page, "Preview")
    press(page, "Store the movement")
    follow(page, "Month end")
    follow(page, "Changes since the lock")
    assert rows(page, "#report")[0].startswith("I1 Amended Issue of 50 BOLT at main, 2026-01-01 Issue of 30")
    expect(page.locator("#report tbody tr").first).to_contain_text("override: late invoice")
    with page.expect_download() as download:
        follow(page, "Download CSV")
    assert download.value.path().read_text().splitlines()[1].startswith("amended,I1")


def test_a_changeset_is_reverted_after_a_preview(stack, visit):
    stack.call("ingest", "POST", "/movements?changeset=wrong/file", movement("X", "receipt", "2026-01-02", 5000))
    page = visit("/changesets")
    follow(page, "Revert")
    fill(page, reason="the wrong file")
    press(page, "Preview")
    assert rows(page, ".preview")[0] == "2026-01-02 5030 30"
    stack.call("ingest", "POST", "/movements?changeset=wrong/file", movement("Y", "receipt", "2026-01-02", 1))
    press(page, "Revert the changeset")
    expect(page.locator(".preview")).to_contain_text("Something has changed since the last preview")
    assert rows(page, ".preview")[0] == "2026-01-02 5031 30"
    press(page, "Revert the changeset")
    expect(page.locator("#changesets")).to_contain_text("reverted")
    assert closes(stack) == ["50", "30", "80"]
