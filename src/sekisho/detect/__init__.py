"""Misdirection detection: signals, risk, policy, training and replay."""
