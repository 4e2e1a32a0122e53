"""Private: matrix products on the GPU."""
