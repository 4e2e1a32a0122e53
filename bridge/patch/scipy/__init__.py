"""The hooks of the scipy family. Each module is imported once the part that it serves is."""
