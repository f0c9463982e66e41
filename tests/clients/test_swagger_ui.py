"""Swagger UI in headless Chromium."""

import json

from harness import free_ports, up
from proxies import bare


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
