"""Calls of every declared operator, and their errors against the references."""

import inspect
from typing import NamedTuple

import numpy as np

import uncann as uc
from tests import samples
from uncann.base import dtypes
from uncann.ops import OPERATORS
from uncann.verify import metrics, references
from uncann.verify.references.table import REFERENCES

# These need more than arrays of one shape and dtype, or have no one answer, and have tests of their own.
SET_APART = {"cast", "expand", "fill_diagonal", "isclose", "masked_fill", "permute", "prelu", "scale", "where"}


class Case(NamedTuple):
    name: str
    given: dict

    def __str__(self):
        return " ".join([self.name, *(f"{name}={value}" for name, value in self.given.items())])

    @property
    def reference(self):
        return REFERENCES[self.name]

    @property
    def arrays(self):
        """The names of the parameters that are left for arrays."""
        parameters = OPERATORS[self.name].signature.parameters.values()
        return [
            each.name for each in parameters if each.default is inspect.Parameter.empty and each.name not in self.given
        ]

    def __call__(self, *arrays, **more):
        return getattr(uc, self.name)(**dict(zip(self.arrays, arrays, strict=True)), **self.given, **more)

    def expected(self, *arrays):
        return references.expected(self.name, dict(zip(self.arrays, arrays, strict=True)) | self.given)

    def bound(self, dtype):
        return OPERATORS[self.name].error_bound(dtypes.BY_NAME[dtype.name])

    def operands(self, dtype, count, seed=0):
        """Special values, arbitrary bit patterns, everyday numbers, and the span where the function does the most."""
        random, arity = np.random.default_rng(seed), len(self.arrays)
        scattered = samples.operands(dtype, arity, count, seed) if arity < 3 else samples.triples(dtype, count, seed)
        return [np.concatenate([each, random.uniform(*self.reference.span, count).astype(dtype)]) for each in scattered]

    def worst(self, *arrays):
        """The largest error in ULP, and where it is. A wrong truth value is infinitely wrong."""
        result, expected = self(*arrays), self.expected(*arrays)
        exact = expected.values
        assert result.dtype == expected.dtype == (bool if exact.dtype == bool else arrays[0].dtype)
        if exact.dtype == bool:
            errors = np.where(result == exact, 0, np.inf)
        else:
            errors = metrics.ulp_errors(result, exact, expected.largest_term, expected.signed_zeros)
        if expected.judged is not None:
            assert expected.judged.any()
            errors = np.where(expected.judged, errors, 0)
        at = errors.argmax()
        return float(errors[at]), f"{self}{[float(array[at]) for array in arrays]} = {result[at]}, not {exact[at]}"


CASES = [Case(name, given) for name, each in REFERENCES.items() if name not in SET_APART for given in each.variants]
FLOAT_CASES = [case for case in CASES if case.reference.floats]
INTEGER_CASES = [case for case in CASES if case.reference.integers]
