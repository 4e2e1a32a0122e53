"""einsum's whole grammar, and its plans."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TABLE, assert_like_stock, routed, routes

import bridge
from bridge.products import ordering

SIZES = {"i": 5, "j": 6, "k": 7, "l": 3, "m": 4, "Z": 2}
SUBSCRIPTS = [
    "ij,jk",
    "kj,ji",
    "iZ,ik",
    " i j , j k -> k i ",
    "...ij,...jk",
    "i...j,j...->...i",
    "...,...",
    "ij...,jk->k...i",
    "iij,jk->ik",
    "iji,kik->jk",
    "ij,ij",
    "ij,ij->i",
    "ij,ij->ji",
    "ij,kl->ik",
    "ijk,j->",
    ",ij",
    ",",
    "i,i,i->",
    "ij,jk,kl->il",
    "ij,jk,kl,lm,mi",
    "ij,ik,il->jkl",
    "i,j,k,l,m,Z->",
]


def operands_for(subscripts, rng, dtype="f4"):
    terms = subscripts.replace(" ", "").split("->")[0].split(",")
    spans = [(2, 3), (1,), (3,)]
    shapes = [
        [n for c in term.replace("...", ".") for n in (spans[i] if c == "." else [SIZES[c]])]
        for i, term in enumerate(terms)
    ]
    return [np.asarray(rng.integers(-2, 3, shape), dtype) for shape in shapes]


@pytest.mark.parametrize("order", "KACF")
@pytest.mark.parametrize("subscripts", SUBSCRIPTS)
@pytest.mark.parametrize("backend", TABLE)
def test_grammar(backend, subscripts, order, rng):
    plain = operands_for(subscripts, rng)
    for operands in (plain, [x.copy("F") for x in plain]):
        expected = np.einsum(subscripts, *operands, order=order)
        with routed(backend):
            result = np.einsum(subscripts, *operands, order=order)
        assert_like_stock(result, expected)
        assert np.array_equal(result, expected)


@pytest.mark.parametrize("optimize", [True, "optimal", ("greedy", 10)])
@pytest.mark.parametrize("subscripts", SUBSCRIPTS)
def test_optimize(subscripts, optimize, rng):
    operands = operands_for(subscripts, rng)
    expected = np.einsum(subscripts, *operands, optimize=optimize)
    with bridge.install("simd", min_flops=0, strict=True):
        transparent = np.einsum(subscripts, *operands, optimize=optimize)
    with bridge.profile() as seen:
        explicit = bridge.einsum(subscripts, *operands, optimize=optimize, backend="simd")
    assert routes(seen) == [("simd", "requested")]
    for result in (transparent, explicit):
        assert_like_stock(result, expected)
        assert np.array_equal(result, expected)


@pytest.mark.parametrize("backend", TABLE)
def test_sublists_bytes_and_broadcast_labels(backend, rng):
    a, b = operands_for("lij,jk", rng)
    calls = [
        (a, [..., 30, 1], b, [1, 2]),
        (a, (0, 1, 51), b, np.array([51, 3]), [3, 0]),
        (b"lij,jk", a, b),
        ("lij,jk", a[..., :1], b),
        ("lij,lj->il", a, b[:, :1].T),
    ]
    for args in calls:
        with routed(backend):
            result = np.einsum(*args)
        assert np.array_equal(result, np.einsum(*args))


def test_every_step_runs_in_the_widest_dtype():
    narrow, huge = np.full(4, 100, "i1"), np.full(4, 1e30, "f4")
    with routed("simd"):
        assert np.einsum("i,i,i->", narrow, narrow, np.ones(4, "i4")) == 40000
        assert np.einsum("i,i,i->", huge, huge, np.ones(4)) == 4 * float(huge[0]) ** 2
        half = np.full(4, 300, "f2")
        assert np.einsum("i,i,i->", half, half, np.full(4, 2**-10, "f2")) == np.float16(351.5625)
        out = np.empty((), "f8")
        assert np.einsum("i,i", huge, huge, out=out) == 4 * float(huge[0]) ** 2


def test_optimize_follows_numpys_path_and_its_dtypes():
    narrow = np.full((4, 4), 4097, "f4")
    args, path = ("ij,jk,kl", narrow, narrow, np.eye(4)), ["einsum_path", (0, 1), (0, 1)]
    expected = np.einsum(*args, optimize=path)
    assert not np.array_equal(expected, np.einsum(*args))
    assert np.allclose(bridge.einsum(*args, optimize=path, backend="simd"), expected, 1e-7)
    assert not np.array_equal(bridge.einsum(*args, optimize=path, backend="simd"), np.einsum(*args))


@pytest.mark.parametrize("subscripts", ["i,j->", "i,j,j->"])
def test_regrouping_never_hides_a_nan(subscripts):
    operands = [np.array([2.0, -1.0]), *[np.array([np.inf, 1.0])] * subscripts.count("j")]
    out = np.empty(())
    with bridge.install("simd", min_flops=0), bridge.profile() as seen:
        assert np.isnan(np.einsum(subscripts, *operands))
        assert np.isnan(np.einsum(subscripts, *operands, out=out))
    assert routes(seen) == [("numpy", "non-finite")] * 2


def test_a_chain_is_contracted_pairwise_and_planned_once(monkeypatch):
    plans = []
    own_path = ordering.own_path
    monkeypatch.setattr(ordering, "own_path", lambda c: plans.append(c) or own_path(c))
    # Stock NumPy would loop 101⁶ times.
    eye = np.eye(101)
    with bridge.install(), bridge.profile() as seen:
        for scale in (1, 2):
            result = np.einsum("ab,bc,cd,de,ef", eye * scale, eye, eye, eye, eye)
            assert np.array_equal(result, eye * scale)
    assert len(plans) == 1
    assert routes(seen) == [("simd", "fastest")] * 2


def test_auto_leaves_elementwise_work_to_numpy():
    a = np.full((400, 400), 3.0)
    with bridge.install(), bridge.profile() as seen:
        assert (np.einsum("ij,ij->ij", a, a) == 9).all()
    assert routes(seen) == [("numpy", "elementwise")]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.randoms(use_true_random=True))
def test_random_contractions(chance):
    sizes = {label: chance.choice([1, 2, 3, 5, 17]) for label in "abcd"}
    terms = [
        "".join(chance.choices("abcd", k=chance.randint(0, 3))) for _ in range(chance.randint(2, 4))
    ]
    used = sorted(set("".join(terms)))
    subscripts = ",".join(terms) + "->" + "".join(chance.sample(used, chance.randint(0, len(used))))
    rng, operands = np.random.default_rng(chance.getrandbits(32)), []
    for term, dtype in zip(terms, chance.sample(["f4", "f8", "c8", "i4"], 4), strict=False):
        order = chance.sample(range(len(term)), len(term))
        array = np.asarray(rng.integers(-1, 2, [sizes[term[i]] for i in order]), dtype)
        flips = tuple(slice(None, None, chance.choice([1, -1])) for _ in term)
        operands.append(array.transpose(np.argsort(order))[(*flips, ...)])
    expected = np.einsum(subscripts, *operands)
    with routed("simd"):
        result = np.einsum(subscripts, *operands)
    assert_like_stock(result, expected)
    assert np.array_equal(result, expected)


@pytest.mark.parametrize("narrow", [np.full((3000, 2), True), np.full((3000, 2), 100, "i1")])
def test_optimize_sums_a_lone_axis_in_the_dtype_that_numpy_does(narrow):
    arguments = "xa,ce->ae", np.ones((50, 2), "f4"), narrow
    expected = np.einsum(*arguments, optimize=True)
    assert np.array_equal(bridge.einsum(*arguments, optimize=True), expected)
    with bridge.install(min_flops=0):
        assert np.array_equal(np.einsum(*arguments, optimize=True), expected)
