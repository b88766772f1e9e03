"""An object's data as a file."""

from __future__ import annotations

import errno
import hashlib
import io
import operator
import os
from typing import TYPE_CHECKING

from st5800._errors import IntegrityError
from st5800._records import SystemRecord

if TYPE_CHECKING:
    from typing_extensions import Buffer

    from st5800._client import Client

_FIRST_BLOCK = 256 << 10
_LARGEST_BLOCK = 16 << 20


class _Blocks(io.RawIOBase):
    """Fetches a range at a time, and larger ones while it is read in order."""

    mode = "rb"

    def __init__(self, archive: Client, record: SystemRecord) -> None:
        self.name = record.id
        self._archive = archive
        self._record = record
        self._position = 0
        self._block = b""
        self._block_start = 0
        self._digest = hashlib.sha1(usedforsecurity=False)
        self._digested = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._record.size}
        if whence not in origins:
            raise io.UnsupportedOperation(f"cannot seek with a whence of {whence}")
        position = origins[whence] + operator.index(offset)
        if position < 0:
            # As on a disk, since zipfile and others try a seek from the end and catch OSError.
            raise OSError(errno.EINVAL, f"cannot seek to {position}, which is before the start")
        self._position = position
        return position

    def readinto(self, buffer: Buffer, /) -> int:
        room = memoryview(buffer).cast("B")
        within = self._position - self._block_start
        if not 0 <= within < len(self._block):
            ahead = min(2 * within, _LARGEST_BLOCK) if within == len(self._block) else 0
            self._block = self._fetch(max(_FIRST_BLOCK, ahead, len(room)))
            self._block_start, within = self._position, 0
        part = memoryview(self._block)[within : within + len(room)]
        self._pass_over(part)
        room[: len(part)] = part
        return len(part)

    def readall(self) -> bytes:
        data = self._fetch(self._record.size)
        if self._position == 0:
            self._position = len(data)  # The library has checked it.
        else:
            self._pass_over(memoryview(data))
        return data

    def close(self) -> None:
        self._block = b""
        super().close()

    def _fetch(self, length: int) -> bytes:
        return self._archive.retrieve(self._record, offset=self._position, length=length)

    def _pass_over(self, part: memoryview) -> None:
        """Moves on, unless `part` ends a reading from the start that does not match the digest."""
        start, end = self._position, self._position + len(part)
        if start == 0:
            self._digest, self._digested = hashlib.sha1(usedforsecurity=False), 0
        if start <= self._digested < end:
            self._digest.update(part[self._digested - start :])
            self._digested = end
        if end == self._digested == self._record.size:
            found = self._digest.hexdigest()
            if found != self._record.sha1:
                self._block = b""  # The damage may have been on the way.
                raise IntegrityError(
                    f"cannot read {self.name}: its data has the SHA-1 {found}, "
                    f"and its record says {self._record.sha1}"
                )
        self._position = end


class ObjectFile(io.BufferedReader):
    """A seekable binary file with one object's data, from `Client.open()`.

    A reader that goes through it in order, from start to end, gets `IntegrityError` in place of
    the last bytes if they do not match the digest. A cell has no digest of a part, so other reads
    are checked only by their length.
    """

    def __init__(self, archive: Client, record: SystemRecord) -> None:
        super().__init__(_Blocks(archive, record), 64 << 10)
        self.record = record
        self.size = record.size
