"""A client for Sun StorageTek 5800 ("Honeycomb") object archives.

    archive = st5800.Client("localhost:8080")
    stored = archive.store(Path("harbour.tif"), {"dc.title": "Harbour"})
    for row in archive.query("dc.title LIKE ?", ["Harb%"], select=["dc.title"]):
        data = archive.retrieve(row.id)

A call returns the right and whole answer, or it raises `Error`. Start at `Client`. `st5800.bulk`
works on whole collections, `st5800.aio` is for asyncio, and `st5800.mock` has a cell for tests.
"""

from st5800 import _native, bulk, fn, mock
from st5800._builder import Condition, Term, Verbatim, Where, field
from st5800._client import Client
from st5800._context import Context
from st5800._errors import (
    BusyError,
    CancelledError,
    DeadlineExceededError,
    Error,
    FullError,
    IncompleteError,
    IntegrityError,
    InvalidArgumentError,
    LocalIOError,
    NotFoundError,
    OutcomeUnknownError,
    ProtocolError,
    RejectedError,
    SupersededError,
    UnavailableError,
)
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
    BudgetBranch,
    BudgetItem,
    CellStatus,
    Counters,
    Field,
    History,
    Metadata,
    ObjectId,
    Place,
    RawRecord,
    Record,
    Row,
    Stored,
    SystemRecord,
    Value,
    Version,
    Withdrawal,
    Withdrawn,
)
from st5800._results import Results
from st5800._streams import Sink, Source

__all__ = [
    "ITEM_SCHEMA",
    "Budget",
    "BudgetBranch",
    "BudgetItem",
    "BusyError",
    "CancelledError",
    "CellStatus",
    "ChangeOptions",
    "Client",
    "ClientOptions",
    "Condition",
    "Context",
    "CountByOptions",
    "Counters",
    "DeadlineExceededError",
    "Error",
    "Field",
    "FullError",
    "History",
    "IncompleteError",
    "IntegrityError",
    "InvalidArgumentError",
    "ItemOptions",
    "LocalIOError",
    "Metadata",
    "NotFoundError",
    "ObjectFile",
    "ObjectId",
    "OutcomeUnknownError",
    "Place",
    "ProtocolError",
    "QueryOptions",
    "RawRecord",
    "Record",
    "RejectedError",
    "Results",
    "Row",
    "Sink",
    "Source",
    "StoreOptions",
    "Stored",
    "SupersededError",
    "SystemRecord",
    "Term",
    "UnavailableError",
    "Value",
    "Verbatim",
    "Version",
    "Where",
    "Withdrawal",
    "Withdrawn",
    "bulk",
    "field",
    "fn",
    "mock",
]

__version__ = _native.version

ITEM_SCHEMA = _native.item_schema
"""A schema file that adds to a cell the fields for versions, origins and withdrawals."""
