"""Replaying an archive, and reporting how the detectors did."""
