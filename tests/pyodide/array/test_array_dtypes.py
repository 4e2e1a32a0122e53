"""64-bit and narrow dtypes on the GPU, and keeping float32."""

import numpy as np
import pytest
from support import assert_matches, assert_same_bits, check_resident, random, resident

import bridge

pytestmark = pytest.mark.usefixtures("gpu")
ALL = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]


def samples(rng, dtype):
    """Of every size, with the ties of rounding to each float."""
    if dtype[0] != "f":
        values = random(rng, 600, dtype)
        if dtype == "?":
            return values
        ties = np.array(
            [
                2**n + 2 ** (n - k) * odd
                for k, n in [(11, 12), (24, 30), (24, 60), (53, 62)]
                for odd in (1, 3)
            ],
            "i8",
        )
        shifts = rng.integers(0, 8 * values.itemsize, 600).astype(dtype)
        return np.concatenate(
            [values >> shifts, (ties[:, None] + [-1, 0, 1]).ravel().astype(dtype)]
        )
    bits = rng.integers(0, 256, 600 * int(dtype[1]), "u1").view(dtype)
    ties = [
        (1 + odd * 2.0**-k + tiny) * 2.0**n
        for k in (11, 24)
        for odd in (1, 3)
        for n in (0, -15, -127)
        for tiny in (0, 2.0**-50)
    ]
    scaled = rng.standard_normal(900) * 2.0 ** rng.integers(-160, 135, 900)
    return np.concatenate(
        [bits, np.array([*ties, *scaled, 0, -0.0, np.inf, -np.inf, np.nan]).astype(dtype)]
    )


@pytest.mark.parametrize("wide", ["i8", "u8", "f8"])
@pytest.mark.parametrize("other", ALL)
def test_conversions_round_as_numpys_do(wide, other, rng):
    for source, target in [(wide, other), (other, wide)]:
        with np.errstate(all="ignore"):
            x = samples(rng, source)
            if source[0] == "f" and target[0] in "iu":
                limits = np.iinfo(target)
                x = x[(x.astype("f8") > limits.min - 0.5) & (x.astype("f8") < limits.max)]
            expected = x.astype(target)
        with resident():
            result = bridge.to_gpu(x).astype(target)
        assert_same_bits(result.numpy(), expected)


def test_labels_and_token_ids(rng):
    def program(labels, guesses):
        labels[1:] += labels[:-1]
        found = (
            labels == guesses,
            labels - 2**40,
            1 - labels,
            labels < -(2**70),
            labels.clip(0, guesses),
        )
        return *found, np.where(labels > 0, labels, -1), np.full_like(labels, 2**62), labels

    check_resident(program, random(rng, 50, "i8") >> 3, random(rng, 50, "i4"))


def test_four_bit_weights(rng):
    def program(packed, scales, x):
        nibbles = np.stack([packed & 15, packed >> 4], -1).reshape(len(packed), -1)
        return (nibbles.view("i1") - 8) * scales @ x, packed.max(), packed.sum(0), packed.argmin(1)

    inputs = random(rng, (6, 8), "u1"), random(rng, (6, 1)), random(rng, 16)
    check_resident(program, *inputs, rtol=1e-5, atol=1e-5)


PROMOTING = [
    "x * ((np.linspace(0, 1, 4) > 0.2) / 0.8)",
    "(x > 0.2) / 0.8",
    "np.where(x > 0, 1.0, 0.01)",
    "u8 / 255",
    "(x > 0).mean()",
    "x * u8.astype('i4')",
    "np.float_power(x, 2)",
    "x @ np.eye(4)",
    "np.einsum('i,i', x, np.ones(4))",
    "np.concatenate([x, [0.5]])",
    "np.zeros(2, like=x) + np.arange(2.0, like=x)",
    "np.cumsum(x, dtype='f8').astype('f8') * 2",
    "np.median(u8)",
    "np.interp(x, x, u8)",
    "np.trapezoid(u8)",
]


@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning")
@pytest.mark.parametrize("source", PROMOTING)
def test_keeping_arrays_in_float32(source):
    hosts = {"x": np.float32([-1, 0, 0.5, 2]), "u8": np.uint8([0, 1, 2, 255])}
    names = {name: bridge.to_gpu(x) for name, x in hosts.items()} | {"np": np}
    expected = eval(source, hosts | {"np": np})
    with bridge.profile() as seen:
        assert_matches(eval(source, names), expected, 1e-12)
        with bridge.keep_float32(arrays=True), bridge.keep_float32():
            result = eval(source, names)
    assert_matches(result, expected.astype("f4"), 1e-6)
    assert [call.backend for call in seen.calls].count("numpy") == 2 * ("trapezoid" in source)


@pytest.mark.parametrize(
    "source",
    [
        "np.fft.ifft(np.fft.fft(u8))",
        "np.fft.fft(u8[:3], norm='ortho') * np.exp(1j * np.arange(3))",
        "abs(x + np.complex128(1j)) + abs(z)",
        "np.linalg.det(z.reshape(2, 2)) * np.isclose(z, z)",
        "np.fft.irfft2(np.fft.rfft2(u8.reshape(2, 2)))",
    ],
)
def test_keeping_arrays_in_complex64(source):
    hosts = {"x": np.float32([-1, 0, 0.5, 2]), "u8": np.uint8([0, 1, 2, 9]), "z": np.arange(4) + 1j}
    names = {name: bridge.to_gpu(x) for name, x in hosts.items()} | {"np": np}
    expected = eval(source, hosts | {"np": np})
    with bridge.keep_float32(arrays=True), resident():
        result = eval(source, names)
    assert_matches(
        result, expected.astype("c8" if expected.dtype.kind == "c" else "f4"), 1e-6, 1e-6
    )


def test_keeping_float32_leaves_the_other_elements_of_a_float64_array():
    host, x = np.array([1, 0.1, 1e200, np.nan]), bridge.to_gpu(np.float32([5, 0, 0, 0]))
    wide = bridge.to_gpu(host)
    with bridge.keep_float32(arrays=True), resident():
        mask = x > 0
        wide[mask] = x[mask]
        np.add.at(wide, [0, 0], 1)
        np.nan_to_num(wide, copy=False)
        named = np.cov(x, dtype="f8")
    assert (wide.tolist(), named.dtype) == ([7, 0.1, 1e200, 0], "f8")
    with bridge.keep_float32():
        assert (np.fft.fft(x) / np.sqrt(4)).dtype == "c8"


def test_float64_that_is_asked_for_by_name_stays():
    with bridge.keep_float32(arrays=True):
        g = bridge.to_gpu(np.ones(2))
        named = bridge.to_gpu([1], dtype="f8"), g.astype("f8"), np.ones(2, "f8", like=g)
        assert (g.dtype, *(x.dtype for x in named)) == ("f4", "f8", "f8", "f8")
        assert (np.ones(2) / 3).dtype == "f8"


def test_numpys_scalars_under_jit():
    scale = bridge.wgsl_kernel("y[i] = x[i] * by;", inputs="x by", outputs="y")
    halve = bridge.wgsl_elementwise("x / by", "x by")
    fast, x = bridge.jit(lambda x, a, n: halve(scale(x / a * n, a), a)), np.ones(3, "f4")
    with bridge.keep_float32(), resident():
        results = [fast(x, np.sqrt(4**n), np.int64(n)) for n in range(4)]
    assert [y[0].item() for y in results] == [0, 0.5, 0.5, 0.375]
    assert " = " in str(fast)
