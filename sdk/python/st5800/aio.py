"""Calls for asyncio. Each runs on a thread of its own, so the loop is never blocked."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import resource
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack, overload

from st5800._client import Client
from st5800._context import Context
from st5800._options import ClientOptions
from st5800._records import Progress, Row, SystemRecord
from st5800._results import BaseResults, Results
from st5800._streams import Sink

__all__ = ["AsyncClient", "AsyncResults", "run"]

P = ParamSpec("P")
T = TypeVar("T")

_LONGEST_CLEAN_UP = 0.9
_per_thread = threading.local()


def _turns() -> asyncio.Semaphore:
    """Limits the running loop's calls as C++'s AsyncClient does, since each may have files open."""
    loop = asyncio.get_running_loop()
    if getattr(_per_thread, "loop", None) is not loop:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        _per_thread.loop, _per_thread.turns = loop, asyncio.Semaphore(max(1, min(400, files // 8)))
    turns: asyncio.Semaphore = _per_thread.turns
    return turns


async def run(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Awaits any blocking code that uses this package, such as `bulk.ingest`.

    Cancelling it ends that code's calls, and waits up to a second for them to clean up. A store
    that is cancelled may still have happened, unless the exception's `__cause__` is an `Error`
    whose `may_have_stored` is false.
    """
    loop = asyncio.get_running_loop()
    context = Context()
    ended = asyncio.Event()
    results: list[T] = []
    raised: list[BaseException] = []

    def work() -> None:
        try:
            with context:
                results.append(function(*args, **kwargs))
        except BaseException as error:
            raised.append(error)
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(ended.set)

    async with _turns():
        # A daemon, so that the exit ends the call and does not wait for it.
        threading.Thread(target=contextvars.copy_context().run, args=[work], daemon=True).start()
        try:
            await ended.wait()
        except asyncio.CancelledError as cancelled:
            context.cancel()
            with contextlib.suppress(TimeoutError):  # It may be stuck in the caller's own code.
                await asyncio.wait_for(ended.wait(), _LONGEST_CLEAN_UP)
            raise cancelled from (raised.pop() if raised else None)
        finally:
            context.cancel()
    if raised:
        raise raised.pop()
    return results.pop()


class AsyncResults(BaseResults):
    """`Results` for `async for`. Once a wait is cancelled, go on from its `position`."""

    _rows_read = 0

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Row:
        self._rows_read += 1
        if self._rows_read % 1000 == 0:
            await asyncio.sleep(0)  # Sorted rows are all ready, and other tasks need their turn.
        if not self._rows.is_ready():
            await run(self._rows.wait)
        row = self._rows.next()
        if row is None:
            raise StopAsyncIteration
        return row


def _awaitable(
    method: Callable[Concatenate[Client, P], T],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def call(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await run(method, self.client, *args, **kwargs)

    return call


def _with_rows(
    method: Callable[Concatenate[Client, P], Results],
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, AsyncResults]]:
    @functools.wraps(method)
    async def call(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> AsyncResults:
        return AsyncResults((await run(method, self.client, *args, **kwargs))._rows)

    return call


class AsyncClient:
    """The calls of a `Client`, to be awaited. It takes one, or what it takes to make one.

    They can be cancelled as `run()` describes. Sources, sinks and callbacks are the ordinary
    blocking kind, and run on the call's thread.
    """

    def __init__(self, address: str | Client, **options: Unpack[ClientOptions]) -> None:
        if isinstance(address, Client) and options:
            raise TypeError("options go to the Client when it is made")
        self.client = address if isinstance(address, Client) else Client(address, **options)

    store = _awaitable(Client.store)
    store_metadata = _awaitable(Client.store_metadata)
    metadata = _awaitable(Client.metadata)
    raw_metadata = _awaitable(Client.raw_metadata)
    remove = _awaitable(Client.remove)
    check_indexed = _awaitable(Client.check_indexed)
    amend = _awaitable(Client.amend)
    replace = _awaitable(Client.replace)
    history = _awaitable(Client.history)
    withdraw = _awaitable(Client.withdraw)
    resolve = _awaitable(Client.resolve)
    count = _awaitable(Client.count)
    count_by = _awaitable(Client.count_by)
    budget = _awaitable(Client.budget)
    schema = _awaitable(Client.schema)
    date = _awaitable(Client.date)
    cells = _awaitable(Client.cells)
    missing_cells = _awaitable(Client.missing_cells)
    query = _with_rows(Client.query)
    changes = _with_rows(Client.changes)

    @overload
    async def retrieve(
        self,
        id: str | SystemRecord,
        sink: None = None,
        *,
        offset: int = 0,
        length: int | None = None,
        progress: Progress | None = None,
    ) -> bytes: ...
    @overload
    async def retrieve(
        self,
        id: str | SystemRecord,
        sink: Sink,
        *,
        offset: int = 0,
        length: int | None = None,
        progress: Progress | None = None,
    ) -> SystemRecord: ...
    async def retrieve(
        self, id: str | SystemRecord, sink: Any = None, **options: Any
    ) -> bytes | SystemRecord:
        """See `Client.retrieve()`."""
        return await run(lambda: self.client.retrieve(id, sink, **options))
