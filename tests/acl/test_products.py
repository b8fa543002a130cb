"""The products and attention, against NumPy in float64."""

import ml_dtypes
import numpy as np
import pytest

from uncann import acl

RANDOM = np.random.default_rng(0)
NZ = acl.ACL_FORMAT_FRACTAL_NZ


def normal(*shape, dtype=np.float16):
    return RANDOM.standard_normal(shape).astype(dtype)


def wide(*arrays):
    return [each.astype(np.float64) for each in arrays]


def assert_near(found, exact, terms):
    """One rounding, and float32's error in the sum of the terms' magnitudes."""
    assert found.shape == exact.shape
    unit = float(ml_dtypes.finfo(found.dtype).eps) / 2
    assert np.all(abs(found.astype(np.float64) - exact) <= unit * abs(exact) + 2.0**-21 * terms + 2.0**-25)


def transposed(card, stored, code=acl.ACL_FLOAT16, format=acl.ACL_FORMAT_ND, address=None):
    n, k = stored.shape[0], stored.shape[1] * (2 if code == acl.ACL_INT4 else 1)
    return acl.aclCreateTensor((k, n), code, (1, k), 0, format, (n * k,), address or card.upload(stored))


def run(card, name, before, like, *after):
    card.launch(name, *before, out := card.tensor(like), *after)
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    return card.download(card.addresses[out], like)


def refusal(card, name, *arguments):
    assert card.phase_one(name, *arguments)[2] == acl.ACLNN_ERR_PARAM_INVALID
    return acl.aclGetRecentErrMsg()


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("Mm", (1, 96), (96, 70)),
        ("Mm", (9, 96), (96, 70)),
        ("Mm", (3, 0), (0, 2)),
        ("Mm", (0, 3), (3, 2)),
        ("BatchMatMul", (1, 9, 40), (3, 40, 17)),
        ("Matmul", (2, 3, 1, 64), (2, 1, 64, 40)),
        ("Matmul", (64,), (2, 64, 40)),
        ("Mv", (70, 96), (96,)),
    ],
)
def test_products(card, findings, name, left, right):
    a, b = normal(*left), normal(*right)
    exact = np.matmul(*wide(a, b))
    assert_near(run(card, name, [a, b], np.ones(exact.shape, a.dtype), 0), exact, np.matmul(*wide(abs(a), abs(b))))
    assert not findings.taken()


def test_cube_math_type_rounds_float32_factors(card):
    a, b = np.float32([[1 + 2**-11], [1 + 2**-13], [1e5]]), np.ones((1, 1), np.float32)
    found = [run(card, "Mm", [a, b], a, kind).ravel().tolist() for kind in range(4)]
    hf32 = [1 + 2**-11, 1, 1e5]
    assert found == [a.ravel().tolist(), hf32, [1, 1, np.inf], hf32]
    assert "'cubeMathType' is 4" in refusal(card, "Mm", a, b, a, 4)


def test_dot_and_the_products_that_add(card):
    a, b, c = normal(2, 9, 40), normal(2, 40, 17), normal(17)
    beta, alpha, zero = (acl.aclCreateScalar(each, acl.ACL_FLOAT) for each in (0.5, -2.0, 0.0))
    product, terms = np.matmul(*wide(a, b)), 2 * np.matmul(*wide(abs(a), abs(b))) + abs(c)
    like = product.astype(np.float16)
    assert_near(run(card, "Baddbmm", [c, a, b, beta, alpha], like, 0), 0.5 * c - 2 * product, terms)
    assert_near(run(card, "Addmm", [c * np.nan, a[0], b[0], zero, alpha], like[0], 0), -2 * product[0], terms[0])
    card.launch("InplaceAddmm", own := card.tensor(like[1]), a[0], b[0], beta, alpha, 0)
    assert acl.aclrtSynchronizeStream(card.stream) == 0
    assert_near(card.download(card.addresses[own], like[1]), 0.5 * wide(like[1])[0] - 2 * product[0], terms.sum(0))
    assert card.run("Dot", np.int32([2**30, 3]), np.int32([1, 5]), np.zeros((), np.int32)) == 2**30 + 15


