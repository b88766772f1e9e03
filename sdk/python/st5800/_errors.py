"""One exception class for each of the library's error codes."""

from __future__ import annotations

import errno
import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from st5800.bulk import Summary

_by_code: dict[str, type[Error]] = {}


class Error(Exception):
    """The base of all that the library raises. Its text says what failed, and why.

    If a local file is the cause, it is also the `OSError` that fits, such as `PermissionError`.
    """

    code: ClassVar[str]
    """The C++ library's name for the kind of error, such as `not_found`."""
    hints: Sequence[str] = ()
    """Ways past the error. A traceback shows them."""
    may_have_stored: bool = False
    """A store failed, but may have left a whole object behind."""
    cell_message: str = ""
    """The cell's own words, which may quote metadata values."""
    node: str = ""
    attempts: int = 0
    http_status: int = 0
    summary: Summary | None = None
    """If a run over a collection raised it, what that run did."""
    failures: Sequence[Error] = ()
    """The errors of the first 100 items that failed in that run."""

    def __init_subclass__(cls, code: str = "") -> None:
        if code:
            cls.code = code
            cls.__module__ = "st5800"
            _by_code[code] = cls

    def __reduce__(self) -> tuple[Any, ...]:
        number = getattr(self, "errno", None) or 0
        return make_error, (self.code, str(self), number, (), {}), self.__dict__


class InvalidArgumentError(Error, ValueError, code="invalid_argument"):
    """Bad input was refused before it was sent. Nothing was changed."""


class NotFoundError(Error, FileNotFoundError, code="not_found"):
    """There is no such object, or no file with that path."""


class RejectedError(Error, RuntimeError, code="rejected"):
    """The cell refused the request, and would refuse it again."""


class FullError(Error, OSError, code="full"):
    """No cell that may take the object has room for it."""


class UnavailableError(Error, ConnectionError, code="unavailable"):
    """The cell kept failing until the retries ran out."""


class OutcomeUnknownError(Error, OSError, code="outcome_unknown"):
    """A store may or may not have happened, so a blind retry may make a duplicate."""


class IntegrityError(Error, OSError, code="integrity"):
    """Data did not match its size or digest."""


class IncompleteError(Error, RuntimeError, code="incomplete"):
    """Rows may be missing, or a run over a collection did not do all its work."""


class ProtocolError(Error, OSError, code="protocol"):
    """The reply is not one that a 5800 gives."""


class LocalIOError(Error, OSError, code="io"):
    """A local file or stream failed."""


class BusyError(Error, RuntimeError, code="busy"):
    """A call from inside a source or sink found no connection, or results had two readers."""


class CancelledError(Error, InterruptedError, code="cancelled"):
    """The call's `Context` was cancelled."""


class DeadlineExceededError(Error, TimeoutError, code="deadline_exceeded"):
    """The call's `Context` ran out of time."""


class SupersededError(Error, RuntimeError, code="superseded"):
    """The record is not its item's current version. Nothing was changed."""


@functools.cache
def _with_errno(code: str, number: int) -> type[Error]:
    kind, builtin = _by_code[code], type(OSError(number, ""))
    if issubclass(kind, builtin):
        return kind
    return type(kind.__name__, (kind, builtin), {"__module__": kind.__module__})


def make_error(
    code: str, message: str, os_error: int, hints: Sequence[str], attributes: Mapping[str, object]
) -> Error:
    """The exception for one of the library's errors."""
    kind = _by_code[code]
    if os_error and kind in (InvalidArgumentError, LocalIOError):
        kind = _with_errno(code, os_error)
    error = kind(message)
    if isinstance(error, OSError):
        usual = {"not_found": errno.ENOENT, "full": errno.ENOSPC}
        error.errno = usual.get(code, os_error) or None
    vars(error).update(attributes, hints=tuple(hints))
    for hint in hints:
        error.add_note(f"hint: {hint}")
    return error
