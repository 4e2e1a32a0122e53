"""Private: users' own WGSL."""
