import pytest
from samples import ASSETS

import backhand


@pytest.fixture
def image():
    """One of each sort of entry."""
    with backhand.open(ASSETS / "xz.sqfs") as opened:
        yield opened


@pytest.fixture
def firmware():
    """A router's tree in a sysupgrade file."""
    with backhand.open(ASSETS / "sysupgrade.bin") as opened:
        yield opened


@pytest.fixture(autouse=True)
def no_source_date(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
