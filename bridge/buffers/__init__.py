"""Private: memory shared with JavaScript."""
