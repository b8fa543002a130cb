"""Seeded test data."""

import itertools

import ml_dtypes
import numpy as np

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
HALVES = [np.dtype(np.float16), BFLOAT16]
FLOATS = [*HALVES, np.dtype(np.float32), np.dtype(np.float64)]
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = [*FLOATS, *INTEGERS, np.dtype(bool)]


def every_value(dtype):
    return np.arange(1 << 16, dtype=np.uint16).view(dtype)


def special_values(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        wanted = [0, 1, -1, 2, -2, 3, -3, 7, 63, 64, info.max, info.max - 1, info.min, info.min + 1]
        return np.array([number for number in wanted if info.min <= number <= info.max], dtype)
    info = ml_dtypes.finfo(dtype)
    edges = [
        info.smallest_subnormal,
        info.smallest_normal,
        info.max,
        2.0**info.nmant + 1,
        2.0 ** (info.nmant + 1),
    ]
    beside_one = [1 + float(info.eps), 1 - float(info.eps) / 2]
    positive = [0, 1, 0.5, 1 / 3, 2, 2.5, 3, 4, np.inf, np.nan, *beside_one, *map(float, edges)]
    return np.array([*positive, *(-float(number) for number in positive)]).astype(dtype)


def random_values(dtype, count, seed=0):
    """Half are arbitrary bit patterns, which reach every exponent, and half are everyday numbers."""
    random = np.random.default_rng(seed)
    if dtype.kind == "b":
        return random.random(count) < 0.5
    values = np.frombuffer(random.bytes(count * dtype.itemsize), dtype).copy()
    everyday = random.random(count) < 0.5
    numbers = random.standard_normal(count) * random.choice([0.5, 4, 40], count)
    values[everyday] = (np.abs(numbers) if dtype.kind == "u" else numbers)[everyday].astype(dtype)
    return values


def operands(dtype, arity, count, seed=0):
    """Every combination of special values, then random ones."""
    special = special_values(dtype)
    combinations = np.array(list(itertools.product(range(len(special)), repeat=arity)))
    return [
        np.concatenate([special[combinations[:, at]], random_values(dtype, count, 4 * seed + at)])
        for at in range(arity)
    ]


def triples(dtype, count, seed=0):
    """The same with fewer combinations."""
    random, special = np.random.default_rng(seed), special_values(dtype)
    return [
        np.concatenate([random.choice(special, 2000), random_values(dtype, count, 4 * seed + at)]) for at in range(3)
    ]


def power_operands(dtype, count, seed=0):
    """Bases of every size, many of them next to 1, with exponents that spread the results over the range."""
    random, info = np.random.default_rng(seed), ml_dtypes.finfo(dtype)
    lowest = int(info.minexp) - int(info.nmant)
    spread = random.choice([float(info.eps) * 64, 2**-6, 0.6, 4, int(info.maxexp)], count)
    with np.errstate(all="ignore"):
        base = np.exp2(random.uniform(-1.2, 1, count) * spread).astype(dtype)
        wanted = random.uniform(lowest - 2, int(info.maxexp) + 1, count)
        return base, (wanted / np.log2(base.astype(np.float64))).astype(dtype)


def same_bits(first, second):
    """Equal in dtype, shape and every bit, except that any NaN matches any other."""
    first, second = np.asarray(first), np.asarray(second)
    if first.dtype.name != second.dtype.name or first.shape != second.shape:
        return False
    return canonical_bytes(first) == canonical_bytes(second)


def canonical_bytes(array):
    native = np.array(array, dtype=array.dtype.newbyteorder("="), order="C")
    if native.dtype.kind not in "iub":
        with np.errstate(invalid="ignore"):
            native[np.isnan(native)] = np.nan
    return native.tobytes()
