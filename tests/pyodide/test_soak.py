"""10,000 mixed calls leave the heap, the GPU and JavaScript's handles as they were."""

import gc
import itertools

import numpy as np
import pytest
from pyodide.code import run_js
from support import assert_flat, heap_size

import bridge

handles = run_js("() => pyodide._module._hiwire_num_refs()")


def test_ten_thousand_calls(gpu):
    a, rounds = np.ones((40, 40), "f4"), itertools.count()
    resident, doubled = bridge.to_gpu(a), bridge.js_kernel("({data}) => data.map((x) => 2 * x)")
    failing, readings = bridge.js_kernel("() => { throw new Error('no'); }"), []

    def ten_calls():
        number = next(rounds)
        part = a[: 1 + number % 7]
        assert (part @ a)[0, 0] == np.dot(part.astype("f8"), a)[0, 0] == 40
        assert np.einsum("ij,jk,k", part, a, a[0])[0] == 1600
        with pytest.raises(ValueError, match="mismatch"):
            a @ a[:3]
        with bridge.share(part) as lent:
            assert bridge.from_js(lent.js)[0, 0] == 1
        assert doubled(part)[0] == 2
        with pytest.raises(Exception, match="no"):
            failing(part)
        on_gpu = (resident[: len(part)] + part)[0]
        if number % 4:
            assert on_gpu.sum().item() == 80
        else:
            assert bridge.matmul(part[:4], a, backend="webgpu")[0, 0] == 40
        if number % 250 == 99:
            gc.collect()
            readings.append((handles(), heap_size(), gpu.js.pool.idleBytes))

    with bridge.install(min_flops=0):
        assert_flat(ten_calls, 1000)
    first, last = readings[1], readings[-1]
    assert last[0] <= first[0] + 8
    assert last[1] == first[1]
    # The pool holds the most that was ever in use at once, which timing can shift by a buffer.
    assert last[2] - first[2] <= a.nbytes
