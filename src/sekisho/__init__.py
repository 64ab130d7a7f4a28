"""Sekisho, a mail gateway that stops misdirected mail."""
