"""What is remembered of sent mail, and the signals that it gives for a recipient."""
