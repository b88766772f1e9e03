import array
import contextlib
import gzip
import hashlib
import io
import os
import threading
import types
import zipfile
from pathlib import Path

import numpy
import pytest

import st5800


class Trickle(io.RawIOBase):
    """Cannot seek, and moves less at a time than the 16 KiB that libcurl hands over."""

    def __init__(self, data=b""):
        self.inner = io.BytesIO(data)

    def read(self, size):
        return self.inner.read(min(size, 5000))

    def write(self, data):
        return self.inner.write(data[:5000])


def test_every_kind_of_source_survives_a_retry(cell, archive, data, tmp_path):
    path = tmp_path / "data"
    path.write_bytes(data)
    later = io.BytesIO(b"skip" + data)
    later.seek(4)
    with path.open("rb") as file, gzip.open(io.BytesIO(gzip.compress(data, 1))) as packed:
        buffers = [data, bytearray(data), memoryview(data), array.array("I", data)]
        for source in [path, *buffers, file, later, packed, Trickle(data)]:
            fault = cell.inject("reset_upload", offset=1_000_000)
            stored = archive.store(source)
            assert (stored.size, stored.sha1) == (len(data), hashlib.sha1(data).hexdigest())
            assert cell.fired(fault) == 1


def test_every_kind_of_sink_survives_a_retry(cell, archive, data, tmp_path):
    stored = archive.store(data)
    path, buffer, raw = tmp_path / "path", bytearray(len(data) + 1), Trickle()
    with (tmp_path / "file").open("wb") as file:
        for sink in path, buffer, raw, file:
            fault = cell.inject("cut_reply", operation="retrieve", offset=1_000_000)
            assert archive.retrieve(stored.id, sink).sha1 == stored.sha1
            assert cell.fired(fault) == 1
        assert (tmp_path / "file").read_bytes() == data
    assert path.read_bytes() == buffer[:-1] == raw.inner.getvalue() == data
    cell.inject("flip_reply", operation="retrieve", offset=5)
    assert archive.retrieve(stored) == data


def test_a_named_pipe_is_written_through(archive, data, tmp_path):
    pipe, got = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: got.append(pipe.read_bytes()))
    reader.start()
    archive.retrieve(archive.store(data), pipe)
    reader.join()
    assert got == [data]


def test_the_reading_end_of_a_pipe_is_refused(archive):
    stored, (reading, writing) = archive.store(b"data"), os.pipe()
    with pytest.raises(ValueError, match="only for reading"):
        archive.retrieve(stored, Path(f"/dev/fd/{reading}"))
    os.close(reading), os.close(writing)


def test_text_is_neither_data_nor_a_path(cell, archive, tmp_path):
    stored = archive.store(b"data")
    for text in str(tmp_path / "name"), io.StringIO("text"):
        with pytest.raises(TypeError, match=r"Path|binary mode"):
            archive.store(text)
        with pytest.raises(TypeError, match=r"Path|binary mode"):
            archive.retrieve(stored, text)
    assert (cell.records(), list(tmp_path.iterdir())) == ([stored.id], [])


def test_a_buffer_must_be_writable_and_large_enough(archive):
    stored, small = archive.store(b"data"), bytearray(3)
    with pytest.raises(TypeError, match="cannot be written"):
        archive.retrieve(stored, b"1234")
    with pytest.raises(ValueError, match="room for 3 bytes, and there are 4"):
        archive.retrieve(stored, small)
    assert small == bytes(3)


@pytest.mark.parametrize(
    ("offset", "length", "part"),
    [(2, 3, b"234"), (8, None, b"89"), (8, 9, b"89"), (0, 0, b""), (20, 1, b"")],
)
def test_a_range_is_cut_at_the_end(archive, offset, length, part):
    assert archive.retrieve(archive.store(b"0123456789"), offset=offset, length=length) == part


def test_bytes_are_fetched_with_no_second_copy(archive, start):
    stored = archive.store(bytes(15 << 20))  # Larger ones may come as ranges, which take memory.
    child = start(f"""
        def peak():
            return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) << 10
        archive.retrieve("{stored.id}", Path("/dev/null"))
        before = peak()
        size = len(archive.retrieve("{stored.id}"))
        print(round((peak() - before) / size))
    """)
    assert child.communicate(timeout=30) == ("1\n", "")


def test_a_sink_that_may_not_have_taken_everything_is_refused(archive, data):
    stored, inner = archive.store(data), Trickle()

    async def write(part):
        pass

    with pytest.raises(st5800.LocalIOError, match="must take them all"):
        archive.retrieve(stored, types.SimpleNamespace(write=inner.write))
    with pytest.raises(TypeError, match="async"):
        archive.retrieve(stored, types.SimpleNamespace(write=write))


