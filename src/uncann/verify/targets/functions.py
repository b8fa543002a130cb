"""A user's reference function, and the files and modules that such functions and operators come from."""

import contextlib
import functools
import importlib
import inspect
import os
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from uncann.base import text
from uncann.base.errors import UncannValueError
from uncann.base.files import PACKAGE_FOLDER
from uncann.verify.formats import Array, is_float, widened
from uncann.verify.metrics import Expected
from uncann.verify.spelling import counted, plain, quoted
from uncann.verify.targets.base import Arguments, Unjudged

Reference = Callable[[Sequence[Any], Arguments], Sequence[Expected]]  # of the inputs and the attributes

_ABBREVIATIONS = {"np": "numpy", "uc": "uncann", "F": "torch.nn.functional"}
_IMPORTING = threading.RLock()
_neighbours: list[str] = []  # the modules that the last file imported from its own folder


def described(error: BaseException) -> str:
    """With the innermost of the user's lines."""
    own = [
        each
        for each in traceback.extract_tb(error.__traceback__)
        if not each.filename.startswith((PACKAGE_FOLDER, "<frozen"))
        and f"{os.sep}site-packages{os.sep}" not in each.filename
    ]
    place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}{': ' * bool(str(error))}{error}"


@contextlib.contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Two operators' folders may each have a common.py, and one may be edited between two runs in a process."""
    with _IMPORTING:
        while _neighbours:
            sys.modules.pop(_neighbours.pop(), None)
        sys.path[:] = [str(folder), *(each for each in sys.path if each != str(folder))]
        importlib.invalidate_caches()
        before = set(sys.modules)
        try:
            yield
        finally:
            for name in (each for each in list(sys.modules) if each.partition(".")[0] not in before):
                file, place = (
                    getattr(sys.modules.get(name), "__file__", None) or "",
                    str(folder / name.partition(".")[0]),
                )
                _neighbours.extend([name] * (file == f"{place}.py" or file.startswith(place + os.sep)))


class Modules:
    """Runs each of a user's files once, under a name other than __main__."""

    def __init__(self) -> None:
        self._loaded: dict[Path, types.ModuleType] = {}

    def of_file(self, file: str) -> types.ModuleType:
        if not Path(file).is_file():
            raise UncannValueError(f"{file}: there is no such file")
        if (path := Path(file).resolve()) not in self._loaded:
            code, module = text.compiled_python(file), types.ModuleType(f"_uncann_tested_{path.stem}")
            module.__file__, sys.modules[module.__name__] = file, module
            try:
                with _importing_from(path.parent):
                    exec(code, vars(module))
            except (Exception, SystemExit) as error:
                raise UncannValueError(f"{file} could not be loaded: {described(error)}") from None
            self._loaded[path] = module
        return self._loaded[path]

    def function(self, name: str) -> Callable[..., Any]:
        """From `file.py:function` or `module.function`."""
        file, _, dotted = name.rpartition(":")
        first, *others = dotted.split(".")
        if not file and not (others and first.isidentifier() and others[-1] != "py"):
            raise UncannValueError(
                f"the reference is {quoted(name)}; allowed: a built-in operator, module.function or file.py:function"
            )
        try:
            if file:
                found = functools.reduce(getattr, [first, *others], self.of_file(file))
            else:
                found = functools.reduce(_member, others, importlib.import_module(_ABBREVIATIONS.get(first, first)))
        except (ImportError, AttributeError) as error:
            reason = f"{file} has no {quoted(dotted)}" if file else error
            raise UncannValueError(f"the reference {name} was not found: {reason}") from None
        if not callable(found):
            raise UncannValueError(f"the reference {name} is of type {type(found).__name__}; allowed: a function")
        return found


def _member(owner: Any, name: str) -> Any:
    if inspect.ismodule(owner) and not hasattr(owner, name) and hasattr(owner, "__path__"):
        return importlib.import_module(f"{owner.__name__}.{name}")
    return getattr(owner, name)


def name_of(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", type(function).__name__)


class UsersReference:
    """It gets floats as float64 and integers as int64, so that it is more precise than what it checks."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._keywords = function, _keywords_of(function)
        self._is_torch = str(getattr(function, "__module__", "")).partition(".")[0] == "torch"

    def keyword_for(self, attribute: str) -> str | None:
        """C++ says negativeSlope where Python says negative_slope."""
        if self._keywords is None or attribute in self._keywords:
            return attribute
        return next((each for each in self._keywords if plain(each) == plain(attribute)), None)

    def _converted(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return list(map(self._converted, value)) if isinstance(value, list) else value
        is_kept = value.dtype in (np.bool_, np.uint64)
        wide = widened(value) if is_float(value.dtype) else value.astype(value.dtype if is_kept else np.int64)
        return sys.modules["torch"].from_numpy(np.array(wide, order="C")) if self._is_torch else wide

    def __call__(self, inputs: Sequence[Any], attributes: Arguments) -> list[Expected]:
        wanted = {keyword: value for name, value in attributes.items() if (keyword := self.keyword_for(name))}
        if isinstance(self._function, np.ufunc) and len(inputs) != self._function.nin:  # one more would be its `out`
            raise Unjudged(f"the reference takes {counted(self._function.nin, 'input')}, not {len(inputs)}")
        try:
            if own := getattr(self._function, "as_reference", None):  # an exported project's, which needs the dtypes
                return list(own(inputs, wanted))
            with np.errstate(all="ignore"):
                returned = self._function(*map(self._converted, inputs), **wanted)
            is_list = isinstance(returned, list) and bool(returned) and all(hasattr(each, "shape") for each in returned)
            is_several = isinstance(returned, tuple) or (is_list and not any(map(np.isscalar, returned)))
            return [Expected(_array(each)) for each in (returned if is_several else [returned])]
        except Unjudged:
            raise
        except (Exception, SystemExit) as error:
            raise Unjudged(f"the reference failed: {described(error)}") from None


def _keywords_of(function: Callable[..., Any]) -> set[str] | None:
    """None if it may take any."""
    if isinstance(function, np.ufunc):
        return set()
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return None if any(each.kind is each.VAR_KEYWORD for each in parameters) else {each.name for each in parameters}


def _array(returned: Any) -> Array:
    if hasattr(returned, "detach"):
        returned = (returned.double() if returned.is_floating_point() else returned).detach().numpy()
    array = np.asarray(returned)
    if not (is_float(array.dtype) or array.dtype.kind in "biu"):
        raise Unjudged(f"the reference returned {quoted(returned)}; allowed: an array of real numbers")
    return array
