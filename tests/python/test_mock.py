import typing
from datetime import timedelta

import pytest

import st5800
from st5800.mock import Cell, Effect, Operation


def test_the_types_name_every_effect_and_operation(cell):
    with pytest.raises(ValueError, match=f"one of {', '.join(typing.get_args(Effect))}, not"):
        cell.inject("other")
    assert tuple(cell.counters().by_operation) == typing.get_args(Operation)


def test_a_data_directory_outlives_its_cell(tmp_path):
    with Cell(data=tmp_path) as cell:
        stored = cell.client().store(b"kept")
    with pytest.raises(ValueError, match="closed"):
        cell.records()
    with Cell(data=tmp_path) as cell:
        assert cell.client().retrieve(stored.id) == b"kept"


@pytest.mark.st5800_cell(index_lag=60)
def test_the_index_and_the_date_follow_the_clock(cell, archive):
    cell.inject("skip_index", operation="check_indexed", probability=1)
    assert not archive.store(b"").indexed
    assert archive.count() == 0
    before = archive.date()
    cell.clock.advance(timedelta(minutes=1))
    cell.set_clock_offset(0, 3600)
    assert round((archive.date() - before) / timedelta(minutes=1)) == 61
    assert archive.count() == 1


@pytest.mark.st5800_cell(cells=2, nodes=1)
def test_a_hive_can_be_changed_while_it_runs(cell, archive):
    cell.stop_node(0, cell=2)
    with pytest.raises(st5800.UnavailableError):
        archive.count()
    cell.start_node(0, cell=2)
    cell.inject("silence", probability=1)
    cell.clear_faults()
    cell.extend_schema(
        '<metadataConfig><schema><namespace name="x" writable="true" extensible="true">'
        '<field name="n" type="long"/></namespace></schema></metadataConfig>'
    )
    cell.reset_counters()
    archive.store(b"", {"x.n": 1}, cell=cell.add_cell())
    assert cell.counters().by_operation["store"] == archive.count("x.n = 1") == 1
