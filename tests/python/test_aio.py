import asyncio
import threading
import types

import pytest

import st5800
from st5800 import aio, bulk


def test_many_calls_run_at_once(cell, archive, tree):
    async def main():
        client = aio.AsyncClient(archive)
        stored = await asyncio.gather(*(client.store(b"%d" % n) for n in range(500)))
        assert await client.retrieve(stored[42].id) == b"42"
        rows = await client.query(page_size=100)
        assert [row.id async for row in rows] == cell.records()
        assert rows.complete
        with pytest.raises(st5800.InvalidArgumentError):
            await client.metadata("abc")
        assert (await aio.run(bulk.ingest, archive, tree)).done == 3

    asyncio.run(main())


def test_a_cancelled_call_has_cleaned_up_when_its_task_ends(cell, archive, data, tmp_path):
    stored = archive.store(data)
    fault = cell.inject("stall_reply", operation="retrieve", offset=1_000_000)

    async def main():
        client = aio.AsyncClient(cell.address, stall_timeout=3600)
        task = asyncio.create_task(client.retrieve(stored, tmp_path / "copy"))
        while not cell.fired(fault):
            await asyncio.sleep(0.005)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert list(tmp_path.iterdir()) == []

    asyncio.run(main())


def test_timeouts_of_both_kinds_end_a_wait_for_rows(cell, archive):
    stored = archive.store(b"")
    cell.inject("silence", operation="query", probability=1)

    async def main():
        client = aio.AsyncClient(archive)
        rows = await client.query()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(rows), 0.1)
        with st5800.Context(timeout=0.1), pytest.raises(st5800.DeadlineExceededError):
            await client.count()
        cell.clear_faults()
        return [row.id async for row in await client.query(resume_from=rows.position)]

    assert asyncio.run(main()) == [stored.id]


def test_other_tasks_run_while_sorted_rows_are_read(archive):
    async def main():
        client = aio.AsyncClient(archive)
        await asyncio.gather(*(client.store(b"") for _ in range(1001)))
        rows = await client.query(sort="system.object_size")
        await anext(rows)
        ran = asyncio.get_running_loop().create_future()
        asyncio.get_running_loop().call_soon(ran.set_result, None)
        assert [ran.done() async for _ in rows][-1]

    asyncio.run(main())


def test_a_call_that_is_stuck_in_its_source_can_still_be_cancelled(cell, archive):
    release = threading.Event()
    stuck = types.SimpleNamespace(read=lambda size: b"x" * release.wait())
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(aio.AsyncClient(archive).store(stuck), 0.1))
    release.set()
    assert cell.records() == []
