"""Document review: find the evidence with the least reading."""
