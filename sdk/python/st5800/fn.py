"""The functions that a live cell supports, for use in a condition.

    fn.lower(field("dc.title")).contains("harbour")

A function of a field that an object lacks has no value, so no comparison with it holds. Positions
count characters from 1.
"""

from typing import Literal, TypeAlias

from st5800 import _native
from st5800._builder import Operand, Term, operand

Interval: TypeAlias = Literal["second", "minute", "hour", "day", "week", "month", "quarter", "year"]


def upper(text: Operand) -> Term:
    """In upper case."""
    return Term(_native.upper(operand(text)))


def lower(text: Operand) -> Term:
    """In lower case."""
    return Term(_native.lower(operand(text)))


def ltrim(text: Operand) -> Term:
    """Without leading blanks."""
    return Term(_native.ltrim(operand(text)))


def rtrim(text: Operand) -> Term:
    """Without trailing blanks."""
    return Term(_native.rtrim(operand(text)))


def length(text: Operand) -> Term:
    """Characters, not counting trailing blanks."""
    return Term(_native.length(operand(text)))


def concat(left: Operand, right: Operand) -> Term:
    """SQL's `left || right`."""
    return Term(_native.concat(operand(left), operand(right)))


def substring(text: Operand, start: Operand, count: Operand) -> Term:
    """`count` characters, from position `start`."""
    return Term(_native.substring(operand(text), operand(start), operand(count)))


def locate(part: Operand, text: Operand, start: Operand = 1) -> Term:
    """Where `part` first stands in `text`, from `start` on, or 0."""
    return Term(_native.locate(operand(part), operand(text), operand(start)))


def abs(number: Operand) -> Term:
    """Without its sign."""
    return Term(_native.abs(operand(number)))


def timestamp_add(unit: Interval, count: Operand, instant: Operand) -> Term:
    """`count` intervals after `instant`."""
    return Term(_native.timestamp_add(unit, operand(count), operand(instant)))


def timestamp_diff(unit: Interval, start: Operand, end: Operand) -> Term:
    """Whole intervals from `start` to `end`. Sun does not promise `week` here."""
    return Term(_native.timestamp_diff(unit, operand(start), operand(end)))


def hour(time: Operand) -> Term:
    """That part of a time or a timestamp."""
    return Term(_native.hour(operand(time)))


def minute(time: Operand) -> Term:
    """That part of a time or a timestamp."""
    return Term(_native.minute(operand(time)))


def second(time: Operand) -> Term:
    """That part of a time or a timestamp."""
    return Term(_native.second(operand(time)))


def current_date() -> Term:
    """By the cell's clock, which is read again for each page."""
    return Term(_native.current_date())


def current_time() -> Term:
    """By the cell's clock, which is read again for each page."""
    return Term(_native.current_time())


def current_timestamp() -> Term:
    """By the cell's clock, which is read again for each page."""
    return Term(_native.current_timestamp())
