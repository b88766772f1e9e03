import csv
import pickle
import subprocess
import threading
from datetime import UTC, date, datetime, timedelta

import pytest

import st5800
from st5800 import bulk
from st5800.mock import Cell


def contents(top):
    return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*.txt")}


def test_a_collection_goes_through_a_bag_and_a_mirror(archive, tree, tmp_path):
    stages, files = [], []

    def progress(status):
        stages.append((threading.current_thread(), status.stage, status.items_done, status.items))

    summary = bulk.ingest(
        archive, tree, metadata={"dc.type": "note"}, progress=progress, on_file=files.append
    )
    assert (summary.done, summary.whole) == (3, True)
    assert (threading.main_thread(), "storing", 3, 3) in stages
    assert {file.path: archive.retrieve(file.id) for file in files} == contents(tree)
    assert bulk.ingest(archive, str(tree)).unchanged == 3

    assert bulk.export_bag(archive, tmp_path / "bag").done == 3
    assert bulk.verify(archive, bag=tmp_path / "bag").counts["good"] == 3
    with Cell() as other:
        target, copies = other.client(), {}
        assert bulk.mirror(archive, target, on_copy=copies.__setitem__).done == 3
        assert target.resolve(copies.keys()) == list(copies.values())
        bulk.get_files(target, tmp_path / "out", where="dc.type = ?", parameters=["note"])
    assert contents(tmp_path / "out") == contents(tree)
    stats = bulk.collect_stats(archive, st5800.field("file.path").starts_with("box/"))
    assert stats.total == bulk.Amount(objects=2, bytes=23)
    assert list(stats.by_month) == [f"{archive.date():%Y-%m}"]


def test_lists_that_spill_to_temporary_files_work_with_this_pythons_sqlite(archive, tmp_path):
    for number in range(1200):
        archive.store(b"%d" % number)
    bulk.export_bag(archive, tmp_path / "bag")
    assert bulk.verify(archive, bag=tmp_path / "bag").done == 1200


def test_a_run_that_goes_well_warns_of_nothing(archive, tree, caplog):
    bulk.ingest(archive, tree)
    assert caplog.records == []


def test_the_tool_and_the_package_refresh_each_others_bags(cell, archive, tree, tmp_path):
    bulk.ingest(archive, tree)
    for flags, options in [
        (["file.path LIKE 'box%'"], {"where": "file.path LIKE 'box%'"}),
        (["file.path LIKE ?", "-p", "box%"], {"where": "file.path LIKE ?", "parameters": ["box%"]}),
        (
            ["file.path <> 'a.txt?' AND file.path <> 'a.txt'"],
            {"where": "file.path <> 'a.txt?' AND file.path <> 'a.txt'"},
        ),
    ]:
        bag = tmp_path / f"bag{len(flags[0])}"
        subprocess.run(
            ["st5800", "--cell", cell.address, "export", bag, "--where", *flags], check=True
        )
        assert bulk.export_bag(archive, bag, **options).unchanged == 2


def test_a_run_that_is_not_whole_raises_with_its_summary(cell, archive, tree, caplog):
    cell.inject("error", operation="store", status=400, message="not that one")
    with pytest.raises(
        st5800.IncompleteError, match=r"2 done.*1 failed.*\n.*not that one"
    ) as caught:
        bulk.ingest(archive, tree)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.summary.done, error.summary.whole) == (2, False)
    assert [type(failure) for failure in error.failures] == [st5800.RejectedError]
    assert ("st5800.bulk", 40, str(error.failures[0])) in caplog.record_tuples
    assert bulk.ingest(archive, tree).done == 1

    cell.corrupt(cell.records()[0])
    findings = []
    with pytest.raises(st5800.IntegrityError):
        bulk.verify(archive, on_finding=findings.append)
    assert sorted(finding.verdict for finding in findings) == ["corrupt", "good", "good"]


def test_a_run_that_stops_raises_why_and_goes_on_later(cell, archive, tree, tmp_path):
    cell.inject("silence", operation="store", probability=1)
    context = st5800.Context()

    def progress(status):
        if status.stage == "storing":
            context.cancel()

    with context, pytest.raises(st5800.CancelledError) as caught:
        bulk.ingest(archive, tree, progress=progress)
    assert caught.value.summary.left == 3
    cell.clear_faults()
    with pytest.raises(ZeroDivisionError):
        bulk.ingest(archive, tree, on_file=lambda _: 1 / 0)
    bulk.ingest(archive, tree)
    assert len(cell.records()) == 3
    with pytest.raises(st5800.IncompleteError, match="vouch"):
        bulk.export_bag(archive, tmp_path / "bag", until=datetime.now(UTC) + timedelta(days=9))