def test_wrong_shapes_are_refused(card):
    a = normal(2, 3)
    assert "rows of 3 elements meet columns of 2" in refusal(card, "Mm", a, a, a, 0)
    assert "'out' has shape (2, 3); allowed: (2, 2)" in refusal(card, "Mm", a, normal(3, 2), a, 0)
    assert "allowed: 3 dimension(s)" in refusal(card, "BatchMatMul", a, a, a, 0)
    assert "FRACTAL_NZ" in refusal(card, "Mm", card.tensor(a, NZ), normal(3, 2), normal(2, 2), 0)


def test_fractal_weights_must_come_from_trans_matmul_weight(card, findings):
    x, w = normal(1, 96, dtype=np.float32), normal(70, 96)
    out = card.tensor(like := np.zeros((1, 70), np.float32))
    weight = card.tensor(w)
    size, executor, _ = acl.aclnnTransMatmulWeightGetWorkspaceSize(weight)
    assert acl.aclnnTransMatmulWeight(acl.aclrtMalloc(size, 0)[0], size, executor, None) == 0  # nobody waits for it
    fractal = transposed(card, w, format=NZ, address=card.addresses[weight])
    rounded, exact = wide(x.astype(np.float16), w.T)
    assert_near(run(card, "Mm", [x, fractal], like, 2), rounded @ exact, abs(rounded) @ abs(exact))
    assert not findings.taken()

    card.launch("Mm", x, transposed(card, w[::-1].copy(), format=NZ), out, 2)
    assert acl.aclrtSynchronizeStream(card.stream) != 0
    assert "aclnnTransMatmulWeight" in findings.all[0].message
    assert acl.aclrtSynchronizeDevice() == 0


def test_a_fractal_weight_may_be_copied_but_not_replaced_by_one_with_the_same_ends(card, findings):
    x, (w, other) = normal(1, 96), np.pad(normal(2, 60, 96), ((0, 0), (4, 4), (0, 0)))
    card.launch("TransMatmulWeight", w)
    for weight, is_known in ((w.copy(), True), (other, False)):
        card.launch("Mm", x, transposed(card, weight, format=NZ), normal(1, 68), 0)
        assert (acl.aclrtSynchronizeStream(card.stream) == 0) is is_known
        assert findings.taken() == ([] if is_known else ["unsupported error"])


def test_the_size_of_a_weight(card):
    shape = acl.aclCreateIntArray([510, 8])
    sizes = [
        acl.aclnnCalculateMatmulWeightSizeV2(shape, each) for each in (acl.ACL_FLOAT16, acl.ACL_INT8, acl.ACL_INT32)
    ]
    assert sizes == [(512 * 16, 0), (512 * 32, 0), (None, acl.ACLNN_ERR_PARAM_INVALID)]


def nibbles(whole):
    return (whole[:, ::2] & 15 | whole[:, 1::2] << 4).astype(np.int8)


