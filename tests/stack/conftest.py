import pytest

from tests.support.stacks import Checkout, running_stack


@pytest.fixture
def checkout(request, tmp_path):
    checkout = Checkout(tmp_path / "project")
    yield checkout
    if request.node.get_closest_marker("docker"):
        checkout.remove_image()


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("stack") / "project") as stack:
        yield stack
