import pytest

from tests.support.stacks import Checkout, running_stack


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "project")


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack") / "project") as stack:
        yield stack
