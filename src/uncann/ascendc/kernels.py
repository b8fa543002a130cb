"""`kernel`, and the launch `kernel[block_dim](...)`."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from uncann.aicore import settings
from uncann.aicore.findings import Site
from uncann.aicore.global_memory import Use
from uncann.aicore.launches import KernelError, Launch, Report
from uncann.aicore.scalars import integer
from uncann.aicore.tensors import GlobalTensor
from uncann.ascendc.arguments import Placed, is_array
from uncann.base.errors import UncannError, UncannTypeError


class Kernel:
    """A function that each block of a launch runs. Make it with `kernel`."""

    def __init__(self, function: Callable[..., object]) -> None:
        if (
            not inspect.isfunction(function)
            or inspect.isgeneratorfunction(function)
            or inspect.iscoroutinefunction(function)
        ):
            raise UncannTypeError(f"kernel: {function!r} is not a plain Python function")
        self.function, self.name = function, function.__name__
        self.signature = inspect.signature(function)
        functools.update_wrapper(self, function)

    def __getitem__(self, block_dim: int) -> Callable[..., Report]:
        """The launch on `block_dim` blocks. It returns a report, or raises KernelError."""
        return functools.partial(self._launch_raw, block_dim)

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        raise UncannTypeError(f"{self.name}: a kernel is launched as {self.name}[block_dim](...)")

    def __repr__(self) -> str:
        return f"<kernel {self.name}{self.signature}>"

    def _launch_raw(self, block_dim: int, /, *positional: Any, **keywords: Any) -> Report:
        try:
            self.signature.bind(*positional, **keywords)
        except TypeError as error:
            raise UncannTypeError(f"{self.name}: {error}; the parameters are {self.signature}") from None
        names = [name for name, each in self.signature.parameters.items() if each.kind < each.VAR_POSITIONAL]
        names += [f"argument {at}" for at in range(len(names), len(positional))]

        views: dict[object, Placed] = {}

        def place(name: str, argument: Any) -> Any:
            if not is_array(argument):
                return argument
            # A strided view is copied, and two copies of one would undo each other's writes.
            placed = Placed(name, argument, Use.ARGUMENT)
            return views.setdefault(placed.operand._replace(name="", owner=None), placed) if placed.is_copy else placed

        try:
            placed = [place(name, argument) for name, argument in zip(names, positional, strict=False)]
            named = {name: place(name, argument) for name, argument in keywords.items()}
        except UncannError as error:
            raise error.within(self.name) from None
        return self.launch(block_dim, placed, named)

    def launch(
        self, block_dim: int, positional: Sequence[Any], named: Mapping[str, Any], tiling_key: int = 0
    ) -> Report:
        """Internal: the arrays among the arguments are already `Placed`."""
        chosen, code = settings.current(), self.function.__code__
        arrays = [each for each in (*positional, *named.values()) if isinstance(each, Placed)]

        def pointer(argument: Any) -> Any:
            return GlobalTensor._over(argument.allocation) if isinstance(argument, Placed) else argument

        def run_block() -> None:
            self.function(*map(pointer, positional), **{name: pointer(each) for name, each in named.items()})

        site = Site(code.co_filename, code.co_firstlineno)
        launch = Launch(self.name, site, chosen, integer(f"{self.name}: block_dim", block_dim, None), tiling_key)
        try:
            report = launch.run(run_block, [array.allocation for array in arrays])
        finally:
            for array in arrays:
                array.write_back()
        failed = bool(report.errors or (chosen.strict and report.findings))
        chosen.journal.launched(report, failed=failed)
        if failed:
            raise KernelError(report)
        return report


def kernel(function: Callable[..., object]) -> Kernel:
    """Mark a function as a kernel. Its array arguments arrive as GlobalTensor, and the others as they are."""
    return Kernel(function)
