"""An archive as a read-only fsspec file system, for pandas, Dask and the like.

    pandas.read_csv("st5800://HOST:PORT/tables/1912.csv")

Its files are the current versions of items, at their `file.path`.
"""

from __future__ import annotations

import errno
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from fsspec import AbstractFileSystem
from fsspec.callbacks import DEFAULT_CALLBACK
from fsspec.utils import isfilelike, stringify_path

from st5800 import Client, NotFoundError, ObjectFile, SystemRecord, bulk

__all__ = ["ArchiveFileSystem"]

_SCHEME = "st5800://"


def _depth(path: str) -> int:
    return sum(name not in ("", ".") for name in path.split("/"))


def _describe(entry: bulk.TreeEntry) -> dict[str, Any]:
    if entry.record is None:
        return _folder(entry.path)
    record = entry.record
    return {
        "name": entry.path,
        "type": "file",
        "size": record.size,
        "mtime": entry.mtime,
        "created": record.created,
        "id": record.id,
        "sha1": record.sha1,
    }


def _folder(path: str) -> dict[str, Any]:
    return {"name": path.rstrip("/"), "type": "directory", "size": 0}


class ArchiveFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """`host` is an address or a profile's name, and `options` are those of `Client`.

    `fields`, `view` and `schema` lay out the tree, as in `bulk.list_files()`. No listing is cached.
    """

    protocol = "st5800"

    def __init__(self, host: str, **options: Any) -> None:
        super().__init__()
        self.host = host
        self._tree: Any = {key: options.pop(key, None) for key in ("fields", "view", "schema")}
        # fsspec and its users give these to every file system.
        for key in ("use_listings_cache", "listings_expiry_time", "max_paths"):
            options.pop(key, None)
        self.client = Client.from_profile(host, **options)

    # A name may hold `?`, `#` and `%`, so the rest of a URL is taken as it is.
    @classmethod
    def _strip_protocol(cls, path: Any) -> Any:
        if isinstance(path, list):
            return [cls._strip_protocol(each) for each in path]
        text = stringify_path(path)
        if text.startswith(_SCHEME):
            text = text.removeprefix(_SCHEME).partition("/")[2]
        return text.strip("/")

    @staticmethod
    def _get_kwargs_from_urls(path: str) -> dict[str, str]:
        host = path.removeprefix(_SCHEME).partition("/")[0]
        return {"host": host} if host and path.startswith(_SCHEME) else {}

    def unstrip_protocol(self, name: str) -> str:
        return name if name.startswith(_SCHEME) else f"{_SCHEME}{self.host}/{name}"

    def _list(self, path: str, recursive: bool = False) -> list[bulk.TreeEntry]:
        return bulk.list_files(
            self.client, self._strip_protocol(path), recursive=recursive, **self._tree
        )

    def _record(self, path: str) -> SystemRecord:
        record = bulk.find_file(self.client, self._strip_protocol(path), **self._tree).record
        assert record is not None
        return record

    def ls(self, path: str, detail: bool = True, **kwargs: Any) -> list[Any]:
        listing = [_describe(entry) for entry in self._list(path)]
        return listing if detail else [info["name"] for info in listing]

    def info(self, path: str, **kwargs: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        entries = self._list(path)
        is_file = entries and _depth(entries[0].path) == _depth(path)
        return _describe(entries[0]) if is_file else _folder(path)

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
            entries = self._list(path, recursive=maxdepth != 1)
        except NotFoundError:
            entries = []
        top = _depth(path)
        listing = [
            _describe(entry)
            for entry in entries
            if (withdirs or entry.record)
            and (maxdepth is None or _depth(entry.path) - top <= maxdepth)
        ]
        if withdirs and path and entries and _depth(entries[0].path) > top:
            listing.append(_folder(path))
        found = {info["name"]: info for info in sorted(listing, key=lambda info: info["name"])}
        return found if detail else list(found)

    # fsspec's own versions of these four take any error, such as an outage, to mean "no such file".
    def _type(self, path: str) -> str | None:
        try:
            return str(self.info(path)["type"])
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
        return bulk.find_file(self.client, self._strip_protocol(path), **self._tree).mtime

    def created(self, path: str) -> datetime:
        return self._record(path).created

    def _open(self, path: str, mode: str = "rb", **kwargs: Any) -> ObjectFile:
        if mode != "rb":
            self._refuse(path)
        return self.client.open(self._record(path))

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **kwargs: Any
    ) -> bytes:
        record = self._record(path)
        part = range(record.size)[start:end]
        return self.client.retrieve(record, offset=part.start, length=len(part))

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
            if self.isdir(rpath):
                sink.mkdir(parents=True, exist_ok=True)
                return
            sink.parent.mkdir(parents=True, exist_ok=True)
        record = self._record(rpath)
        callback.set_size(record.size)
        self.client.retrieve(record, sink, progress=lambda done, _: callback.absolute_update(done))

    def _refuse(self, path: str, *args: Any, **kwargs: Any) -> NoReturn:
        raise OSError(errno.EROFS, "st5800:// is read-only; store with st5800.Client", path)

    mkdir = makedirs = rmdir = rm_file = cp_file = _refuse
