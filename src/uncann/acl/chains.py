"""A call that is a list of passes, with its intermediates in the caller's workspace."""

from collections.abc import Sequence

from uncann.acl import access, ordering, passes
from uncann.acl.calls import Failure
from uncann.acl.executors import Slot
from uncann.acl.ordering import Stream, Use
from uncann.acl.passes import Area, Pass, Storage, storage_of
from uncann.base.dtypes import UINT8
from uncann.base.sizes import align_up
from uncann.engine.operands import Operand

_ALIGNMENT = 512


def lay_out(passes: Sequence[tuple[Sequence[Operand], int]]) -> tuple[dict[Storage, int], int]:
    """Give each intermediate the first gap that is free for as long as it lives.

    A pass is its operands and its bytes of scratch. Gives the offsets, and the workspace's size.
    """
    used = [[each.owner for each in views if isinstance(each.owner, Storage)] for views, _ in passes]
    last_use = {storage: at for at, storages in enumerate(used) for storage in storages}
    live: list[tuple[int, int, int]] = []  # the start, the stop and the last pass
    offsets, stops = dict[Storage, int](), [0]

    def place(size: int, until: int) -> int:
        start = 0
        for low, high, _ in sorted(live):
            start = start if start + size <= low else max(start, high)
        stops.append(start + align_up(size, _ALIGNMENT))
        live.append((start, stops[-1], until))
        return start

    for at, (storages, (_, scratch)) in enumerate(zip(used, passes, strict=True)):
        live[:] = [region for region in live if region[2] >= at]
        for storage in storages:
            if storage.is_intermediate and storage.size and storage not in offsets:
                offsets[storage] = place(storage.size, last_use[storage])
        place(scratch, at)
    return offsets, max(stops)


class Chain:
    def __init__(self, name: str) -> None:
        self.name, self.passes = name, list[Pass]()
        self.slots: list[Slot | None] = []
        self.workspace_size, self.is_empty = 0, True
        self._offsets: dict[Storage, int] = {}
        self._callers: list[tuple[Storage, Slot]] = []  # the slots that have bytes

    def storages(self, *, only_written: bool = False) -> list[Storage]:
        views = (view for each in self.passes for view in (*(() if only_written else each.reads), *each.writes))
        return list(dict.fromkeys(map(storage_of, views)))

    def lay_out(self) -> int:
        """Gives the workspace's size."""
        self._offsets, self.workspace_size = lay_out(
            [((*each.reads, *each.writes), each.scratch) for each in self.passes]
        )
        self.is_empty = not self.passes
        return self.workspace_size

    def add_parameter(self, name: str, storage: Storage | None, position: int) -> None:
        """One of the caller's tensors, or None for one that is left out."""
        views = [view for each in self.passes for view in (*each.reads, *each.writes) if view.owner is storage]
        views = [view._replace(name=name, owner=None) for view in views if view.size]
        writes = storage in self.storages(only_written=True)
        if len(set(views)) != 1:
            start = min((view.address for view in views), default=0)
            stop = max((view.bounds[1] for view in views), default=0)
            views = [Operand(name, UINT8, (stop - start,), (1,), start, None)]
        self.slots.append(slot := None if storage is None else Slot.of(views[0], writes, position))
        if storage is not None and slot is not None and slot.stop:
            self._callers.append((storage, slot))

    def submit(self, stream: Stream, uses: Sequence[Use]) -> None:
        """The passes run now, as a kernel does. The host has still not waited for them."""
        ordering.run_all()
        times: list[float] = []
        with access.launching():
            for use in uses:
                access.reach(use.block)
            areas = {
                storage: Area(use.block.raw, use.block.written, use.start - slot.operand.address - use.block.address)
                for (storage, slot), use in zip(self._callers, uses, strict=False)
            }

            def area_of(view: Operand) -> Area:
                if (storage := storage_of(view)) not in areas and storage.is_intermediate and storage.size:
                    block = uses[-1].block
                    start = uses[-1].start - block.address + self._offsets[storage]
                    block.written.remove(start, start + storage.size)
                    areas[storage] = Area(block.raw, block.written, start)
                return areas.get(storage) or storage.area or passes.NO_AREA

            try:
                for each in self.passes:
                    times.append(each.run(area_of))
            except Failure as failure:
                stream.fail(failure.status, str(failure))
        ordering.submit(stream, None, uses)
        passes.show(self.name, self.passes, times, self.workspace_size)
