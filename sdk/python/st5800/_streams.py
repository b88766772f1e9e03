"""Turns what a caller gives as a source or sink into one of the forms that the C++ half takes."""

from __future__ import annotations

import inspect
import io
import mmap
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Real
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from st5800._errors import LocalIOError

if TYPE_CHECKING:
    from typing_extensions import Buffer
else:
    Buffer = bytes | bytearray | memoryview | mmap.mmap


class Readable(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Array(Protocol):
    """Before Python 3.12, NumPy's types do not say that an array is a buffer."""

    def tobytes(self) -> bytes: ...


Source: TypeAlias = os.PathLike[str] | Buffer | Array | Readable
Sink: TypeAlias = os.PathLike[str] | Buffer | Array | Writable


def _buffer_format(given: Any) -> str | None:
    try:
        with memoryview(given) as view:
            return view.format
    except TypeError:
        return None


def _kind_of(given: object, role: str, method: str) -> str:
    if isinstance(given, str):
        raise TypeError(
            f"a str is not taken as a {role}, since it could be a path or data: "
            "write pathlib.Path(name), or text.encode() for data to store"
        )
    if isinstance(given, io.TextIOBase):
        raise TypeError(f"the {role} is a text file: open it in binary mode, or pass its .buffer")
    if (form := _buffer_format(given)) is not None:
        if "O" in re.sub(":.*?:", "", form):  # The names of a structure's fields are in colons.
            raise TypeError(f"the {role} holds Python objects, and not their data")
        return "buffer"
    # Some open files have a path too, and py.path objects can read() and write().
    if isinstance(given, os.PathLike) and not hasattr(given, "close"):
        return "path"
    if inspect.iscoroutinefunction(getattr(given, method, None)):
        raise TypeError(f"the {role}'s {method}() is async; give a path or an ordinary file")
    if hasattr(given, method):
        return "file"
    raise TypeError(
        f"a {role} must be a path, a buffer or a binary file, not {type(given).__name__}"
    )


def as_source(source: Any) -> object:
    if _kind_of(source, "source", "read") != "file":
        return source

    def read(offset: int, most: int) -> bytes:
        data: bytes | None = source.read(most)
        if data is None:
            raise LocalIOError("cannot store from a non-blocking file that has no data yet")
        return data

    if not (hasattr(source, "seekable") and source.seekable()):
        return None, read
    origin = source.tell()
    source.seek(0, os.SEEK_END)
    size = source.tell() - origin
    source.seek(origin)
    if size <= 0:  # Files under /proc claim to be empty.
        return None, read

    def read_at(offset: int, most: int) -> bytes:
        if source.tell() != origin + offset:
            source.seek(origin + offset)
        data = read(offset, most)
        if offset + len(data) == size and source.read(1):
            raise LocalIOError("cannot store a file that grew while it was read")
        return data

    return size, read_at


def _writer(file: Any) -> Callable[[bytes], None]:
    def write(data: bytes) -> None:
        while data:
            count = file.write(data)
            if type(count) is int and count == len(data):
                return  # The usual case, spared the checks below, which cost more than a write.
            if inspect.isawaitable(count):
                raise TypeError("the sink's write() is async; give a path or an ordinary file")
            raw = isinstance(file, io.RawIOBase)
            if raw and count is None:
                raise LocalIOError("cannot write to a non-blocking file that is full")
            if count is True or not isinstance(count, Real):
                return  # Many a write() takes everything, and does not say so.
            taken = int(float(count))
            # From any other sink, a smaller count could also be what it made of the bytes.
            if taken < (1 if raw else len(data)):
                raise LocalIOError(
                    f"the sink's write() returned {count} for {len(data)} bytes: "
                    "it must take them all, or some if it is an io.RawIOBase"
                )
            data = data[taken:]

    return write


@contextmanager
def as_sink(sink: Any) -> Iterator[object]:
    kind = _kind_of(sink, "sink", "write")
    if kind == "file":
        yield _writer(sink)
        if hasattr(sink, "flush"):
            sink.flush()
    elif kind == "buffer" and memoryview(sink).readonly:
        raise TypeError(f"the sink is a {type(sink).__name__} that cannot be written to")
    else:
        yield sink
