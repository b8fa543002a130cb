"""Running a fused function's body on stand-ins, which write what is done with them on a tape."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

import numpy as np

from uncann.api.arguments import Mode, normalise
from uncann.api.tapes import Constant, Slot, Step, Tape, identity, typed_constant
from uncann.base.errors import UncannError, UncannTypeError, UncannValueError
from uncann.engine.declarations import Folded, Operator
from uncann.engine.promotion import Category, Typed
from uncann.engine.signatures import ElementFunction
from uncann.interop import kinds
from uncann.interop.arrays import plain_number
from uncann.ops import OPERATORS, ROW_OPERATORS

_OPERATORS = OPERATORS | ROW_OPERATORS

_BEHIND_OPERATORS = {
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div", "power": "pow"},
    **{"equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
    **{name: name for name in ("bitwise_and", "bitwise_or", "bitwise_xor", "floor_divide", "remainder")},
    **{"left_shift": "bitwise_left_shift", "right_shift": "bitwise_right_shift"},
}

MAX_RESULTS = 16


def _apply_operator(name: str, terms: Sequence[Any], **keywords: Any) -> Any:
    try:
        if name == "pow" and len(terms) == 3:
            raise UncannTypeError("a modulus is not supported")
        given = _bound(_OPERATORS[name], terms, keywords)
        if name == "pow":
            _require_plain_power(given)
        return apply_traced(_OPERATORS[name], given, None)
    except UncannError as error:
        raise error.within(name) from None


def _bound(operator: Operator, terms: Sequence[Any], keywords: dict[str, Any]) -> Sequence[Any]:
    if not keywords and len(terms) == operator.required:
        return (*terms, *operator.defaults)
    try:
        bound = operator.signature.bind(*terms, **operator.respelled(keywords))
    except TypeError as error:
        raise UncannTypeError(str(error)) from None
    bound.apply_defaults()
    return tuple(bound.arguments.values())


def _require_plain_power(terms: Sequence[Any]) -> None:
    """Python's 2 ** -3 is a float and its 10 ** 20 a long integer; the operator's are 0 and wrapped."""
    named = zip(("input", "exponent"), terms, strict=True)
    typed = [
        each._typed if isinstance(each, Traced) else typed_constant(name, _constant(name, each)) for name, each in named
    ]
    is_small = typed[0].number is not None and abs(typed[0].number) < 2**31
    is_fixed = isinstance(terms[1], int) and 0 <= terms[1] <= (2 if is_small else 1)
    if not is_fixed and all(each.category is Category.NUMBER and not each.dtype.is_float for each in typed):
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

    __slots__ = ("_position", "_recording", "_typed")

    def __init__(self, recording: "Recording", position: int, typed: Typed) -> None:
        self._recording, self._position, self._typed = recording, position, typed

    @property
    def dtype(self) -> kinds.AnySpelling:
        return kinds.AnySpelling(self._typed.dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """NumPy sends `scalar * traced` here, as well as calls of its functions."""
        if method != "__call__" or keywords or ufunc.__name__ not in _BEHIND_OPERATORS:
            raise UncannTypeError(f"numpy.{ufunc.__name__} cannot be fused; use uncann's functions on a traced value")
        return _apply_operator(_BEHIND_OPERATORS[ufunc.__name__], inputs)

    def __array_function__(self, function: Callable[..., Any], *others: Any) -> NoReturn:
        """Without it, `numpy.var(traced)` would call the method, which has PyTorch's meaning."""
        raise UncannTypeError(f"numpy.{function.__name__} cannot be fused; use uncann's functions on a traced value")

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """The operators are methods too, as on a tensor."""
        if name not in _OPERATORS or name == "where":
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


class Body:
    """A user's function of stand-ins."""

    def __init__(self, function: Callable[..., Any], signature: inspect.Signature) -> None:
        self.function, self._names = function, tuple(signature.parameters)
        self._positional = sum(each.kind is not each.KEYWORD_ONLY for each in signature.parameters.values())

    def __call__(self, recording: "Recording", arguments: Sequence[Any]) -> Traced | tuple[Traced, ...]:
        keywords = dict(zip(self._names[self._positional :], arguments[self._positional :], strict=True))
        result = self.function(*arguments[: self._positional], **keywords)
        if result is None or isinstance(result, dict):
            raise UncannTypeError(f"a fused function must return a value or a tuple, not {type(result).__name__}")
        if not isinstance(result, tuple | list):
            return recording.traced("the result", result)
        if not 1 <= len(result) <= MAX_RESULTS:
            raise UncannValueError(f"it returns {len(result)} results; allowed: 1 to {MAX_RESULTS}")
        return tuple(recording.traced(f"result {at}", each) for at, each in enumerate(result))


