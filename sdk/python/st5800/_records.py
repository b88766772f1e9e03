"""Plain data that calls take and return. All of it can be kept, compared and pickled."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any, Literal, Self, TypeAlias

from st5800 import _native

Value: TypeAlias = int | float | str | bytes | date | time | datetime
"""A field's value. An `ObjectId` is one too."""
Metadata: TypeAlias = Mapping[str, Value]
Duration: TypeAlias = float | timedelta
"""A number is seconds."""
PathName: TypeAlias = str | os.PathLike[str]
Progress: TypeAlias = Callable[[int, int], object]
"""Gets the bytes done and their total. The first falls back if a transfer starts again."""
FieldType: TypeAlias = Literal[
    "long", "double", "string", "char", "binary", "date", "time", "timestamp", "objectid"
]


class ObjectId(str):
    """The name of a stored record: a `str` of 60 lower-case hex digits.

    Calls also take that text as a plain `str`, in either case.
    """

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        return super().__new__(cls, _native.parse_id(text))

    def __repr__(self) -> str:
        return f"ObjectId('{self}')"

    @property
    def cell(self) -> int:
        """The cell that holds the object."""
        return int(self[4:6], 16)


class Row(dict[str, Any]):
    """One match: its OID under `system.object_id`, and then each field that was asked for.

    A field that the object lacks is None. A live cell drops trailing blanks from the text in a
    row, so use `Client.metadata()` to copy a record exactly.
    """

    __slots__ = ()

    @property
    def id(self) -> ObjectId:
        found: ObjectId = self["system.object_id"]
        return found


@dataclass(frozen=True)
class SystemRecord:
    """What the cell records about every object."""

    id: ObjectId
    size: int
    sha1: str
    """Of the data, in hex."""
    created: datetime
    """By the cell's clock. A store's reply and the kept record can differ by milliseconds."""


@dataclass(frozen=True)
class Stored(SystemRecord):
    """A new record. It is durable, and the cell's size and digest match what was sent."""

    indexed: bool
    """Whether queries find it yet. If not, call `Client.check_indexed()` later."""
    found: bool
    """An earlier call had made the record."""
    possible_duplicates: list[ObjectId]
    """Records that look like copies of this one, left by a lost reply. They were not deleted."""
    unsettled_attempts: int
    """Attempts whose reply was lost. Each may have stored a copy that is not indexed yet."""
    earlier_run_unsettled: bool
    """One of those is the earlier run of a `resume`."""


@dataclass(frozen=True)
class Record(SystemRecord):
    """An object's whole metadata, with the fields that are not queryable."""

    fields: dict[str, Any]


@dataclass(frozen=True)
class RawRecord(SystemRecord):
    """A record that need not be readable, since Sun's 1.0 client wrote values unescaped."""

    document: bytes
    fields: dict[str, Any] | None
    """None if the document cannot be read."""
    fault: str
    """Why it cannot."""


@dataclass(frozen=True)
class Place:
    """Where a record stands in its item."""

    origin_id: ObjectId
    """The OID that the record first had. Every copy keeps it."""
    origin_time: datetime
    item: ObjectId
    """The origin of the item's first version."""
    version: int
    data_time: datetime
    """When its data was first stored."""


@dataclass(frozen=True)
class Version:
    """One record of an item."""

    record: Record
    place: Place
    current: bool
    conflict: bool
    """Another writer made a version with the same number."""


@dataclass(frozen=True)
class Withdrawal:
    """The empty record that stays when an item is withdrawn."""

    id: ObjectId
    item: ObjectId
    time: datetime
    reason: str
    ids: list[ObjectId]
    """The OIDs and origins of the versions that were deleted."""
    digests: list[str]
    """The SHA-1 of their data."""
    kept: dict[str, Any]
    """Of their fields: the path, if they had one."""


@dataclass(frozen=True)
class History:
    """What a hive has of one item. Both lists are oldest first."""

    item: ObjectId
    versions: list[Version]
    withdrawals: list[Withdrawal]


@dataclass(frozen=True)
class Withdrawn:
    """What `Client.withdraw()` did."""

    withdrawal: Withdrawal
    deleted: list[Record]
    """By this call, so none if an earlier one had finished."""


@dataclass(frozen=True)
class Field:
    """One field of a cell's schema."""

    name: str
    type: FieldType
    length: int
    """The most characters or bytes, or 0 for a type of fixed size."""
    queryable: bool
    writable: bool


@dataclass(frozen=True)
class BudgetItem:
    """What one value of a query costs."""

    use: str
    """Where the value stands, such as `dc.title = ?`."""
    type: FieldType
    bytes: int


@dataclass(frozen=True)
class BudgetBranch:
    """An alternative of a query that runs apart, since it tests other fields than the rest."""

    where: str
    requests: int


@dataclass(frozen=True)
class Budget:
    """What a query's values cost against the cell's limit."""

    bytes: int
    limit: int
    """For one request."""
    reserved: int
    """The part of the limit that is kept for paging."""
    requests: int
    """For the first page on one cell: more than 1 if the query is split, and 0 if it is refused."""
    refusal: str
    items: list[BudgetItem]
    branches: list[BudgetBranch]


@dataclass(frozen=True)
class CellStatus:
    """One cell of a hive."""

    id: int
    address: str
    """The URL at which this client reaches it."""
    own_address: str
    """As the cell gives it, which is a key for `address_map`."""
    used_capacity: int
    """Only its ratio to `total_capacity` has a meaning."""
    total_capacity: int
    nodes_seen: int
    request_limit: int
    """How many requests this process now sends it at once, at most."""


@dataclass(frozen=True)
class Counters:
    """Totals for one client."""

    attempts: int
    retries: int
    bytes_sent: int
    bytes_received: int
    time_queued: float
    """Seconds that calls spent waiting for their turn."""
