"""The dashboard's pages of stock, in headless Chromium."""

import datetime

from playwright.sync_api import expect

from browsing import BOLT, PHONE, cut_figures, follow, press, rows
from harness import movement

TODAY = datetime.datetime.now(datetime.UTC).date()


def day(days_from_today):
    return str(TODAY + datetime.timedelta(days_from_today))


def set_keys(stack, *keys):
    stack.call("ingest", "PATCH", "/keys", [{"location": "main", **key} for key in keys])
    stack.write()


def test_an_empty_ledger_shows_its_curl_line_and_then_fills_by_itself(stack, new_page):
    page = new_page()
    assert "default-src 'none'" in page.goto(stack.url("consumer")).headers["content-security-policy"]
    expect(page.locator("pre")).to_contain_text(f"curl {stack.url('ingest')}/v1/ledgers/default/movements")
    stack.example()
    expect(page.locator("#attention")).to_contain_text("raised")
    page.get_by_role("searchbox").fill("half-typed")
    stack.correct()
    expect(page.locator("#attention")).to_contain_text("withdrawn")
    expect(page.locator("#position")).to_contain_text("Settled at commit 3")
    expect(page.get_by_role("searchbox")).to_have_value("half-typed")


def test_a_correction_appears_on_the_chart_and_pointer_and_keys_read_it(stack, new_page):
    stack.example()
    page = new_page()
    page.goto(stack.url("consumer"))
    follow(page, "BOLT", "#keys")
    expect(page.locator("#chart .alert")).to_have_count(1)
    expect(page.locator("#chart .before")).to_have_count(0)

    stack.correct()
    expect(page.locator("#correction")).to_contain_text("I1 amended. It changed 3 closes from 2026-01-01")
    for mark, count in [(".before", 1), (".threshold", 1), (".alert", 2), (".strike", 1), (".close", 3)]:
        expect(page.locator(f"#chart {mark}")).to_have_count(count)
    page.locator("#chart").hover()
    expect(page.locator("#readout")).to_have_text("2026-01-02: close 50 · was 30 · alert, below 60")
    page.locator("#chart").press("ArrowLeft")
    expect(page.locator("#readout")).to_have_text("2026-01-01: close 70 · was 50 · alert withdrawn")

    stack.write(movement("today", "issue", "2026-01-04", 1))
    stack.write(movement("again", "issue", "2026-01-04", 1))
    expect(page.locator("#position")).to_contain_text("commit 5")
    expect(page.locator("#correction")).to_contain_text("I1 amended")
    expect(page.locator("#chart")).to_be_focused()
    stack.write(movement("late", "issue", "2026-01-03", 1))
    expect(page.locator("#correction")).to_contain_text("late entered late. It changed 2 closes")


def test_a_correction_outlasts_an_ordinary_write_on_its_day_and_an_earlier_one_can_be_chosen(stack, new_page):
    stack.example()
    set_keys(stack, {"item": "BOLT", "threshold": 40})
    stack.write(movement("R3", "receipt", "2026-01-03", 40, revision=2))
    stack.write(movement("I3", "issue", "2026-01-03", 1))
    page = new_page(java_script_enabled=False)
    page.goto(stack.url("consumer") + BOLT)
    expect(page.locator("#correction")).to_contain_text("R3 amended. It changed the close of 2026-01-03")
    assert rows(page, "#days")[0] == "2026-01-03 69 80 40 recovery"

    page.get_by_text("Choose another correction").click()
    page.locator("#corrections a").last.click()
    expect(page.locator("#correction")).to_contain_text("threshold from 60 to 40. It changed no close")


def test_a_batch_is_blamed_on_its_amendments_alone(stack, new_page):
    stack.example()
    amendments = movement("I1", "issue", "2026-01-01", 30, 2), movement("I2", "issue", "2026-01-02", 10, 2)
    stack.write(*amendments, movement("N", "issue", "2026-01-04", 1, revision=1767225600000))
    page = new_page()
    page.goto(stack.url("consumer") + BOLT)
    expect(page.locator("#correction")).to_contain_text("Last correction: I1 amended, I2 amended. It changed 3 closes")


