"""Private: GPUArray."""

from bridge.array import functions as functions
