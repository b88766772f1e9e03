"""An archive as a read-only fsspec file system, for pandas, Dask and the like.

    pandas.read_csv("st5800://HOST:PORT/tables/1912.csv")

Its files are the current versions of items, at their `file.path`.
"""

from __future__ import annotations

import errno
import functools
import os
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from fsspec import AbstractFileSystem
from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.utils import isfilelike

from st5800 import (
    Client,
    IntegrityError,
    InvalidArgumentError,
    NotFoundError,
    ObjectFile,
    SystemRecord,
    bulk,
)

__all__ = ["ArchiveFileSystem"]


class _Check:
    """Reads a whole object for its digest, once for all the threads that want parts of it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._has_passed = False

    def run(self, archive: Client, record: SystemRecord) -> None:
        with self._lock:
            if self._has_passed:
                return
            try:
                archive.retrieve(record, Path(os.devnull))
            except IntegrityError:  # The damage may have been on the way.
                archive.retrieve(record, Path(os.devnull))
            self._has_passed = True


# Not kept in a file system, since fsspec makes one for each thread.
@functools.lru_cache(maxsize=10_000)
def _check_of(host: str, record: SystemRecord, process: int) -> _Check:
    return _Check()


def _depth(path: str) -> int:
    return path.count("/")


def _describe(host: str, entry: bulk.TreeEntry) -> dict[str, Any]:
    name, record = f"{host}/{entry.path}", entry.record
    if record is None:
        return _folder(name)
    return {
        "name": name,
        "type": "file",
        "size": record.size,
        "mtime": entry.mtime,
        "created": record.created,
        "id": record.id,
        "sha1": record.sha1,
        "shared": entry.shared,
    }


def _folder(path: str) -> dict[str, Any]:
    return {"name": path.rstrip("/"), "type": "directory", "size": 0}


class ArchiveFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """A path is `HOST/PATH`, where the host is an address or a profile's name.

    `options` are those of `Client`, with `fields`, `view` and `schema` as in `bulk.list_files()`.
    No listing is cached.

    A cell has no digest of a part of an object. So before the first read from the middle of one,
    all of it is fetched and checked, once in a process. `check_parts=False` saves that.
    """

    protocol = "st5800"

    def __init__(self, check_parts: bool = True, **options: Any) -> None:
        super().__init__()
        self._checks_parts = check_parts
        self._tree: Any = {key: options.pop(key, None) for key in ("fields", "view", "schema")}
        # fsspec and its users give these to every file system.
        for key in ("use_listings_cache", "listings_expiry_time", "max_paths"):
            options.pop(key, None)
        self._connect = functools.cache(functools.partial(Client.from_profile, **options))

    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        host, *names = super()._strip_protocol(path).split("/")
        return "/".join([host, *(name for name in names if name not in ("", "."))])

    def _split(self, path: str) -> tuple[str, str]:
        # A name may hold `?`, `#` and `%`, so this is not read as a URL.
        host, _, within = self._strip_protocol(path).partition("/")
        if not host:
            raise InvalidArgumentError(f"'{path}' has no host: write st5800://HOST/PATH")
        return host, within

    def _list(self, path: str, recursive: bool = False) -> list[dict[str, Any]]:
        host, within = self._split(path)
        entries = bulk.list_files(self._connect(host), within, recursive=recursive, **self._tree)
        return [_describe(host, entry) for entry in entries]

    def _file(self, path: str) -> tuple[Client, SystemRecord]:
        host, within = self._split(path)
        record = bulk.find_file(self._connect(host), within, **self._tree).record
        assert record is not None
        return self._connect(host), record

    def _checker(self, path: str, record: SystemRecord) -> Callable[[], None]:
        if not self._checks_parts:
            return lambda: None
        host = self._split(path)[0]
        return lambda: _check_of(host, record, os.getpid()).run(self._connect(host), record)

    def _look_up(self, path: str) -> dict[str, Any]:
        path = self._strip_protocol(path)
        listing = self._list(path)
        is_file = listing and _depth(listing[0]["name"]) == _depth(path)
        return listing[0] if is_file else _folder(path)

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        listing = self._list(path)
        return listing if detail else [info["name"] for info in listing]

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        info = self._look_up(path)
        if info.get("shared"):
            self._file(path)  # It raises, and names the items.
        return info

    def find(
        self,
        path: str,
        maxdepth: int | None = None,
        withdirs: bool = False,
        detail: bool = False,
        **kwargs: Any,
    ) -> Any:
        """In one listing, since each takes the cell a pass over all its paths."""
        path = self._strip_protocol(path)
        try:
            listing = self._list(path, recursive=maxdepth != 1)
        except NotFoundError:
            listing = []
        top = _depth(path)
        if listing and _depth(listing[0]["name"]) > top:
            listing.append(_folder(path))
        # If a file and a folder have one name, it is the file that stays.
        found = {
            info["name"]: info
            for info in sorted(listing, key=lambda info: (info["name"], info["type"]))
            if (withdirs or info["type"] == "file")
            and (maxdepth is None or _depth(info["name"]) - top <= maxdepth)
        }
        return found if detail else list(found)

    # fsspec's own versions of these four take any error, such as an outage, to mean "no such file".
    def _type(self, path: str) -> str | None:
        try:
            return str(self._look_up(path)["type"])
        except NotFoundError:
            return None

    def exists(self, path: str, **kwargs: Any) -> bool:
        return self._type(path) is not None

    def isfile(self, path: str) -> bool:
        return self._type(path) == "file"

    def isdir(self, path: str) -> bool:
        return self._type(path) == "directory"

    def walk(
        self,
        path: str,
        maxdepth: int | None = None,
        topdown: bool = True,
        on_error: str | Callable[[OSError], object] | None = None,
        **kwargs: Any,
    ) -> Iterator[Any]:
        def raise_unless_absent(error: OSError) -> None:
            if not isinstance(error, NotFoundError):
                raise error

        yield from super().walk(path, maxdepth, topdown, on_error or raise_unless_absent, **kwargs)

    def modified(self, path: str) -> datetime:
        host, within = self._split(path)
        return bulk.find_file(self._connect(host), within, **self._tree).mtime

    def created(self, path: str) -> datetime:
        return self._file(path)[1].created

    def _open(self, path: str, mode: str = "rb", **kwargs: Any) -> ObjectFile:
        if mode != "rb":
            self._refuse(path)
        archive, record = self._file(path)
        return ObjectFile(archive, record, self._checker(path, record))

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        archive, record = self._file(path)
        part = range(record.size)[start:end]
        if len(part) != record.size:
            self._checker(path, record)()
        return archive.retrieve(record, offset=part.start, length=len(part))

    def get_file(
        self,
        rpath: str,
        lpath: Any = None,
        callback: Any = DEFAULT_CALLBACK,
        outfile: Any = None,
        **kwargs: Any,
    ) -> None:
        """A file gets its name only once it is whole and checked."""
        sink = outfile if outfile is not None else lpath
        if not isfilelike(sink):
            sink = Path(sink)
            # Older releases of fsspec would let such a name lead out of the destination.
            if ".." in Path(rpath).parts and ".." in sink.parts:
                raise InvalidArgumentError(f"{rpath} has '..' in it: use bulk.get_files()")
            if self.isdir(rpath):
                sink.mkdir(parents=True, exist_ok=True)
                return
            sink.parent.mkdir(parents=True, exist_ok=True)
        archive, record = self._file(rpath)
        callback.set_size(record.size)
        archive.retrieve(record, sink, progress=lambda done, _: callback.absolute_update(done))

    def _refuse(self, path: str, *args: Any, **kwargs: Any) -> NoReturn:
        raise OSError(errno.EROFS, "st5800:// is read-only; store with st5800.Client", path)

    mkdir = makedirs = rmdir = rm_file = cp_file = _refuse
