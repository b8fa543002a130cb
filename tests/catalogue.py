"""Calls of every declared operator, and their errors against the references."""

import inspect
from typing import NamedTuple

import ml_dtypes
import numpy as np

import uncann as uc
from tests import measures, references, samples
from tests.references import REFERENCES
from uncann.base import dtypes
from uncann.ops import OPERATORS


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

    def bound(self, dtype):
        return OPERATORS[self.name].error_bound(dtypes.BY_NAME[dtype.name])

    def operands(self, dtype, count, seed=0):
        """Special values, arbitrary bit patterns, everyday numbers, and the span where the function does the most."""
        random, arity = np.random.default_rng(seed), len(self.arrays)
        scattered = samples.operands(dtype, arity, count, seed) if arity < 3 else samples.triples(dtype, count, seed)
        arrays = [
            np.concatenate([each, random.uniform(*self.reference.span, count).astype(dtype)]) for each in scattered
        ]
        return self.within_domain(arrays)

    def within_domain(self, arrays):
        if self.reference.domain == "any":
            return arrays
        sizes = np.abs(references.widened(arrays))
        reach = 2.0 ** max(int(ml_dtypes.finfo(arrays[0].dtype).maxexp) // 4, 32)
        is_extreme = (sizes > reach) | ((sizes < 1 / reach) & (sizes > 0))
        left_out = (np.isinf(sizes) if self.reference.domain == "finite" else is_extreme).any(axis=0)
        return [each[~left_out] for each in arrays]

    def worst(self, *arrays):
        """The largest error in ULP, and where it is. A wrong truth value is infinitely wrong."""
        result, exact = self(*arrays), references.exact_float(self.name, *arrays, **self.given)
        assert result.dtype == (bool if exact.dtype == bool else arrays[0].dtype)
        if exact.dtype == bool:
            errors = np.where(result == exact, 0, np.inf)
        else:
            terms = self.reference.terms or (lambda *arrays, **given: 0)
            with np.errstate(all="ignore"):
                largest = terms(*references.widened(arrays), **self.given)
            errors = measures.ulp_errors(result, exact, largest, self.reference.signed_zeros)
        at = errors.argmax()
        return float(errors[at]), f"{self}{[float(array[at]) for array in arrays]} = {result[at]}, not {exact[at]}"


CASES = [Case(name, given) for name, reference in REFERENCES.items() for given in reference.variants]
FLOAT_CASES = [case for case in CASES if case.reference.floats]
INTEGER_CASES = [case for case in CASES if case.reference.integers]
