import os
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
