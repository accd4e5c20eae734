import pytest

from tests.support.comparing import Pair


@pytest.fixture
def pair(original, copy):
    return Pair(original, copy)
