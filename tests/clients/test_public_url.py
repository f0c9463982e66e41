"""Who gets in through nginx, and where the pages link to. The public name is only ever sent in headers."""

import re
import subprocess
from collections.abc import Callable, Iterator

import httpx
import pytest

from harness import LEDGER, REFOLD, SECRET, SERVICES, Stack, free_ports, movement, process, up
from proxies import Proxy, bare, manual

PUBLIC = "https://refold.example.com:8443"
HOST = {"Host": "refold.example.com:8443"}


@pytest.fixture(scope="module")
def public() -> Iterator[Stack]:
    with up("--public-url", PUBLIC) as stack:
        yield stack


@pytest.fixture(scope="module", params=[bare, manual])
def proxy(request: pytest.FixtureRequest, public: Stack) -> Iterator[Proxy]:
    with request.param(public.port) as proxy:
        yield proxy


def write(proxy: Proxy, origin: str, headers: dict[str, str] = HOST) -> httpx.Response:
    record = movement("a/b?c", "receipt", "2026-01-01", 1)
    path = f"{LEDGER}/movements/a%2Fb%3Fc/amendments?dry_run=true"
    return proxy.request("ingest", "POST", path, json={**record, "revision": 2}, headers={"Origin": origin, **headers})


def links(page: httpx.Response) -> list[str]:
    return re.findall(r'href="([^"]+)/docs"', page.text)


def test_a_write_from_the_public_origin_is_accepted(proxy: Proxy) -> None:
    assert write(proxy, PUBLIC).raise_for_status().json()["results"][0]["id"] == "a/b?c"


@pytest.mark.parametrize(
    "origin",
    ["https://other.example.com:8443", "https://refold.example.com:8444", "http://refold.example.com", "null"],
)
def test_a_write_from_any_other_origin_is_refused(proxy: Proxy, origin: str) -> None:
    assert write(proxy, origin).json()["code"] == "cross_site"


def test_another_host_is_still_refused(public: Stack) -> None:
    with manual(public.port) as proxy:
        assert write(proxy, PUBLIC, {"Host": "other.example.com"}).json()["code"] == "foreign_host"


def test_without_the_flag_the_refusal_names_it(stack: Stack) -> None:
    with bare(stack.port) as proxy:
        assert "--public-url" in write(proxy, PUBLIC).json()["detail"]


@pytest.mark.parametrize("name", SERVICES)
def test_swagger_ui_links_to_the_next_ports(proxy: Proxy, name: str) -> None:
    page = proxy.request(name, "GET", "/docs", headers=HOST)
    assert links(page) == [f"https://refold.example.com:{port}" for port in [8443, 8444, 8445]]


def test_the_dashboard_shows_ingests_public_url(proxy: Proxy) -> None:
    assert f"curl {PUBLIC}{LEDGER}/movements" in proxy.request("consumer", "GET", "/", headers=HOST).text


def test_three_urls_name_each_service() -> None:
    urls = [f"https://{name}.example.com" for name in SERVICES]
    with up("--public-url", ",".join(urls)) as stack, bare(stack.port) as proxy:
        assert links(proxy.request("relay", "GET", "/docs")) == urls


@pytest.mark.parametrize("configuration", [bare, manual])
def test_require_token_keeps_the_network_out(configuration: Callable) -> None:
    with up("--require-token", "--public-url", PUBLIC) as stack, configuration(stack.port) as proxy:
        assert [proxy.request(name, "GET", "/metrics", headers=HOST).status_code for name in SERVICES] == [401] * 3


def consumer_log(stack: Stack, *flags: str) -> str:
    """What a consumer says until it listens or ends."""
    command = [REFOLD, "consumer", "--listen", f"127.0.0.1:{free_ports()}", "--database-url", stack.database_url]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with process(*command, "--view-secret", SECRET, *flags, **pipes) as child:
        child.stdout.readline()
        child.terminate()
        return child.stderr.read()


@pytest.mark.parametrize("flags, warns", [([], True), (["--require-token"], False)])
def test_an_open_service_warns_that_it_is_public(public: Stack, flags: list[str], warns: bool) -> None:
    log = consumer_log(public, "--public-url", PUBLIC, *flags)
    assert "listening" in log
    assert (f"anyone who reaches {PUBLIC} may" in log) == warns


@pytest.mark.parametrize(
    "url, cause",
    [
        ("refold.example.com", "expected a URL"),
        ("https://example.com/refold", "own host name or port"),
        ("https://a.example.com,https://b.example.com", "one URL, or three"),
        ("https://example.com:1", "give all three"),
    ],
)
def test_an_unusable_url_is_refused_with_its_cause(public: Stack, url: str, cause: str) -> None:
    assert cause in consumer_log(public, "--public-url", url)
