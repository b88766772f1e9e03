"""Threads, signals, processes and the exit. A wait that is not ended would last an hour."""

import concurrent.futures
import fcntl
import multiprocessing
import os
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

import st5800

STALL = {"operation": "retrieve", "offset": 1_000_000, "probability": 1}


def test_other_threads_run_while_calls_wait(cell, archive, wait_until):
    fault = cell.inject("silence", probability=1)
    context, rows = st5800.Context(), archive.query()

    def within(call):
        with context:
            call()

    with concurrent.futures.ThreadPoolExecutor() as pool:
        calls = [archive.date, archive.count, lambda: archive.store(b""), rows.__next__]
        futures = [pool.submit(within, call) for call in calls]
        wait_until(lambda: cell.fired(fault) == len(calls))
        with pytest.raises(st5800.BusyError):
            next(rows)
        context.cancel()
    assert {type(future.exception()) for future in futures} == {st5800.CancelledError}


def test_the_earliest_timeout_applies_and_only_within_its_block(cell, archive):
    rows = archive.query()
    cell.inject("silence", operation="query")
    with st5800.Context(timeout=0.1), st5800.Context(timeout=3600):
        with pytest.raises(st5800.DeadlineExceededError):
            next(rows)
        with pytest.raises(TimeoutError):
            archive.store(b"")
    assert (cell.records(), archive.count()) == ([], 0)


@pytest.mark.parametrize(
    ("effect", "fault", "call"),
    [
        ("stall_reply", STALL, "archive.retrieve(id, Path('copy'))"),
        ("stall_reply", STALL, "archive.open(id).read()"),
        ("silence", {"operation": "store"}, "archive.store(b'data')"),
        ("silence", {"operation": "query"}, "list(archive.query(sort='dc.title'))"),
        ("not_ready", {"retry_after": 3000}, "archive.date()"),
        ("stall_reply", STALL, "st5800.bulk.get_files(archive, '.')"),
        ("stall_reply", STALL, "asyncio.run(AsyncClient(archive).retrieve(id, Path('copy')))"),
    ],
)
def test_ctrl_c_ends_a_call_and_leaves_nothing(
    cell, archive, data, start, wait_until, tmp_path, effect, fault, call
):
    stored = archive.store(data)
    injected = cell.inject(effect, **fault)
    child = start(f"""
        from st5800.aio import AsyncClient
        id = "{stored.id}"
        try:
            {call}
        except KeyboardInterrupt:
            print(os.listdir(), archive.count())
    """)
    wait_until(lambda: cell.fired(injected))
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=30) == ("[] 1\n", "")


def test_ctrl_c_ends_a_wait_for_a_schema_from_a_pipe(start, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    child = start("""
        import st5800.mock
        try:
            st5800.mock.Cell(schema=[Path("fifo")])
        except KeyboardInterrupt:
            print("stopped")
    """)
    with (tmp_path / "fifo").open("wb"):
        time.sleep(0.2)  # The child has opened the pipe, and goes on to read it.
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=30) == ("stopped\n", "")


def test_a_timeout_ends_a_wait_for_another_program(cell, archive, data, tree, tmp_path):
    stored, fifo = archive.store(data), tmp_path / "fifo"
    os.mkfifo(fifo)
    archive.store(b"", cell=cell.add_cell())  # The cells of a hive are recorded, under a lock.
    hives = Path(os.environ["XDG_STATE_HOME"], "st5800/hives")
    hives.mkdir(parents=True)
    lock, (unread, pipe) = os.open(hives, os.O_RDONLY), os.pipe()
    fcntl.flock(lock, fcntl.LOCK_EX)
    for call in [
        lambda: archive.retrieve(stored, fifo),
        lambda: archive.retrieve(stored, Path(f"/dev/fd/{pipe}")),
        lambda: archive.store(fifo),
        lambda: st5800.bulk.annotate(archive, sheet=fifo),
        lambda: st5800.bulk.export_bag(archive, tmp_path / "bag"),
    ]:
        with st5800.Context(timeout=0.2), pytest.raises(st5800.DeadlineExceededError):
            call()
    for descriptor in lock, unread, pipe:
        os.close(descriptor)


