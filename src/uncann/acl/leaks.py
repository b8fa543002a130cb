"""What a program still holds when it ends."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

from uncann.acl import allocations, calls, guards, streams
from uncann.acl.handles import TABLES
from uncann.diagnostics.findings import Rule, Severity
from uncann.diagnostics.source_lines import Place, locate


class Leak(NamedTuple):
    place: Place
    message: str
    held: list[int]  # handles or addresses


def _never(place: Place) -> bool:
    return False


is_excused: Callable[[Place], bool] = _never  # what a framework keeps for itself is not the program's leak


def find_leaks() -> Iterator[Leak]:
    """One for each line, of which a compiler may make several calls."""
    line_of, excused = functools.cache(locate), functools.cache(is_excused)
    for table in TABLES:
        handles: dict[Place, list[int]] = {}
        for handle, place in list(table.origins.items()):
            # A stream that ended with its context is gone on the card too.
            if not excused(place) and (table is not streams.streams or not table.live[handle].ended_by):
                handles.setdefault(line_of(place), []).append(handle)
        for place, held in handles.items():
            yield _leak(
                place, held, f"{table.noun}{'s' if len(held) > 1 else ''} made here", "destroyed", table.destroyer
            )
    leaked: dict[tuple[Place, str], list[allocations.Block]] = {}
    for block in (
        each for each in allocations.live() if not (each.is_virtual or each.is_tensor or excused(each.origin))
    ):
        remedy = {None: "aclrtFreeHost", allocations.CPU_DEBUG: "GmFree"}.get(block.device, "aclrtFree")
        leaked.setdefault((line_of(block.origin), remedy), []).append(block)
    for (place, remedy), each in leaked.items():
        what = f"allocation{'s' if len(each) > 1 else ''} made here ({sum(block.size for block in each)} bytes)"
        yield _leak(place, [block.address for block in each], what, "freed", remedy)


def _leak(place: Place, held: list[int], what: str, fate: str, remedy: str) -> Leak:
    return Leak(place, f"{len(held)} {what} {'are' if len(held) > 1 else 'is'} never {fate}; call {remedy}", held)


def report_leaks() -> None:
    with calls.lock:
        guards.lift_all()
        for place, message, _ in find_leaks():
            calls.report(Rule.LEAK, Severity.WARNING, message, place)
