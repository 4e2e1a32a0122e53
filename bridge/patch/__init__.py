"""Private: the hooks into NumPy."""