def test_a_timeout_ends_a_wait_for_a_name_server(start, tmp_path, monkeypatch):
    stub = "#include <unistd.h>\nint getaddrinfo(void) { for (;;) pause(); }"
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", tmp_path / "silent.so"]
    subprocess.run(compiler, input=stub, text=True, check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "silent.so"))
    child = start("""
        try:
            with st5800.Context(timeout=0.2):
                st5800.Client("cell.invalid").date()
        except TimeoutError:
            print("ended")
    """)
    assert child.communicate(timeout=30) == ("ended\n", "")


def test_ctrl_c_is_not_lost_in_a_call_that_fails(archive, start):
    gone = archive.store(b"")
    archive.remove(gone.id)
    child = start(f"""
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(20):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.005)
                while True:
                    try:
                        archive.metadata("{gone.id}")
                    except st5800.NotFoundError:
                        pass
            except KeyboardInterrupt:
                print(end=".")
    """)
    assert child.communicate(timeout=30) == ("." * 20, "")


def test_a_handler_that_does_not_raise_lets_the_call_go_on(cell, start, wait_until):
    fault = cell.inject("silence", operation="query")
    child = start("""
        signal.signal(signal.SIGINT, lambda *_: print(len(archive.cells()), flush=True))
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        archive.count()
    """)
    wait_until(lambda: cell.fired(fault))
    child.send_signal(signal.SIGINT)
    assert child.stdout.readline() == "1\n"
    child.terminate()
    assert (child.communicate(timeout=30), child.returncode) == (("", ""), 7)


def test_python_exits_cleanly_with_calls_in_flight(
    cell, archive, data, start, wait_until, tmp_path
):
    stored = archive.store(data)
    archive.store(b"another row")
    fault = cell.inject("stall_reply", **STALL)
    child = start(f"""
        from st5800.aio import AsyncClient
        def forever():
            while True:
                list(archive.query(page_size=1))
        class Slow:
            def read(self, size):
                time.sleep(0.001)
                return b"x"
        loop = asyncio.new_event_loop()
        task = loop.create_task(AsyncClient(archive).retrieve("{stored.id}", Path("awaited")))
        for work in [
            lambda: archive.retrieve("{stored.id}", Path("copy"), progress=lambda *_: None),
            lambda: archive.store(Slow()),
            forever,
        ]:
            threading.Thread(target=work, daemon=True).start()
        loop.run_until_complete(asyncio.sleep(0))
        loop.set_exception_handler(lambda *_: None)
        unread = archive.query(page_size=1)
        next(unread)
        unclosed = st5800.mock.Cell()
        input()
    """)
    wait_until(lambda: cell.fired(fault) == 2)
    assert (child.communicate("\n", timeout=30), child.returncode) == (("", ""), 0)
    assert (list(tmp_path.iterdir()), len(cell.records())) == ([], 2)


def store_and_find(archive, where, number):
    archive.store(b"%d" % number, {"filesystem.uid": number})
    return list(archive.query(where & (st5800.field("filesystem.uid") == number)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_clients_conditions_rows_and_errors_cross_processes(cell, method):
    archive, where = st5800.Client(cell.address), st5800.field("system.object_size") == 1
    stop = threading.Event()
    busy = threading.Thread(target=lambda: [archive.count() for _ in iter(stop.is_set, True)])
    busy.start()
    try:
        with multiprocessing.get_context(method).Pool(2) as pool:
            found = pool.starmap(store_and_find, [(archive, where, n) for n in range(6)])
            with pytest.raises(st5800.InvalidArgumentError):
                pool.apply(archive.metadata, ["abc"])
    finally:
        stop.set()
        busy.join()
    assert [archive.retrieve(row.id) for [row] in found] == [b"%d" % n for n in range(6)]


def test_a_forked_child_uses_the_client_and_leaves_the_mock_alone(start):
    child = start("""
        import warnings
        warnings.simplefilter("ignore")
        with st5800.mock.Cell() as cell:
            own = cell.client()
            own.store(b"parent")
            if os.fork() == 0:
                own.store(b"child")
                sys.exit(3)
            print(os.wait()[1] >> 8, sorted(own.retrieve(id) for id in cell.records()))
    """)
    assert child.communicate(timeout=30) == ("3 [b'child', b'parent']\n", "")
