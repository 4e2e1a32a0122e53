"""The backends. Ours register themselves on import, the libraries in `use`."""

from bridge.adapters import simd as simd
from bridge.adapters import webgpu as webgpu

# isort: split
# A profile gives the reason of the first backend that was passed over, which is the GPU's.
from bridge.adapters import threads as threads
