"""The dashboard and Swagger UI in headless Chromium."""

import datetime
import json
import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from harness import free_ports, movement, up
from proxies import bare

BOLT = "/key?item=BOLT&location=main"
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )


@pytest.fixture
def new_page(browser):
    """A test fails if its pages break their security policy, throw, or ask for anything beyond loopback."""
    faults, contexts = [], []

    def new_page(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.route(
            lambda url: not url.startswith("http://127.0.0.1:"),
            lambda route: (faults.append(route.request.url), route.abort()),
        )
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert faults == []


def rows(page, section):
    return [" ".join(text.split()) for text in page.locator(f"{section} tbody tr").all_inner_texts()]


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
    page.locator("#keys").get_by_role("link", name="BOLT").click()
    expect(page.locator("#chart .alert")).to_have_count(1)
    expect(page.locator("#chart .before")).to_have_count(0)

    stack.correct()
    expect(page.locator("#correction")).to_contain_text("movement I1, revision 2 changed 3 closes from 2026-01-01")
    for mark, count in [(".before", 1), (".threshold", 1), (".alert", 2), (".strike", 1), (".close", 3)]:
        expect(page.locator(f"#chart {mark}")).to_have_count(count)
    page.locator("#chart").hover()
    expect(page.locator(".readout")).to_have_text("2026-01-02: close 50 · was 30 · alert, below 60")
    page.locator("#chart").press("ArrowLeft")
    expect(page.locator(".readout")).to_have_text("2026-01-01: close 70 · was 50 · alert withdrawn")

    stack.write(movement("today", "issue", "2026-01-04", 1))
    stack.write(movement("again", "issue", "2026-01-04", 1))
    expect(page.locator("#position")).to_contain_text("commit 5")
    expect(page.locator("#correction")).to_contain_text("movement I1")
    expect(page.locator("#chart")).to_be_focused()
    stack.write(movement("late", "issue", "2026-01-03", 1))
    expect(page.locator("#correction")).to_contain_text("movement late, revision 1 changed 2 closes")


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
    assert "frozen" in page.locator("h1").inner_text() and "I2" in page.locator(".banner.bad").inner_text()


def test_names_stay_text_and_keys_are_searched_and_paged(stack, new_page):
    odd = '<img src=x onerror="alert(1)"> & #?%'
    stack.write(
        *(movement(item, "receipt", "2026-01-01", 1, item=item) for item in [odd, *(f"K{n:02}" for n in range(60))])
    )
    page = new_page()
    page.goto(stack.url("consumer"))
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("#keys tbody tr")).to_have_count(11)
    page.get_by_role("searchbox").fill("%")
    page.get_by_role("searchbox").press("Enter")
    expect(page.locator("#keys tbody tr")).to_have_count(1)
    page.locator("#keys tbody a").click()
    expect(page.locator("h1")).to_contain_text(odd)
    expect(page.locator("main img")).to_have_count(0)


def test_twenty_years_fit_a_dark_phone_and_answer_a_tap(stack, new_page):
    days = [str(datetime.date(2006, 1, 1) + datetime.timedelta(n)) for n in range(7305)]
    stack.write(*(movement(day, "receipt", day, 1) for day in days))
    page = new_page(viewport={"width": 360, "height": 740}, color_scheme="dark", has_touch=True)
    for path in ["/", BOLT]:
        page.goto(stack.url("consumer") + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 20, 27)"
    page.get_by_role("link", name="Month").click()
    page.locator("#chart").tap()
    expect(page.locator(".readout")).to_contain_text("2025-12-1")
    page.get_by_role("link", name="Older days").click()
    expect(page.locator("#days tbody tr").first).to_contain_text(days[-61])


def test_with_tokens_on_it_asks_for_one(new_page):
    with up(token="an-admin-token-for-this-test") as stack:
        stack.example()
        page = new_page()
        assert page.goto(stack.url("consumer") + BOLT).status == 401
        for token, shown in [("wrong", "unknown or revoked"), (stack.token, "Daily closes")]:
            page.get_by_label("Token").fill(token)
            page.get_by_label("Token").press("Enter")
            expect(page.locator("main")).to_contain_text(shown)
        assert stack.token not in page.url + page.content() + page.evaluate("document.cookie")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()


def try_out(page, operation):
    block = page.locator(f'[id$="-{operation}"]')
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    with page.expect_response(lambda response: "/v1/" in response.url) as answer:
        block.get_by_role("button", name="Execute").click()
    assert answer.value.ok, answer.value.text()
    return json.loads(answer.value.text())


def test_swagger_uis_examples_tell_the_worked_example_unedited(new_page):
    with up(token="an-admin-token-for-this-test") as stack:
        page = new_page()
        page.goto(stack.url("relay") + "/docs")

        def visit(service):
            page.get_by_role("link", name=service, exact=True).first.click()
            page.wait_for_url(stack.url(service) + "/docs*")
            page.locator("button.authorize").click()
            page.locator(".auth-container input").fill(stack.token)
            page.locator(".auth-btn-wrapper .authorize").click()
            page.locator(".btn-done").click()

        visit("ingest")
        writes = [try_out(page, name) for name in ["set_keys", "post_movements", "amend_movement", "cancel_movement"]]
        assert [written["sequence"] for written in writes] == [1, 6, 12, 15]
        assert try_out(page, "explain_close")["close"] == "50"
        stack.write()
        visit("consumer")
        assert [row["close"] for row in try_out(page, "list_balances")["data"]] == ["70", "50"]
        visit("relay")
        assert len(try_out(page, "list_events")["data"]) == 15


def test_swagger_ui_links_and_writes_through_nginx(new_page):
    port = free_ports()
    with up("--public-url", f"http://127.0.0.1:{port}") as stack, bare(stack.port, port=port) as proxy:
        page = new_page()
        page.goto(proxy.url("consumer") + "/docs")
        page.get_by_role("link", name="ingest", exact=True).first.click()
        page.wait_for_url(proxy.url("ingest") + "/docs*")
        assert try_out(page, "set_keys")["sequence"] == 1
