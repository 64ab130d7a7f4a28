from support.browser import chromium, serve_pages  # noqa: F401
