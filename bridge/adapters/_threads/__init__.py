"""Private parts of the `threads` backend."""