def test_without_javascript_the_table_gives_the_same_facts_and_marks_a_frozen_key(stack, new_page):
    stack.example()
    stack.correct()
    stack.write(movement("I2", "issue", "2026-01-02", 21))
    page = new_page(java_script_enabled=False)
    page.goto(stack.url("consumer") + BOLT)
    assert rows(page, "#days") == [
        "2026-01-03 100 80 60 recovery",
        "2026-01-02 50 30 60 alert",
        "2026-01-01 70 50 60 alert withdrawn",
    ]
    assert "frozen" in page.locator("h1").inner_text() and "I2" in page.locator("#frozen").inner_text()


def test_a_receipt_dated_ahead_leaves_the_key_short_today(stack, new_page):
    set_keys(stack, {"item": "BOLT", "opening": 10, "threshold": 60}, {"item": "NUT", "opening": 70, "threshold": 60})
    stack.write(movement("R", "receipt", day(365), 500), movement("I", "issue", day(30), 50, item="NUT"))
    page = new_page()
    page.goto(stack.url("consumer"))
    assert rows(page, "#keys") == [f"BOLT main 10 60 short 510 by {day(365)}", f"NUT main 70 60 ok 20 by {day(30)}"]
    assert rows(page, "#shortages") == ["BOLT main 10 60"]

    page.get_by_label("Day").fill(day(365))
    press(page, "Show day")
    assert rows(page, "#shortages") == ["NUT main 20 60"]
    page.goto(stack.url("consumer") + BOLT)
    expect(page.locator(".figures dd").first).to_have_text("10")
    expect(page.locator("#ahead")).to_contain_text(f"510 by {day(365)}")


def test_no_figure_is_cut_beside_long_names_at_any_width(stack, new_page):
    key = {"item": "Hex bolt DIN 933 M8x40 zinc", "location": "Rotterdam warehouse"}
    huge = {"item": "W" * 200, "opening": "99999999999999.123456789", "threshold": "999999999999999.123456789"}
    set_keys(stack, {**key, "opening": 2000, "threshold": 1500}, huge)
    stack.write({**movement("I", "issue", "2026-01-05", 750), **key})
    page = new_page(**PHONE)
    for width in [320, 360, 700, 1280]:
        page.set_viewport_size({"width": width, "height": 800})
        for path in ["/", "/month?month=2026-01", f"/key?item={huge['item']}&location=main"]:
            page.goto(stack.url("consumer") + path)
            assert cut_figures(page) == [], (width, path)
            assert page.evaluate("document.documentElement.scrollWidth") == width, (width, path)


def test_a_search_ignores_case_and_composition_and_keeps_its_filter_and_its_way_back(stack, new_page):
    short = {"threshold": 1}
    set_keys(stack, {"item": "Ölfilter", **short}, {"item": "Ölfilter XL"}, {"item": "Café", **short}, {"item": "ΟΔΟΣ"})
    page = new_page()
    page.goto(stack.url("consumer"))
    for text, found in [("cafe\u0301", "Café"), ("οδος", "ΟΔΟΣ")]:
        page.get_by_role("searchbox").fill(text)
        press(page, "Search")
        expect(page.locator("#keys tbody th a")).to_have_text([found])

    follow(page, "Short")
    page.get_by_role("searchbox").fill("ölfilter")
    press(page, "Search")
    expect(page.locator("#total")).to_have_text("Keys that match 1")
    follow(page, "Ölfilter", "#keys")
    follow(page, "← Stock")
    expect(page.get_by_role("searchbox")).to_have_value("ölfilter")
    expect(page.locator("#keys tbody th a")).to_have_text(["Ölfilter"])


def test_names_stay_text_and_keys_are_searched_and_paged(stack, new_page):
    odd = '<img src=x onerror="alert(1)"> & #?%'
    items = [odd, *(f"K{n:02}" for n in range(60))]
    stack.write(*(movement(item, "receipt", "2026-01-01", 1, item=item) for item in items))
    page = new_page()
    page.goto(stack.url("consumer"))
    follow(page, "Next page")
    expect(page.locator("#keys tbody tr")).to_have_count(11)
    page.get_by_role("searchbox").fill("%")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("#keys tbody tr")).to_have_count(1)
    page.locator("#keys tbody a").click()
    expect(page.locator("h1")).to_contain_text(odd)
    follow(page, "2026-01-01", "#days")
    follow(page, odd, "#movements")
    follow(page, "Amend")
    expect(page.get_by_label("Item")).to_have_value(odd)
    expect(page.locator("main img")).to_have_count(0)


