"""The option `--attr`."""

import ast
import contextlib
from typing import Any

from uncann.base.errors import UncannValueError


def attributes_from(texts: list[str]) -> dict[str, list[Any]]:
    attributes: dict[str, list[Any]] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise UncannValueError(f"--attr is {text!r}; allowed: NAME=VALUE")
        attributes.setdefault(name.strip(), []).append(_value(value.strip()))
    return attributes


def _value(text: str) -> Any:
    """A number, a truth or a list as Python writes it, and otherwise the text."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text.capitalize() if text.lower() in ("true", "false") else text)
    with contextlib.suppress(ValueError):
        return float(text)
    return text
