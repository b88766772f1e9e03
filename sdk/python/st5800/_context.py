"""Time limits and cancellation."""

from contextvars import ContextVar
from typing import Self

from st5800 import _native
from st5800._records import Duration

scopes: ContextVar[tuple[_native.Scope, ...]] = ContextVar("st5800.scopes", default=())


class Context:
    """Ends the calls inside its `with` block early, whatever they are waiting for.

        with st5800.Context(timeout=5):
            data = archive.retrieve(id)

    They raise `DeadlineExceededError` once `timeout` has passed, counted from when the context
    was made, and `CancelledError` after `cancel()`. Contexts nest, and threads may share one. A
    task inherits those in which it was made, and a thread does not.
    """

    def __init__(self, timeout: Duration | None = None) -> None:
        self._scope = _native.Scope(timeout)

    def cancel(self) -> None:
        """Ends its calls, and any later ones. Any thread may do this."""
        self._scope.cancel()

    def __enter__(self) -> Self:
        scopes.set((*scopes.get(), self._scope))
        return self

    def __exit__(self, *exception: object) -> None:
        inner = list(reversed(scopes.get()))
        inner.remove(self._scope)
        scopes.set(tuple(reversed(inner)))
