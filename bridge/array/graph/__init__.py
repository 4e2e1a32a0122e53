"""Private: postponed operations, and their fusion into shaders."""
