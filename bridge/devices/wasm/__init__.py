"""Private: the CPU as a device. Its arrays are on the heap, and its kernels are WebAssembly."""
