"""The form in which an operator over rows is declared."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from uncann.base import dtypes
from uncann.base.dtypes import BOOL, FLOAT32, FLOAT64, INT64, DType, computed_in
from uncann.base.errors import UncannTypeError, UncannValueError
from uncann.engine.declarations import Operator, Result
from uncann.engine.frames import Axes, along, axes_named, squeezed
from uncann.engine.operands import Shape
from uncann.engine.promotion import Category, Typed
from uncann.engine.roles import Role
from uncann.ir.reductions import tree_depth
from uncann.ir.values import Value, cast

_NUMPY_NAMES = {"axis": "dim", "keepdims": "keepdim"}


class Gives(Enum):
    """How the result's dtype follows from the input's, or from `dtype` if that is given."""

    SAME = auto()
    TOTAL = auto()  # int64 for integers and bool, unless `dtype` is given
    FLOAT = auto()  # float32 for integers and bool
    BOOL = auto()
    INDEX = auto()


class Bound(NamedTuple):
    """The error in float32 or float64 is at most `fixed + for_each_addition * the tree's depth` ULP of `unit`.

    A 16-bit result has the error of float32, and then that of its own rounding.
    """

    fixed: float
    for_each_addition: float
    unit: str  # in words, as in "the result"

    def __call__(self, length: int) -> float:
        return self.fixed + self.for_each_addition * tree_depth(length)

    def __str__(self) -> str:
        growth = "d" if self.for_each_addition == 1 else f"{self.for_each_addition:g} d"
        terms = (f"{self.fixed:g}" if self.fixed else "", growth if self.for_each_addition else "")
        return " + ".join(filter(None, terms)) or "0"


def _trailing(shape: Shape, *rest: Any) -> Axes:
    *others, names, normalized = rest
    if not normalized or shape[-len(normalized) :] != normalized:
        raise UncannValueError(
            f"'normalized_shape' is {normalized} and 'input' has shape {shape}; allowed: its last lengths, one or more"
        )
    for name, other in zip(names, others, strict=True):
        if other != normalized:
            raise UncannValueError(f"{name!r} has shape {other}; it must have the 'normalized_shape', {normalized}")
    return tuple(range(-len(normalized), 0))


def _no_axes(shape: Shape) -> Axes:
    return ()


class RowOperator(Operator):
    """The first parameter is `input`. Those named `dim`, `normalized_shape`, `keepdim` and `dtype` mean what they do in
    PyTorch, and the body need not look at them."""

    def __init__(
        self,
        body: Callable[..., Value],
        gives: Gives,
        bound: Bound,
        *,
        accepts: tuple[DType, ...],
        special: Mapping[str, tuple[float, ...]],
        smooth: bool,
    ) -> None:
        super().__init__(
            body, Result.COMMON, (0, 0), (), accepts=accepts, special=special, cancels=True, smooth=smooth, aliases=()
        )
        self.gives, self.bound = gives, bound

    @property
    def is_predicate(self) -> bool:
        return self.gives is Gives.BOOL

    def respelled(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """PyTorch takes NumPy's names too."""
        names = {other: own for other, own in _NUMPY_NAMES.items() if own in self.parameters and own not in keywords}
        return {names.get(name, name): value for name, value in keywords.items()}

    def apply(self, arguments: Sequence[Typed | Hashable]) -> Typed:
        given = dict(zip(self.parameters, arguments, strict=True))
        source, chosen = given["input"], given.get("dtype")
        assert isinstance(source, Typed)
        if isinstance(chosen, DType) and chosen is not source.dtype:
            source = Typed.of(cast(source.value, chosen), source.category)
        if source.dtype not in self.accepts:
            remedy = "; or give 'dtype'" if "dtype" in given and chosen is None else ""
            name = "input" if chosen is None else "dtype"
            raise UncannTypeError(f"{name!r} is {source.dtype}; allowed: {dtypes.listed(self.accepts)}{remedy}")
        own = source.dtype
        if not own.is_float:
            own = {Gives.TOTAL: INT64 if chosen is None else own, Gives.FLOAT: FLOAT32}.get(self.gives, own)
        dtype = {Gives.BOOL: BOOL, Gives.INDEX: INT64}.get(self.gives, own)

        def stored_as(stored: DType) -> Value:
            """A wider `out` gets the digits that it can hold."""
            working = stored if stored.is_float and own.is_float and dtype is own and stored.size > own.size else own
            return self._value(given | {"input": source}, working)

        value = cast(stored_as(dtype), computed_in(dtype))
        category = max(source.category, Category.ZERO_DIMENSIONAL)
        return Typed(value, dtype, category, None, source.is_exact, stored_as)

    def _value(self, given: Mapping[str, Any], dtype: DType) -> Value:
        working, prepared = INT64 if dtype is BOOL and self.gives is Gives.TOTAL else computed_in(dtype), dict(given)
        others: dict[str, Value] = {}
        for (name, argument), usage in zip(given.items(), self.usages, strict=True):
            if isinstance(argument, Typed) and usage.role is Role.OPERAND:
                prepared[name] = others[name] = cast(argument.value, working)
            elif isinstance(argument, Typed):
                prepared[name] = self._prepared(name, usage.role, argument, FLOAT64, FLOAT64)
        value = others.pop("input")
        if "normalized_shape" in given:
            modes = tuple(others), given["normalized_shape"]
            prepared["input"] = along(_trailing, value, *others.values(), modes=modes)
        elif given["dim"] == () and self.is_predicate:  # as in PyTorch
            prepared["input"] = along(_no_axes, value)
        else:
            dim = given["dim"]
            prepared["input"] = along(axes_named, value, modes=((dim,) if isinstance(dim, int) else dim,))
        result = self.body(**prepared, **({"result_dtype": dtype} if self._wants_dtype else {}))
        return result if given.get("keepdim", True) else squeezed(result)
