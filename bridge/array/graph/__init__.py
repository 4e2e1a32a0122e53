"""Private: postponed operations, and how they become programs."""
