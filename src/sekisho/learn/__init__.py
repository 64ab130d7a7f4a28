"""Learning algorithms on arrays. Nothing here does I/O."""
