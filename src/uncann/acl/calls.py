"""The calling convention: outputs first, a status last, and a message for aclGetRecentErrMsg."""

import functools
import itertools
import operator
import os
import threading
from collections.abc import Callable
from enum import IntEnum
from typing import Any, Generic, ParamSpec, TypeVar

from uncann.base.errors import UncannError
from uncann.base.status import (
    ACL_ERROR_INTERNAL_ERROR,
    ACL_ERROR_RT_MEMORY_ALLOCATION,
    ACL_ERROR_RT_PARAM_INVALID,
)

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_Object = TypeVar("_Object")
_Enumeration = TypeVar("_Enumeration", bound=IntEnum)

# One call runs at a time. An operator uses every core anyway.
_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)
_recent = threading.local()
_handle_numbers = itertools.count(0x10000, 0x10)


class Failure(UncannError):
    """Ends an entry point with a status of its own. Any other UncannError ends it with its usual one."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def entry_point(
    on_failure: Callable[[int], Any] = int, invalid: int = ACL_ERROR_RT_PARAM_INVALID
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Make a function return `on_failure(status)` in place of raising. `invalid` is its usual status."""

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        @functools.wraps(function)
        def call(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> Any:
            try:
                with _lock:
                    return function(*arguments, **keywords)
            except UncannError as error:
                status, message = getattr(error, "status", invalid), str(error)
            except MemoryError as error:
                status, message = ACL_ERROR_RT_MEMORY_ALLOCATION, f"out of memory: {error}"
            except Exception as error:
                if isinstance(error, TypeError) and error.__traceback__ and not error.__traceback__.tb_next:
                    raise  # the wrong number of arguments, which in C would not compile
                status, message = ACL_ERROR_INTERNAL_ERROR, f"internal error: {error!r}"
            _recent.message = f"{function.__name__}: {message} [{status}]"
            return on_failure(status)

        return call

    return decorate


def null_and_status(status: int) -> tuple[None, int]:
    return None, status


def null(status: int) -> None:
    return None


def aclGetRecentErrMsg() -> str | None:
    """Why the latest failing call of this thread failed. Reading the message clears it."""
    message: str | None = vars(_recent).pop("message", None)
    return message


def is_null(pointer: object) -> bool:
    return pointer is None or (isinstance(pointer, int) and pointer == 0)


def unsigned(name: str, given: Any) -> int:
    """A size, an offset or an address."""
    try:
        number = operator.index(given)
    except TypeError:
        raise UncannError(f"{name!r} is of type {type(given).__name__}; allowed: an integer") from None
    if not 0 <= number < 2**63:
        raise UncannError(f"{name!r} is {number}; allowed: 0 to 2^63 - 1")
    return number


def member(name: str, given: Any, enumeration: type[_Enumeration]) -> _Enumeration:
    try:
        return enumeration(operator.index(given))
    except (TypeError, ValueError):
        raise UncannError(f"{name!r} is {given!r}; allowed: a value of {enumeration.__name__}") from None


class Handles(Generic[_Object]):
    """Objects of one kind, by handle. No handle is used twice, so a stale one is always recognised."""

    def __init__(self, kind: str, if_null: int) -> None:
        self._kind, self._if_null = kind, if_null
        self.live: dict[int, _Object] = {}

    def add(self, created: _Object) -> int:
        handle = next(_handle_numbers)
        self.live[handle] = created
        return handle

    def get(self, name: str, handle: Any) -> _Object:
        if is_null(handle):
            raise Failure(self._if_null, f"{name!r} is null; allowed: {self._kind}")
        if not isinstance(handle, int) or handle not in self.live:
            seen = hex(handle) if isinstance(handle, int) else f"of type {type(handle).__name__}"
            raise UncannError(f"{name!r} is {seen}; allowed: {self._kind}")
        return self.live[handle]

    def remove(self, name: str, handle: Any) -> _Object:
        self.get(name, handle)
        return self.live.pop(handle)
