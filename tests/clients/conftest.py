import os

import pytest

from browsing import chromium, pages_of
from harness import ROOT, up
from servers import running_postgres

os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(ROOT / "target/hypothesis")
os.environ["NO_PROXY"] = "127.0.0.1,localhost"


@pytest.fixture
def stack():
    with up() as stack:
        yield stack


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    with pages_of(browser) as new_page:
        yield new_page
