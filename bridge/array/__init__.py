"""Private: Array and GPUArray."""

from bridge.array import einops_backend as einops_backend
from bridge.array import exchange as exchange
from bridge.array import functions as functions
