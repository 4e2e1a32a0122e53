"""Private: who computes a product, and carrying it out."""
