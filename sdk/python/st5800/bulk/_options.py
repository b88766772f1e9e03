"""The keywords of runs over collections. What is left out has the C++ library's default."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Literal, TypeAlias, TypedDict

from st5800._builder import Where
from st5800._errors import Error
from st5800._records import Duration, Metadata, ObjectId, PathName, Value
from st5800.bulk._results import (
    Annotated,
    Finding,
    IngestedFile,
    Status,
    WithdrawalPlan,
    WithdrawnItem,
)

FieldMap: TypeAlias = Mapping[str, str]
"""The cell's name for a field: `{"file.path": "doc.where"}`. An empty one leaves the field out."""


class RunOptions(TypedDict, total=False):
    """The keywords of every run."""

    progress: Callable[[Status], object] | None
    on_failure: Callable[[Error], object] | None
    """Gets each item that fails. By default that is logged as an error."""
    on_notice: Callable[[str], object] | None
    """Gets what is no failure but should be known. By default that is logged as a warning."""
    jobs: int | None
    """The most items at once. Below it, a run finds its own number."""


class Selection(TypedDict, total=False):
    """Which records a run is for, as in `Client.query()`."""

    where: Where
    parameters: Iterable[Value]
    fields: FieldMap | None


class SheetOptions(TypedDict, total=False):
    """A sheet of fields, and what it cannot always tell by itself."""

    sheet: PathName | None
    """A CSV, .xlsx or .ods file."""
    worksheet: str
    columns: Mapping[str, str]
    """For a heading, what to read in its place: a field, `path` or `id`. Empty passes over it."""
    encoding: str
    date_order: Literal["dmy", "mdy"] | None
    decimal: Literal["point", "comma"] | None
    time_zone: str


class TreeOptions(Selection, total=False):
    """Which records are in a tree of files, and where."""

    view: str | None
    """The name of a view, which lays records out by other fields than `file.path`."""
    schema: Iterable[PathName] | None
    """The schema files that have that view, unless it is in the built-in one."""


class IngestOptions(RunOptions, SheetOptions, total=False):
    """The keywords of `ingest()`."""

    metadata: Metadata
    """For every file. A row of the sheet outranks it."""
    prefix: str
    """A folder to put before every path."""
    exclude: Iterable[str]
    """Shell patterns for files and folders to leave out."""
    as_versions: bool
    """Other data for a path is its next version, even if nothing shows that it is the same file."""
    plain: bool
    """Take a BagIt bag as any other tree."""
    remove_withdrawn: bool
    fields: FieldMap | None
    journal: PathName | None
    dry_run: bool
    on_file: Callable[[IngestedFile], object] | None


class ExportOptions(RunOptions, Selection, total=False):
    """The keywords of `export_bag()`."""

    until: datetime | None
    """The run is not whole unless the cell vouches for all that was stored before this time."""
    remove_withdrawn: bool
    """Delete from the bag what has been withdrawn since."""


class VerifyOptions(RunOptions, Selection, total=False):
    """The keywords of `verify()`."""

    bag: PathName | None
    """A bag that should hold just what the cell does."""
    catalogue: PathName | None
    report: PathName | None
    html: PathName | None
    sums: PathName | None
    until: datetime | None
    restart: bool
    """False goes on with an unfinished run."""
    older_than: Duration | None
    """This and the next two make it a rolling check, of what was checked longest ago."""
    max_bytes: int | None
    max_time: Duration | None
    on_finding: Callable[[Finding], object] | None


class MirrorOptions(RunOptions, total=False):
    """The keywords of `mirror()` and `follow()`."""

    fields: FieldMap | None
    journal: PathName | None
    until: datetime | None
    remove_withdrawn: bool
    """Delete from the target what the source has withdrawn."""
    full: bool
    """List the whole source, and not only its changes."""
    dry_run: bool
    on_copy: Callable[[ObjectId, ObjectId], object] | None
    """Gets the OIDs of each original and its copy."""


class AnnotateOptions(RunOptions, Selection, SheetOptions, total=False):
    """The keywords of `annotate()`. Give one of `ids`, `where` and `sheet`."""

    ids: Iterable[str]
    set: Metadata
    unset: Iterable[str]
    accept_partial: bool
    dry_run: bool
    on_record: Callable[[Annotated], object] | None


class WithdrawOptions(RunOptions, Selection, total=False):
    """The keywords of `withdraw()`. Give either `ids` or `where`."""

    ids: Iterable[str]
    dry_run: bool
    confirm: Callable[[WithdrawalPlan], bool] | None
    """Is asked once before anything is deleted. False raises `CancelledError`."""
    on_item: Callable[[WithdrawnItem], object] | None


class GetOptions(RunOptions, TreeOptions, total=False):
    """The keywords of `get_files()`."""

    path: str
    """Only this file, or what is in this folder."""


class SyncOptions(RunOptions, total=False):
    """The keywords of `sync_catalogue()`."""

    catalogue: PathName | None
    """By default the hive's own, in the user's state directory."""
    full: bool
    """Look for every record, and not only the next 50,000."""
    until: datetime | None


class AcceptOptions(RunOptions, total=False):
    """The keywords of `accept_losses()`. Give either `ids` or `all`."""

    ids: Iterable[str]
    all: bool
    reason: str
    dry_run: bool
    on_record: Callable[[ObjectId], object] | None
