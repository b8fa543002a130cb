"""The end of a Python program that uses the C library. Its last destructors run when Python no longer can."""

import atexit
import ctypes
import os
import threading
from collections.abc import Callable, Iterator

from uncann.acl import allocations, calls, gates, guards, ordering, streams
from uncann.acl.leaks import find_leaks
from uncann.acl.values import SEQUENCES
from uncann.backends._launcher import set_access
from uncann.diagnostics import settings
from uncann.diagnostics.findings import Finding, Rule, Severity
from uncann.diagnostics.source_lines import locate

_DEVICE = 1  # as the owner of what a reset destroys


class Held(ctypes.Structure):
    """native/services.h"""

    _fields_ = (
        ("key", ctypes.c_size_t),
        ("owner", ctypes.c_size_t),
        ("size", ctypes.c_size_t),
        ("bytes", ctypes.c_size_t),
        ("leak", ctypes.c_char_p),
        ("is_released", ctypes.c_bool),
    )


class _Last:
    """atexit drops its hooks' arguments once all hooks have run, whichever was registered first."""

    def __init__(self, action: Callable[[], object]) -> None:
        self._action, self.is_exiting = action, False

    def __del__(self) -> None:
        # A hook that is registered by another hook never runs. multiprocessing drops hooks in a new child.
        if self.is_exiting or not threading.main_thread().is_alive():
            self._action()


def after_exit_hooks(action: Callable[[], object]) -> None:
    atexit.register(setattr, _Last(action), "is_exiting", True)


def hand_over() -> "ctypes.Array[Held]":
    """Finish all work, and list what native/late.cpp needs to copy and to release what is left."""
    with calls.lock:
        gates.closed.clear()  # no callback can run any more
        for stream in ordering.busy_streams():
            ordering.finish(stream.clock)
        guards.lift_all()
        rows = list(_rows())
        table = (Held * len(rows))(*rows)
        # Python must not free these as it ends.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object((table, allocations.live())))
        return table


def _rows() -> Iterator[Held]:
    """The rows of one leak are next to each other."""
    lists = (SEQUENCES[kind].live for kind in ("TensorList", "ScalarList"))
    owners = {member: handle for live in lists for handle, members in live.items() for member in members}
    owners |= dict.fromkeys(streams.streams.live, _DEVICE)
    yield from (Held(block.address, 0, block.reserved, 0, None, True) for block in allocations.quarantined())
    memory = {block.address: block for block in allocations.live()}
    for each in memory.values():
        if each.has_moved:
            set_access(each.address, each.reserved, True)
        if each.is_virtual or each.is_tensor:
            yield Held(each.address, 0, each.size, each.address + each.shift, None)
    for place, message, held in find_leaks():
        finding = Finding(Rule.LEAK.value, Severity.WARNING.value, *locate(place), message, 1)
        text = None if Rule.LEAK in settings.current().ignored else os.fsencode(str(finding))
        for key in held:
            if (block := memory.get(key)) is None or block.is_virtual:
                yield Held(key, owners.get(key, 0), 0, 0, text)
                continue
            yield Held(key, 0, block.reserved, key + block.shift, text)
