"""Words, hashes and keywords."""