@pytest.mark.parametrize("base", [io.RawIOBase, object])
def test_what_write_returns_never_changes_the_data(archive, base):
    stored = archive.store(b"0123456789")

    def written(answer):
        parts = []
        sink = type("Sink", (base,), {"write": lambda _, part: parts.append(part) or answer})
        archive.retrieve(stored, sink())
        return parts

    for answer in True, "done", 10, numpy.int64(10), 20:
        assert written(answer) == [b"0123456789"]
    for answer in -1, 0, numpy.int64(0), False, 0.0:
        with pytest.raises(st5800.LocalIOError, match=f"returned {answer} for 10 bytes"):
            written(answer)


def test_an_array_of_objects_is_not_data(archive):
    stored = archive.store(numpy.zeros(2, [("Oslo", "i4")]))
    for call in archive.store, lambda sink: archive.retrieve(stored, sink):
        with pytest.raises(TypeError, match="Python objects"):
            call(numpy.array(["hello", "world"], dtype=object))


def test_what_a_source_or_callback_raises_passes_and_leaves_nothing(cell, archive, data, tmp_path):
    class Failing(io.BytesIO):
        def read(self, size):
            return super().read(size) if self.tell() < 1_000_000 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        archive.store(Failing(data))
    assert cell.records() == []
    with pytest.raises(ZeroDivisionError):
        archive.retrieve(archive.store(data), tmp_path / "copy", progress=lambda *_: 1 / 0)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("size", [1_000_000, 2_000_000])
def test_a_file_that_changes_its_size_is_not_stored(cell, archive, data, tmp_path, size):
    path = tmp_path / "log"
    path.write_bytes(data)
    with path.open("rb") as file, pytest.raises(st5800.LocalIOError):
        archive.store(file, progress=lambda *_: os.truncate(path, size))
    assert cell.records() == []


def test_progress_reaches_the_total_on_the_calling_thread(archive, data):
    seen = []

    def progress(done, total):
        seen.append((threading.current_thread(), done, total))

    archive.retrieve(archive.store(data, progress=progress), progress=progress)
    assert seen.count((threading.main_thread(), len(data), len(data))) == 2


def test_an_open_object_reads_as_a_file_does(archive, data):
    with archive.open(archive.store(data).id) as file, io.BytesIO(data) as model:
        for offset, whence, size in [
            (0, 0, 10),
            (-5, 2, 99),
            (700_000, 0, 400_000),
            (9, 1, -1),
            (5, 2, 1),
        ]:
            assert file.seek(offset, whence) == model.seek(offset, whence)
            assert (file.read(size), file.tell()) == (model.read(size), model.tell())
        file.seek(0), model.seek(0)
        assert file.read(numpy.uint32(1_000_000)) == model.read(1_000_000)
        file.seek(0), model.seek(0)
        assert list(file) == list(model)
    with pytest.raises(ValueError, match="closed"):
        file.read()


@pytest.mark.parametrize("read", [lambda file: file.read(100_000), lambda file: file.readline()])
def test_a_read_that_raises_can_be_tried_again(cell, archive, data, read):
    file, parts = cell.client(retry_for=0).open(archive.store(data)), []
    fault = cell.inject("error", operation="retrieve", skip=1, count=2)
    while b"" not in parts[-1:]:
        with contextlib.suppress(st5800.UnavailableError):
            parts.append(read(file))
    assert (b"".join(parts), cell.fired(fault)) == (data, 2)


def test_a_member_of_a_zip_file_is_read_without_the_rest(archive, data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as writer:
        writer.writestr("large", data)
        writer.writestr("small", "hello")
    with zipfile.ZipFile(archive.open(archive.store(packed.getvalue()))) as reader:
        assert reader.read("small") == b"hello"
    assert archive.counters().bytes_received < len(data) / 10


def test_a_damaged_object_never_reads_to_its_end(cell, archive, data):
    stored = archive.store(data)
    cell.corrupt(stored.id, 3)
    with pytest.raises(st5800.IntegrityError):
        archive.open(stored).read()
    file = archive.open(stored)
    for _ in range(2):
        with pytest.raises(st5800.IntegrityError):
            list(file)


@pytest.mark.parametrize(
    "before", [lambda file: file.read(4), lambda file: list(file) and file.seek(0) and b""]
)
def test_what_is_fetched_a_second_time_is_checked_too(cell, archive, data, before):
    file = archive.open(archive.store(data))
    before(file)
    cell.inject("flip_reply", operation="retrieve", offset=100_000, probability=1)
    with pytest.raises(st5800.IntegrityError):
        file.read() if file.tell() else list(file)