class Fused(ElementFunction):
    """What its body does may differ from run to run, so it has no traces of its own. Those are a `Replay`'s."""

    def __init__(self, function: Callable[..., Any], signature: inspect.Signature) -> None:
        # Any scalar argument may reach any operator, so all their special values must be told apart.
        special_values = {number for operator in _OPERATORS.values() for number in operator.special_values}
        super().__init__(getattr(function, "__name__", "fused"), signature, tuple(sorted(special_values)))
        self.body = Body(function, signature)

    def apply(self, arguments: Sequence[Typed | Hashable]) -> NoReturn:
        raise NotImplementedError("a fused function is recorded, and its tape is applied")


class Recording:
    """A tape that is being written. A step or a constant that comes again keeps its first position."""

    def __init__(self, parameters: int) -> None:
        self.entries: list[Step | Slot] = []
        self.constants: list[Constant] = []
        self._parameters = parameters
        self._known: dict[Hashable, tuple[int, Typed]] = {}

    def traced(self, name: str, term: Any) -> Traced:
        """A traced value itself, or a scalar as a constant."""
        if isinstance(term, Traced):
            if term._recording is not self:
                raise UncannValueError("it uses a traced value that was kept from another call")
            return term
        constant = _constant(name, term)
        if (key := identity(constant)) not in self._known:
            self._add(key, Slot(len(self.constants), type(constant)), typed_constant(name, constant))
            self.constants.append(constant)
        return Traced(self, *self._known[key])

    def call(self, function: ElementFunction, arguments: Sequence[Traced | Mode]) -> Traced | tuple[Traced, ...]:
        if isinstance(function, Fused):
            return function.body(self, [each.value if isinstance(each, Mode) else each for each in arguments])
        if not isinstance(function, Operator | Folded):
            raise UncannTypeError(f"{function.name} cannot be called inside a fused function")
        step = Step(function, tuple(each if isinstance(each, Mode) else each._position for each in arguments))
        if step not in self._known:
            typed = [each.value if isinstance(each, Mode) else each._typed for each in arguments]
            self._add(step, step, function.apply(typed))
        return Traced(self, *self._known[step])

    def _add(self, key: Hashable, entry: Step | Slot, typed: Typed) -> None:
        self._known[key] = self._parameters + len(self.entries), typed
        self.entries.append(entry)


def record(function: ElementFunction, arguments: Sequence[Typed | Hashable]) -> tuple[Tape, tuple[Constant, ...]]:
    """Run the function once, on stand-ins for the arguments that are not modes."""
    recording = Recording(len(arguments))
    given = [
        Traced(recording, at, each) if isinstance(each, Typed) else Mode(each) for at, each in enumerate(arguments)
    ]
    returned = recording.call(function, given)
    results = tuple(each._position for each in ([returned] if isinstance(returned, Traced) else returned))
    return Tape(tuple(recording.entries), results, isinstance(returned, Traced)), tuple(recording.constants)


def apply_traced(function: ElementFunction, given: Sequence[Any], out: Any) -> Traced | tuple[Traced, ...]:
    if out is not None:
        raise UncannTypeError("'out' cannot be used inside a fused function; pass it to the fused function itself")
    recording = next(each._recording for each in given if isinstance(each, Traced))
    arguments: list[Traced | Mode] = []
    for position, (name, original) in enumerate(zip(function.parameters, given, strict=True)):
        argument = normalise(function, position, original)
        arguments.append(argument if isinstance(argument, Mode) else recording.traced(name, argument))
    return recording.call(function, arguments)


def _constant(name: str, term: Any) -> Constant:
    if isinstance(term, np.generic):
        return term
    if isinstance(term, int | float):
        return plain_number(term)
    if type(term) is np.ndarray and not term.shape:
        kinds.ARRAYS.read(name, term)  # refuses a dtype that has no arithmetic here
        element: np.generic = term.flat[0]
        return element
    kinds.library_of(name, term)  # refuses what is no array either
    raise UncannTypeError(f"{name!r} is an array that the fused function did not get as an argument; pass it in")
