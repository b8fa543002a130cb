"""The calling convention: outputs first, a status last, and a message for aclGetRecentErrMsg."""

import functools
import operator
import os
import sys
import threading
from collections.abc import Callable
from enum import IntEnum
from typing import Any, ParamSpec, TypeVar

from uncann.acl import repeats
from uncann.base.errors import UncannError
from uncann.base.status import (
    ACL_ERROR_INTERNAL_ERROR,
    ACL_ERROR_RT_MEMORY_ALLOCATION,
    ACL_ERROR_RT_PARAM_INVALID,
)
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Finding, Rule, Severity, Site
from uncann.diagnostics.source_lines import Place, caller_elsewhere, locate

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Enumeration = TypeVar("_Enumeration", bound=IntEnum)

# One call runs at a time. An operator uses every core anyway.
lock = threading.RLock()
os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
_recent = threading.local()

# The call that holds the lock.
name = ""
place: Place = Site("", 0)
phase_one = ""  # the hand-written one that is running, if any


class Failure(UncannError):
    """Ends an entry point with a status of its own. Any other UncannError ends it with its usual one."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class WrongCall(TypeError):
    """The wrong number of arguments, which in C would not compile."""


class Misuse(UncannError):
    """Ends an entry point like any error, and is a finding too, since programs often ignore the status."""

    def __init__(self, rule: Rule, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.rule, self.status = rule, status


def entry_point(
    on_failure: Callable[[int], Any] = int, invalid: int = ACL_ERROR_RT_PARAM_INVALID
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Make a function return `on_failure(status)` in place of raising. `invalid` is its usual status.

    The result has the attribute `from_place`, which takes the caller's place before the arguments.
    """

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        own_name = function.__name__

        def from_place(caller: Place, /, *arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Any:
            global name, place
            with lock:
                name, place = own_name, caller
                try:
                    return function(*arguments, **keywords)
                except Exception as error:
                    is_binding = type(error) is TypeError and error.__traceback__ and not error.__traceback__.tb_next
                    if is_binding or isinstance(error, WrongCall):
                        raise
                    return on_failure(fail(error, invalid))

        @functools.wraps(function)
        def call(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Any:
            frame = sys._getframe(1)
            return from_place(Site(frame.f_code.co_filename, frame.f_lineno), *arguments, **keywords)

        vars(call).update(from_place=from_place, invalid=invalid)
        return call

    return decorate


def fail(error: BaseException, invalid: int) -> int:
    """The running call's status after an exception, which becomes the thread's message."""
    if isinstance(error, UncannError):
        status, message = getattr(error, "status", None) or invalid, str(error)
    elif isinstance(error, MemoryError):
        status, message = ACL_ERROR_RT_MEMORY_ALLOCATION, f"out of memory: {error}"
    else:
        status, message = ACL_ERROR_INTERNAL_ERROR, f"internal error: {error!r}"
    if isinstance(error, Misuse):
        report(error.rule, Severity.ERROR, f"{name}: {message} (status {status})")
    else:
        _recent.message = f"{name}: {message} [{status}]"
    return status


def report(rule: Rule, severity: Severity, message: str, where: Place | None = None, count: int = 1) -> Finding:
    """Make a finding, by default at the running call."""
    repeats.exclude()
    if phase_one and where is None and (caller := caller_elsewhere(place)):
        message += f" (called from {caller})"  # a level-0 function is seldom the one at fault
    finding = Finding(rule.value, severity.value, *locate(place if where is None else where), message, count)
    chosen = settings.current()
    if rule not in chosen.ignored:
        chosen.reporter.note(finding, failed=severity is Severity.ERROR or chosen.strict)
    if rule is not Rule.LEAK:
        _recent.message = str(finding)
    return finding


def remember(message: str) -> None:
    """For aclGetRecentErrMsg."""
    _recent.message = message


def null_and_status(status: int) -> tuple[None, int]:
    return None, status


def null(status: int) -> None:
    return None


@entry_point(null)
def aclGetRecentErrMsg() -> str | None:
    """Why the latest failing call of this thread failed, or its latest finding. Reading the message clears it."""
    message: str | None = vars(_recent).pop("message", None)
    return message


def is_null(pointer: object) -> bool:
    return pointer is None or (isinstance(pointer, int) and pointer == 0)


def integer(name: str, given: Any) -> int:
    try:
        return operator.index(given)
    except TypeError:
        raise UncannError(f"{name!r} is of type {type(given).__name__}; allowed: an integer") from None


def unsigned(name: str, given: Any) -> int:
    """A size, an offset or an address."""
    if not 0 <= (number := integer(name, given)) < 2**63:
        raise UncannError(f"{name!r} is {number}; allowed: 0 to 2^63 - 1")
    return number


def address_from(name: str, given: Any) -> int:
    return 0 if given is None else unsigned(name, given)


def items_of(name: str, given: Any) -> tuple[Any, ...]:
    try:
        return () if given is None else tuple(given)
    except TypeError:
        raise UncannError(f"{name!r} is of type {type(given).__name__}; allowed: a sequence") from None


def sizes(name: str, given: Any) -> tuple[int, ...]:
    items = items_of(name, given)
    if all(type(item) is int and 0 <= item < 2**63 for item in items):
        return items
    return tuple(unsigned(f"{name}[{at}]", item) for at, item in enumerate(items))


def member(name: str, given: Any, enumeration: type[_Enumeration]) -> _Enumeration:
    try:
        return enumeration(operator.index(given))
    except (TypeError, ValueError):
        raise UncannError(f"{name!r} is {given!r}; allowed: a value of {enumeration.__name__}") from None
