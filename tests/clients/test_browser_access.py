"""Who may see and do what in the dashboard, and what it says while a service is down."""

import contextlib
import signal

import pytest
from playwright.sync_api import expect

from browsing import BOLT, PHONE, fill, follow, new_token, press, rows, sign_in
from harness import Stack, free_ports, service, until, up
from proxies import manual

ADMIN = "an-admin-token-for-this-test"


@pytest.fixture
def guarded():
    with up(token=ADMIN) as stack:
        yield stack


def test_with_tokens_on_it_asks_for_one_and_back_and_reload_give_pages(guarded, new_page):
    guarded.example()
    page = new_page()
    assert page.goto(guarded.url("consumer") + BOLT).status == 401
    sign_in(page, "wrong")
    expect(page.locator("main")).to_contain_text("unknown or revoked")
    page.reload()
    sign_in(page, ADMIN)
    expect(page.locator("main")).to_contain_text("Daily closes")
    assert ADMIN not in page.url + page.content() + page.evaluate("document.cookie")
    page.go_back()
    expect(page.get_by_label("Token")).to_be_visible()
    press(page, "Sign out")
    assert page.goto(guarded.url("consumer") + BOLT).status == 401


def test_a_mistyped_address_and_a_missing_ledger_give_pages_with_sign_out(guarded, new_page):
    page = new_page()
    page.goto(guarded.url("consumer") + "/sign-in")
    sign_in(page, new_token(guarded, "lost", "read", "--ledger", "nowhere"))
    expect(page.locator("main")).to_contain_text("There is no ledger nowhere")
    assert page.goto(guarded.url("consumer") + "/stok").status == 404
    expect(page.locator("main")).to_contain_text("There is no page /stok")
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()


def test_a_reader_is_told_why_it_cannot_fill_an_empty_ledger_and_is_offered_no_form(guarded, new_page):
    page = new_page()
    page.goto(guarded.url("consumer"))
    sign_in(page, new_token(guarded, "auditor", "read"))
    expect(page.locator("#empty")).to_contain_text("Your token has the role read")
    guarded.example()
    for path in [BOLT, "/movement?id=I1", "/attention", "/month?month=2026-01", "/changesets"]:
        assert page.goto(guarded.url("consumer") + path).status == 200
        expect(page.locator('main form[method="post"], a[href*="/edit"], a[href*="/cancel"]')).to_have_count(0)
    assert page.goto(guarded.url("consumer") + "/movement/edit?id=I1").status == 403


def test_a_writer_signs_in_and_works_behind_a_tls_proxy_under_its_own_name(new_page):
    port = free_ports()
    with up("--public-url", f"https://127.0.0.1:{port}", token=ADMIN) as stack, manual(stack.port, port) as proxy:
        stack.example()
        page = new_page(ignore_https_errors=True)
        page.goto(proxy.url("consumer") + "/movement/edit?id=I1")
        sign_in(page, new_token(stack, "clerk", "write"))
        fill(page, quantity=30)
        expect(page.get_by_text("Pass the period lock")).to_have_count(0)
        press(page, "Preview")
        press(page, "Store the movement")
        expect(page.locator("#content")).to_contain_text("by clerk")
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
        follow(page, "Month end")
        expect(page.locator("#lock")).to_contain_text("needs a token with the role admin")


@contextlib.contextmanager
def apart(postgres, with_urls=True):
    """The three services, each in its own process."""
    stack = Stack(free_ports())
    database = postgres.new_database()
    urls = ["--ingest-url", stack.url("ingest"), "--relay-url", stack.url("relay")] if with_urls else []
    with (
        service("ingest", stack.port, database) as ingest,
        service("consumer", stack.port + 2, database, *urls) as consumer,
        service("relay", stack.port + 1, database, "--view-url", stack.url("consumer")) as relay,
    ):
        stack.example()
        yield stack, {"ingest": ingest, "relay": relay, "consumer": consumer}


@contextlib.contextmanager
def frozen(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def test_without_the_other_urls_the_views_pages_work_and_claim_nothing(postgres, new_page):
    with apart(postgres, with_urls=False) as (stack, _):
        page = new_page()
        page.goto(stack.url("consumer") + BOLT)
        expect(page.locator("#position")).to_have_text("As of commit 2")
        follow(page, "2026-01-02", "#days")
        expect(page.locator(".figures dd")).to_have_text(["50", "30", "60"])
        expect(page.locator("main")).to_contain_text("--ingest-url")


def test_a_stopped_relay_is_shown(postgres, new_page):
    with apart(postgres) as (stack, processes):
        page = new_page()
        page.goto(stack.url("consumer"))
        expect(page.locator("#position .current")).to_have_count(1)
        processes["relay"].kill()
        expect(page.locator("#warnings")).to_contain_text("The relay is not answering")
        expect(page.locator("#position .current")).to_have_count(0)
        stack.call("ingest", "POST", "/movements/R3/cancellations", {"revision": 2})
        expect(page.locator("#position")).to_have_text("Behind, at commit 2")


def test_a_paused_view_is_shown_as_behind(stack, new_page):
    stack.example()
    stack.call("relay", "POST", "/subscriptions/view/pause", {})
    until(lambda: not stack.call("relay", "GET", "/subscriptions/view")["in_flight"])
    stack.call("ingest", "POST", "/movements/R3/cancellations", {"revision": 2})
    page = new_page()
    page.goto(stack.url("consumer"))
    expect(page.locator("#warnings")).to_contain_text("behind the ledger by 3 events")


def test_a_hung_service_is_shown_in_sight_of_a_scrolled_phone(postgres, new_page):
    with apart(postgres) as (stack, processes):
        page = new_page(**PHONE)
        with frozen(processes["ingest"]):
            page.goto(stack.url("consumer") + BOLT)
            expect(page.locator("#warnings")).to_contain_text("Ingest is not answering")
            assert len(rows(page, "#days")) == 3
        expect(page.locator("#position")).to_contain_text("Settled")
        page.locator("#days tbody tr").last.scroll_into_view_if_needed()
        with frozen(processes["consumer"]):
            expect(page.locator("#offline")).to_be_in_viewport(ratio=1)
        expect(page.locator("#offline")).to_be_hidden()


def test_a_form_keeps_what_was_typed_while_ingest_is_down(postgres, new_page):
    with apart(postgres) as (stack, processes):
        page = new_page()
        page.goto(stack.url("consumer") + "/movement/edit?id=I1")
        fill(page, quantity=30)
        press(page, "Preview")
        processes["ingest"].kill()
        press(page, "Store the movement")
        expect(page.locator("#outcome")).to_contain_text("It is not known whether this was stored")
        expect(page.get_by_label("Quantity")).to_have_value("30")
