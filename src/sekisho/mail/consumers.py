"""Domains where unrelated people have addresses. Their subdomains count too."""

from importlib.resources import files

_LINES = files("sekisho.mail").joinpath("consumers.txt").read_text(encoding="ascii").splitlines()

CONSUMER_DOMAINS = frozenset(domain for line in _LINES for domain in line.partition("#")[0].split())
