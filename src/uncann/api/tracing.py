"""The stand-ins that a fused function's body is called with."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NoReturn

import numpy as np

from uncann.api.arguments import Mode, normalise
from uncann.base.errors import UncannError, UncannTypeError
from uncann.engine.promotion import Standing, Typed
from uncann.engine.signatures import ElementFunction
from uncann.interop import kinds
from uncann.interop.arrays import plain_number
from uncann.ir.values import cast
from uncann.ops import OPERATORS

_BEHIND_OPERATORS = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div", "power": "pow"},
    **{"equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
    **{name: name for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "floor_divide", "remainder")},
    **{"left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift"},
}

Observer = Callable[[ElementFunction, Sequence[Typed | Hashable], Typed | tuple[Typed, ...]], None]
_observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


@contextmanager
def observing(observer: Observer) -> Iterator[None]:
    """Tell `observer` of each function that a body calls on stand-ins, with its arguments and its result."""
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def _apply_operator(name: str, terms: Sequence[Any], **keywords: Any) -> Any:
    try:
        if name == "pow" and len(terms) == 3:
            raise UncannTypeError("a modulus is not supported")
        try:
            bound = OPERATORS[name].signature.bind(*terms, **keywords)
        except TypeError as error:
            raise UncannTypeError(str(error)) from None
        bound.apply_defaults()
        given = tuple(bound.arguments.values())
        if name == "pow":
            _require_plain_power(given)
        return apply_traced(OPERATORS[name], given, None)
    except UncannError as error:
        raise error.within(name) from None


def _require_plain_power(terms: Sequence[Any]) -> None:
    """Python's 2 ** -3 is a float and its 10 ** 20 a long integer; the operator's are 0 and wrapped."""
    typed = [to_typed(name, term) for name, term in zip(("input", "exponent"), terms, strict=True)]
    is_small = typed[0].number is not None and abs(typed[0].number) < 2**31
    is_fixed = isinstance(terms[1], int) and 0 <= terms[1] <= (2 if is_small else 1)
    if not is_fixed and all(each.standing is Standing.NUMBER and not each.dtype.is_float for each in typed):
        raise UncannTypeError("`**` of two integer scalars would not mean what it does in Python; make one a float")


def _spelled(name: str, *, reflected: bool = False) -> Callable[..., Any]:
    """The method behind one of Python's operators."""
    return lambda self, *others: _apply_operator(name, (*others, self) if reflected else (self, *others))


def _refused(action: str, remedy: str) -> Callable[..., NoReturn]:
    def method(self: "Traced", *arguments: Any, **keywords: Any) -> NoReturn:
        raise UncannTypeError(f"a traced value stands for every element at once, so {action}; {remedy}")

    return method


class Traced:
    """Stands for any element of an argument, or of a result computed from arguments."""

    __slots__ = ("_typed",)

    def __init__(self, typed: Typed) -> None:
        self._typed = typed

    @property
    def dtype(self) -> kinds.AnySpelling:
        return kinds.AnySpelling(self._typed.dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """NumPy sends `scalar * traced` here, as well as calls of its functions."""
        if method != "__call__" or keywords or ufunc.__name__ not in _BEHIND_OPERATORS:
            raise UncannTypeError(f"numpy.{ufunc.__name__} cannot be fused; use uncann's functions on a traced value")
        return _apply_operator(_BEHIND_OPERATORS[ufunc.__name__], inputs)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """The operators are methods too, as on a tensor."""
        if name not in OPERATORS or name == "where":
            raise AttributeError(f"a traced value has no {name!r}; it has `dtype`, and uncann's operators as methods")
        return lambda *terms, **keywords: _apply_operator(name, (self, *terms), **keywords)

    def __round__(self, decimals: int = 0) -> Any:
        return _apply_operator("round", (self,), decimals=decimals)

    def __repr__(self) -> str:
        return f"<traced {self.dtype}>"

    __add__, __radd__ = _spelled("add"), _spelled("add", reflected=True)
    __sub__, __rsub__ = _spelled("sub"), _spelled("sub", reflected=True)
    __mul__, __rmul__ = _spelled("mul"), _spelled("mul", reflected=True)
    __truediv__, __rtruediv__ = _spelled("div"), _spelled("div", reflected=True)
    __floordiv__, __rfloordiv__ = _spelled("floor_divide"), _spelled("floor_divide", reflected=True)
    __mod__, __rmod__ = _spelled("remainder"), _spelled("remainder", reflected=True)
    __lshift__, __rlshift__ = _spelled("bitwise_left_shift"), _spelled("bitwise_left_shift", reflected=True)
    __rshift__, __rrshift__ = _spelled("bitwise_right_shift"), _spelled("bitwise_right_shift", reflected=True)
    __pow__, __rpow__ = _spelled("pow"), _spelled("pow", reflected=True)
    __and__, __rand__ = _spelled("bitwise_and"), _spelled("bitwise_and", reflected=True)
    __or__, __ror__ = _spelled("bitwise_or"), _spelled("bitwise_or", reflected=True)
    __xor__, __rxor__ = _spelled("bitwise_xor"), _spelled("bitwise_xor", reflected=True)
    __neg__, __abs__, __invert__ = _spelled("neg"), _spelled("abs"), _spelled("bitwise_not")
    __lt__, __le__, __gt__, __ge__ = _spelled("lt"), _spelled("le"), _spelled("gt"), _spelled("ge")
    __eq__, __ne__ = _spelled("eq"), _spelled("ne")

    def __pos__(self) -> "Traced":
        return self

    __bool__ = _refused("`if`, `while`, `and`, `or`, min and max cannot test it", "use uncann.where, & and |")
    __float__ = __int__ = __index__ = _refused("it is no single number", "use uncann's functions on it")
    __array__ = _refused("NumPy cannot compute with it", "use uncann's functions on it")
    __getitem__ = __iter__ = _refused("it has no parts", "slice the array before the call")
    __matmul__ = __rmatmul__ = _refused("`@` has no rows to multiply", "multiply the arrays before the call")
    astype = to = _refused("it is no array", "use uncann.cast")


def apply_traced(function: ElementFunction, given: Sequence[Any], out: Any) -> Traced | tuple[Traced, ...]:
    if out is not None:
        raise UncannTypeError("'out' cannot be used inside a fused function; pass it to the fused function itself")
    arguments: list[Typed | Hashable] = []
    for position, (name, original) in enumerate(zip(function.parameters, given, strict=True)):
        argument = normalise(function, position, original)
        arguments.append(argument.value if isinstance(argument, Mode) else to_typed(name, argument))
    result = function.apply(arguments)
    if (observer := _observer.get()) is not None:
        observer(function, arguments, result)
    return Traced(result) if isinstance(result, Typed) else tuple(map(Traced, result))


def to_typed(name: str, term: Any) -> Typed:
    """A traced value's own content, or a scalar as a constant."""
    if isinstance(term, Traced):
        return term._typed
    library = kinds.library_of(name, term)
    if library is kinds.NUMBERS:
        return Typed.literal(name, plain_number(term))
    if isinstance(term, np.generic) or (type(term) is np.ndarray and not term.shape):
        dtype = library.read(name, term).dtype
        return Typed.of(cast(Typed.literal(name, term.item()).value, dtype), Standing.ZERO_DIMENSIONAL)
    raise UncannTypeError(f"{name!r} is an array that the fused function did not get as an argument; pass it in")