@pytest.mark.parametrize("is_int4", [False, True])
@pytest.mark.parametrize(
    ("m", "k", "group", "is_transposed", "has_more"),
    [(1, 640, 32, True, False), (7, 96, 32, True, False), (2, 200, 64, True, True), (1, 70, 0, True, False),
     (2, 200, 64, False, True), (1, 70, 0, False, False)],
)  # fmt: skip
def test_quantised_weights(card, findings, is_int4, m, k, group, is_transposed, has_more):
    n, top = 66, 8 if is_int4 else 128
    x, whole = normal(m, k), RANDOM.integers(-top, top, (k, n), np.int8)
    scale, offset, bias = *(normal(-(-k // (group or k)), n) for _ in range(2)), normal(n)
    code, pack = (acl.ACL_INT4, nibbles) if is_int4 else (acl.ACL_INT8, np.copy)
    if is_transposed:
        weight = transposed(card, np.ascontiguousarray(pack(whole.T)), code)
    else:
        weight = acl.aclCreateTensor((k, n), code, None, 0, acl.ACL_FORMAT_ND, (k, n), card.upload(pack(whole)))
    more = [offset, None, None, bias] if has_more else [None] * 4
    scales = transposed(card, scale.T.copy()) if is_transposed else scale
    found = run(card, "WeightQuantBatchMatmulV2", [x, weight, scales, *more, group], np.ones((m, n), np.float16))
    x, scale, offset = wide(x, *(each[np.arange(k) // (group or k)] for each in (scale, offset)))
    exact = (whole + offset * has_more) * scale
    assert_near(found, x @ exact + bias * has_more, abs(x) @ abs(exact))
    assert not findings.taken()


def test_what_quantised_products_refuse(card):
    x, w, scale, y = normal(1, 64), np.ones((64, 2), np.int8), normal(2, 2), normal(1, 2)
    name = "WeightQuantBatchMatmulV2"
    assert "'antiquantGroupSize' is 16" in refusal(card, name, x, w, scale, *[None] * 4, 16, y)
    assert "'antiquantScale' has shape (2, 2)" in refusal(card, name, x, w, scale, *[None] * 4, 0, y)
    assert "'quantScaleOptional'" in refusal(card, name, x, w, scale, None, np.ones(1, np.uint64), None, None, 32, y)
    odd = acl.aclCreateTensor((64, 3), acl.ACL_INT4, None, 0, acl.ACL_FORMAT_ND, (192,), card.upload(w))
    assert "even length" in refusal(card, name, x, odd, scale, *[None] * 4, 32, y)


@pytest.mark.parametrize("mode", range(4))
def test_rotary_position_embedding(card, mode):
    given = normal(2, 3, 4, 24, dtype=np.float32), *(normal(1, 3, 1, 24, dtype=np.float32) for _ in range(2))
    x, cos, sin = wide(*given)
    if mode == 3:
        x = np.concatenate([x[..., ::2], x[..., 1::2]], -1)
    parts = np.split(x, {1: 24, 2: 4}.get(mode, 2), -1)
    rotated = np.concatenate([each for a, b in zip(parts[::2], parts[1::2], strict=True) for each in (-b, a)], -1)
    found = card.run("RotaryPositionEmbedding", *given, mode, given[0])
    assert_near(found, x * cos + rotated * sin, abs(rotated * sin))
    assert "'cos' has shape" in refusal(
        card, "RotaryPositionEmbedding", given[0], *[given[1][..., :12].copy()] * 2, 0, given[0]
    )


def attention_arguments(card, q, k, v, layout, shift=None, mask=None, lengths=(None, None), mode=0, reach=(9999, 9999)):
    """From arrays in BNSD. `k` and `v` are lists."""

    def laid_out(array, layout):
        array = array if layout == "BNSD" else array.transpose(0, 2, 1, 3).copy()
        return array.reshape(*array.shape[:2], -1) if layout == "BSH" else array

    lists = [acl.aclCreateTensorList([card.tensor(laid_out(one, layout[:4])) for one in each]) for each in (k, v)]
    lengths = [each and acl.aclCreateIntArray(each) for each in lengths]
    numbers = [q.shape[1], 0.25, *reach, layout, k[0].shape[1], mode, 2, 0, 0, True, 0, 0]
    return [laid_out(q, layout[:4]), *lists, shift, mask, *lengths, *[None] * 17, *numbers], laid_out(q, layout[-4:])


TRIANGLE = ~np.tri(2048, dtype=bool)


@pytest.mark.parametrize(
    ("layout", "queries", "options", "sees"),
    [
        ("BSND", 1, {"shift": "full"}, None),
        ("BSH", 1, {"mask": (2, 48), "lengths": (None, [0, 33]), "mode": 3}, None),
        ("BSND", 7, {"shift": "padded", "lengths": ([7, 3], [40, 9])}, None),
        ("BNSD", 7, {"mask": (2, 1, 7, 40), "reach": (2, 1)}, lambda i, j, more: (i - 2 <= j) & (j <= i + 1)),
        ("BNSD_BSND", 7, {"mask": (8, 48), "mode": 1, "reach": (0, 0)}, None),
        ("BSH", 7, {"mode": 2}, lambda i, j, more: j <= i),
        ("BSND", 7, {"mode": 3, "lengths": ([6], [40, 4])}, lambda i, j, more: j <= i + more),
        ("BNSD", 7, {"mode": 4, "reach": (5, -1), "lists": True}, lambda i, j, more: abs(j - i - more + 3) <= 2),
    ],
)
def test_attention(card, findings, monkeypatch, layout, queries, options, sees):
    monkeypatch.setattr("uncann.acl.entries.attention._MOST_SCORES", 2000)
    q, k, v, options = normal(2, 6, queries, 16), normal(2, 2, 40, 16), normal(2, 2, 40, 16), dict(options)
    query_lengths, key_lengths = options.get("lengths", (None, None))
    keys, values, shift, hidden = [k], [v], np.zeros((1, 1, queries, 40)), np.zeros((2, 1, queries, 40), bool)
    if options.pop("lists", False):
        keys, values, key_lengths = [k[:1], k[1:, :, :11].copy()], [v[:1], v[1:, :, :11].copy()], [40, 11]
    if "shift" in options:
        shift = options["shift"] = normal(2, 6, 1, 40) if options["shift"] == "full" else normal(1, 6, 8, 48)
        shift[..., 5] = shift[:, 1] = -np.inf
    if "mask" in options:
        mask = options["mask"] = RANDOM.random(options["mask"]) < 0.4
        hidden |= (mask[:, None, None] if queries == 1 else mask)[..., :queries, :40]
    elif options.get("mode"):
        options["mask"] = TRIANGLE
    arguments, like = attention_arguments(card, q, keys, values, layout, **options)
    lse = card.tensor(found_lse := np.zeros((2, 6, queries, 1), np.float32))
    found = run(card, "FusedInferAttentionScoreV2", arguments, like, lse)
    found = found if layout == "BNSD" else found.reshape(2, queries, 6, 16).transpose(0, 2, 1, 3)

    i, j = np.ogrid[:queries, :40]
    for at, (rows, columns) in enumerate(zip((query_lengths or [queries]) * 2, key_lengths or [40, 40], strict=False)):
        hidden[at] |= (i >= rows) | (j >= columns) | (~sees(i, j, columns - rows) if sees else False)
    q, k, v = wide(q, k.repeat(3, 1), v.repeat(3, 1))
    weights = np.exp(q @ k.swapaxes(2, 3) * 0.25 + shift[..., :queries, :40]) * ~hidden
    sums = weights.sum(-1, keepdims=True)
    shares = weights / np.where(sums, sums, 1)
    assert_near(found, shares @ v, 8 * shares @ abs(v))
    exact_lse = np.log(np.where(sums, sums, np.inf))
    np.testing.assert_allclose(card.download(card.addresses[lse], found_lse), exact_lse, rtol=0, atol=1e-5)
    assert not findings.taken()


def test_what_attention_refuses(card, findings):
    q, lse, name = normal(1, 2, 3, 16), np.zeros((1, 2, 3, 1), np.float32), "FusedInferAttentionScoreV2"
    arguments, like = attention_arguments(card, q, [q], [q], "BNSD")
    for at, wrong, words in [
        (3, q[..., :2].copy(), "'pseShift' has shape"),
        (6, acl.aclCreateIntArray([4]), "'actualSeqLengthsKv' is (4,)"),
        (14, np.zeros((1, 1), np.int32), "'blockTable' is given"),
        (24, 4, "'query' has shape"),
        (28, "TND", "'inputLayout' is 'TND'"),
        (30, 3, "'attenMask' is null"),
        (30, 5, "'sparseMode' is 5"),
    ]:
        assert words in refusal(card, name, *arguments[:at], wrong, *arguments[at + 1 :], like, lse)
    card.launch(name, *attention_arguments(card, q, [q], [q], "BNSD", mask=~TRIANGLE, mode=2)[0], like, lse)
    assert acl.aclrtSynchronizeStream(card.stream) != 0
    assert "above its diagonal" in findings.all[0].message
