"""The keywords of a client and of its calls. What is left out has the C++ library's default."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, TypedDict

from st5800._records import Duration, PathName, Progress

if TYPE_CHECKING:
    from st5800.mock import SimulatedClock


class ClientOptions(TypedDict, total=False):
    """The keywords of `Client()`. They have the names that a profile gives them."""

    nodes: int | None
    """In each cell. By default, as many as have answered."""
    requests_per_node: int
    retry_for: Duration
    """How long a call keeps trying after its first failure: 30 s. Zero turns retries off."""
    connect_timeout: Duration
    stall_timeout: Duration
    commit_timeout: Duration
    query_timeout: Duration
    byte_limit: int
    max_page_size: int
    spool_dir: PathName | None
    """Where large sources of unknown size wait to be sent, and large sorts are done."""
    ca_file: PathName | None
    proxy: str | None
    address_map: Mapping[str, str]
    """The address to use for each `HOST:PORT` that the cells give for themselves."""
    gone_cells: Iterable[int]
    """Cells that have left the hive for good, so that answers are whole without them."""
    clock: SimulatedClock | None
    seed: int | None
    """Fixes the jitter of retries and the choice among cells."""


class StoreOptions(TypedDict, total=False):
    """The keywords of `Client.store()` and `Client.store_metadata()`."""

    progress: Progress | None
    cell: int | None
    """Store here, instead of in a cell chosen by free space."""
    sha1: str | bytes | None
    """Raise `IntegrityError`, and store nothing, unless the data has this digest."""
    sha256_field: str
    """A field to fill with the SHA-256 of the data, which is then read twice."""
    store_id: str | bytes | None
    """For a caller with a journal: 16 random bytes that it has written there first."""
    resume: bool
    """An earlier run may have made the store with this `store_id`, so look before sending."""
    at_most_once: bool
    """Where a lost reply cannot be settled, raise `OutcomeUnknownError` and do not store again."""
    allow_read_only: bool


class ItemOptions(TypedDict, total=False):
    """The keywords of `Client.amend()`, `Client.replace()` and `Client.withdraw()`."""

    progress: Progress | None
    accept_partial: bool
    """Amend or replace even if the hive cannot rule out a later version."""
    path_field: str
    sha256_field: str
    mtime_field: str


class QueryOptions(TypedDict, total=False):
    """The further keywords of `Client.query()`."""

    limit: int | None
    current: bool
    """Only the current version of each item."""
    sort: str | None
    """A field to order by. A cell cannot sort, so every match is read before the first row."""
    descending: bool
    resume_from: str | None
    """The `position` of earlier results of the same query."""
    accept_partial: bool
    """End quietly even if rows may be missing. The results' `complete` then tells."""
    page_size: int


class ChangeOptions(TypedDict, total=False):
    """The further keywords of `Client.changes()`."""

    since: str | None
    """The `position` of an earlier call with the same condition. Without it, all are new."""
    accept_partial: bool


class CountByOptions(TypedDict, total=False):
    """The keywords of `Client.count_by()`."""

    current: bool
    order: Literal["commonest_first", "ascending", "descending"]
    limit: int | None
    """Only the first so many values."""
