import pickle
from pathlib import Path

import dask.dataframe
import fsspec
import pandas
import pytest
from fsspec.implementations.dirfs import DirFileSystem

import st5800
from st5800 import bulk


@pytest.fixture
def fs(cell, archive, tree):
    bulk.ingest(archive, tree)
    return DirFileSystem(cell.address, fsspec.filesystem("st5800", retry_for=0))


def test_pandas_and_dask_read_tables(cell, archive, tmp_path):
    table = pandas.DataFrame({"n": range(40_000), "half": [n / 2 for n in range(40_000)]})
    (tmp_path / "t").mkdir()
    for name in "1.csv", "2.csv", "what? 100% #1.csv.gz":
        table.to_csv(tmp_path / "t" / name, index=False)
    table.to_parquet(tmp_path / "t/table.parquet")
    bulk.ingest(archive, tmp_path)

    top = f"st5800://{cell.address}/t"
    assert pandas.read_csv(f"{top}/1.csv").equals(table)
    assert pandas.read_csv(f"{top}/what? 100% #1.csv.gz").equals(table)
    assert pandas.read_parquet(f"{top}/table.parquet").equals(table)
    frame = dask.dataframe.read_csv(f"{top}/*.csv", blocksize=200_000)
    assert frame.npartitions > 2
    assert frame.n.sum().compute() == 2 * table.n.sum()
    with pytest.raises(FileNotFoundError):
        pandas.read_csv(f"{top}/none.csv")


def test_a_damaged_table_raises_however_it_is_read(cell, archive):
    table = pandas.DataFrame({"n": range(100_000)})
    packed = table.to_parquet(compression=None, use_dictionary=False)
    cell.corrupt(archive.store(packed, {"file.path": "t.parquet"}).id, 5000)
    url = f"st5800://{cell.address}/t.parquet"
    with pytest.raises(st5800.IntegrityError):
        pandas.read_parquet(url)
    with pytest.raises(st5800.IntegrityError):
        fsspec.filesystem("st5800").cat_file(url, 4000, 6000)
    with fsspec.open(url) as file:
        file.read(8), file.seek(4000)
        with pytest.raises(st5800.IntegrityError):
            file.read(2000)
    assert fsspec.filesystem("st5800", check_parts=False).cat_file(url, 0, 4) == b"PAR1"


def test_an_object_is_checked_once_and_not_at_all_if_it_is_read_in_order(cell, archive, data):
    archive.store(data, {"file.path": "f"})
    url = f"st5800://{cell.address}/f"
    with fsspec.open(url) as file:
        assert file.read(4) + file.read() == data
    assert cell.counters().by_operation["retrieve"] == 2
    for _ in range(3):
        with fsspec.open(url) as file:
            file.seek(-4, 2)
            assert file.read() == data[-4:]
    assert cell.counters().by_operation["retrieve"] == 2 + 1 + 3


def test_it_answers_as_a_local_tree_does(fs, tree):
    local = fsspec.filesystem("dir", path=str(tree), target_protocol="file")
    for path in "a.txt", "box", "box/", "box/deep/c.txt", "bo", "box/none":
        for question in "exists", "isfile", "isdir", "find":
            assert getattr(fs, question)(path) == getattr(local, question)(path), (question, path)
    for pattern in "*", "box/*", "**/*.txt", "*/*/?.txt", "none/*":
        assert fs.glob(pattern) == local.glob(pattern)
    assert fs.find("box", maxdepth=1, withdirs=True) == local.find("box", maxdepth=1, withdirs=True)
    assert list(fs.walk("")) == [
        ("", ["box"], ["a.txt"]),
        ("box", ["deep"], ["b.txt"]),
        ("box/deep", [], ["c.txt"]),
    ]
    assert fs.glob("./box//*.txt") == ["box/b.txt"]
    assert fs.ls("box", detail=False) == ["box/b.txt", "box/deep"]
    assert (fs.size("a.txt"), fs.cat_file("a.txt", 1, -1)) == (5, b".tx")
    assert abs(fs.modified("a.txt").timestamp() - (tree / "a.txt").stat().st_mtime) < 0.001


def test_it_shows_the_current_version_and_never_picks_among_items(fs, archive, tmp_path):
    key = fs.ukey("a.txt")
    archive.replace(fs.info("a.txt")["id"], b"new")
    assert pickle.loads(pickle.dumps(fs)).cat("a.txt") == b"new"
    assert fs.ukey("a.txt") != key
    fs.get("box", str(tmp_path / "out"), recursive=True)
    assert (tmp_path / "out/deep/c.txt").read_text() == "box/deep/c.txt"
    archive.store(b"rival", {"file.path": "a.txt"})
    assert fs.exists("a.txt")
    for call in fs.open, fs.info:
        with pytest.raises(st5800.InvalidArgumentError, match=r"a\.txt"):
            call("a.txt")


def test_each_url_is_read_from_its_own_host(cell, archive):
    with st5800.mock.Cell() as other:
        archive.store(b"one", {"file.path": "f"})
        other.client().store(b"two", {"file.path": "f"})
        with fsspec.open_files([f"st5800://{each.address}/f" for each in (cell, other)]) as files:
            assert [file.read() for file in files] == [b"one", b"two"]


def test_an_outage_is_not_an_empty_archive(fs, cell):
    cell.inject("error", probability=1)
    for call in fs.exists, fs.isfile, fs.isdir, fs.find, fs.glob, lambda top: list(fs.walk(top)):
        with pytest.raises(st5800.UnavailableError):
            call("box")


def test_a_name_cannot_lead_out_of_the_destination(fs, archive, tmp_path):
    archive.store(b"", {"file.path": "box/../out"})
    for name in f"{fs.path}/box/../out", Path(fs.path, "box/../out"):
        with pytest.raises(ValueError, match="get_files"):
            fs.fs.get_file(name, f"{tmp_path}/copy/../out")
    assert not (tmp_path / "out").exists()


def test_it_is_read_only(fs, cell):
    for call in fs.touch, fs.rm, fs.mkdir, lambda path: fs.mv(path, "b"):
        with pytest.raises(OSError, match="read-only"):
            call("a.txt")
    assert len(cell.records()) == 3
