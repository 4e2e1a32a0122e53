"""Private: arrays drawn on a canvas."""
