"""A hand-written JavaScript kernel that reads and writes NumPy's own memory."""

import numpy as np

import bridge

saxpy = bridge.js_kernel(
    """(a, { data: x }, { data: y }, { data: out }) => {
        for (let i = 0; i < out.length; i++) out[i] = a * x[i] + y[i];
    }""",
    outputs=lambda a, x, y: [(x.shape, np.float32)],
)

x = np.arange(6, dtype=np.float32).reshape(2, 3)
result = saxpy(2, x, x)
np.testing.assert_array_equal(result, 3 * x)
print(result, "bytes copied:", bridge.stats()["bytes_copied"])
