"""What the runs share: their options on the way in, and their outcome on the way out."""

import functools
import logging
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from st5800 import _native
from st5800._builder import make_query
from st5800._client import Client
from st5800._errors import Error, IncompleteError, IntegrityError, InvalidArgumentError
from st5800.bulk._results import Coverage, Summary

logger = logging.getLogger("st5800.bulk")

_FAILURES_KEPT = 100
_FAILURES_SHOWN = 5

S = TypeVar("S", bound=Summary)


def native_of(archive: Client) -> _native.Client:
    if not isinstance(archive, Client):
        raise TypeError(f"the archive must be an st5800.Client, not {type(archive).__name__}")
    return archive._native


def require_one_of(options: Mapping[str, Any], *names: str) -> None:
    if sum(options.get(name) is not None for name in names) != 1:
        raise InvalidArgumentError(f"choose the records by just one of: {', '.join(names)}")


def translated(options: Mapping[str, Any], *, records_text: bool = False) -> dict[str, Any]:
    """The keywords as the C++ half takes them.

    A run that `records_text` gets a plain clause as it was typed, so that the tool can repeat it.
    """
    given = dict(options)
    if "query" in given:
        raise TypeError("there is no option 'query'; give where= and parameters=")
    where, parameters = given.pop("where", None), given.pop("parameters", ())
    parameters = list(parameters) if isinstance(parameters, Iterator) else parameters
    query = make_query(where, parameters)
    if records_text and type(where) is str and not list(parameters):
        given["where"] = where
    elif where is not None:
        given["query"] = query
    if given.get("view") is not None:
        given["view"] = given["view"], given.get("schema")
    if "view" in given:
        given.pop("schema", None)
    return given


def _log_notice(text: str) -> None:
    # Every run that has a default journal says where that is.
    logger.log(logging.INFO if text.startswith("the journal is ") else logging.WARNING, "%s", text)


def with_logging(options: Mapping[str, Any], failures: list[Error]) -> dict[str, Any]:
    """`options`, with callbacks that log what the caller has not asked for, and fill `failures`."""
    report = options.get("on_failure") or (lambda error: logger.error("%s", error))

    def on_failure(error: Error) -> object:
        if len(failures) < _FAILURES_KEPT:
            failures.append(error)
        return report(error)

    on_notice = options.get("on_notice") or _log_notice
    return {**options, "on_failure": on_failure, "on_notice": on_notice}


def log_coverage(coverage: Coverage) -> None:
    if coverage.complete_until:
        _warn_once(f"the cell's list may lack what was stored after {coverage.complete_until}")
    if coverage.unrecorded:
        _warn_once(f"this machine cannot remember the hive's cells: {coverage.unrecorded}")


@functools.lru_cache(maxsize=16)  # A file system lists again and again.
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def run(command: Callable[..., S], *operands: object, options: Mapping[str, Any]) -> S:
    """Returns the summary of a run that is whole, and otherwise raises an error that has it."""
    failures: list[Error] = []
    summary = command(*operands, with_logging(options, failures))
    log_coverage(summary)
    if summary.whole:
        return summary

    error = summary.stopped or _describe(summary, failures)
    error.summary, error.failures = summary, failures
    hints = [*summary.hints, *(hint for failure in failures for hint in failure.hints)]
    for hint in dict.fromkeys(hints):
        if hint not in error.hints:
            error.hints = (*error.hints, hint)
            error.add_note(f"hint: {hint}")
    raise error


def _describe(summary: Summary, failures: list[Error]) -> Error:
    lines = [
        f"the run is not whole: {summary.done} done, {summary.unchanged} unchanged, "
        f"{summary.failed} failed, {summary.left} not tried",
        summary.shortfall,
        *map(str, failures[:_FAILURES_SHOWN]),
    ]
    is_damaged = getattr(summary, "counts", {}).get("corrupt") or any(
        isinstance(failure, IntegrityError) for failure in failures
    )
    return (IntegrityError if is_damaged else IncompleteError)("\n".join(filter(None, lines)))
