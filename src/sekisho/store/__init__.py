"""The database and the model files."""
