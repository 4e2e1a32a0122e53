"""Private: the WebGPU device and the work sent to it."""
