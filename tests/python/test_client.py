import errno
import logging
import os
import pickle
from datetime import timedelta

import pytest

import st5800


def test_an_item_is_corrected_replaced_and_withdrawn(archive):
    first = archive.store(b"one", {"dc.title": "Harbor", "dc.type": "scan"})
    second = archive.amend(first.id, {"dc.title": "Harbour"}, unset=["dc.type"])
    with pytest.raises(st5800.SupersededError):
        archive.amend(first.id, {"dc.title": "Port"})
    third = archive.replace(second.id, b"two")
    [row] = archive.query(select=["dc.title", "dc.type"], current=True)
    assert (row.id, row["dc.title"], row["dc.type"]) == (third.id, "Harbour", None)
    history = archive.history(second.id)
    assert [(each.place.version, each.current) for each in history.versions] == [
        (1, False),
        (2, False),
        (3, True),
    ]
    assert archive.retrieve(history.versions[-1].record) == b"two"
    assert archive.resolve([first.id]) == [first.id]

    withdrawn = archive.withdraw(first.id, "Asked for")
    assert (withdrawn.withdrawal.reason, len(withdrawn.deleted)) == ("Asked for", 3)
    assert pickle.loads(pickle.dumps(withdrawn)) == withdrawn
    assert archive.count(current=True) == 0


def test_a_store_is_found_again_by_its_id(cell, archive):
    store_id = os.urandom(16)
    first = archive.store(b"data", store_id=store_id)
    again = archive.store(b"data", store_id=store_id.hex(), resume=True)
    assert (again.id, again.found) == (first.id, True)
    other = archive.store_metadata(first.id, {"dc.title": "Other"})
    archive.remove(first.id)
    assert (cell.records(), archive.retrieve(other.id)) == ([other.id], b"data")
    assert archive.check_indexed(other.id) == "already_indexed"


def test_an_unreadable_record_keeps_its_bytes(cell, archive):
    stored = archive.store(b"data")
    document = (
        b'<relationalMD><attributes><attribute name="dc.title" value="A & \xfc"/>'
        b"</attributes></relationalMD>\n"
    )
    cell.rewrite_record(stored.id, document)
    with pytest.raises(st5800.ProtocolError):
        archive.metadata(stored.id)
    raw = archive.raw_metadata(stored.id)
    assert (raw.document, raw.fields) == (document, None)


@pytest.mark.st5800_cell(cells=2)
def test_a_vanished_cell_is_missed_until_it_is_called_gone(cell, archive):
    assert archive.store(b"", cell=2).id.cell == 2
    assert [each.id for each in archive.cells()] == list(cell.cells()) == [1, 2]
    cell.inject("vanish", cell=2)
    assert archive.missing_cells() == [2]
    with pytest.raises(st5800.IncompleteError) as caught:
        archive.count()
    assert "gone_cells" in caught.value.hints[0]
    assert cell.client(gone_cells=[2]).count() == 0


def test_a_failover_takes_only_simulated_time_and_is_logged(cell, archive, caplog):
    began = cell.clock.now()
    cell.inject("refuse", duration=timedelta(seconds=20))
    archive.store(b"data")
    assert cell.clock.now() - began >= 20
    assert len(caplog.records) == archive.counters().retries > 0
    assert {(each.name, each.levelname) for each in caplog.records} == {
        ("st5800.client", "WARNING")
    }
    with caplog.at_level(logging.DEBUG, "st5800"):
        archive.count("dc.title = '100%s'")
    assert "/query" in caplog.messages[-1]


def test_errors_are_the_built_ins_that_fit(cell, archive, tmp_path):
    gone = archive.store(b"")
    archive.remove(gone.id)

    def caught(builtin, call, *arguments, **options):
        with pytest.raises(builtin) as info:
            call(*arguments, **options)
        error, twin = info.value, pickle.loads(pickle.dumps(info.value))
        assert (type(twin), str(twin), vars(twin)) == (type(error), str(error), vars(error))
        assert isinstance(error, st5800.Error)
        return error

    assert caught(FileNotFoundError, archive.retrieve, gone.id).errno == errno.ENOENT
    assert caught(FileNotFoundError, archive.store, tmp_path / "none").code == "invalid_argument"
    assert caught(ValueError, archive.metadata, "abc").code == "invalid_argument"
    assert caught(OSError, archive.store, b"a", sha1="00" * 20).code == "integrity"
    cell.set_capacity(0, 1)
    assert caught(OSError, archive.store, b"too much").errno == errno.ENOSPC
    cell.inject("error", probability=1, status=503)
    error = caught(ConnectionError, archive.date)
    assert (error.code, error.http_status) == ("unavailable", 503)
    assert error.attempts > 1


@pytest.mark.st5800_cell(schema=[])
def test_a_lost_reply_is_not_a_connection_error(cell, archive):
    assert "dc.title" not in archive.schema()
    cell.inject("lose_reply", operation="store")
    with pytest.raises(st5800.OutcomeUnknownError) as caught:
        archive.store(b"data", at_most_once=True)
    assert caught.value.may_have_stored
    assert not isinstance(caught.value, ConnectionError)


def test_options_are_checked_by_name(cell):
    with pytest.raises(ValueError, match="requests_per_node must be"):
        cell.client(requests_per_node=26)
    with pytest.raises(ValueError, match="no option 'node'"):
        cell.client(node=1)
    assert cell.client(byte_limit=200, retry_for=timedelta(0)).budget(None).limit == 200


def test_only_a_profile_reads_the_file_and_the_environment(cell, tmp_path, monkeypatch):
    (tmp_path / "st5800").mkdir()
    (tmp_path / "st5800/profiles.toml").write_text(f'[old]\naddress = "{cell.address}"\n')
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("ST5800_BYTE_LIMIT", "300")
    assert st5800.Client.from_profile("old").budget(None).limit == 300
    assert st5800.Client(cell.address).budget(None).limit == 8000
