"""The rows of a query."""

from datetime import datetime
from typing import Self

from st5800 import _native
from st5800._records import Row


class BaseResults:
    """How far the rows of a query have been read, and how far they can be trusted."""

    def __init__(self, rows: _native.Rows) -> None:
        self._rows = rows

    @property
    def position(self) -> str:
        """The place after the last row read, for `resume_from`, or for the `since` of `changes()`.

        It is one line of ASCII that does not expire, and works in another process.
        """
        return self._rows.position()

    @property
    def complete(self) -> bool:
        """False once rows may be missing. Only with `accept_partial` is there a need to ask."""
        return not self.shortfall

    @property
    def shortfall(self) -> str:
        """Why `complete` is false, and what to do about it."""
        return self._rows.shortfall()

    @property
    def integrity_time(self) -> datetime | None:
        """By the pages so far, no object that was stored before this is missing from the index."""
        return self._rows.integrity_time()


class Results(BaseResults):
    """An iterator of `Row` that fetches pages as it is read. Use it from one thread at a time.

    If a page cannot be had it raises, and reading on tries again. If rows may be missing, it raises
    `IncompleteError` after the last one. Once Ctrl-C or a `Context` has ended a wait, it fetches no
    more: go on from its `position`. It holds no connection, so it needs no closing.
    """

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        row = self._rows.next()
        if row is None:
            raise StopIteration
        return row
