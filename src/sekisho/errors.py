"""The one exception that users are meant to read."""


class SekishoError(Exception):
    """A failure with a known cause. Its text is one line that names the cause and, if any, the fix."""
