"""The form in which an operator is declared if it cuts its operands' axes up, or multiplies matrices."""

from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Any, NamedTuple, NoReturn, TypeAlias

from uncann.base.dtypes import DType
from uncann.base.errors import UncannTypeError
from uncann.engine import views
from uncann.engine.declarations import Operator, Result
from uncann.engine.operands import Operand, Shape
from uncann.engine.promotion import Typed
from uncann.engine.roles import Role
from uncann.engine.row_operators import Bound
from uncann.engine.signatures import ElementFunction

# An Operand, or an array that PyTorch or Dask must follow. A body may use its `shape`, and the functions below.
Array: TypeAlias = Annotated[Any, Role.OPERAND]


def split(array: Array, axis: int, lengths: Shape) -> Array:
    """With several axes in place of one, which counts from the right."""
    if isinstance(array, Operand):
        return views.split(array, axis, lengths)
    return array.reshape((*array.shape[:axis], *lengths, *array.shape[axis:][1:]))


def pair(array: Array, axis: int) -> tuple[Array, Array]:
    """Both sides of an axis of length 2, which counts from the right."""
    if not isinstance(array, Operand):
        return tuple(array[(..., at, *[slice(None)] * (-1 - axis))] for at in (0, 1))
    kept = [each for each in range(-len(array.shape), 0) if each != axis]
    return views.permuted(array, kept), views.permuted(views.narrowed(array, axis, 1, 1), kept)


class Parts(NamedTuple):
    """A call of an operator's `inner` function, and where its results lie in the whole result."""

    arguments: tuple[Any, ...]
    shape: Shape  # of the whole
    splits: tuple[int, Shape] | None = None  # what `split` must do to the whole to give the inner function's axes
    paired_at: int | None = None  # the axis that then tells its two results apart

    def whole(self, results: Any, stack: Callable[..., Any]) -> Any:
        """From what the inner function gave, in a library that has that `stack`."""
        joined = results if self.paired_at is None else stack(results, self.paired_at)
        return joined if self.splits is None else joined.reshape(self.shape)


class InWords(NamedTuple):
    """A bound that follows no tree."""

    ulp: str
    unit: str

    def __str__(self) -> str:
        return self.ulp


class ShapedOperator(Operator):
    """The body gets arrays and not elements. It checks their shapes, and gives `Parts`.

    Without an `inner` function it is the matrix product, and gets Operands and gives the result's shape and dtype.
    """

    def __init__(
        self,
        body: Callable[..., Any],
        inner: ElementFunction | None,
        accepts: tuple[DType, ...],
        bound: Bound | InWords,
    ) -> None:
        super().__init__(
            body, Result.COMMON, (0, 0), (), accepts=accepts, special={}, cancels=True, smooth=True, aliases=()
        )
        self.inner, self.bound = inner, bound
        self.lay_out: Callable[..., Any] = body

    def apply(self, arguments: Sequence[Typed | Hashable]) -> NoReturn:
        raise UncannTypeError("it depends on its operands' shapes, so it cannot be fused or planned; call it by itself")