def test_a_write_to_another_key_disturbs_neither_selection_nor_focus_nor_readout(stack, new_page):
    stack.example()
    page = new_page()
    for path, chosen, focused, commit in [("/", "#keys tbody th", "#keys tbody a", 3), (BOLT, "h1", "#chart", 4)]:
        page.goto(stack.url("consumer") + path)
        page.locator(focused).press("Home")
        page.evaluate("(it) => getSelection().selectAllChildren(window.chosen = document.querySelector(it))", chosen)
        before = page.evaluate("[getSelection().toString(), document.getElementById('readout')?.textContent]")
        stack.write(movement(f"A{commit}", "receipt", "2026-01-01", 1, item="AXLE"))
        expect(page.locator("#position")).to_contain_text(f"commit {commit}")
        assert page.evaluate("[getSelection().toString(), document.getElementById('readout')?.textContent]") == before
        assert page.evaluate("chosen.isConnected && chosen.contains(getSelection().anchorNode)")
        expect(page.locator(focused).last).to_be_focused()


def test_a_click_is_not_swallowed_by_an_update(stack, new_page):
    stack.example()
    page = new_page()
    page.goto(stack.url("consumer"))
    page.locator("#keys tbody a").hover()
    page.mouse.down()
    stack.write(movement("A", "receipt", "2026-01-01", 1, item="AXLE"))
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: "/pulse" not in request.url)
    page.mouse.up()
    expect(page.locator("h1")).to_contain_text("BOLT at main")


def test_the_earlier_line_stays_inside_the_chart_and_a_gap_reads_the_carried_close(stack, new_page):
    stack.write(movement("R", "receipt", day(-100), 1000))
    stack.write(movement("R", "receipt", day(-100), 10, revision=2))
    stack.write(movement("I", "issue", day(0), 1))
    page = new_page()
    page.goto(stack.url("consumer") + BOLT)
    follow(page, "Month")
    chart, line = (page.locator(part).bounding_box() for part in ["#chart", "#chart .before"])
    assert chart["y"] <= line["y"] <= chart["y"] + chart["height"]
    page.locator("#chart").hover(position={"x": chart["width"] * (0.5 + 28) / 32, "y": 50})
    expect(page.locator("#readout")).to_have_text(f"{day(-3)}: close 10 · carried")


def test_keys_that_open_low_are_not_said_never_to_have_fallen(stack, new_page):
    set_keys(stack, {"item": "BOLT", "threshold": 5})
    page = new_page()
    page.goto(stack.url("consumer"))
    expect(page.locator("#alerts")).to_contain_text("the short keys opened below it")


def test_among_many_ledgers_the_current_one_is_in_sight_and_another_is_found(stack, new_page):
    for number in range(30):
        stack.call("ingest", "PUT", f"/../customer-{number}", {})
    page = new_page(**PHONE)
    page.goto(stack.url("consumer") + "/?ledger=customer-9")
    expect(page.locator("header .ledger")).to_be_in_viewport(ratio=1)
    page.locator("header .ledger").click()
    page.get_by_role("searchbox").fill("R-1")
    press(page, "Search")
    follow(page, "customer-1")
    expect(page.locator("header .ledger")).to_contain_text("customer-1")


def test_twenty_years_fit_a_dark_phone_and_answer_a_tap(stack, new_page):
    days = [str(datetime.date(2006, 1, 1) + datetime.timedelta(n)) for n in range(7305)]
    stack.write(*(movement(day, "receipt", day, 1) for day in days))
    page = new_page(**PHONE, color_scheme="dark")
    for path in ["/", BOLT]:
        page.goto(stack.url("consumer") + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 20, 27)"
    follow(page, "Month")
    page.locator("#chart").tap()
    expect(page.locator("#readout")).to_contain_text("2025-12-1")
    follow(page, "Older days")
    expect(page.locator("#days tbody tr").first).to_contain_text(days[-61])
