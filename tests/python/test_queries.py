import functools
import operator
import pickle
from datetime import UTC, date, datetime

import numpy
import pandas
import pytest

import st5800
from st5800 import field, fn

title, uid = field("dc.title"), field("filesystem.uid")


@pytest.fixture
def ids(archive):
    """By their uid. Only odd ones have a date."""
    titles = ["Harbour", "Hill", "50% off", "O'Brien", "  Quay"]
    return [
        archive.store(
            b"",
            {"dc.title": text, "filesystem.uid": n}
            | ({"dc.date": date(1912, 4, n)} if n % 2 else {}),
        ).id
        for n, text in enumerate(titles)
    ]


def test_conditions_mean_what_they_say(archive, ids):
    noon, created = datetime(2008, 6, 10, 12, 34, 56, tzinfo=UTC), field("system.object_ctime")
    for condition, expected in [
        (title.like("H%") & ~(uid == 0), [1]),
        ((uid < 1) | (uid >= 4) | (title == "O'Brien"), [0, 3, 4]),
        ((uid != 2) & (uid <= 3) & (numpy.int64(0) < uid), [1, 3]),
        (title.contains("%") | title.starts_with("Ha"), [0, 2]),
        (uid.between(1, 2) | uid.is_in(range(4, 5000)), [1, 2, 4]),
        (field("dc.date").is_not_null() & (created > noon), [1, 3]),
        (uid.is_in([]), []),
        (functools.reduce(operator.or_, (uid == n for n in range(3, 3000))), [3, 4]),
        ((fn.lower(title) == "hill") | (fn.upper(fn.ltrim(fn.rtrim(title))) == "QUAY"), [1, 4]),
        (fn.concat(fn.substring(title, 2, 2), "!") == "ar!", [0]),
        ((fn.locate("r", title, 4) == fn.length(title)) & (fn.abs(uid) == 0), [0]),
        (
            (fn.hour(noon) == 12) & (fn.minute(noon) == 34) & (fn.second(noon) > uid) & (uid > 3),
            [4],
        ),
        (fn.timestamp_diff("day", noon, fn.timestamp_add("day", uid, noon)) == 2, [2]),
        ((field("dc.date") < fn.current_date()) & (fn.current_timestamp() > noon), [1, 3]),
        (st5800.Condition.parse("filesystem.uid = ?", [2]) | (uid == 3), [2, 3]),
    ]:
        for twin in condition, pickle.loads(pickle.dumps(condition)):
            assert sorted(ids.index(row.id) for row in archive.query(twin)) == expected


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: (uid == 1) and (uid == 2),
        lambda: not uid == 1,  # noqa: SIM201
        lambda: 1 < uid < 3,
        lambda: uid in [1, 2],
        lambda: uid == 1 & title == "x",
        lambda: uid == None,  # noqa: E711
        lambda: title.is_in("abc"),
    ],
)
def test_a_condition_that_python_would_misread_raises(mistake):
    with pytest.raises(TypeError):
        mistake()


def test_a_wrong_query_is_refused_before_it_is_read(archive):
    with pytest.raises(TypeError, match="select must be a list"):
        archive.query(select="dc.title")
    with pytest.raises(TypeError, match="parameters must be a list"):
        archive.query("dc.title = ?", "x")
    with pytest.raises(TypeError, match="no option 'limt'"):
        archive.query(limt=1)
    with pytest.raises(ValueError, match="parameters need"):
        archive.query(uid == 1, [2])
    with pytest.raises(ValueError, match=r"dc\.title"):
        archive.query("dc.titel = 'x'")
    with pytest.raises(st5800.InvalidArgumentError):
        archive.query("")


def test_verbatim_text_goes_past_the_parser(archive, ids):
    with pytest.raises(ValueError, match="CASE") as caught:
        archive.query("CASE WHEN filesystem.uid = 2 THEN 1 ELSE 0 END = 1")
    assert "Verbatim" in caught.value.__notes__[0]
    where = "filesystem.uid = ? OR dc.date IS NOT NULL"
    assert archive.count(st5800.Verbatim(where), [2]) == 3
    with pytest.raises(ValueError, match="verbatim"):
        archive.changes(st5800.Verbatim(where), [2])


def test_rows_can_be_kept_and_make_a_data_frame(archive, ids):
    def rows():
        return archive.query(
            select=["filesystem.uid", "dc.date"], sort="filesystem.uid", page_size=2
        )

    kept = pickle.loads(pickle.dumps(list(rows())))
    assert kept[0] == {"system.object_id": ids[0], "filesystem.uid": 0, "dc.date": None}
    assert [row.id for row in kept] == ids
    assert pandas.DataFrame(rows()).to_dict("list") == {
        "system.object_id": ids,
        "filesystem.uid": [0, 1, 2, 3, 4],
        "dc.date": [None, date(1912, 4, 1), None, date(1912, 4, 3), None],
    }
    assert {row.id for row in archive.query(require=["dc.date"])} == {ids[1], ids[3]}


def test_a_position_is_that_of_the_last_row_given(archive, ids):
    rows = archive.query(page_size=3)
    first = [next(rows).id, next(rows).id]
    assert first + [row.id for row in archive.query(resume_from=rows.position)] == sorted(ids)


def test_reading_on_after_an_error_loses_no_row(cell, archive, ids):
    cell.inject("error", operation="query", status=400, message="no such thing")
    rows = archive.query(page_size=2)
    with pytest.raises(st5800.RejectedError):
        next(rows)
    assert [row.id for row in rows] == sorted(ids)
    assert next(rows, None) is None


def test_rows_that_may_be_missing_raise_unless_accepted(cell, archive, ids):
    cell.inject("rebuild_index", probability=1)
    with pytest.raises(st5800.IncompleteError):
        list(archive.query())
    rows = archive.query(accept_partial=True)
    assert (len(list(rows)), rows.complete, rows.integrity_time) == (5, False, None)
    assert "vouch" in rows.shortfall


def test_counts_and_budgets(archive, ids):
    assert (archive.count(), archive.count("filesystem.uid > ?", [2])) == (5, 2)
    assert archive.count_by("dc.date", uid < 3) == [(None, 2), (date(1912, 4, 1), 1)]
    assert archive.count_by("filesystem.uid", order="descending", limit=1) == [(4, 1)]
    budget = archive.budget(title == "abc")
    assert (budget.limit, budget.requests, budget.items) == (
        8000,
        1,
        [st5800.BudgetItem("dc.title = ?", "string", 8)],
    )
    assert archive.budget(uid.is_in(range(2000))).requests == 3


def test_the_change_feed_gives_what_is_new(cell, archive, ids):
    cell.clock.advance(3600)
    feed = archive.changes()
    assert {row.id for row in feed} == set(ids)
    new = archive.store(b"", {"dc.title": "New"})
    rows = archive.changes(select=["dc.title"], since=feed.position)
    assert [(row.id, row["dc.title"]) for row in rows] == [(new.id, "New")]
