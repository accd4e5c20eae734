import os
import shutil
import subprocess
from functools import cache

import pytest


@cache
def docker_answers():
    # Through a shell, so that a missing client is an exit code like any other.
    return subprocess.run("docker info", shell=True, capture_output=True).returncode == 0


def pytest_runtest_setup(item):
    if item.get_closest_marker("docker") and not docker_answers():
        if os.environ.get("CI"):
            pytest.fail("CI is set, and no Docker engine answers", pytrace=False)
        pytest.skip("needs a Docker engine, and none answers")


@pytest.fixture
def page():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("google-chrome") or shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(ignore_https_errors=True)
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        yield page
