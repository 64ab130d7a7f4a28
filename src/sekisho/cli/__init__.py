"""The command line: thin commands that import their work only when run."""
