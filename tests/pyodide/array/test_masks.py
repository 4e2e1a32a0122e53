"""`x[mask]` on the GPU, whose count is read only where it is needed."""

import numpy as np
import pytest
from support import assert_matches, called_from_javascript, check_resident, moved, random

import bridge
from bridge.array import masking

pytestmark = pytest.mark.usefixtures("gpu")


def program_of(source):
    def program(x, y, m):
        *statements, last = source.split("; ")
        exec("\n".join(statements), names := {"np": np, "x": x, "y": y, "m": m})
        return eval(f"({last},)", names)

    return program


def operands(rng):
    return *random(rng, (2, 6, 4)), rng.random((6, 4)) < 0.5


WITHOUT_A_COUNT = [
    "x[m] = np.sqrt(abs(x[m])) * 2 + y[m]; x",
    "x[m] += y[m]; x[m] *= 3; x",
    "k = m[:, 0]; x[k] = x[k] ** 2 - y[0]; x",
    "x[m] = np.where(x[m] > 0, y[m].round(1), x[m].clip(-1, 0)).astype('i4'); x",
    "picked = x[m]; x += 1; y[m] = picked; y",
    "x[m].sum(), x[m[:, 0]].mean(axis=0), np.std(x[m] - 1, ddof=1), (x[m] > 9).any()",
    "x[m] = x[m] + sum(y[0, 0] * n for n in range(400)); x",
]


@pytest.mark.parametrize("source", WITHOUT_A_COUNT)
def test_no_count_is_read(source, rng):
    check_resident(program_of(source), *operands(rng), rtol=1e-5, atol=1e-6)


def test_that_needs_no_jspi(rng):
    given, program = operands(rng), program_of(WITHOUT_A_COUNT[1])
    resident = list(map(bridge.to_gpu, given))
    assert_matches(*called_from_javascript(lambda: program(*resident)), *program(*given))


WITH_A_COUNT = [
    "x[m], x[m] + y[m], x[m].max(), x[m][::2], x[m[:, 0]].sum(1), x[m].sum(keepdims=True)",
    "picked = x[m]; m[...] = m[::-1]; y[m] = picked; y",
    "picked = x[m]; m[0] = ~m[0]; [x + n for n in range(300)]; picked + 1, y[m]",
    "x[m[::-1]] = y[m]; x",
    "x[x > 0] = -x[x > 0]; x",
    "a = x[m]; b = a.astype('f4', copy=False); b += 1; a[0] = 7; a, b",
    "a = x[m]; b = +a; a *= 2; len(a); a + b",
    "k = m[:, 0]; x[k] = y[:, 0][k][:, None]; x, x[k][:3, :3] @ y[:3]",
    "i = (x * 3).astype('i4'); k = i > 0; i[k] ** i[k]",
    "i = (x * 3).astype('i4'); i[m & False] ** -1, x[m[:, 0]].astype('f2', order='F').ravel('F')",
    "x[m & False].sum(), x[m & False] * 2",
]


@pytest.mark.parametrize("source", WITH_A_COUNT)
def test_other_uses_get_an_ordinary_array(source, rng):
    given, program = operands(rng), program_of(source)
    results = program(*map(bridge.to_gpu, given))
    for ours, theirs in zip(results, program(*given), strict=True):
        assert_matches(ours, theirs, 1e-5, 1e-6)


@pytest.mark.filterwarnings("ignore::bridge.FallbackWarning")
def test_a_fallback_sees_only_what_was_selected():
    x = bridge.to_gpu([1, 0, 4])
    assert np.frompyfunc(lambda n: 1 / int(n), 1, 1)(x[x != 0]).tolist() == [1, 0.25]
    assert x[x != 0].astype(str).tolist() == ["1", "4"]


async def test_reading_needs_no_count():
    x = bridge.to_gpu([1, 0, 4])
    picked = x[x != 0]
    assert "yet to be read" in called_from_javascript(lambda: repr(picked))
    assert (await picked.read()).tolist() == [1, 4]
    assert masking.parts_of(picked)


def test_a_spoilt_selection_does_not_spoil_others():
    x = bridge.to_gpu([1, 0, 4])
    spoilt = x[x[bridge.to_gpu([0, 1, 9])] > 0]
    with pytest.raises(IndexError):
        [x[x > 0] for _ in range(20)]
    assert [part.tolist() for part in [x[x > 0] for _ in range(20)]] == [[1, 4]] * 20
    with pytest.raises(IndexError):
        len(spoilt)


def test_counts_that_differ_raise_at_their_line(rng):
    x, y, m = map(bridge.to_gpu, operands(rng))
    picked, before = x[m], y.numpy()
    m[...] = True
    with pytest.raises(ValueError, match="broadcast"):
        y[m] = picked
    np.testing.assert_array_equal(y.numpy(), before)


def test_many_selections_do_not_each_hold_the_whole():
    x = bridge.to_gpu(np.arange(2**14, dtype="f4"))
    with moved() as change:
        parts = [x[x == n] for n in range(100)]
        parts[0].release()
    assert change["gpu_bytes_live"] < 4 * masking._MAX_PENDING * x.nbytes
    parts[-1].release()
    assert [part.item() for part in parts[1:-1]] == list(range(1, 99))
    assert "released" in repr(parts[-1])
