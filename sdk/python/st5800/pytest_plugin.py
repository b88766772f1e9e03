"""Fixtures that pytest finds wherever this package is installed."""

from collections.abc import Iterator

import pytest

from st5800 import Client
from st5800.mock import Cell, SimulatedClock


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "st5800_cell(**options): options of st5800.mock.Cell, for the fixture st5800_cell",
    )


@pytest.fixture
def st5800_cell(
    request: pytest.FixtureRequest,
    tmp_path_factory: pytest.TempPathFactory,
    monkeypatch: pytest.MonkeyPatch,
) -> Iterator[Cell]:
    """A new mock cell on a simulated clock. `@pytest.mark.st5800_cell(cells=3)` sets its options.

    The test's journals, catalogues and reports are kept apart from the user's own.
    """
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("st5800-state")))
    marker = request.node.get_closest_marker("st5800_cell")
    with Cell(**{"clock": SimulatedClock(), **(marker.kwargs if marker else {})}) as cell:
        yield cell


@pytest.fixture
def st5800_client(st5800_cell: Cell) -> Client:
    """A client of `st5800_cell`, on the same clock."""
    return st5800_cell.client()
