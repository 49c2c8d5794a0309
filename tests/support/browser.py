"""Headless Chromium, and the web app alone on a loopback socket."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]

needs_chromium = pytest.mark.skipif(
    not CHROMIUM and not os.getenv("CI"), reason="The browser tests need `chromium` on the PATH."
)


@contextmanager
def chromium(**options):
    assert CHROMIUM, "CI skips no test: install chromium."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE, **options)


@contextmanager
def on_loopback(app):
    """Serve the app from this process, with no flows, and give its address."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
