"""The installation's `npu-smi`. Builds read the chip's name from it, so its lines and fields are where a card's are."""

import sys
from collections.abc import Sequence

from uncann import __version__
from uncann.base import socs
from uncann.base.errors import UncannError

_WIDTHS = (27, 15, 52)


def _rule(mark: str) -> str:
    return "+" + "+".join(mark * width for width in _WIDTHS) + "+"


def _row(*cells: str) -> str:
    return "|" + "|".join(f" {cell}".ljust(width) for cell, width in zip(cells, _WIDTHS, strict=True)) + "|"


def _table(name: str) -> list[str]:
    """NA stands for whatever a card would measure."""
    width = len(_rule("-")) - 2
    lines = [
        f"+{'-' * width}+",
        f"|{f' npu-smi of uncann {__version__}: there is no card, and nothing is measured':{width}}|",
        _rule("-"),
        _row("NPU   Name", "Health", "Power(W)    Temp(C)           Hugepages-Usage(page)"),
        _row("Chip", "Bus-Id", "AICore(%)   Memory-Usage(MB)  HBM-Usage(MB)"),
        _rule("="),
    ]
    for device in range(socs.DEVICE_COUNT):
        lines += [
            _row(f"{device:<5} {name}", "OK", f"{'NA':12}{'NA':18}NA / NA"),
            _row("0", "NA", f"{'NA':12}{'NA / NA':18}NA / {socs.DEVICE_BYTES >> 20}"),
            _rule("="),
        ]
    return lines


def _listing() -> list[str]:
    lines = [f"\t{'Total Count':31}: {socs.DEVICE_COUNT}"]
    for device in range(socs.DEVICE_COUNT):
        lines += ["", f"\t{'NPU ID':31}: {device}", f"\t{'Chip Count':31}: 1"]
    return lines


def main(arguments: Sequence[str]) -> int:
    try:
        if list(arguments) not in (["info"], ["info", "-l"]):
            raise UncannError(f"`{' '.join(['npu-smi', *arguments])}` is not modelled; allowed: `info` and `info -l`")
        print(*(_listing() if "-l" in arguments else _table(socs.current().name.removeprefix("Ascend"))), sep="\n")
    except UncannError as error:
        print(f"uncann: {error}", file=sys.stderr)
        return 2
    return 0
