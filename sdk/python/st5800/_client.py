"""The client."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal, Self, Unpack, overload

from st5800 import _native
from st5800._builder import Where, make_query
from st5800._file import ObjectFile
from st5800._options import (
    ChangeOptions,
    ClientOptions,
    CountByOptions,
    ItemOptions,
    QueryOptions,
    StoreOptions,
)
from st5800._records import (
    Budget,
    CellStatus,
    Counters,
    Field,
    History,
    Metadata,
    ObjectId,
    Progress,
    RawRecord,
    Record,
    Stored,
    SystemRecord,
    Value,
    Withdrawn,
)
from st5800._results import Results
from st5800._streams import Sink, Source, as_sink, as_source

logger = logging.getLogger("st5800.client")
logger.addHandler(logging.NullHandler())  # Retries are routine, so they show only if asked for.


def _as_text(option: object) -> str:
    """An option as a variable of the environment would give it."""
    if isinstance(option, timedelta):
        return str(option.total_seconds())
    if isinstance(option, str | bytes | os.PathLike):
        return os.fsdecode(option)
    if isinstance(option, Mapping):
        return ",".join(f"{key}={value}" for key, value in option.items())
    if isinstance(option, Iterable):
        return ",".join(map(str, option))
    return str(option)


class Client:
    """A connection to a cell, and through it to the cell's whole hive.

    Every call returns the right and whole answer, or raises `Error`. Calls retry through a failover
    and wait their turn, so an application needs no retry loop or thread limit of its own. Threads
    can share a client, and it can be pickled or used after a fork. It needs no closing.

    `address` is `HOST`, `HOST:PORT`, or a URL with `http://` or `https://`. Nothing is sent yet.
    See `ClientOptions` for the keywords.
    """

    def __init__(self, address: str, **options: Unpack[ClientOptions]) -> None:
        self._connect(address, False, options)

    @classmethod
    def from_profile(cls, name: str, **options: Unpack[ClientOptions]) -> Self:
        """Connects as the tool does: by a profile's name or an address, and by the environment."""
        client = cls.__new__(cls)
        client._connect(name, True, options)
        return client

    def _connect(self, address: str, is_profile: bool, options: Mapping[str, Any]) -> None:
        given = dict(options)
        clock, seed = given.pop("clock", None), given.pop("seed", None)
        texts = {name: _as_text(value) for name, value in given.items() if value is not None}
        settings = {name: text for name, text in texts.items() if text}
        time = clock._native if clock else None
        self._native = _native.make_client(address, is_profile, settings, time, seed)
        self._recipe = address, is_profile, {**settings, "clock": clock, "seed": seed}

    def __getstate__(self) -> tuple[str, bool, Mapping[str, Any]]:
        return self._recipe

    def __setstate__(self, recipe: tuple[str, bool, Mapping[str, Any]]) -> None:
        self._connect(*recipe)

    def __repr__(self) -> str:
        return f"<st5800.Client of {self._recipe[0]}>"

    def store(
        self, source: Source, metadata: Metadata | None = None, **options: Unpack[StoreOptions]
    ) -> Stored:
        """Stores a new object, with fields that are checked against the schema first.

        `source` is a `Path`, a buffer such as `bytes`, or a binary file from its present position.
        A file that cannot seek is first copied to a temporary one, since a retry must read it
        again. See `StoreOptions` for the keywords.
        """
        return self._native.store(as_source(source), _or_empty(metadata), options)

    def store_metadata(
        self, id: str, metadata: Metadata, **options: Unpack[StoreOptions]
    ) -> Stored:
        """Makes an unrelated record for the data of `id`. To correct a record, use `amend()`."""
        return self._native.store_metadata(id, metadata, options)

    @overload
    def retrieve(
        self,
        id: str | SystemRecord,
        sink: None = None,
        *,
        offset: int = 0,
        length: int | None = None,
        progress: Progress | None = None,
    ) -> bytes: ...
    @overload
    def retrieve(
        self,
        id: str | SystemRecord,
        sink: Sink,
        *,
        offset: int = 0,
        length: int | None = None,
        progress: Progress | None = None,
    ) -> SystemRecord: ...
    def retrieve(
        self,
        id: str | SystemRecord,
        sink: Sink | None = None,
        *,
        offset: int = 0,
        length: int | None = None,
        progress: Progress | None = None,
    ) -> bytes | SystemRecord:
        """Returns an object's data, checked against its size and digest.

        With a `sink`, it writes the data there and returns the system record. A `Path` gets its
        file only once that is whole, checked and on disk. A writable buffer is filled from its
        start. A binary file gets the bytes as they come, but the last 4096 only after the check.
        Discard what a buffer or file got if this raises.

        Giving a record in place of its OID saves a request. `offset` and `length` choose a part,
        which is cut at the object's end, and is checked only by its length.
        """
        if sink is None:
            return self._native.retrieve(id, None, offset, length, progress)
        with as_sink(sink) as opened:
            return self._native.retrieve(id, opened, offset, length, progress)

    def open(self, id: str | SystemRecord) -> ObjectFile:
        """An object's data as a seekable binary file, which fetches only what is near its reads."""
        return ObjectFile(self, id if isinstance(id, SystemRecord) else self.raw_metadata(id))

    def metadata(self, id: str) -> Record:
        """An object's record. Raises `ProtocolError` if its fields cannot be read."""
        return self._native.metadata(id)

    def raw_metadata(self, id: str) -> RawRecord:
        """An object's record with its bytes, even if its fields cannot be read."""
        return self._native.raw_metadata(id)

    def remove(self, id: str) -> None:
        """Deletes a record. Its data goes with the last record that shares it.

        `bulk.verify()` takes that for a loss, unless `bulk.remove_record()` does it instead.
        """
        self._native.remove(id)

    def check_indexed(self, id: str) -> Literal["already_indexed", "indexed_now", "not_indexed"]:
        """Has the cell index a record, if it has not yet."""
        return self._native.check_indexed(id)

    def amend(
        self,
        id: str,
        set: Metadata | None = None,
        *,
        unset: Iterable[str] = (),
        **options: Unpack[ItemOptions],
    ) -> Stored:
        """Makes the next version of a record's item, with the same data and these fields changed.

        Raises `SupersededError` unless the record is current. If nothing changes, or an earlier
        call has made just this version, that record is returned as `found`.
        """
        return self._native.amend(id, _or_empty(set), unset, options)

    def replace(
        self,
        id: str,
        source: Source,
        set: Metadata | None = None,
        *,
        unset: Iterable[str] = (),
        **options: Unpack[ItemOptions],
    ) -> Stored:
        """The same as `amend()`, with other data."""
        return self._native.replace(id, as_source(source), _or_empty(set), unset, options)

    def history(self, id: str) -> History:
        """The item of a record. `id` may also be an origin, or a version that was withdrawn."""
        return self._native.history(id)

    def withdraw(self, id: str, reason: str, **options: Unpack[ItemOptions]) -> Withdrawn:
        """Deletes every version of an item, and leaves a record that keeps it from coming back.

        If it is cut off, the same call finishes it.
        """
        return self._native.withdraw(id, reason, options)

    def resolve(self, ids: Iterable[str]) -> list[ObjectId | None]:
        """This hive's OID for each that a record has or once had, or None for an unknown one."""
        return self._native.resolve(ids)

    def query(
        self,
        where: Where = None,
        parameters: Iterable[Value] = (),
        *,
        select: Iterable[str] = (),
        require: Iterable[str] = (),
        **options: Unpack[QueryOptions],
    ) -> Results:
        """The objects that match, each once. The query is checked now, and fetched as it is read.

        `where` is a `Condition`, or SQL with a `?` for each of `parameters`. Rows have the fields
        of `select` and `require`, and an object that lacks one of the latter is left out. See
        `QueryOptions` for the other keywords.
        """
        query = make_query(where, parameters).with_columns(select, require)
        return Results(_native.query(self._native, query, options))

    def changes(
        self,
        where: Where = None,
        parameters: Iterable[Value] = (),
        *,
        select: Iterable[str] = (),
        require: Iterable[str] = (),
        **options: Unpack[ChangeOptions],
    ) -> Results:
        """The matching records that the hive has gained `since` a position.

        Keep the results' `position` for the next call once you have dealt with their rows. No
        record is missed, but one may come again in later calls. Deletions do not show.
        """
        query = make_query(where, parameters).with_columns(select, require)
        return Results(_native.changes(self._native, query, options))

    def count(
        self, where: Where = None, parameters: Iterable[Value] = (), *, current: bool = False
    ) -> int:
        """How many objects match. A cell cannot count, so this reads a row for each."""
        return self._native.count(make_query(where, parameters), current)

    def count_by(
        self,
        field: str,
        where: Where = None,
        parameters: Iterable[Value] = (),
        **options: Unpack[CountByOptions],
    ) -> list[tuple[Any, int]]:
        """Each value of a field, with how many matches have it. None stands for a lacking field."""
        return self._native.count_by(field, make_query(where, parameters), options)

    def budget(self, where: Where, parameters: Iterable[Value] = ()) -> Budget:
        """What a query's values cost against the cell's limit, and how it would be split."""
        return self._native.budget(make_query(where, parameters))

    def schema(self) -> dict[str, Field]:
        """The fields that records may have now, by their full names."""
        return {field.name: field for field in self._native.schema()}

    def date(self) -> datetime:
        """The clock of the cell at the client's address."""
        return self._native.date()

    def cells(self) -> list[CellStatus]:
        """The hive's cells as they are now."""
        return self._native.cells()

    def missing_cells(self) -> list[int]:
        """Cells that this client has seen and the hive no longer lists. They make queries raise."""
        return self._native.missing_cells()

    def counters(self) -> Counters:
        """What this client has done so far. It makes no request."""
        return self._native.counters()


def _or_empty(metadata: Metadata | None) -> Metadata:
    return {} if metadata is None else metadata
