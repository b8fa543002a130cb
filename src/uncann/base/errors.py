"""The exceptions that uncann raises."""

from typing import Self


class UncannError(Exception):
    """The base of every error that uncann raises on purpose."""

    def within(self, function: str) -> Self:
        """Put the name of the function that was called in front of the message, once."""
        self.args = (f"{function}: {self.args[0].removeprefix(f'{function}: ')}",)
        return self


class UncannTypeError(UncannError, TypeError):
    """An argument is of a kind or a dtype that the function does not take."""


class UncannValueError(UncannError, ValueError):
    """An argument or a setting has a shape, a layout or a value that is not allowed."""
