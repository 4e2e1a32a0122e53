"""Private: what runs a graph. Each package implements bridge/graph/device.py."""
