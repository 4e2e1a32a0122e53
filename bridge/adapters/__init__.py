"""The backends. Each registers itself when it is imported."""

from bridge.adapters import simd as simd
from bridge.adapters import webgpu as webgpu
