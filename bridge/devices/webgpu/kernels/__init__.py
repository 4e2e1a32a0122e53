"""Private: how the graph's operations are written as WGSL."""
