"""From archives and decisions to a live model."""
