"""What a program still holds when it ends."""

from collections import Counter

from uncann.acl import blocks, calls, guards, streams
from uncann.acl.handles import TABLES
from uncann.acl.places import Place
from uncann.aicore.findings import Rule, Severity


def report_leaks() -> None:
    with calls.lock:
        guards.lift_all()
        for table in TABLES:
            # A stream that ended with its context is gone on the card too.
            held = [each for each in table.origins if table is not streams.streams or not table.live[each].ended_by]
            for place, count in Counter(table.origins[handle] for handle in held).items():
                _report(place, count, f"{table.noun}{'s' * (count > 1)} made here", "destroyed", table.destroyer)
        sizes: dict[tuple[Place, str], list[int]] = {}
        for block in blocks.live():
            remedy = {None: "aclrtFreeHost", blocks.CPU_DEBUG: "GmFree"}.get(block.device, "aclrtFree")
            sizes.setdefault((block.origin, remedy), []).append(block.size)
        for (place, remedy), each in sizes.items():
            what = f"allocation{'s' * (len(each) > 1)} made here ({sum(each)} bytes)"
            _report(place, len(each), what, "freed", remedy)


def _report(place: Place, count: int, what: str, fate: str, remedy: str) -> None:
    message = f"{count} {what} {'are' if count > 1 else 'is'} never {fate}; call {remedy}"
    calls.report(Rule.LEAK, Severity.WARNING, message, place)
