"""One function for each command."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Unpack

from st5800 import _native
from st5800._builder import Where, make_query
from st5800._client import Client
from st5800._records import Duration, PathName, Value
from st5800.bulk._options import (
    AcceptOptions,
    AnnotateOptions,
    ExportOptions,
    FieldMap,
    GetOptions,
    IngestOptions,
    MirrorOptions,
    RunOptions,
    SyncOptions,
    TreeOptions,
    VerifyOptions,
    WithdrawOptions,
)
from st5800.bulk._results import (
    Amount,
    CatalogueEntry,
    Change,
    Compacted,
    Stats,
    Summary,
    Synced,
    TreeEntry,
    Verification,
)
from st5800.bulk._run import (
    log_coverage,
    logger,
    native_of,
    require_one_of,
    run,
    translated,
    with_logging,
)


def ingest(archive: Client, tree: PathName, **options: Unpack[IngestOptions]) -> Summary:
    """Stores each regular file under `tree` that the cell does not have, or restores a bag.

    A file that has changed becomes the next version of its item. See `IngestOptions`.
    """
    return run(_native.ingest, native_of(archive), tree, options=options)


def export_bag(archive: Client, bag: PathName, **options: Unpack[ExportOptions]) -> Summary:
    """Writes objects and their records as a BagIt bag. See `ExportOptions`.

    `bag` must be new, empty, or from an earlier export of the same objects, which is then checked,
    repaired and added to.
    """
    given = translated(options, records_text=True)
    return run(_native.export_bag, native_of(archive), bag, options=given)


def verify(archive: Client, **options: Unpack[VerifyOptions]) -> Verification:
    """Reads objects back, and checks them against their digests and the catalogue.

    It raises `IntegrityError` if any is corrupt, and `IncompleteError` for any other verdict but
    `good`. See `VerifyOptions`.
    """
    return run(_native.verify, native_of(archive), options=translated(options, records_text=True))


def mirror(source: Client, target: Client, **options: Unpack[MirrorOptions]) -> Summary:
    """Copies each object that `target` lacks, with its fields and history. See `MirrorOptions`."""
    return run(_native.mirror, native_of(source), native_of(target), options=options)


def follow(
    source: Client,
    target: Client,
    *,
    interval: Duration = 10,
    on_pass: Callable[[Summary], object] | None = None,
    **options: Unpack[MirrorOptions],
) -> None:
    """`mirror()`, and then pass after pass for what is new, until its `Context` ends or Ctrl-C.

    It waits for a cell that is down, and tries failed items again. Only `on_pass` and `on_failure`
    tell how far it has come.
    """
    pace = {"interval": interval, "on_pass": on_pass}
    _native.follow(native_of(source), native_of(target), pace, with_logging(options, []))


def annotate(archive: Client, **options: Unpack[AnnotateOptions]) -> Summary:
    """`Client.amend()` for many records. See `AnnotateOptions`."""
    require_one_of(options, "ids", "where", "sheet")
    return run(_native.annotate, native_of(archive), options=translated(options))


def withdraw(archive: Client, *, reason: str, **options: Unpack[WithdrawOptions]) -> Summary:
    """`Client.withdraw()` for many items. See `WithdrawOptions`."""
    require_one_of(options, "ids", "where")
    given = translated({**options, "reason": reason})
    return run(_native.withdraw, native_of(archive), options=given)


def list_files(
    archive: Client, path: str = "", *, recursive: bool = False, **options: Unpack[TreeOptions]
) -> list[TreeEntry]:
    """What is in the folder `path`, or else the file that has that path, in order of name.

    Files are the current versions of items. Raises `NotFoundError` if there is neither.
    """
    entries: list[TreeEntry] = []
    given = translated({**options, "recursive": recursive})
    log_coverage(_native.list_files(native_of(archive), path, entries.append, given))
    return entries


def find_file(archive: Client, path: str, **options: Unpack[TreeOptions]) -> TreeEntry:
    """The one file that has this path. A folder, or a path that items share, is refused."""
    return _native.find_file(native_of(archive), path, translated(options))


def get_files(archive: Client, directory: PathName, **options: Unpack[GetOptions]) -> Summary:
    """Writes plain files below `directory`, or brings them up to date. See `GetOptions`."""
    return run(_native.get_files, native_of(archive), directory, options=translated(options))


def collect_stats(
    archive: Client,
    where: Where = None,
    parameters: Iterable[Value] = (),
    *,
    until: datetime | None = None,
    accept_partial: bool = False,
    progress: Callable[[Amount], object] | None = None,
) -> Stats:
    """Counts the matching objects by cell, size and month. It reads a row for each."""
    options = {"until": until, "accept_partial": accept_partial, "progress": progress}
    stats = _native.collect_stats(native_of(archive), make_query(where, parameters), options)
    log_coverage(stats)
    return stats


def sync_catalogue(archive: Client, **options: Unpack[SyncOptions]) -> Synced:
    """Adds to a catalogue what the hive has gained, and notes what it no longer has.

    A loss is no failure here: the result counts it, and `verify()` raises. See `SyncOptions`.
    """
    return run(_native.sync_catalogue, native_of(archive), options=options)


def take_changes(
    catalogue: PathName,
    on_change: Callable[[Change], object],
    *,
    on_end: Callable[[], object] | None = None,
    fields: FieldMap | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Gives what a catalogue has noticed since the last call, oldest first.

    If `on_change` or `on_end` raises, the next call gives the same changes again.
    """
    if not callable(on_change):
        raise TypeError("on_change must be a function, since the changes are given only once")
    given = {**options, "on_change": on_change, "on_end": on_end, "fields": fields}
    return run(_native.take_changes, catalogue, options=given)


def read_catalogue(
    catalogue: PathName, visit: Callable[[CatalogueEntry], object], **options: Unpack[RunOptions]
) -> Summary:
    """Gives `visit` every entry, in order of OID and in flat memory. It needs no cell."""
    return run(_native.read_catalogue, catalogue, visit, options=options)


def accept_losses(catalogue: PathName, **options: Unpack[AcceptOptions]) -> Summary:
    """Accepts that records are lost or changed, so that `verify()` passes. See `AcceptOptions`."""
    return run(_native.accept_losses, catalogue, options=options)


def compact_catalogue(catalogue: PathName, **options: Unpack[RunOptions]) -> Compacted:
    """Checks every entry of a catalogue, and makes the file smaller."""
    return run(_native.compact_catalogue, catalogue, options=options)


def remove_record(archive: Client, id: str) -> None:
    """`Client.remove()`, with a note by which this machine's catalogues know that it is no loss."""
    if why := _native.remove_record(native_of(archive), id):
        logger.warning("%s was deleted, but a catalogue will take it for lost: %s", id, why)
