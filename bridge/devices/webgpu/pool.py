"""`gpu_pool`: the buffers that are kept for reuse."""

from bridge.core import javascript
from bridge.core.arguments import as_integer
from bridge.devices.webgpu import gpus


class GpuPool:
    """Buffers that no array uses any more, kept so that new arrays need no allocation."""

    @property
    def limit(self) -> int:
        """The most bytes that are kept. Lowering it frees the surplus."""
        return int(javascript.module("gpu/pool").poolSettings.limit)

    @limit.setter
    def limit(self, nbytes: int) -> None:
        if as_integer(nbytes, "The pool's limit") < 0:
            raise ValueError(f"The pool's limit must be 0 bytes or more, not {nbytes}.")
        javascript.module("gpu/pool").poolSettings.limit = float(nbytes)
        for gpu in gpus.flushed():
            gpu.js.pool.shrinkToLimit()

    @property
    def nbytes(self) -> int:
        """The bytes that are kept now."""
        return sum(int(gpu.js.pool.idleBytes) for gpu in gpus.flushed())

    def clear(self) -> None:
        """Free all that is kept, the staging buffers of transfers included."""
        for gpu in gpus.flushed():
            gpu.js.trim()


gpu_pool = GpuPool()
