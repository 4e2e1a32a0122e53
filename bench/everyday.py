"""More calls for bench_families.py: transforms, complex numbers, integers, indexing and draws."""

import operator

import numpy as np

SIZE = 300_000


def operand(dtype, seed=0, shape=SIZE):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values > 0 if dtype.kind == "b" else values.astype(dtype)


def _call(source, dtype, shape=SIZE):
    """`source` has the arrays x and y, and may have some that are derived from them."""

    def make():
        x, y = operand(dtype, 0, shape), operand(dtype, 1, shape)
        rng = np.random.default_rng(2)
        derived = {
            "unit": lambda: np.tanh(x),
            "size": lambda: abs(x),
            "large": lambda: 1 + abs(x),
            "zeros": lambda: np.zeros_like(x),
            "ones": lambda: np.ones_like(x),
            "index": lambda: rng.integers(0, len(x), len(x)).astype(np.intp),
            "bins": lambda: rng.integers(0, 1000, len(x)).astype(np.intp),
            "counts": lambda: rng.integers(0, 5, len(x)).astype(np.intp),
            "mask": lambda: rng.random(len(x)) < 0.5,
            "grid": lambda: np.sort(y[:1000]),
        }
        names = {name: value() for name, value in derived.items() if name in source}
        names |= {"np": np, "x": x, "y": y, "rng": rng, "setitem": operator.setitem}
        return eval(f"lambda: {source}", names)

    return make


def _rows(sources, goals, shape=SIZE):
    label = "" if shape == SIZE else f" {shape}"
    return {
        f"{source}, {np.dtype(dtype)}{label}": (_call(source, dtype, shape), least)
        for source in sources.split("; ")
        for dtype, least in goals.items()
    }


def _transforms():
    cases = [
        *((shape, "np.fft.{}(x)") for shape in [1000, 4096, 44_100, 10_007, 3**9, 2**18]),
        *((shape, "np.fft.{}(x)") for shape in [(256, 1024), (300, 777), (2000, 97)]),
        ((600, 400), "np.fft.{}(x, axis=0)"),
        ((256, 256), "np.fft.{}2(x)"),
    ]
    for shape, source in cases:
        yield _rows(source.format("fft"), {"D": 2, "F": 3}, shape)
        yield _rows(source.format("rfft"), {"d": 2, "f": 3}, shape)
    yield _rows("np.fft.irfft(x)", {"D": 2, "F": 3}, (256, 513))
    yield _rows("np.fft.irfft(x)", {"D": 2, "F": 3}, 22_051)


_MATHS = (
    "np.tan(x); np.arcsin(unit); np.arccos(unit); np.arctan(x); np.sinh(x); np.cosh(x); "
    "np.arcsinh(x); np.arccosh(large); np.arctanh(unit); np.arctan2(x, y); np.hypot(x, y); "
    "np.cbrt(x); x % 0.37; size**1.5; size**y"
)
_SMALL_INTEGERS = (
    "x + y; x * y; x > y; x & y; x >> 2; np.clip(x, 9, 99); np.maximum(x, y); x.max(); x.sum(); "
    "zeros.any(); ones.all()"
)
_INDEXING = (
    "x.take(index); x[index]; x[mask]; setitem(zeros, mask, 1); setitem(zeros, index, y); "
    "np.repeat(x, 3); np.repeat(x, counts); np.add.at(zeros, bins, x); "
    "np.searchsorted(grid, x); np.interp(x, grid, grid); np.histogram(x, 100)"
)
_DRAWS = (
    "rng.random(x.size); rng.standard_normal(x.size); rng.integers(0, 1000, x.size); "
    "np.random.random(x.size); np.random.randn(x.size); np.random.randint(0, 1000, x.size)"
)
_CASTS = [("i4", "f8"), ("f8", "i4"), ("f8", "f4"), ("f4", "f8"), ("u1", "f4"), ("f4", "u1")]
_CASTS += [("i8", "i4"), ("i8", "f8"), ("?", "f8"), ("f4", "f2"), ("f2", "f4"), ("f8", "f2")]
_GROUPS = [
    *_transforms(),
    _rows("abs(x); np.angle(x); np.exp(x); np.sqrt(x)", {"D": 3, "F": 3}),
    _rows("x * y; x / y", {"D": 1.5, "F": 1.5}),
    _rows(_MATHS, {"d": 2.5, "f": 4}),
    _rows(_SMALL_INTEGERS, {"u1": 6, "i2": 6}),
    _rows("x & y; ~x; x == y; x.sum(); zeros.any(); ones.all()", {"?": 6}),
    _rows("x + y; x * y; x < y; x // 7; x % 7; x.sum(); x.max()", {"i4": 2, "i8": 2}),
    _rows("np.floor(x); np.rint(x); np.isnan(x); np.isfinite(x)", {"d": 2, "f": 2}),
    *(
        _rows(f"{'size' if new[0] == 'u' else 'x'}.astype('{new}')", {old: 2})
        for old, new in _CASTS
    ),
    _rows(_INDEXING, {"d": 2}),
    _rows("x[index]; x[mask]", {"d": 2}, (100_000, 3)),
    _rows("x.sum(1); x.max(1); x.sum(0); x - y[0]; x * y[:, :1]", {"d": 3}, (100_000, 3)),
    _rows("np.linalg.norm(x[:, None] - y[:8], axis=2)", {"d": 3}, (20_000, 3)),
    _rows("x.argmax(1); np.matvec(x, y[0])", {"f": 3, "d": 3}, (400, 777)),
    _rows(_DRAWS, {"d": 2}),
    _rows("x[::2] + 1.0", {"d": 1 / 1.1}),
]
EVERYDAY = {name: row for group in _GROUPS for name, row in group.items()}
