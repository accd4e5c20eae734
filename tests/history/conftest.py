import pytest

from dq.project.settings import Settings


@pytest.fixture(params=["sqlite", "postgres"])
def history_settings(request, sqlite):
    """With the history in either database, and no bucket."""
    if request.param == "sqlite":
        return sqlite.settings
    return Settings(root=sqlite.root, history_url=request.getfixturevalue("postgres_history"))
