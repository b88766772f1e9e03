"""A stand-in for a live cell, for tests. It runs in this process, and speaks real HTTP.

with st5800.mock.Cell() as cell:
    archive = st5800.Client(cell.address)
    archive.store(b"hello")
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias, TypedDict, Unpack

from st5800 import _native
from st5800._client import Client
from st5800._options import ClientOptions
from st5800._records import Duration, ObjectId, PathName

__all__ = ["Cell", "CellOptions", "Counters", "Effect", "Fault", "Operation", "SimulatedClock"]

Operation: TypeAlias = Literal[
    "schema",
    "date",
    "store",
    "store_metadata",
    "retrieve",
    "retrieve_metadata",
    "remove",
    "check_indexed",
    "query",
]
Effect: TypeAlias = Literal[
    "refuse",
    "not_ready",
    "error",
    "error_after",
    "reset_upload",
    "close_upload",
    "flip_upload",
    "lose_reply",
    "cut_reply",
    "short_reply",
    "fail_in_trailer",
    "flip_reply",
    "stall_reply",
    "silence",
    "delay",
    "skip_index",
    "rebuild_index",
    "foreign_reply",
    "trickle_reply",
    "vanish",
]


class CellOptions(TypedDict, total=False):
    """The further keywords of `Cell()`. What is left out has the C++ library's default."""

    host: str
    port: int
    """By default, a free one."""
    data: PathName | None
    """Where objects are kept. By default, a temporary directory that goes with the cell."""
    schema: Iterable[PathName] | None
    """Schema files to add to the factory fields, in place of the built-in one."""
    nodes: int
    cells: int
    """A single cell has the id 0. The cells of a hive have ids from 1."""
    quirks: bool
    """Have Sun's own bugs."""
    threads_per_node: int | None
    byte_limit: int | None
    query_memory: int
    capacity: int | None
    index_lag: Duration
    """How long a new record takes to reach the index by itself."""
    overload_timeout: Duration
    seed: int | None
    """With a simulated clock, the same requests then get the same OIDs, times and faults."""
    node_rate: int | None
    allowed_hosts: Iterable[str]
    allowed_networks: Iterable[str]
    read_only: bool


class Fault(TypedDict, total=False):
    """The keywords of `Cell.inject()`. A fault applies to the requests that meet them all."""

    operation: Operation | None
    cell: int | None
    node: int | None
    skip: int
    """Matching requests to let through first."""
    count: int | None
    """How often it fires: by default once, or always if it has a `duration` or `probability`."""
    duration: Duration | None
    """From now, on the cell's clock."""
    probability: float | None
    offset: int
    """The byte of the data at which it acts."""
    status: int | None
    message: str
    delay: Duration
    """In real time."""
    retry_after: Duration | None


@dataclass(frozen=True)
class Counters:
    """What a cell has served."""

    requests: int
    by_operation: dict[Operation, int]
    connections: int
    peak_requests: int
    peak_connections: int
    largest_page: int
    largest_budget: int


class SimulatedClock:
    """A clock on which sleeping takes no time, so a test of a 30 s failover takes milliseconds.

    Give the same one to a `Cell` and its clients, as `Cell.client()` does.
    """

    def __init__(self) -> None:
        self._native = _native.SimulatedClock()

    def now(self) -> float:
        """Seconds since some moment, like `time.monotonic()`."""
        return self._native.now()

    def advance(self, time: Duration) -> None:
        """Moves the clock on, as a sleep would."""
        self._native.advance(time)


class Cell:
    """A running cell, or a hive of them. It listens until it is closed, collected or Python exits.

    See `CellOptions` for the keywords.
    """

    def __init__(
        self, *, clock: SimulatedClock | None = None, **options: Unpack[CellOptions]
    ) -> None:
        self.clock = clock
        self._native = _native.make_cell(clock._native if clock else None, options)
        self._close = weakref.finalize(self, self._native.close)
        self.address = self._native.address(None)
        """`HOST:PORT` of the first cell."""

    def close(self) -> None:
        """Stops it, and removes its data unless that is in a directory of yours."""
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def client(self, **options: Unpack[ClientOptions]) -> Client:
        """A new client of this cell, on the cell's clock."""
        options.setdefault("clock", self.clock)
        return Client(self.address, **options)

    def cells(self) -> dict[int, str]:
        """The address of each cell, by its id."""
        return {cell: self._native.address(cell) for cell in self._native.cells()}

    def inject(self, effect: Effect, **fault: Unpack[Fault]) -> int:
        """Adds a fault, and returns its id. One that could never fire is refused. See `Fault`."""
        return self._native.inject(effect, fault)

    def fired(self, fault: int) -> int:
        """How often a fault has fired."""
        return self._native.fired(fault)

    def clear_faults(self) -> None:
        """Ends every fault."""
        self._native.clear_faults()

    def stop_node(self, node: int, cell: int | None = None) -> None:
        """Resets a node's connections, and gives its share of new ones to the other nodes."""
        self._native.stop_node(node, cell)

    def start_node(self, node: int, cell: int | None = None) -> None:
        """Undoes `stop_node()`."""
        self._native.start_node(node, cell)

    def add_cell(self) -> int:
        """Grows the hive, and returns the new cell's id."""
        return self._native.add_cell()

    def set_capacity(self, cell: int, size: int) -> None:
        """Sets the bytes of data that a cell holds when it is full."""
        self._native.set_capacity(cell, size)

    def set_clock_offset(self, cell: int, offset: Duration) -> None:
        """Sets one cell's clock ahead, or if negative behind."""
        self._native.set_clock_offset(cell, offset)

    def extend_schema(self, xml: str) -> None:
        """Merges a schema file's text into the running schema."""
        self._native.extend_schema(xml)

    def records(self) -> list[ObjectId]:
        """Every record, indexed or not, in order."""
        return self._native.records()

    def corrupt(self, id: str, offset: int = 0) -> None:
        """Changes a byte of a record's data on disk, as decay would."""
        self._native.corrupt(id, offset)

    def rewrite_record(self, id: str, document: bytes) -> None:
        """Replaces a record's metadata document, which is then served byte for byte."""
        self._native.rewrite_record(id, document)

    def counters(self) -> Counters:
        """What it has served since it started, or since `reset_counters()`."""
        return self._native.counters()

    def reset_counters(self) -> None:
        """Sets the counters to zero."""
        self._native.reset_counters()
