"""Debian's Chromium, and the pages served on loopback.

Import the fixtures into a conftest.py: `from support.browser import chromium, serve_pages  # noqa: F401`.
"""

import shutil
import socket
import threading

import pytest
import uvicorn

from sekisho.web.app import server_config

# Chromium may resolve no name, so that neither it nor a page can leave this machine.
_LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def chromium():
    """A Playwright browser: `page = chromium.new_page(locale="ja", java_script_enabled=False)`."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("needs Chromium: apt-get install chromium fonts-noto-cjk")
    driver = pytest.importorskip("playwright.sync_api", reason="needs Playwright: pip install playwright")
    with driver.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[_LOOPBACK_ONLY])
        yield browser
        browser.close()


@pytest.fixture
def serve_pages():
    """`serve_pages(site)` returns the address of the site's pages, such as http://127.0.0.1:40123."""
    running = []

    def serve(site):
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(server_config(site))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        running.append((server, thread))
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield serve
    for server, thread in running:
        server.should_exit = True
        thread.join()
