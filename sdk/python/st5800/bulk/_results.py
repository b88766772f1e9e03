"""What runs over collections report."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, TypeAlias

from st5800._errors import Error
from st5800._records import ObjectId, Place, Record, SystemRecord

Verdict: TypeAlias = Literal["good", "corrupt", "missing", "not checked", "not in bag", "differs"]
Fate: TypeAlias = Literal["lost", "accepted", "removed", "withdrawn", "moved"]
"""Why a record that a catalogue has is no longer in its hive."""


@dataclass(frozen=True)
class Status:
    """How far the present stage of a run has come."""

    stage: str
    items_done: int
    items: int
    bytes_done: int
    bytes: int
    """0 in a stage that moves no data."""


@dataclass(frozen=True)
class Coverage:
    """How far a run's list of a hive's objects can be trusted."""

    began: datetime | None
    """By the cell's clock. None if the run listed nothing, as in an ingest."""
    integrity_time: datetime | None
    """The cells vouch that no object stored before this was missed."""
    complete_until: datetime | None
    """That time, if it is before the run began, so that later objects may have been missed."""
    cells: list[int]
    missing_cells: list[int]
    shortfall: str
    """Why the list is incomplete, if it is."""
    unrecorded: str
    """Why this machine could not record the hive's cells, if it could not."""


@dataclass(frozen=True)
class Summary(Coverage):
    """What a run did."""

    whole: bool
    """All was done that the cell vouches for. A run of which this is false raises."""
    done: int
    """Items that this run stored, wrote or found good."""
    bytes: int
    corrected: int
    """Of `done`, those that got other fields for the same data."""
    unchanged: int
    """Items that an earlier run had done."""
    failed: int
    left: int
    """Items that were not tried."""
    skipped: int
    """Links and special files."""
    renamed: int
    duplicates: int
    """Items that have, or may have, a second record."""
    unindexed: int
    """Items that are stored, but that queries miss so far."""
    unreadable: int
    """Objects whose fields cannot be read."""
    withdrawn: int
    """Withdrawn items that were passed over, or that the copy still holds."""
    removed: int
    """Withdrawn items that this run deleted from the copy."""
    stopped: Error | None
    """Why the run ended early."""
    hints: list[str]


@dataclass(frozen=True)
class IngestedFile:
    """What became of one file."""

    path: str
    id: ObjectId | None
    """None in a dry run, for a file that would be stored."""
    unchanged: bool
    corrected: bool
    withdrawn: bool
    """It was passed over, and `id` is the withdrawal that says why."""
    old_id: ObjectId | None
    """The OID that an exported bag gives for it."""


@dataclass(frozen=True)
class Finding:
    """One line of a verify report."""

    id: ObjectId | None
    """None for a file of the bag that no object matches."""
    path: str
    verdict: Verdict
    detail: str
    checked: datetime
    twin_of: ObjectId | None
    size: int | None
    expected: dict[str, str]
    """Digests in hex, by names such as `sha256`."""
    seen: dict[str, str]


@dataclass(frozen=True)
class Amount:
    """Some objects, and their size."""

    objects: int
    bytes: int


@dataclass(frozen=True)
class Verification(Summary):
    """What `verify()` found."""

    counts: dict[Verdict, int]
    report: Path
    catalogue: Path
    gone: dict[Fate, int]
    baseline: int
    """The records that the catalogue had before."""
    listed: Amount
    not_due: Amount
    overdue: Amount
    """What a rolling check was due to read, and did not."""


@dataclass(frozen=True)
class Annotated:
    """What became of one record."""

    old_id: ObjectId
    new_id: ObjectId | None
    """The item's current version now. None in a dry run, if it is yet to be made."""
    unchanged: bool


@dataclass(frozen=True)
class Outline(SystemRecord):
    """A record, as far as it takes to tell which others are related to it."""

    place: Place
    path: str
    is_withdrawal: bool


@dataclass(frozen=True)
class WithdrawalPlan:
    """What `withdraw()` is about to delete."""

    items: int
    records: int
    first: list[Outline]
    """Up to 40 of the records."""


@dataclass(frozen=True)
class WithdrawnItem:
    """What became of one item."""

    deleted: list[Outline]
    withdrawal: ObjectId | None
    """None in a dry run, if it is yet to be made."""


@dataclass(frozen=True)
class TreeEntry:
    """A file or a folder."""

    path: str
    """From the top of the tree. A folder's ends in `/`."""
    name: str
    """The end of that, from the folder that was listed."""
    record: SystemRecord | None
    """None for a folder."""
    mtime: datetime
    """A file's `file.mtime`, or else when its data was first stored."""
    shared: bool
    """Another item has the same path, and an entry of its own."""


@dataclass(frozen=True)
class Evenness:
    """How evenly objects are spread over some places."""

    places: int
    used: int
    variation: float
    """The standard deviation of the places' counts, over their mean."""
    random_limit: float
    """Random placement goes above this variation about once in a thousand times."""
    even: bool


@dataclass(frozen=True)
class Stats(Coverage):
    """What `collect_stats()` counted."""

    total: Amount
    by_cell: dict[int, Amount]
    fullness: dict[int, float]
    """Of each cell, from 0 to 1."""
    by_size: dict[int, Amount]
    """By the least size of each class: 0, 1, 1 KiB, and then every fourfold."""
    by_month: dict[str, Amount]
    """By the month of storing in UTC, such as `2008-06`."""
    over_cells: Evenness
    over_layout_maps: dict[int, Evenness]


@dataclass(frozen=True)
class Synced(Summary):
    """What `sync_catalogue()` did. `done` counts the records that it added."""

    catalogue: Path
    gone: dict[Fate, int]
    lost: int
    """All that are lost, whichever run found that."""
    looked_for_all: bool
    is_new: bool
    """The catalogue had no record before, so none could be found gone."""


@dataclass(frozen=True)
class Compacted(Summary):
    """What `compact_catalogue()` did, and the size of the records as JSON and as they are kept."""

    json_bytes: int
    stored_bytes: int


@dataclass(frozen=True)
class Checks:
    """Checks in a row that had one verdict."""

    verdict: Verdict
    first: datetime
    last: datetime
    times: int
    detail: str


@dataclass(frozen=True)
class CatalogueEntry:
    """All that a catalogue knows of one record."""

    record: Record
    raw_record: bytes
    """The record's bytes, if its fields cannot be read."""
    fault: str
    sha256: str
    """Of its data. It is empty until a check finds that good."""
    appeared: datetime
    went: datetime | None
    fate: Fate | None
    successor: ObjectId | None
    """Its copy if it has moved, or else its withdrawal."""
    accepted: datetime | None
    reason: str
    checks: list[Checks]


@dataclass(frozen=True)
class Change:
    """A record that a catalogue has gained or lost."""

    id: ObjectId
    time: datetime
    fate: Fate | None
    """None if the record was added."""
    successor: ObjectId | None
    size: int
    path: str
