"""What can be judged only when a launch is over: whether its outputs are whole and clean."""

import itertools

from uncann.aicore.allocations import Allocation, Use
from uncann.aicore.state import DroppedTail, LaunchState
from uncann.base.dtypes import INTEGERS
from uncann.base.sizes import divide_up
from uncann.diagnostics.findings import Rule, Severity


def check_outputs(launch: LaunchState) -> None:
    for allocation in launch.allocations:
        if allocation.use is Use.OUTPUT or (allocation.use is Use.ARGUMENT and allocation.last_write):
            _check_taints(launch, allocation)
            _check_whole(launch, allocation)
    for tail in launch.dropped:
        if tail.allocation.use is not Use.WORKSPACE and (harm := _harm_of(launch, tail)):
            launch.findings.escalate(Rule.TRUNCATED_COPY, launch.issued(tail.number).site, harm)


def _gaps(written: list[tuple[int, int]], start: int, stop: int) -> list[tuple[int, int]]:
    edges = [start, *itertools.chain.from_iterable(written), stop]
    return [(low, high) for low, high in zip(edges[::2], edges[1::2], strict=True) if low < high]


def _harm_of(launch: LaunchState, tail: DroppedTail) -> str | None:
    allocation, start, stop = tail.allocation, max(tail.start, 0), min(tail.stop, tail.allocation.size)
    writes = launch.native.writes(launch.indices[allocation], start, stop)
    if gaps := _gaps([each[:2] for each in writes], start, stop):
        return f"nothing else writes {allocation.describe(*gaps[0])}"
    if tail.lost is None or stop <= start:
        return None
    lost, writers = tail.lost[: stop - start], [launch.issued(number) for _, _, number, _ in writes]
    was_only_cleared = all(writer.row and writer.row.only_clears for writer in writers)
    if was_only_cleared and (lost.any() if tail.is_atomic else (lost != allocation.raw[start:stop]).any()):
        return f"only {writers[0].name} writes {allocation.describe(start, stop)}"
    return None


def _count_of(launch: LaunchState, allocation: Allocation, gaps: list[tuple[int, int]]) -> Allocation | None:
    """An output of one integer, which is the number of rows before the first gap. Unique's results have one."""
    row = allocation.size // allocation.shape[0] if allocation.shape else 0
    for each in launch.allocations:
        is_one_integer = each.use is Use.OUTPUT and each.dtype in INTEGERS and each.size == each.dtype.size
        if is_one_integer and row and int.from_bytes(each.raw.tobytes(), "little") * row == gaps[0][0]:
            return each
    return None


def _check_whole(launch: LaunchState, allocation: Allocation) -> None:
    index = launch.indices[allocation]
    gaps = _gaps(launch.native.written(index), 0, allocation.size)
    must_be_whole = allocation.use is Use.OUTPUT and not allocation.is_initialised
    if not must_be_whole:
        # An array that the host has filled may be updated in part, and one that is read back may be scratch.
        seen = launch.native.allocation(index)
        is_scratch = allocation.use is Use.ARGUMENT and seen.was_read_back
        is_updated = is_scratch or (allocation.is_initialised and seen.was_read)
        gaps = [] if is_updated or any(allocation.was_filled(*gap) for gap in gaps) else gaps
    if gaps:
        size = allocation.dtype.size
        missing = sum(divide_up(stop - start, size) for start, stop in gaps)
        advice = "check that the blocks and tiles add up to the length, tail included"
        if count := must_be_whole and _count_of(launch, allocation, gaps):
            advice = f"uncann assumes that '{count.name}' says how many rows the caller may use"
        launch.findings.add(
            Rule.UNWRITTEN_OUTPUT,
            Severity.ERROR if must_be_whole and not count else Severity.WARNING,
            allocation.last_write or launch.site,
            f"nothing writes {missing} of {allocation.size // size} {allocation.unit}s, the first being "
            f"{allocation.describe(*gaps[0])}; {advice}",
            tag=allocation.name,
        )


def _check_taints(launch: LaunchState, allocation: Allocation) -> None:
    index = launch.indices[allocation]
    was_read_back = launch.native.allocation(index).was_read_back
    for number, group in itertools.groupby(launch.native.tainted(index), key=lambda run: run[0]):
        runs = list(group)
        worst = max(taint for _, _, _, taint, _ in runs)
        affected = [run for run in runs if run[3] == worst]
        # A raw launch does not say what its outputs are. What it reads back or overruns may be scratch.
        may_be_scratch = allocation.use is Use.ARGUMENT and (was_read_back or affected[0][4])
        _report(launch, number, worst, allocation.describe(affected[0][1], affected[-1][2]), may_be_scratch)


def _report(launch: LaunchState, number: int, taint: int, place: str, may_be_scratch: bool) -> None:
    findings, writer, cause = launch.findings, launch.issued(number), launch.cause_of(taint)
    is_harmful = cause.is_harmful and not may_be_scratch
    if cause.rule is not Rule.UNINITIALIZED:
        harm = f"{cause.text} reach {place} ({writer.site.seen_from(cause.site)})"
        if is_harmful and findings.has(cause.rule, cause.site):
            findings.escalate(cause.rule, cause.site, harm)
        elif is_harmful:
            message = f"{harm}; keep live data out of its way, or leave those lanes out"
            findings.add(cause.rule, Severity.ERROR, cause.site, message, tag="harm")
        return
    findings.add(
        Rule.UNINITIALIZED,
        Severity.ERROR if is_harmful else Severity.WARNING,
        writer.site,
        f"{writer.name} fills {place} with data that comes from {cause.text} ({cause.site.seen_from(writer.site)}); "
        "write it first, or leave those lanes out",
        tag=cause,
    )
