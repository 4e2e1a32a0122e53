"""The kernels that are not fused. Their shaders are in shaders/routines."""
