# A loop that NumPy cannot vectorise, written in JavaScript. It works on the arrays in place.
import numpy as np

import bridge
from playground import page

escape_times = bridge.js_kernel(
    """({data: points}, limit, {data: out}) => {
        for (let i = 0; i < out.length; i++) {
            let x = 0, y = 0;
            for (; out[i] < limit && x * x + y * y < 4; out[i]++)
                [x, y] = [x * x - y * y + points[2 * i], 2 * x * y + points[2 * i + 1]];
        }
    }""",
    outputs=lambda points, limit: [(points.shape, np.int32)],
)

copied = bridge.stats()["bytes_copied"]
plane = np.linspace(-2.1, 0.7, 600) + 1j * np.linspace(-1.2, 1.2, 500)[:, None]
times = escape_times(plane, 200)
print("Bytes copied:", bridge.stats()["bytes_copied"] - copied)

shade = (times % 200 / 200)[..., None] ** [0.9, 0.6, 0.35, 0]
with bridge.share((255 * shade).astype(np.uint8)) as lent:
    page.draw(lent.js.toImageData())
