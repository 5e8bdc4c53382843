import os
import shutil

import pytest

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium"
    with sync_playwright() as driver:
        # Chromium does not start as root with its sandbox.
        yield driver.chromium.launch(executable_path=path, args=QUIET, chromium_sandbox=os.geteuid() != 0)
