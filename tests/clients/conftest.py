import os

import pytest

from harness import ROOT, up

os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(ROOT / "target/hypothesis")
os.environ["NO_PROXY"] = "127.0.0.1,localhost"


@pytest.fixture
def stack():
    with up() as stack:
        yield stack
