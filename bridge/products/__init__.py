"""Private: lowering of products to one normal form, and their routing."""