def test_records_are_corrected_and_withdrawn_together(archive, tree, tmp_path):
    sheet = tmp_path / "sheet.csv"
    with sheet.open("w") as file:
        csv.writer(file).writerows([["path", "When"], ["a.txt", "03/04/1912"]])
    with pytest.raises(ValueError, match="03/04/1912") as caught:
        bulk.ingest(archive, tree, sheet=sheet, columns={"When": "dc.date"})
    assert any("date_order=" in hint for hint in caught.value.hints)
    bulk.ingest(archive, tree, sheet=sheet, columns={"When": "dc.date"}, date_order="dmy")

    dated, changed = st5800.field("dc.date") == date(1912, 4, 3), []
    bulk.annotate(archive, where=dated, set={"dc.creator": "Wilse"}, on_record=changed.append)
    assert archive.metadata(changed[0].new_id).fields["dc.creator"] == "Wilse"
    assert [entry.name for entry in bulk.list_files(archive, view="byCreator")] == ["Wilse/"]

    for nothing in {}, {"where": None}, {"where": ""}:
        with pytest.raises(st5800.InvalidArgumentError):
            bulk.withdraw(archive, reason="Oops", **nothing)
    assert bulk.withdraw(archive, reason="Oops", ids=[], where=None, parameters=[]).done == 0
    assert bulk.annotate(archive, set={"dc.type": "x"}, ids=[], parameters=[]).done == 0
    with pytest.raises(ValueError, match="sheet is an empty path"):
        bulk.annotate(archive, set={"dc.type": "x"}, sheet="")
    with pytest.raises(st5800.CancelledError):
        bulk.withdraw(archive, where=dated, reason="Asked", confirm=lambda plan: plan.records != 2)
    items = []
    bulk.withdraw(archive, where=dated, reason="Asked", on_item=items.append)
    assert [record.path for record in items[0].deleted] == ["a.txt", "a.txt"]
    assert [entry.path for entry in bulk.list_files(archive)] == ["box/"]


def test_a_catalogue_tells_a_loss_from_a_removal(archive, tree):
    bulk.ingest(archive, tree)
    catalogue = bulk.verify(archive).catalogue
    lost, removed = (bulk.find_file(archive, name).record.id for name in ["a.txt", "box/b.txt"])
    archive.remove(lost)
    bulk.remove_record(archive, removed)
    assert bulk.sync_catalogue(archive, full=True).lost == 1
    changes, entries = [], []
    for deaf in None, lambda change: (yield):
        with pytest.raises(TypeError, match="on_change must be"):
            bulk.take_changes(catalogue, deaf)
    bulk.take_changes(catalogue, changes.append)
    assert {(change.id, change.fate) for change in changes if change.fate} == {
        (lost, "lost"),
        (removed, "removed"),
    }
    with pytest.raises(st5800.IncompleteError):
        bulk.verify(archive)
    bulk.accept_losses(catalogue, ids=[lost], reason="Its disk failed")
    assert bulk.verify(archive).whole
    assert bulk.compact_catalogue(catalogue).json_bytes > 0
    bulk.read_catalogue(catalogue, entries.append)
    assert [entry.checks[0].verdict for entry in entries] == ["good"] * 3


def test_a_mirror_follows_until_its_context_ends(archive):
    context = st5800.Context()
    with Cell() as other, context:

        def on_pass(summary):
            if other.records():
                context.cancel()
            else:
                archive.store(b"late")

        bulk.follow(archive, other.client(), interval=0.01, on_pass=on_pass)
        assert len(other.records()) == 1


@pytest.mark.st5800_cell(index_lag=600)
def test_a_listing_says_when_the_index_is_behind(cell, archive, caplog):
    cell.inject("skip_index", operation="check_indexed", probability=1)
    archive.store(b"", {"file.path": "late"})
    cell.clock.advance(300)
    assert bulk.list_files(archive) == []
    assert "may lack what was stored after" in caplog.text


def test_a_child_that_is_forked_meanwhile_does_not_keep_a_bag_locked(archive, tree, start):
    bulk.ingest(archive, tree)
    child = start("""
        import multiprocessing, warnings
        warnings.simplefilter("ignore")
        pools = []
        def fork(status):
            if status.items and not pools:
                pools.append(multiprocessing.get_context("fork").Pool(1))
        st5800.bulk.export_bag(archive, "bag", progress=fork)
        print(len(pools), st5800.bulk.export_bag(archive, "bag").unchanged)
        pools[0].terminate()
    """)
    assert child.communicate(timeout=30) == ("1 3\n", "")
