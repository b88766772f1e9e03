"""An object's data as a file."""

from __future__ import annotations

import errno
import hashlib
import io
import operator
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

from st5800._errors import IntegrityError
from st5800._records import SystemRecord

if TYPE_CHECKING:
    from st5800._client import Client

_FIRST_BLOCK = 256 << 10
_LARGEST_BLOCK = 16 << 20


class ObjectFile(io.BufferedIOBase):
    """A seekable binary file with one object's data, from `Client.open()`. It is for one thread.

    A reader that goes through it in order, from start to end, gets `IntegrityError` in place of
    the last bytes if they do not match the digest. A cell has no digest of a part, so other reads
    are checked only by their length. A read that raises has not moved, and can be tried again;
    after `IntegrityError`, try from the start.
    """

    mode = "rb"

    def __init__(
        self,
        archive: Client,
        record: SystemRecord,
        before_jump: Callable[[], object] = lambda: None,
    ) -> None:
        self.record = record
        self.name = record.id
        self.size = record.size
        self._archive = archive
        self._before_jump = before_jump  # Comes before a read that the digest will not cover.
        self._position = 0
        self._block = b""
        self._block_start = 0
        self._digest = hashlib.sha1(usedforsecurity=False)
        self._digested = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def close(self) -> None:
        self._block = b""
        super().close()

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        self._check_open()
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}
        if whence not in origins:
            raise io.UnsupportedOperation(f"cannot seek with a whence of {whence}")
        position = origins[whence] + operator.index(offset)
        if position < 0:
            # As on a disk, since zipfile and others try a seek from the end and catch OSError.
            raise OSError(errno.EINVAL, f"cannot seek to {position}, which is before the start")
        self._position = position
        return position

    def read(self, size: int | None = -1, /) -> bytes:
        return self._pass_over(self._ahead(self._count(size)))

    def read1(self, size: int | None = -1, /) -> bytes:
        return self.read(min(self._count(size), _FIRST_BLOCK))

    def readline(self, size: int | None = -1, /) -> bytes:
        most, count = self._count(size), 256
        while True:
            data = self._ahead(min(count, most))
            end = data.find(b"\n") + 1
            if end or len(data) < count:
                return self._pass_over(data[: end or None])
            count *= 4

    def _count(self, size: int | None) -> int:
        return self.size if size is None or size < 0 else operator.index(size)

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file")

    def _ahead(self, count: int) -> bytes:
        """The next bytes. It fetches larger blocks for as long as it is read in order."""
        self._check_open()
        count = min(count, self.size - self._position)
        if count <= 0:
            return b""
        within = self._position - self._block_start
        if self._position not in (0, self._digested) and len(self._block) != self.size:
            self._before_jump()
        if not 0 <= within <= len(self._block) - count:
            goes_on = 0 <= within <= len(self._block)
            wanted = max(_FIRST_BLOCK, min(2 * len(self._block), _LARGEST_BLOCK) if goes_on else 0)
            length = max(count, wanted // count * count)  # So that equal reads use all of it.
            self._block = self._archive.retrieve(self.record, offset=self._position, length=length)
            self._block_start, within = self._position, 0
        return self._block[within : within + count]

    def _pass_over(self, data: bytes) -> bytes:
        """Moves on, unless `data` ends a reading from the start that does not match the digest."""
        start, end = self._position, self._position + len(data)
        if data and len(self._block) != self.size:  # The library checks what it fetches whole.
            if start == 0:
                self._digest, self._digested = hashlib.sha1(usedforsecurity=False), 0
            if start <= self._digested < end:
                self._digest.update(memoryview(data)[self._digested - start :])
                self._digested = end
            if end == self._digested == self.size and self._digest.hexdigest() != self.record.sha1:
                self._block = b""  # The damage may have been on the way.
                raise IntegrityError(
                    f"cannot read {self.name}: its data has the SHA-1 {self._digest.hexdigest()}, "
                    f"and its record says {self.record.sha1}"
                )
        self._position = end
        return data
