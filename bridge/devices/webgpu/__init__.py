"""Private: a GPU as a device, and the work sent to it."""
