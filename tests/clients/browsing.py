"""What the tests of the dashboard's pages share."""

import contextlib
import os
import shutil
import subprocess

from playwright.sync_api import expect, sync_playwright

from harness import REFOLD, until

BOLT = "/key?item=BOLT&location=main"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=FLAGS, chromium_sandbox=os.geteuid() != 0
        )


@contextlib.contextmanager
def pages_of(browser):
    """Fails if a page breaks its security policy, throws, or asks for anything beyond loopback."""
    faults, contexts = [], []

    def new_page(**options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "://127.0.0.1:" in request.url or faults.append(request.url))
        return page

    yield new_page
    for context in contexts:
        context.close()
    assert faults == []


def rows(page, section):
    return [" ".join(text.split()) for text in page.locator(f"{section} tbody tr").all_inner_texts()]


def follow(page, name, within="body"):
    page.locator(within).get_by_role("link", name=name, exact=True).first.click()


def press(page, name, within="body"):
    page.locator(within).get_by_role("button", name=name).first.click()


def fill(page, **fields):
    """`unit_cost` is the field with the label "Unit cost"."""
    for name, value in fields.items():
        page.get_by_label(name.replace("_", " ").capitalize(), exact=True).first.fill(str(value))


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_label("Token").press("Enter")


def new_token(stack, name, role, *flags):
    """Once every service takes it."""
    command = [REFOLD, "token", "create", name, "--role", role, "--database-url", stack.database_url, *flags]
    token = subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
    for service in ["ingest", "relay", "consumer"]:
        until(lambda service=service: stack.status(service, "/v1/ledgers/default/keys", token) != 401)
    return token


def cut_figures(page):
    """The figures that stick out of their card, or out of the window."""
    return page.evaluate(
        """[...document.querySelectorAll("td.figure, .figures dd")].filter((cell) => {
            const text = document.createRange();
            text.selectNodeContents(cell);
            const edge = Math.min(innerWidth, cell.closest(".card, .figures div").getBoundingClientRect().right);
            return text.getBoundingClientRect().right > edge;
        }).map((cell) => cell.textContent)"""
    )
