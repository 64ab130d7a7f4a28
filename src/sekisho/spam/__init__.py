"""Spam rules that a person can read."""
