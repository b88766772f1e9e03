"""Conditions, and the queries that are made of them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NoReturn, TypeAlias

from st5800 import _native
from st5800._errors import InvalidArgumentError
from st5800._records import Value

_NOT_A_BOOL = (
    "a condition is neither true nor false until a cell runs it: write &, | and ~ for and, or and "
    "not, .between(a, b) for a <= x <= b, and .is_in(values) for in"
)


class Condition:
    """A test of an object's fields, made from `field()` and joined by `&`, `|` and `~`.

    As in SQL, an object that lacks a field meets neither a test of it nor the opposite. Nothing
    is checked against a schema until a query runs.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.Condition) -> None:
        self._native = native

    @staticmethod
    def parse(where: str, parameters: Iterable[Value] = ()) -> Condition:
        """Reads an SQL where clause, and binds `parameters` to its `?` marks in order."""
        return Condition(_native.parse(where, parameters))

    def __and__(self, other: Condition) -> Condition:
        if not isinstance(other, Condition):
            return NotImplemented
        return Condition(self._native.both(other._native))

    def __or__(self, other: Condition) -> Condition:
        if not isinstance(other, Condition):
            return NotImplemented
        return Condition(self._native.either(other._native))

    def __invert__(self) -> Condition:
        return Condition(self._native.opposite())

    def __bool__(self) -> NoReturn:
        raise TypeError(_NOT_A_BOOL)

    def __reduce__(self) -> tuple[Any, ...]:
        return Condition.parse, self._native.clause()

    def __repr__(self) -> str:
        return "Condition.parse({!r}, {!r})".format(*self._native.clause())


class Term:
    """One side of a comparison: a field, or a function from `st5800.fn`.

    `==`, `!=`, `<`, `<=`, `>` and `>=` make a `Condition`. Values are sent as bound parameters, so
    no text needs quoting.
    """

    __slots__ = ("_native",)
    __array_ufunc__ = None  # So that a NumPy number on the left leaves the comparison to this.

    def __init__(self, native: _native.Term) -> None:
        self._native = native

    def __eq__(self, other: Operand) -> Condition:  # type: ignore[override]
        return Condition(self._native.equal(operand(other)))

    def __ne__(self, other: Operand) -> Condition:  # type: ignore[override]
        return Condition(self._native.not_equal(operand(other)))

    def __lt__(self, other: Operand) -> Condition:
        return Condition(self._native.less(operand(other)))

    def __le__(self, other: Operand) -> Condition:
        return Condition(self._native.less_equal(operand(other)))

    def __gt__(self, other: Operand) -> Condition:
        return Condition(self._native.greater(operand(other)))

    def __ge__(self, other: Operand) -> Condition:
        return Condition(self._native.greater_equal(operand(other)))

    def like(self, pattern: Term | str) -> Condition:
        """SQL's LIKE: `%` is any run of characters, and `_` is one. A cell cannot escape them."""
        return Condition(self._native.like(operand(pattern)))

    def starts_with(self, prefix: str) -> Condition:
        """A literal match, which is right for text that holds `%` or `_`."""
        return Condition(self._native.starts_with(prefix))

    def contains(self, part: str) -> Condition:
        """A literal match, which is right for text that holds `%` or `_`."""
        return Condition(self._native.contains(part))

    def between(self, low: Operand, high: Operand) -> Condition:
        """Both ends are included."""
        return Condition(self._native.between(operand(low), operand(high)))

    def is_in(self, values: Iterable[Value]) -> Condition:
        """True for any of `values`. A list that is over the byte limit takes several requests."""
        return Condition(self._native.is_in(values))

    def is_not_null(self) -> Condition:
        """True if the object has the field. A cell cannot find those that lack one."""
        return Condition(self._native.is_not_null())

    def __bool__(self) -> NoReturn:
        raise TypeError(_NOT_A_BOOL)

    def _needs_brackets(self, other: object) -> NoReturn:
        raise TypeError("& and | bind more tightly than ==, so write (a == 1) & (b == 2)")

    __and__ = __rand__ = __or__ = __ror__ = _needs_brackets


class Verbatim(str):
    """Query text outside the grammar that the library checks, such as CASE, to be sent as it is.

    It is never split, and a match needs a value in the table of every field that it mentions.
    """

    __slots__ = ()


Operand: TypeAlias = Term | Value
Where: TypeAlias = Condition | str | None
"""A condition, or an SQL where clause with a `?` for each parameter. None is every object."""


def field(name: str) -> Term:
    """The field with this full name, such as `dc.title`."""
    return Term(_native.field(name))


def operand(given: Operand) -> _native.Term:
    """A term or a value, as the C++ half takes it."""
    return given._native if isinstance(given, Term) else _native.value(given)


def make_query(where: Where, parameters: Iterable[Value]) -> _native.Query:
    if isinstance(where, Verbatim):
        return _native.verbatim(where, parameters)
    if isinstance(where, str):
        return _native.parse(where, parameters).query()
    if list(parameters):
        raise InvalidArgumentError("parameters need a where clause with a ? for each")
    if where is None:
        return _native.everything()
    if not isinstance(where, Condition):
        raise TypeError(f"where must be a Condition or a str, not {type(where).__name__}")
    return where._native.query()
