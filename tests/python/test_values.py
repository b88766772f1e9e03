import copy
import pickle
from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy
import pandas
import pytest

import st5800

OID = "02000000000000000103e011f291dbcafecafecafe000000000200000000"
SAMPLES = {
    "long": [0, -1, 2**63 - 1, -(2**63), 2**53 + 1],
    "double": [0.1, -1.5e200, 5e-324, 1.7976931348623157e308],
    "string": ["", "O'Brien & <sons>", "Z\u00fcrich \u6e2f\n", "007"],
    "char": ["caf\u00e9"],
    "binary": [b"", b"\0\xff"],
    "date": [date(1, 1, 1), date(1912, 4, 10), date(9999, 12, 31)],
    "time": [time(0), time(23, 59, 59)],
    "timestamp": [
        datetime(1969, 12, 31, 23, 59, 59, 999_000, UTC),
        datetime(1700, 1, 1, 0, 0, 0, 1000, UTC),
        datetime(9999, 12, 31, 23, 59, 59, 999_000, UTC),
    ],
    "objectid": [st5800.ObjectId(OID)],
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_each_type_is_exact_in_records_rows_and_conditions(cell, archive, kind):
    cell.extend_schema(
        '<metadataConfig><schema><namespace name="x" writable="true" extensible="true">'
        '<field name="oid" type="objectid"/></namespace></schema></metadataConfig>'
    )
    name = "x.oid" if kind == "objectid" else f"system.test.type_{kind}"
    for value in SAMPLES[kind]:
        stored = archive.store(b"", {name: value})
        [row] = archive.query(st5800.field(name) == value, select=[name])
        assert row.id == stored.id
        for found in row[name], archive.metadata(stored.id).fields[name]:
            assert (type(found), found) == (type(value), value)


@pytest.mark.parametrize(
    ("given", "hour"),
    [
        (datetime(2008, 10, 26, 3, 30, tzinfo=timezone(timedelta(hours=-2))), 5),
        (datetime(2008, 10, 26, 2, 30, tzinfo=ZoneInfo("Europe/Oslo")), 0),
        (datetime(2008, 10, 26, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo")), 1),
        (pandas.Timestamp("2008-10-26 07:30Z"), 7),
    ],
)
def test_an_instant_in_any_zone_comes_back_in_utc(archive, given, hour):
    stored = archive.store(b"", {"file.mtime": given, "filesystem.uid": numpy.int64(7)})
    fields = archive.metadata(stored.id).fields
    assert fields["file.mtime"] == datetime(2008, 10, 26, hour, 30, tzinfo=UTC)
    assert fields["file.mtime"].tzinfo is UTC
    assert fields["filesystem.uid"] == 7


@pytest.mark.parametrize(
    ("kind", "value", "error", "words"),
    [
        ("timestamp", datetime(2008, 6, 10), ValueError, "no time zone"),
        ("timestamp", datetime(2008, 6, 10, 0, 0, 0, 1, UTC), ValueError, "whole milliseconds"),
        ("timestamp", pandas.Timestamp(1, tz="UTC"), ValueError, "whole milliseconds"),
        ("date", datetime(2008, 6, 10, tzinfo=UTC), ValueError, "has the type date"),
        ("time", time(1, 2, 3, 4), ValueError, "whole seconds"),
        ("time", time(1, tzinfo=UTC), ValueError, "no zone"),
        ("long", 2**63, ValueError, "must be from"),
        ("long", 1.5, ValueError, "has the type long"),
        ("long", True, TypeError, "not bool"),
        ("double", 2**53 + 1, ValueError, "exactly"),
        ("string", None, TypeError, "leave the field out"),
        ("timestamp", pandas.NaT, ValueError, "NaT"),
        ("string", b"bytes", ValueError, "has the type string"),
        ("string", "caf\udce9", ValueError, "not UTF-8"),
    ],
)
def test_what_a_cell_would_alter_is_refused_by_name(cell, archive, kind, value, error, words):
    name = f"system.test.type_{kind}"
    with pytest.raises(error, match=f"{name}.*{words}"):
        archive.store(b"", {name: value})
    assert cell.records() == []


def test_a_date_that_python_lacks_is_text(archive):
    stored = archive.store(b"data", {"dc.date": "1500-02-29"})
    assert archive.metadata(stored.id).fields["dc.date"] == "1500-02-29"
    assert archive.count_by("dc.date") == [("1500-02-29", 1)]


def test_an_oid_hashes_prints_and_pickles():
    id = st5800.ObjectId(OID.upper())
    assert (str(id), repr(id), id.cell) == (OID, f"ObjectId('{OID}')", 0)
    assert {id: 1}[st5800.ObjectId(OID)] == 1
    for twin in pickle.loads(pickle.dumps(id)), copy.deepcopy(id):
        assert (type(twin), twin) == (st5800.ObjectId, id)
    with pytest.raises(st5800.InvalidArgumentError, match="60"):
        st5800.ObjectId("abc")
