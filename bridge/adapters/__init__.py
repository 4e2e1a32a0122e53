"""The backends. `simd` and `webgpu` register themselves on import, the libraries in `use`."""

from bridge.adapters import simd as simd
from bridge.adapters import webgpu as webgpu
