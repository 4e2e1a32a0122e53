"""Private: postponed operations, and their fusion into kernels. It knows no device."""
