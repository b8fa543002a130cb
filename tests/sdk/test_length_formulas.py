"""A formula that is found by trials gives the function's lengths wherever it claims to apply."""

import itertools

import pytest

from uncann.sdk.pytorch import formulas

# A function of the lengths, where it is traced, and other points that the same trace must serve.
CASES = {
    "the same": (lambda a, b: (b, 7, a), (5, 5), [(9, 70_001)]),
    "flattened": (lambda a, b, c: (a * b * c,), (4, 5, 6), [(41, 53, 2)]),
    "joined and padded": (lambda a, b: (a + b + 3, 2 * b), (4, 4), [(777, 2)]),
    "halved": (lambda a: (a // 2,) if a % 2 == 0 else None, (6,), [(778,)]),
    "in bytes": (lambda a: ((a + 7) // 8,), (6,), [(777,), (776,)]),
    "aligned": (lambda a: ((a + 127) // 128 * 128,), (6,), [(769,), (768,)]),
    "pooled as in C": (lambda a: (int((a - 7) / 3) + 1,), (28,), [(777,), (9,)]),
    "convolved": (lambda a, k: (a - k + 1,) if a >= k else None, (28, 3), [(777, 5)]),
    "the larger": (lambda a, b: (max(a, b), min(a, b)), (4, 9), [(777, 5)]),
    "equal squares": (lambda a, b, c, d: (a, b) if (a, b) == (c, d) else None, (4, 4, 4, 4), [(5, 99, 5, 99)]),
    "a product": (lambda m, k, j, n: (m, n) if k == j else None, (8, 8, 8, 8), [(3, 99, 99, 5)]),
    "one length only": (lambda a, b: (a,) if b == 3 else None, (5, 3), [(99, 3)]),
    "the top five": (lambda a: (min(a, 5),), (40,), [(99,)]),
    "no formula": (lambda a, b: (a, b * (b + 1) // 2), (5, 6), [(99, 6)]),
    "another rank": (lambda a, b: (a,) * (1 + b % 2), (5, 6), [(99, 6)]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_formula(name):
    function, given, served = CASES[name]

    def shapes(point):
        return None if (shape := function(*point)) is None else [shape]

    fit = formulas.fit(shapes, given, shapes(given))
    assert fit.is_complete == (name not in ("no formula", "another rank"))
    assert [point for point in (given, *served) if not fit.applies(point)] == []
    for point in (given, *served, *itertools.product((2, 3, 6, 35, 130, 5431), repeat=len(given))):
        if fit.applies(point) and function(*point) is not None:
            assert tuple(each.at(point) for each in fit.formulas[0]) == function(*point)
