"""Prometheus scrapes `refold up` with the manual's configuration."""

import collections
from collections.abc import Callable, Iterator

import httpx
import pytest

from harness import SERVICES, documented, free_ports, process, until, up

Query = Callable[[str], list[dict]]
TOKEN = "an-admin-token-for-this-test"


@pytest.fixture(scope="module")
def query(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Query]:
    folder = tmp_path_factory.mktemp("prometheus")
    (folder / "refold-token").write_text(TOKEN)
    address = f"127.0.0.1:{free_ports()}"

    def query(expression: str) -> list[dict]:
        reply = httpx.get(f"http://{address}/api/v1/query", params={"query": expression})
        return reply.json()["data"]["result"] if reply.is_success else []

    with up(token=TOKEN) as stack:
        stack.example()
        until(lambda: stack.call("relay", "GET", "/subscriptions/view")["lag"] == 0)
        configuration = documented("operations.md", "yaml").replace("/etc/prometheus", str(folder))
        for offset, name in enumerate(SERVICES):
            configuration = configuration.replace(
                f'"127.0.0.1:{7070 + offset}"', stack.url(name).removeprefix("http://")
            )
        (folder / "prometheus.yml").write_text("global: { scrape_interval: 1s }\n" + configuration)
        with process(
            "prometheus",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address={address}",
            cwd=folder,
        ):
            until(lambda: len(query("refold_database_up == 1")) == 3)
            yield query


@pytest.mark.parametrize(
    "metric, total", [("records_total", "3"), ("delivered_events_total", "6"), ("view_events_total", "6")]
)
def test_a_sum_counts_each_thing_once(query: Query, metric: str, total: str) -> None:
    assert query(f"sum(refold_{metric})")[0]["value"][1] == total


def test_no_series_comes_from_two_ports(query: Query) -> None:
    series = [found["metric"] for found in query('{__name__=~"refold_.+", __name__!="refold_database_up"}')]
    ports = collections.Counter(str({**labels, "instance": None}) for labels in series)
    assert set(ports.values()) == {1}
